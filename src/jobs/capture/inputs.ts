import type { BacktrawlError } from "../../model/errors.js";
import { reviveError } from "../../model/failures.js";
import type { Cell, Column } from "../../model/rows.js";
import type { Credentials } from "../../net/credentials.js";
import { abortable } from "../../net/waiting.js";
import { type Inputs, openInputs } from "../../run/inputs/inputs.js";
import type { ParseOptions } from "../../run/inputs/parse-input.js";
import type { InputRow } from "../../run/inputs/parse-row.js";
import type { TableOptions } from "../../run/options.js";
import type { Settings } from "../../run/settings.js";
import type { EvidenceContext } from "../evidence/contents.js";
import { recordedUrls } from "../evidence/recorded-urls.js";

/** A URL from the inputs. Each gives one row. */
export interface UrlToCapture {
  /** If there is an `error`, this is the input as it was given, and may be no URL. */
  url: string;
  linkedFrom?: string;
  carried?: Cell[];
  error?: BacktrawlError;
}

export interface CaptureInputs {
  urls: UrlToCapture[];
  carried: Column[];
  /** The tables and files that were named. */
  paths: string[];
}

const isSavedOrNotRefused = (row: InputRow): boolean =>
  /^(saved|existing|failed)$/i.test(row.cell("status")) && /^(false|0)$/i.test(row.cell("refused"));

/** Reads all inputs first, so that a wrong one is refused before any download. */
export async function readInputs(
  given: Inputs,
  settings: Settings,
  { column, carry, onMemento }: TableOptions & Pick<ParseOptions, "onMemento">,
  { report, signal, onNotice }: EvidenceContext,
  credentials: Credentials,
): Promise<CaptureInputs> {
  const skip = (reason: string): void => report.count({ skipped: { [reason]: 1 } });
  const inputs = await openInputs(given, {
    settings,
    credentials,
    want: "urls",
    column,
    carry,
    signal,
    onMemento: onMemento ?? onNotice,
    onStray: () => skip("files that are not archives"),
    onUnfinished: report.fail,
    where(row) {
      if (isSavedOrNotRefused(row)) skip("not refused by the site");
      return !isSavedOrNotRefused(row);
    },
  });
  const urls: UrlToCapture[] = [];
  async function read(): Promise<void> {
    for await (const source of inputs.sources()) {
      signal?.throwIfAborted();
      const { carried } = source;
      if (source.kind === "settled") {
        for (const { input, error } of source.failures) urls.push({ url: input, error: reviveError(error), carried });
      } else if (source.kind === "file") {
        for await (const item of recordedUrls(source.volume)) {
          signal?.throwIfAborted();
          if (item.kind === "url") urls.push({ url: item.url, carried });
          if (item.kind === "damage") urls.push({ url: source.name, error: item.error, carried });
        }
      } else
        urls.push({ url: source.url, linkedFrom: source.kind === "live" ? source.linkedFrom : undefined, carried });
    }
  }
  // A pipe may stay silent for ever.
  await abortable(read(), signal).finally(inputs.close);
  credentials.endInputs();
  return { urls, carried: inputs.carried, paths: inputs.paths };
}
