import type { Memento } from "../../model/archive.js";
import { isSuccess } from "../../model/capture.js";
import { instantOf, isoDate } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { matchesAny, type PatternOptions, type Patterns, patternsOf } from "../../model/patterns.js";
import { batchOf, type Column } from "../../model/rows.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import { listedEngine } from "../../run/listing.js";
import type { ArchiveOptions, JobOptions, KeepOptions, ListOptions, TableOptions } from "../../run/options.js";
import { type Rows, runJob } from "../../run/rows.js";
import { namesIn, wholeNumber } from "../../run/settings.js";

export interface MementosOptions
  extends JobOptions,
    TableOptions,
    ListOptions,
    ArchiveOptions,
    KeepOptions,
    PatternOptions {
  /** Keeps the captures whose URL matches. */
  match?: Patterns;
  /** The most rows for each input. The index is asked no further once they are found. Default: no limit. */
  limit?: number;
  /** Statuses such as `404` or `3xx`, or `any`. A revisit has its original's. Default: `2xx`. */
  status?: number | string | readonly (number | string)[];
  /** Media types such as `text/html` or `image/*`. Default: any. */
  mime?: string | readonly string[];
  /** Leaves out a capture whose content is that of the one listed before it. */
  changed?: boolean;
}

export type MementoRow = {
  url: string;
  date: string;
  /** Null for a revisit whose original the archive doesn't list. */
  status: number | null;
  mime: string | null;
  digest: string | null;
  memento: string;
};

export const MEMENTO_COLUMNS: Column[] = [
  { name: "url" },
  { name: "date" },
  { name: "status", type: "integer" },
  { name: "mime" },
  { name: "digest" },
  { name: "memento" },
];

function statusTest(statuses: string[]): (status: number | undefined) => boolean {
  if (statuses.length === 0) return isSuccess;
  const wrong = statuses.find((status) => !/^([1-9](\d\d|xx)|any)$/.test(status));
  if (wrong) throw new UsageError(`--status "${wrong}" is not a status. Give one such as 404 or 3xx, or any.`);
  const prefixes = statuses.map((status) => status.replace("xx", ""));
  return (status) => statuses.includes("any") || prefixes.some((prefix) => String(status).startsWith(prefix));
}

export function mimeTest(types: string[]): (mime: string) => boolean {
  const wrong = types.find((type) => !/^([\w.+-]+\/([\w.+-]+|\*)|unk)$/.test(type));
  if (wrong) throw new UsageError(`--mime "${wrong}" is not a media type. Give one such as text/html or image/*.`);
  return (mime) =>
    types.length === 0 ||
    types.some((type) => [mime || "unk", mime.replace(/\/.*/, "/*")].some((own) => own.toLowerCase() === type));
}

/** Lets through the good captures of these types, and those whose type the index doesn't know until they are opened. */
export function listedAs(types: string[]): ((memento: Memento) => boolean) | undefined {
  const hasType = mimeTest(types);
  if (types.length === 0) return undefined;
  return ({ status, mime }) => isSuccess(status) && (hasType(mime) || !/^(?!warc\/).+\//.test(mime));
}

export function mementoRow({ url, timestamp, status, mime, digest, uri: memento }: Memento): MementoRow {
  const date = isoDate(instantOf(timestamp));
  return { url, date, status: status ?? null, mime: mime || null, digest: digest || null, memento };
}

export function mementos(urls: Inputs, options: MementosOptions = {}): Rows<MementoRow> {
  return runJob(urls, options, () => {
    const [status = [], mime = []] = [options.status, options.mime].map((list) =>
      namesIn(list).map((name) => name.toLowerCase()),
    );
    const [hasStatus, hasMime] = [statusTest(status), mimeTest(mime)];
    const wanted = (memento: Memento): boolean => hasStatus(memento.status) && hasMime(memento.mime);
    const changed = options.changed ?? false;
    const match = patternsOf("--match", options.match, options);
    const limit = options.limit === undefined ? undefined : wholeNumber("--limit", options.limit);
    return {
      name: "mementos",
      want: "listings",
      columns: MEMENTO_COLUMNS,
      fixed: { status, mime, changed, match: match.length > 0 ? match : undefined, limit },
      filter: {
        changed,
        showsDigests: true,
        limit,
        matches: match.length > 0 ? matchesAny(match) : undefined,
        wanted: status.length + mime.length > 0 ? wanted : undefined,
      },
      engine: () => listedEngine((memento) => ({ batches: [batchOf([mementoRow(memento)], MEMENTO_COLUMNS)] })),
    };
  });
}
