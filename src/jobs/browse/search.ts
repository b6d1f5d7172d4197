import { keyRanges } from "../../collection/catalog-archive.js";
import type { UrlIndex } from "../../collection/url-index.js";
import {
  type CaptureFilter,
  type CapturePosition,
  type CaptureVisitor,
  captureReader,
  visitCaptures,
} from "../../collection/url-search.js";
import { isSuccess } from "../../model/capture.js";
import { instantOf, isoDate, parsePeriod, toTimestamp } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import type { Column } from "../../model/rows.js";
import { withoutFragment } from "../../model/urls.js";
import { mayBePage } from "../../read/page.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { type Paging, pagingOf } from "./paging.js";
import type { CaptureRef } from "./source.js";

const PAGE = 50;
/** How far the results can be paged. The download has them all. */
const MAX_LISTED = 5000;
const MAX_WORDS = 20;

interface UrlQuery {
  /** Words that are all in the URL, in any letter case. */
  q?: string;
  host?: string;
  /** `unknown` finds the captures without one, as it does for `status`. */
  type?: string;
  status?: string;
  /** Whole days count. */
  from?: string;
  to?: string;
}

/** A URL and its captures that pass. `url`, `type` and `status` are the last good one's, or else the last one's. */
type UrlRow = {
  url: string;
  captures: number;
  first: string;
  last: string;
  type: string;
  status: number | null;
};

interface SearchResults extends Paging {
  urls: number;
  captures: number;
  /** `shown` is the capture that the row describes. */
  rows: (UrlRow & { shown: CaptureRef })[];
}

/** Its `variant`, `status` and `type` are those of the capture that its row describes. */
interface UrlHit extends Omit<CapturePosition, "timestamp"> {
  captures: number;
  first: number;
  last: number;
  /** Set if the last capture is not good, and an earlier one is. */
  lastGood: number | undefined;
  status: number;
  type: number;
}

const COLUMNS: Column[] = [
  { name: "url" },
  { name: "captures", type: "integer" },
  ...["first", "last", "type"].map((name) => ({ name })),
  { name: "status", type: "integer" },
];

function filterOf({ q = "", host, type, status, from, to }: UrlQuery): CaptureFilter {
  const day = (instant: number): number => Number(toTimestamp(instant).slice(0, 8));
  const words = q.split(/\s+/).map(withoutFragment);
  if (words.length > MAX_WORDS) throw new UsageError(`Search for at most ${MAX_WORDS} words.`);
  const wantedStatus = status === "unknown" ? 0 : Number(status);
  return {
    words,
    keys: host ? keyRanges(host, "host") : undefined,
    from: from ? day(parsePeriod(from, "From").start) : undefined,
    to: to ? day(parsePeriod(to, "To").end) : undefined,
    type: type ? (own) => (own || "unknown") === type : undefined,
    status: status ? (own) => own === wantedStatus : undefined,
  };
}

const hitAt = (hits: UrlHit[], line: number): UrlHit | undefined => hits.findLast((hit) => hit.line === line);

/** The URLs that pass, a block at a time. */
async function* hitsOf(index: UrlIndex, filter: CaptureFilter): AsyncGenerator<UrlHit[]> {
  let hits: UrlHit[] = [];
  let lastLine = -1;
  const visit: CaptureVisitor = (block, line, timestamp, status, type, variant) => {
    // The captures of lines that differ only in letter case come mixed.
    const hit = line > lastLine ? undefined : hitAt(hits, line);
    if (!hit) {
      hits.push({
        block,
        line,
        variant,
        captures: 1,
        first: timestamp,
        last: timestamp,
        lastGood: undefined,
        status,
        type,
      });
      lastLine = Math.max(line, lastLine);
      return;
    }
    if (isSuccess(hit.status) && !isSuccess(status)) hit.lastGood ??= hit.last;
    else {
      hit.lastGood = undefined;
      hit.variant = variant;
      hit.status = status;
      hit.type = type;
    }
    hit.captures++;
    hit.last = timestamp;
  };
  for await (const _ of visitCaptures(index, filter, visit)) {
    yield hits;
    [hits, lastLine] = [[], -1];
  }
}

function rowMaker(index: UrlIndex): (hit: UrlHit) => SearchResults["rows"][number] {
  const captureAt = captureReader(index);
  const dateOf = (timestamp: number): string => isoDate(instantOf(timestamp));
  return (hit) => {
    const shown = captureAt({ ...hit, timestamp: hit.lastGood ?? hit.last });
    const [first, last] = [dateOf(hit.first), dateOf(hit.last)];
    const type = index.types[hit.type] ?? "";
    return { url: shown.url, captures: hit.captures, first, last, type, status: hit.status || null, shown };
  };
}

/** One screen of the URLs that pass: the URL that was typed, pages before other things, and then the most often captured first. */
export async function search(index: UrlIndex, query: UrlQuery, skip = 0, signal?: AbortSignal): Promise<SearchResults> {
  if (skip >= MAX_LISTED) {
    throw new UsageError(`Only the first ${MAX_LISTED} URLs are listed. Narrow the search, or download them all.`);
  }
  const isPage = index.types.map(mayBePage);
  const typed: UrlHit[] = [];
  if (/^\S+\.\S+$/.test(query.q?.trim() ?? "")) {
    for await (const hits of hitsOf(index, { keys: keyRanges(query.q ?? "", "exact") })) typed.push(...hits);
  }
  const rank = (hit: UrlHit): number =>
    hit.captures +
    (isPage[hit.type] && isSuccess(hit.status) ? 2 ** 40 : 0) +
    (typed[0]?.block === hit.block && hitAt(typed, hit.line) ? 2 ** 41 : 0);
  const end = skip + PAGE;
  let best: UrlHit[] = [];
  let [urls, captures, least] = [0, 0, 0];
  const trim = (): void => {
    best = best.sort((a, b) => rank(b) - rank(a)).slice(0, end);
    least = best[end - 1] ? rank(best[end - 1] as UrlHit) : 0;
  };
  for await (const hits of hitsOf(index, filterOf(query))) {
    signal?.throwIfAborted();
    urls += hits.length;
    for (const hit of hits) {
      captures += hit.captures;
      if (rank(hit) > least && best.push(hit) >= 2 * end) trim();
    }
  }
  trim();
  const paging = pagingOf(skip, PAGE, Math.min(urls, MAX_LISTED));
  return { urls, captures, ...paging, rows: best.slice(paging.skip, paging.skip + PAGE).map(rowMaker(index)) };
}

/** What the filters can choose from. */
export const facetsOf = ({ totals: { by } }: UrlIndex): Record<"host" | "type" | "status", string[]> => {
  const values = (name: keyof typeof by): string[] => by[name].map(([value]) => value || "unknown");
  return { host: values("host"), type: values("type"), status: values("status") };
};

/** All URLs that pass, in the order of their keys. */
export function searchRows(index: UrlIndex, query: UrlQuery): Rows<UrlRow> {
  return summaryRows(COLUMNS, {}, async function* () {
    const rowOf = rowMaker(index);
    for await (const hits of hitsOf(index, filterOf(query))) yield* hits.map(rowOf);
  });
}
