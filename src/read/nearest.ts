import type { Archive, Memento, MementoQuery } from "../model/archive.js";
import { type Capture, type CaptureHead, headOf, isRedirect, isSuccess } from "../model/capture.js";
import { ALL_TIME, DAY, distance, instantOf, isoDate, type Period, parsePeriod, toTimestamp } from "../model/dates.js";
import { BacktrawlError, LimitError, NotArchivedError, RefusedError, StatusError } from "../model/errors.js";
import { pageKey, webUrl, withoutFragment } from "../model/urls.js";

const MAX_ARCHIVED_REDIRECTS = 10;
/** Captures this close together, such as a redirect and its target, are from the same visit of a crawler. */
export const SAME_VISIT = 3_600_000;
/** Up to this span, one listing of the whole range is cheaper than a listing to each side of the date. */
const NARROW_RANGE = 100 * DAY;
/** How many captures that an index calls good are opened before giving up on it. */
const MAX_TRIES = 5;

export interface NearOptions {
  /** How far outside the date asked for a capture may lie, in milliseconds. `Infinity` takes any. */
  within: number;
  signal?: AbortSignal;
  /** Whether an archived redirect to this URL may be followed. Default: all may. */
  mayFollow?(url: string): boolean;
}

/** An archived redirect led to a URL that `mayFollow` rules out. */
export class RedirectLeavesError extends RefusedError {
  constructor(
    readonly target: string,
    readonly redirect: CaptureHead,
  ) {
    super(`It redirects to ${target}, which is left out.`);
  }
}

interface NearSearch extends NearOptions {
  period: Period;
  /** What is aimed at. Usually the period's middle, since the capture nearest that is also the one nearest the period. */
  middle: number;
  /** Whether a capture at that very second is the one meant, whatever its status. */
  exact: boolean;
  /** The error for a URL whose nearest capture lies too far away. */
  tooFar?(url: string, nearest: Capture): BacktrawlError;
}

/** Replay led to no good capture. The index may still know one of a URL in `suspects`. */
interface DeadEnd {
  error: BacktrawlError;
  suspects: string[];
}

/** The page behind a memento's address. A timestamp that is cut short stands for its period. */
export async function readMemento(
  archive: Archive,
  url: string,
  timestamp: string,
  options: NearOptions,
): Promise<Capture> {
  const period = parsePeriod(timestamp, "The memento's timestamp");
  if (timestamp.length < 14) return readNearest(archive, url, period, options);
  return readWanted(archive, url, { ...options, period, middle: period.start, exact: true });
}

/** The good capture nearest a period. */
export function readNearest(archive: Archive, url: string, period: Period, options: NearOptions): Promise<Capture> {
  return readWanted(archive, url, { ...options, period, middle: (period.start + period.end) / 2, exact: false });
}

/** The good capture nearest `middle` among those of a period. */
export function readInPeriod(archive: Archive, url: string, wanted: Omit<NearSearch, "within">): Promise<Capture> {
  return readWanted(archive, url, { ...wanted, within: 0 });
}

/** The newest good capture, however old. A redirect is followed only from a URL that has none. */
export async function readNewest(
  archive: Archive,
  url: string,
  { signal, mayFollow }: Omit<NearOptions, "within"> = {},
): Promise<Capture> {
  // One address for the whole day, since a collection notes each address that was asked.
  const tonight = `${toTimestamp(Date.now()).slice(0, 8)}235959`;
  const seen = new Set<string>();
  for (let next = url; seen.size <= MAX_ARCHIVED_REDIRECTS; ) {
    const capture = await archive.open(next, tonight, signal);
    if (isSuccess(capture.status)) return capture;
    capture.discard?.();
    if (seen.has(capture.readFrom)) throw loopError(url);
    seen.add(capture.readFrom);
    const listed = archive.list({ url: next, newestFirst: true, signal });
    const good = await firstThatOpens(archive, listed, () => true, signal);
    if (good) return good;
    const target = targetOf(capture);
    if (!target) throw statusError(capture);
    if (target !== url && mayFollow?.(target) === false) throw new RedirectLeavesError(target, headOf(capture));
    next = target;
  }
  throw limitError(url);
}

async function readWanted(archive: Archive, url: string, wanted: NearSearch): Promise<Capture> {
  const end = await replay(archive, url, wanted);
  if (!("error" in end)) return end;
  const inRange = (capture: Capture): boolean => distance(capture.date, wanted.period) <= wanted.within;
  // The end of a chain comes first: that is where the page lived at the time.
  for (const suspect of new Map(end.suspects.toReversed().map((each) => [pageKey(each), each])).values()) {
    const good = await firstThatOpens(archive, goodNeighbours(archive, suspect, wanted), inRange, wanted.signal);
    if (good) return good;
  }
  throw end.error;
}

