// Lists one URL in few queries when only one capture of each period is wanted.
//
// The index's `collapse` can't do that: it keeps only the first line of a span, drops the others of its second, and
// takes a revisit of a redirect for a page. So the first query asks for as many lines as a response can hold, which is
// all that most URLs have. Of a longer history, a second asks for the days around each period's best place. A page found
// there is the period's pick whatever the other days hold, and periods without one are listed whole.
import type { Memento, MementoQuery } from "../../model/archive.js";
import { isSuccess, MAX_PAGE_BYTES } from "../../model/capture.js";
import { DAY, fromTimestamp, type Period, toTimestamp } from "../../model/dates.js";
import { type By, middleOf, periodOf, periodsIn } from "../../model/periods.js";
import { type IndexLine, mementoPages, mendedTimestamp, REVISIT } from "../index-lines.js";
import { EMPTY_BODY, type Lookups, Originals, resolveRevisits } from "../revisits.js";
import { type CdxPage, type CdxParameters, HeavySearchError, type WaybackIndex } from "./cdx.js";

/** Below the 150,000 lines at which the index's software stops without a resume key. */
const MOST_LINES = 100_000;
const LINES_PER_BATCH = 5000;
/** How many days of each period are asked for. With one day a period, nothing could be spared. */
const WINDOW_DAYS: Partial<Record<By, number>> = { week: 1, month: 2, quarter: 4, year: 8 };
/** Keeps a query's address under the 8 kB that servers commonly allow. */
const LONGEST_FILTER = 6000;
/** Timestamps with a stray `00` for month or day, whose lines lie outside their period. */
const ODD_TIMESTAMPS = "....00.*|......00.*";

type Sample = NonNullable<MementoQuery["sample"]>;

interface SampleSource {
  index: WaybackIndex;
  read(line: IndexLine): Memento | undefined;
  lookups: Lookups;
}

/** The days of a period that are asked for, and the best captures seen in the period. */
interface SampleWindow {
  /** As far as it is still to be listed. */
  period: Period;
  days: Period;
  /** The instant that the pick lies nearest to. */
  aim: number;
  /** A capture this near the aim is nearer than any outside the days. */
  reach: number;
  /** The 2xx captures of the second that is nearest the aim. */
  best: Memento[];
}

const instantOrNaN = (timestamp: string | undefined): number => Number(fromTimestamp(timestamp ?? "") ?? Number.NaN);
const isOdd = ({ timestamp = "" }: IndexLine): boolean => mendedTimestamp(timestamp) !== timestamp;
const away = ({ aim, best }: SampleWindow): number =>
  best[0] ? Math.abs(instantOrNaN(best[0].timestamp) - aim) : Infinity;

/** What `query.sample` needs of an exact URL's listing, and perhaps more. */
export async function* sampledListing(
  query: MementoQuery,
  sample: Sample,
  source: SampleSource,
): AsyncGenerator<Memento> {
  const { index, read } = source;
  const limit = Math.min(MOST_LINES, Math.floor((0.75 * MAX_PAGE_BYTES) / (2 * query.url.length + 100)));
  const originals = new Originals();
  const pages = index.pages(query, [], limit);
  const first = (await pages.next()).value as CdxPage;
  // A listing of one page leaves a query for the originals of its revisits. A longer one has none to spare.
  const lookups = { ...source.lookups, originals, spareQueries: first.resumeKey ? 0 : 1 };
  const resolved = (lines: AsyncIterable<IndexLine[]>): AsyncIterable<Memento> =>
    resolveRevisits(mementoPages(lines, read, query), query, lookups);

  const windows = first.resumeKey ? windowsAfter(first.lines, query, sample) : [];
  const [opening] = windows;
  if (!opening) return yield* resolved(batches(pages, first.lines));

  // The page may end amid the captures of one second, so that second belongs to the rest.
  const edge = toTimestamp(opening.period.start);
  const head = first.lines.splice(0).filter(({ timestamp = "" }) => timestamp < edge);
  let lastGood: string | undefined;
  for await (const memento of resolved(batches([], head))) {
    if (isSuccess(memento.status)) lastGood = memento.timestamp;
    yield memento;
  }
  // Nothing later can beat a page that lies past the aim.
  const open = instantOrNaN(lastGood) >= opening.aim ? windows.slice(1) : windows;
  if (open.length === 0) return;

  const unsettled = await searchWindows(open, sample.per, (filter, inspect) =>
    resolved(inspect(batches(index.pages({ ...query, from: edge }, filter, limit)))),
  );
  const [from, to] = [unsettled.at(0)?.period.start ?? Infinity, unsettled.at(-1)?.period.end ?? Infinity];
  for (const { period, best } of open) if (period.end < from) yield* best;
  if (unsettled.length === 0) return;
  const span = { ...query, from: toTimestamp(from), to: unsettled.at(-1) === open.at(-1) ? query.to : toTimestamp(to) };
  yield* resolved(
    withEmptyOriginals(batches(index.pages(span, [], limit)), { ...query, from: edge }, source, originals),
  );
  for (const { period, best } of open) if (period.start > to) yield* best;
}

