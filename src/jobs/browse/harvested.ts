import { resolve } from "node:path";
import { volumesOf } from "../../formats/warc/volumes.js";
import { type Failure, UsageError } from "../../model/errors.js";
import { reviveError } from "../../model/failures.js";
import { settingsOf } from "../../run/settings.js";

export interface HarvestOptions {
  signal?: AbortSignal;
  /** Told of each row whose file is missing or no archive. */
  onFailure(failure: Failure): void;
}

/** The archive files in a table's `warc` column, found as a job finds them. Undefined if the file is no such table. */
export async function harvestedFiles(
  table: string,
  { signal, onFailure }: HarvestOptions,
): Promise<string[] | undefined> {
  if (await volumesOf(table).catch(() => true)) return undefined;
  const { openInputs } = await import("../../run/inputs/inputs.js");
  const reading = { settings: settingsOf({ archive: "wayback" }), signal, onStray() {}, onUnfinished: onFailure };
  const inputs = await openInputs(table, { ...reading, want: "pages", carry: "warc" }).catch((error) => {
    if (!(error instanceof UsageError)) throw error;
  });
  if (!inputs) return undefined;
  const files = new Set<string>();
  let problem = "";
  try {
    for await (const input of inputs.sources()) {
      if (input.kind === "file") files.add(resolve(input.volume.path));
      else if (input.kind !== "settled") {
        throw new UsageError(
          `${table} has rows that name no archive file. Keep only the rows that have a file in the column "warc".`,
        );
      } else {
        for (const failure of input.failures) onFailure({ ...failure, error: reviveError(failure.error) });
        problem ||= input.failures[0]?.error.message ?? "";
      }
    }
  } finally {
    await inputs.close();
  }
  if (files.size > 0) return [...files];
  throw new UsageError(
    `${table} names no archive file that exists. Write it with harvests --store DIR. ${problem}`.trim(),
  );
}