/** Follows archived redirects. Every hop is measured from the date asked for, so a chain can't drift away from it. */
async function replay(archive: Archive, url: string, wanted: NearSearch): Promise<Capture | DeadEnd> {
  const seen = new Set<string>();
  const suspects: string[] = [];
  const centre = (wanted.period.start + wanted.period.end) / 2;
  for (let next = url, at = wanted.middle; seen.size <= MAX_ARCHIVED_REDIRECTS; ) {
    const capture = await archive.open(next, toTimestamp(at), wanted.signal).catch(ifPermanent);
    if (capture instanceof BacktrawlError) return { error: capture, suspects };
    const far = distance(capture.date, wanted.period) > wanted.within;
    if (isSuccess(capture.status) && !far) return capture;
    capture.discard?.();
    // Near a period's edge, a capture outside it can hide those inside.
    if (far && at !== centre && wanted.middle !== centre) {
      at = centre;
      continue;
    }
    if (far) return { error: wanted.tooFar?.(next, capture) ?? farError(next, capture, wanted.period), suspects };
    if (seen.has(capture.readFrom)) return { error: loopError(url), suspects: [...suspects, next] };
    seen.add(capture.readFrom);
    const apart = Math.abs(Number(capture.date) - wanted.middle);
    if (!wanted.exact || apart > 0) suspects.push(next);
    const target = targetOf(capture);
    if (!target) return { error: statusError(capture), suspects };
    if (target !== url && wanted.mayFollow?.(target) === false)
      return { error: new RedirectLeavesError(target, headOf(capture)), suspects };
    next = target;
    at = apart <= SAME_VISIT ? Number(capture.date) : wanted.middle;
  }
  return { error: limitError(url), suspects: [] };
}

/** The last good memento before the date and the first after it, where they lie in range; the nearer one first. */
async function* goodNeighbours(archive: Archive, url: string, wanted: NearSearch): AsyncGenerator<Memento> {
  const start = Math.max(wanted.period.start - wanted.within, ALL_TIME.start);
  const end = Math.min(wanted.period.end + wanted.within, ALL_TIME.end);
  const middle = toTimestamp(wanted.middle);
  const query: MementoQuery = { url, from: toTimestamp(start), to: toTimestamp(end), signal: wanted.signal };
  const wide = end - start > NARROW_RANGE;
  let before: Memento | undefined;
  let after: Memento | undefined;
  for await (const memento of archive.list(wide ? { ...query, from: middle } : query)) {
    if (!isSuccess(memento.status)) continue;
    if (memento.timestamp < middle) before = memento;
    else after = memento;
    if (after) break;
  }
  if (wide) {
    for await (const memento of archive.list({ ...query, to: middle, newestFirst: true })) {
      if (isSuccess(memento.status) && memento.timestamp < middle) before = memento;
      if (before) break;
    }
  }
  const apart = (memento: Memento): number => Math.abs(instantOf(memento.timestamp) - wanted.middle);
  yield* [before, after].filter((memento) => memento !== undefined).sort((a, b) => apart(a) - apart(b));
}

/** Undefined when none does, or when the index refuses for a permanent reason. */
async function firstThatOpens(
  archive: Archive,
  listed: AsyncIterable<Memento>,
  accepted: (capture: Capture) => boolean,
  signal: AbortSignal | undefined,
): Promise<Capture | undefined> {
  let tries = 0;
  try {
    for await (const { url, timestamp, status } of listed) {
      if (!isSuccess(status)) continue;
      const capture = await archive.open(url, timestamp, signal).catch(ifPermanent);
      if (!(capture instanceof BacktrawlError)) {
        if (isSuccess(capture.status) && accepted(capture)) return capture;
        capture.discard?.();
      }
      if (++tries === MAX_TRIES) break;
    }
  } catch (error) {
    ifPermanent(error);
  }
  return undefined;
}

/** Hands back a failure that asking again would not mend, and throws any other. */
function ifPermanent(error: unknown): BacktrawlError {
  if (error instanceof BacktrawlError && !error.passing) return error;
  throw error;
}

export function targetOf(capture: Pick<Capture, "url" | "status" | "headers">): string | undefined {
  const target = isRedirect(capture) ? webUrl(capture.headers.location ?? "", capture.url) : undefined;
  return target && withoutFragment(target.href);
}

function statusError({ url, status, date }: Capture): StatusError {
  const message = `${url} answered ${status} when it was captured at ${isoDate(date)}. Try another date or archive.`;
  return new StatusError(message, status);
}

function farError(url: string, nearest: Capture, period: Period): NotArchivedError {
  const away = distance(nearest.date, period);
  const span = away < 2 * DAY ? `${Math.ceil(away / 1000)} s` : `${Math.ceil(away / DAY)} days`;
  return new NotArchivedError(
    `The nearest capture of ${url} is from ${isoDate(nearest.date)}, ${span} from the date asked for. Widen --within to take it.`,
  );
}

function loopError(url: string): NotArchivedError {
  return new NotArchivedError(`The archived redirects from ${url} run in a loop. Try another date or archive.`);
}

function limitError(url: string): LimitError {
  return new LimitError(`${url} leads through more than the limit of ${MAX_ARCHIVED_REDIRECTS} archived redirects.`);
}
