import type { BacktrawlError } from "../../model/errors.js";
import { reviveError } from "../../model/failures.js";
import type { Cell, Column } from "../../model/rows.js";
import { abortable } from "../../net/waiting.js";
import { type Inputs, openInputs } from "../../run/inputs/inputs.js";
import type { InputRow } from "../../run/inputs/parse-input.js";
import type { TableOptions } from "../../run/options.js";
import type { Settings } from "../../run/settings.js";
import type { EvidenceContext } from "../evidence/contents.js";
import { recordedUrls } from "../evidence/recorded-urls.js";

/** One row to be. */
export interface Wanted {
  /** With an `error`, whatever stood in the URL's place. */
  url: string;
  linkedFrom?: string;
  carried?: Cell[];
  error?: BacktrawlError;
}

export interface Order {
  wanted: Wanted[];
  carried: Column[];
  /** The tables and files that were named. */
  paths: string[];
}

const isSavedOrNotRefused = (row: InputRow): boolean =>
  /^(saved|existing|failed)$/i.test(row.cell("status")) && /^(false|0)$/i.test(row.cell("refused"));

/** Reads all inputs first, so that one that can't be meant is refused before any download. */
export async function readOrder(
  given: Inputs,
  settings: Settings,
  { column, carry }: TableOptions,
  { report, signal }: EvidenceContext,
): Promise<Order> {
  const skip = (reason: string): void => report.count({ skipped: { [reason]: 1 } });
  const inputs = await openInputs(given, {
    settings,
    want: "urls",
    column,
    carry,
    signal,
    onStray: () => skip("files that are no archives"),
    where(row) {
      if (isSavedOrNotRefused(row)) skip("not refused by the site");
      return !isSavedOrNotRefused(row);
    },
  });
  const wanted: Wanted[] = [];
  async function read(): Promise<void> {
    for await (const source of inputs.sources()) {
      signal?.throwIfAborted();
      const { carried } = source;
      if (source.kind === "settled") {
        for (const { input, error } of source.failures) wanted.push({ url: input, error: reviveError(error), carried });
      } else if (source.kind === "file") {
        for await (const item of recordedUrls(source.volume)) {
          signal?.throwIfAborted();
          if (item.kind === "url") wanted.push({ url: item.url, carried });
          if (item.kind === "damage") wanted.push({ url: source.name, error: item.error, carried });
        }
      } else
        wanted.push({ url: source.url, linkedFrom: source.kind === "live" ? source.linkedFrom : undefined, carried });
    }
  }
  // A pipe may stay silent for ever.
  await abortable(read(), signal).finally(inputs.close);
  return { wanted, carried: inputs.carried, paths: inputs.paths };
}
