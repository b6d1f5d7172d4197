import { basename } from "node:path";
import { captureIn, exactCaptureIn, keyRanges, mementosIn } from "../../collection/catalog-archive.js";
import {
  type CaptureFilter,
  type CapturePosition,
  type CaptureVisitor,
  captureReader,
  visitCaptures,
} from "../../collection/url-search.js";
import type { Archive } from "../../model/archive.js";
import { isSuccess } from "../../model/capture.js";
import { parsePeriod, parseRange } from "../../model/dates.js";
import { readNearest } from "../../read/nearest.js";
import { mayBePage } from "../../read/page.js";
import type { OpenCollections } from "./open-collections.js";
import {
  type CaptureSource,
  evenSteps,
  FIRST_YEAR,
  type JobReading,
  listable,
  type PageSample,
  type PageScope,
  type SourceTools,
} from "./source.js";

const HOLDER = "This collection";

async function sampleOf({ urls }: OpenCollections, { url, scope }: PageScope, most: number): Promise<PageSample> {
  const keys = scope === "all" ? undefined : keyRanges(url, scope);
  const run = async (visit: CaptureVisitor, type: CaptureFilter["type"] = mayBePage): Promise<void> => {
    for await (const _ of visitCaptures(urls, { keys, type, status: isSuccess }, visit));
  };
  const types = new Set<number>();
  await run(
    (_block, _line, _timestamp, _status, type) => types.add(type),
    (type) => !type || !mayBePage(type),
  );
  const dayOf = (timestamp: number): number => Math.floor(timestamp / 1e6);
  const counts = new Map<number, number>();
  await run((_block, _line, timestamp) => counts.set(dayOf(timestamp), (counts.get(dayOf(timestamp)) ?? 0) + 1));
  const ranks = new Map<number, number>();
  let total = 0;
  for (const [day, count] of [...counts].sort((a, b) => a[0] - b[0])) {
    ranks.set(day, total);
    total += count;
  }
  const wanted = evenSteps(total, most);
  const picked: CapturePosition[] = [];
  await run((block, line, timestamp, _status, _type, variant) => {
    const rank = ranks.get(dayOf(timestamp)) ?? 0;
    ranks.set(dayOf(timestamp), rank + 1);
    if (wanted.has(rank)) picked.push({ block, line, timestamp, variant });
  });
  const refs = picked.map(captureReader(urls));
  return {
    total,
    otherTypes: [...types].map((type) => urls.types[type] ?? ""),
    refs: refs.sort((a, b) => Number(a.at) - Number(b.at)),
  };
}

function readingOf({ sources, originals, urls }: OpenCollections, within?: PageScope): JobReading {
  const paths = sources.map(({ path }) => path);
  // A job looks for a listed revisit's original in its own archive, unless it is told of others.
  const elsewhere = (others: string[]): string[] | undefined => (others.length > 0 ? others : undefined);
  if (!within || within.scope === "all") return { inputs: paths, options: { originals: elsewhere(originals) } };
  const places = sources.flatMap(({ path, harvested }) => harvested ?? path);
  return {
    inputs: [listable(within.url)],
    options: {
      scope: within.scope === "prefix" ? "prefix" : undefined,
      // A date is what makes a job list a URL's captures, and not fetch today's page.
      from: urls.totals.by.day[0]?.[0].slice(0, 4) ?? FIRST_YEAR,
      per: "all",
      archive: places,
      originals: elsewhere([...(places.length > 1 ? places : []), ...originals]),
    },
  };
}

/** The captures in some folders and files. */
export function fileSource(collections: OpenCollections, tools: SourceTools): CaptureSource {
  const { catalog, originalsCatalog: others, sources, urls } = collections;
  const archive: Archive = {
    address: "",
    list: (query) => mementosIn(catalog, "", query, others),
    open: (url, at) => captureIn(catalog, "", HOLDER, url, at, others),
  };
  const days = urls.totals.by.day;
  return {
    ...tools,
    name: basename(sources[0]?.path ?? "").replace(/\.(w?arc|wacz|[ct]sv|jsonl|parquet|xlsx)(\.\w+)?$/i, ""),
    key: "files",
    span: parseRange(days[0]?.[0] ?? FIRST_YEAR, days.at(-1)?.[0] ?? FIRST_YEAR),
    collections,
    index: async () => ({ urls, isCut: false }),
    history: (url, { signal } = {}) => archive.list({ url, signal }),
    open: ({ url, at, nth }) =>
      /^\d{14}$/.test(at)
        ? exactCaptureIn(catalog, HOLDER, { url, timestamp: at, nth }, others)
        : archive.open(url, at),
    nearest: (url, at, { signal } = {}) => readNearest(archive, url, parsePeriod(at), { within: Infinity, signal }),
    sample: (scope, most) => sampleOf(collections, scope, most),
    pause: () => undefined,
    reading: (scope) => readingOf(collections, scope),
  };
}