/** The lines in portions that are let go one by one, so that a large page's mementos are never all in memory. */
async function* batches(
  pages: AsyncIterable<CdxPage> | CdxPage[],
  first: IndexLine[] = [],
): AsyncGenerator<IndexLine[]> {
  while (first.length > 0) yield first.splice(0, LINES_PER_BATCH);
  for await (const { lines } of pages) yield* batches([], lines);
}

/** The windows of the periods that lie after the first page. None if it is better to go on page by page. */
function windowsAfter(lines: IndexLine[], query: MementoQuery, { per, pick }: Sample): SampleWindow[] {
  const edge = lines.at(-1)?.timestamp ?? "";
  const rest = {
    start: instantOrNaN(edge),
    end: Math.min(Date.now() + DAY, query.to ? instantOrNaN(query.to) : Infinity),
  };
  const covered = rest.start - instantOrNaN(mendedTimestamp(lines[0]?.timestamp ?? ""));
  const length = (WINDOW_DAYS[per] ?? 0) * DAY;
  // At the pace so far, the rest fits one more page, and then no period can need a third query.
  const fitsPage = rest.end - rest.start <= covered;
  const reachesOver = lines.some((line) => isOdd(line) && mendedTimestamp(line.timestamp ?? "") >= edge);
  if (!length || !(rest.start <= rest.end) || fitsPage || reachesOver) return [];

  const windows = [...periodsIn(rest, per)].map((whole): SampleWindow => {
    const period = { start: Math.max(whole.start, rest.start), end: Math.min(whole.end, rest.end) };
    const aim = { first: whole.start, middle: middleOf(whole), last: whole.end }[pick];
    const centre = Math.min(Math.max(aim, period.start), period.end);
    const side = (pick === "middle" ? length / 2 : length) - 1000;
    const start = periodOf(Math.max(centre - side, period.start), "day").start;
    const end = periodOf(Math.min(centre + side, period.end), "day").end;
    const reach = Math.min(start > period.start ? aim - start : Infinity, end < period.end ? end - aim : Infinity);
    return { period, days: { start, end }, aim, reach, best: [] };
  });
  return encodeURIComponent(patternOf(windows)).length <= LONGEST_FILTER ? windows : [];
}

/** Matches the timestamps of the windows' days: `(201206(29|30)|201207(01|02)).*`. */
function patternOf(windows: SampleWindow[]): string {
  const months = new Map<string, string[]>();
  for (const day of windows.flatMap(({ days }) => [...periodsIn(days, "day")])) {
    const digits = toTimestamp(day.start);
    months.set(digits.slice(0, 6), [...(months.get(digits.slice(0, 6)) ?? []), digits.slice(6, 8)]);
  }
  return `(${[...months].map(([month, days]) => `${month}(${days.join("|")})`).join("|")}).*`;
}

type InspectLines = (lines: AsyncIterable<IndexLine[]>) => AsyncIterable<IndexLine[]>;

/** Fills in each window's best captures, and returns the windows that don't prove their period's pick. */
async function searchWindows(
  windows: SampleWindow[],
  per: By,
  list: (filter: CdxParameters, inspect: InspectLines) => AsyncIterable<Memento>,
): Promise<SampleWindow[]> {
  let hasOddLine = false;
  let last = 0;
  const byPeriod = new Map(windows.map((window) => [periodOf(window.period.start, per).start, window]));
  const mementos = list([["filter", `timestamp:${patternOf(windows)}|${ODD_TIMESTAMPS}`]], async function* (batches) {
    for await (const lines of batches) {
      hasOddLine = lines.some(isOdd);
      if (hasOddLine) return;
      yield lines;
    }
  });
  try {
    for await (const memento of mementos) {
      last = instantOrNaN(memento.timestamp);
      const window = byPeriod.get(periodOf(last, per).start);
      if (!window || !isSuccess(memento.status)) continue;
      if (memento.timestamp === window.best[0]?.timestamp) window.best.push(memento);
      else if (Math.abs(last - window.aim) < away(window)) window.best = [memento];
    }
  } catch (error) {
    if (error instanceof HeavySearchError) return windows;
    throw error;
  }
  // A filtered search can end early without a word, so a window counts only if a line came from after it. The last
  // window has nothing after it.
  const isWhole = (window: SampleWindow): boolean => last > window.days.end || window === windows.at(-1);
  const isProven = (window: SampleWindow): boolean => window.best.length > 0 && away(window) <= window.reach;
  return windows.filter((window) => hasOddLine || !isWhole(window) || !isProven(window));
}

/** A revisit of a redirect has no body to tie it to its original, which may lie on a day that was left out. */
async function* withEmptyOriginals(
  batches: AsyncIterable<IndexLine[]>,
  query: MementoQuery,
  { index, read }: SampleSource,
  originals: Originals,
): AsyncGenerator<IndexLine[]> {
  let isLearnt = false;
  for await (const lines of batches) {
    const empty = isLearnt ? undefined : lines.find(({ digest, status }) => digest === EMPTY_BODY && status === "-");
    if (empty) {
      isLearnt = true;
      const search: CdxParameters = [
        ["filter", `digest:${EMPTY_BODY}`],
        ["filter", `!mimetype:${REVISIT}`],
        ["collapse", "statuscode"],
      ];
      for await (const page of mementoPages(index.search({ ...query, to: empty.timestamp }, search), read, query)) {
        for (const memento of page) originals.learn(memento);
      }
    }
    yield lines;
  }
}
