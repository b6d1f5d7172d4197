import type { RecordPosition } from "../../formats/warc/record.js";
import { costsOneInput, type PlainError, plainError } from "../../model/failures.js";
import { batchOf, type Cell, type Column, withCarried } from "../../model/rows.js";
import { withoutCredentials } from "../../model/urls.js";
import { onAbort } from "../../net/waiting.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { JobContext } from "../../run/job.js";
import type { JobOptions, TableOptions } from "../../run/options.js";
import { begun, type Engine, type Part } from "../../run/part.js";
import { type Rows, runJob } from "../../run/rows.js";
import { settingsOf } from "../../run/settings.js";
import type { RangeUnit, SettledUnit } from "../../run/unit.js";
import { type Saved, type SaveSettings, savePageNow } from "../../services/save-page-now/client.js";
import { CrawlerRefusedError } from "../../services/save-page-now/responses.js";
import { recordedUrls } from "../evidence/recorded-urls.js";

export interface SaveOptions extends JobOptions, TableOptions {
  /** An address that ends in `/web`. It gets your archive.org keys. Default: `BACKTRAWL_ARCHIVE`, else `wayback`. */
  archive?: string;
  /** A capture this recent will do; `0` saves in any case. Default: `30d`. */
  within?: string;
  /** Captures to start a minute, over all of your processes. Default: 6. The Wayback Machine allows 7. */
  rate?: number;
  /** Seconds that one capture may take. Default: 600. */
  timeout?: number;
  userAgent?: string;
}

export type SaveRow = {
  url: string;
  status: "saved" | "existing" | "failed";
  memento: string | null;
  /** Whether the site turned the archive away. `capture` takes these rows. */
  refused: boolean;
  error: string | null;
};

const COLUMNS: Column[] = [
  { name: "url" },
  { name: "status" },
  { name: "memento" },
  { name: "refused", type: "boolean" },
  { name: "error" },
];

export function save(inputs: Inputs, options: SaveOptions = {}): Rows<SaveRow> {
  return runJob(inputs, options, async () => {
    const { archives, within } = settingsOf(options);
    const engine = await saveEngine(archives[0], { ...options, within });
    return { name: "save", want: "urls", columns: COLUMNS, fixed: {}, failuresAreRows: true, engine };
  });
}

const AHEAD = 16;

/** Checks the settings and keys now, so that they are refused before any input is read. */
async function saveEngine(address: string, settings: SaveSettings): Promise<(context: JobContext) => Engine> {
  const ending = new AbortController();
  const service = await savePageNow(address, { ...settings, signal: ending.signal });
  /** A URL that comes twice is asked for once. At six a minute, this stays small. */
  const asked = new Map<string, Promise<Saved>>();

  const partOf = (row: SaveRow, carried: Cell[] | undefined): Part => ({
    batches: [withCarried(batchOf([row], COLUMNS), carried)],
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
    onAbort(signal, () => ending.abort(signal.reason));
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
