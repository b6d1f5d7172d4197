import type { RecordPosition } from "../../formats/warc/record.js";
import { costsOneInput, type PlainError, plainError } from "../../model/failures.js";
import { batchOf, type Cell, type Column, withCarried } from "../../model/rows.js";
import { withoutCredentials } from "../../model/urls.js";
import type { JobContext } from "../../run/job.js";
import type { Engine, Part } from "../../run/part.js";
import { begun } from "../../run/part.js";
import type { RangeUnit, SettledUnit } from "../../run/unit.js";
import { CrawlerRefusedError } from "../../services/save-page-now/answers.js";
import { type Saved, type SaveSettings, savePageNow } from "../../services/save-page-now/client.js";
import { recordedUrls } from "../evidence/recorded-urls.js";
import type { SaveRow } from "./save.js";

const AHEAD = 16;

/** Checks the settings and keys now, so that they are refused before any input is read. */
export async function saveEngine(
  address: string,
  settings: SaveSettings,
  columns: Column[],
): Promise<(context: JobContext) => Engine> {
  const ending = new AbortController();
  const service = await savePageNow(address, { ...settings, signal: ending.signal });
  /** A URL that comes twice is asked for once. At six a minute, this stays small. */
  const asked = new Map<string, Promise<Saved>>();

  const partOf = (row: SaveRow, carried: Cell[] | undefined): Part => ({
    batches: [withCarried(batchOf([row], columns), carried)],
    failures: [],
    stats: { inputs: 1 },
  });

  function failed(url: string, error: PlainError, carried?: Cell[], linkedFrom?: string): Part {
    const refused = error.name === CrawlerRefusedError.name;
    return {
      ...partOf({ url, status: "failed", memento: null, refused, error: error.message }, carried),
      failures: [{ input: url, error, page: { url, readFrom: "live", linkedFrom }, carried }],
    };
  }

  async function saveOne(given: string, carried?: Cell[], linkedFrom?: string): Promise<Part> {
    const url = withoutCredentials(given);
    try {
      const saving = asked.get(given) ?? service.save(given);
      asked.set(given, saving);
      return partOf({ url, ...(await saving), refused: false, error: null }, carried);
    } catch (error) {
      if (!costsOneInput(error) || service.endsRun(error)) throw error;
      return failed(url, plainError(error), carried, linkedFrom && withoutCredentials(linkedFrom));
    }
  }

  function settled({ failures: [failure], carried }: SettledUnit): Part {
    return failure
      ? failed(failure.input, failure.error, carried)
      : { batches: [], failures: [], stats: { inputs: 1 } };
  }

  /** Where the range before ended. Ranges are read one after another, so none has to guess its first record. */
  let reached: RecordPosition = { offset: 0, skip: 0 };

  async function* saveRecorded({ volume, name, from: start, seek, end, carried }: RangeUnit): AsyncGenerator<Part> {
    let from = seek ? reached : start;
    let part: Part = { batches: [], failures: [], stats: {} };
    for await (const item of recordedUrls(volume, { from, end })) {
      reached = item.place;
      yield { ...part, span: { from, next: reached, last: item.kind === "end" } };
      from = reached;
      if (item.kind === "url") part = await saveOne(item.url, carried);
      else if (item.kind === "damage") {
        part = { batches: [], failures: [{ input: name, error: plainError(item.error), carried }], stats: {} };
      }
    }
  }

  return ({ signal }) => {
    if (signal.aborted) ending.abort(signal.reason);
    signal.addEventListener("abort", () => ending.abort(signal.reason));
    return {
      start(unit) {
        if (unit.kind === "range") return saveRecorded(unit);
        if (unit.kind === "settled") return begun(settled(unit));
        return begun(saveOne(unit.url, unit.carried, unit.kind === "live" ? unit.linkedFrom : undefined));
      },
      weight: () => 1 / AHEAD,
      close: async () => void (await Promise.allSettled(asked.values())),
    };
  };
}
