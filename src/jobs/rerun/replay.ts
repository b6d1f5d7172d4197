// The process in which one step is repeated. Its working folder, its environment and its stage are the step's own.

import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import type { UnfinishedTable } from "../../formats/tables/table.js";
import { type Failure, messageOf, NotKeptError } from "../../model/errors.js";
import type { OutputOptions, ReadOptions } from "../../run/options.js";
import { noProgress } from "../../run/progress.js";
import { jobNamed } from "../descriptions.js";
import { revived } from "../study/options.js";
import { coverageWatch } from "./coverage.js";
import type { StagedCall, StagedRun } from "./step-process.js";

const FAILURES_SHOWN = 25;

async function* rowsIn(path: string): AsyncGenerator<unknown> {
  for await (const line of createInterface({ input: createReadStream(path) })) yield JSON.parse(line);
}

function unfinishedAt(given: string, { unfinished }: StagedCall): UnfinishedTable | undefined {
  const table = unfinished.find(({ name }) => name === (given === "-" ? given : resolve(given)));
  if (!table) return undefined;
  const { problem, bytes, cut, closing = "" } = table;
  if (cut === undefined) return { problem };
  return { problem, whole: { size: Math.max(bytes - cut, 0), rest: Buffer.from(closing, "base64") } };
}

async function replay(call: StagedCall): Promise<StagedRun> {
  const { job: name, inputs, options: stored, pipes, output } = call;
  const found: StagedRun = { progress: noProgress(), failures: [], coverage: { listings: 0, archives: [], first: [] } };
  try {
    const { step, tuning } = jobNamed(name) ?? {};
    (await import("../../run/tuning.js")).tune(tuning);
    const own = Object.fromEntries(Object.entries(stored).map(([key, value]) => [key, revived(key, value)]));
    const options: ReadOptions & OutputOptions = {
      ...own,
      offline: true,
      watcher: {
        worked: coverageWatch(own, found.coverage),
        wasPipe: (path) => pipes.includes(path),
        wasUnfinished: (given) => unfinishedAt(given, call),
      },
      onProgress(progress) {
        found.progress = progress;
      },
      onFailure({ input, error }: Failure) {
        if (error instanceof NotKeptError) found.notKept ??= `${input}: ${error.message}`;
        if (found.failures.length < FAILURES_SHOWN) found.failures.push({ input, message: error.message });
      },
    };
    const given = inputs.map((input) =>
      typeof input === "string" ? input : "row" in input ? input.row : rowsIn(input.rows),
    );
    const rows = step?.job(given as never, options as never);
    if (output !== undefined) await rows?.writeTo(output, { format: options.format, exact: options.exact });
    else for await (const _ of rows ?? []);
  } catch (error) {
    found.error = messageOf(error);
  }
  return found;
}

// Ctrl-C reaches the whole group of processes, and the one that started this one decides.
process.on("SIGINT", () => {});
process.once("disconnect", () => process.exit());
process.once("message", async (call: StagedCall) => process.send?.(await replay(call), () => process.exit()));
