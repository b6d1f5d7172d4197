// Reads the capture that stands for a period. Whatever replay gives instead, the page lies in that period.
import { surtKey } from "../formats/cdxj.js";
import type { Archive, Memento } from "../model/archive.js";
import type { Capture } from "../model/capture.js";
import { distance, instantOf, isoDate, type Period } from "../model/dates.js";
import { type BacktrawlError, NotArchivedError, StatusError } from "../model/errors.js";
import type { Outcome } from "../model/failures.js";
import { type NearOptions, RedirectLeavesError, readInPeriod, targetOf } from "./nearest.js";

type PeriodOptions = Omit<NearOptions, "within">;

export type Redirect = Pick<Memento, "url" | "timestamp">;

/** A URL's captures in a period are redirects, which lead to no page of that period. */
class OnlyRedirectsError extends NotArchivedError {
  override name = "NotArchivedError";

  constructor(
    message: string,
    /** Whether one leads to another URL, or all just to another spelling of its own. */
    readonly outcome: Outcome,
  ) {
    super(message);
  }
}

/** Replay gave another capture than the index lists. That often passes, as one of the archive's servers comes back. */
export class SwapError extends NotArchivedError {
  override name = "NotArchivedError";
  override readonly passing: boolean = true;

  constructor(listed: number, given: string) {
    super(
      `The archive lists a capture of ${isoDate(listed)}, but gives ${given}, which can't stand in for it. ` +
        "Try again later with --resume, or another archive.",
    );
  }
}

/** A capture that an index lists. Where replay gives another, only one of the same URL and period may stand in. */
export async function readListed(
  archive: Archive,
  url: string,
  timestamp: string,
  period: Period,
  { signal }: PeriodOptions,
): Promise<Capture> {
  const instant = instantOf(timestamp);
  const mayFollow = (target: string): boolean => surtKey(target) === surtKey(url);
  const tooFar = (_: string, { date }: Capture): NotArchivedError =>
    new SwapError(instant, `the one of ${isoDate(date)}`);
  const wanted = { period, signal, mayFollow, tooFar };
  try {
    return await readInPeriod(archive, url, { ...wanted, middle: instant, exact: true });
  } catch (error) {
    if (error instanceof RedirectLeavesError) throw new SwapError(instant, `a redirect to ${error.target}`);
    if (!(error instanceof NotArchivedError && isAbsence(error)) || period.start === period.end) throw error;
    // Replay denies what the index lists, and may still give another capture of the period.
    return readInPeriod(archive, url, { ...wanted, middle: (period.start + period.end) / 2, exact: false }).catch(
      (later: unknown) => Promise.reject(later instanceof NotArchivedError || isAbsence(later) ? error : later),
    );
  }
}

/** The good capture of a link's target that is nearest its page's date, among those of the page's period. */
export function readLinked(
  archive: Archive,
  url: string,
  timestamp: string,
  period: Period,
  options: PeriodOptions,
): Promise<Capture> {
  const tooFar = (missing: string, { date }: Capture): NotArchivedError =>
    new NotArchivedError(`${missing} has no capture in that period. The nearest is from ${isoDate(date)}.`);
  return readInPeriod(archive, url, { ...options, middle: instantOf(timestamp), period, exact: false, tooFar });
}

/** Where a listed redirect leads, unless that is its own URL in another spelling, or replay gives something else. */
export async function otherUrlOf(
  archive: Archive,
  { url, timestamp }: Redirect,
  period: Period,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const capture = await archive.open(url, timestamp, signal);
  capture.discard?.();
  const target = distance(capture.date, period) === 0 ? targetOf(capture) : undefined;
  return target && surtKey(target) !== surtKey(url) ? target : undefined;
}

/** The page of that period to which the first of these redirects leads that leads to any. */
export async function readRedirected(
  archive: Archive,
  redirects: Redirect[],
  period: Period,
  options: PeriodOptions,
): Promise<Capture> {
  const tried = new Set<string>();
  let reason: string | undefined;
  for (const redirect of redirects) {
    const target = await otherUrlOf(archive, redirect, period, options.signal);
    if (!target || tried.has(target)) continue;
    tried.add(target);
    try {
      return await readLinked(archive, target, redirect.timestamp, period, options);
    } catch (error) {
      if (!isAbsence(error)) throw error;
      reason ??= `In that period it only redirects, to ${target}. ${error.message}`;
    }
  }
  const spelled = "In that period it only redirects to another spelling of itself, of which there is no capture.";
  throw new OnlyRedirectsError(reason ?? spelled, reason ? "redirects away" : "redirects to itself");
}

/** Whether the error says what the web was like then, and not that something went wrong now. */
export const isAbsence = (error: unknown): error is BacktrawlError =>
  (error instanceof NotArchivedError || error instanceof StatusError) && !error.passing;
