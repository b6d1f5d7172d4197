import { ArchiveDownError, codeOf, RateLimitedError, UnavailableError } from "../model/errors.js";
import { faultOf } from "./faults.js";
import {
  announce,
  type Fetcher,
  type FetchRequest,
  type FetchResponse,
  type NetOptions,
  onlyReads,
  type Policy,
  urlOf,
} from "./fetcher.js";
import type { RateLimiter } from "./rate-limiter.js";
import { LONGEST_PAUSE, retryAfter } from "./retry-after.js";
import { ShortResponseError } from "./short-responses.js";
import { sleep } from "./waiting.js";

export type Verdict = "final" | "retry" | "slow-down";

/** Tells a server's own trouble from an answer. It may read the body, which stays unread for the caller. */
export type Judge = (response: FetchResponse) => Promise<Verdict>;

/** A try that failed in a way that another may not. */
type FailedTry =
  | { response: FetchResponse; slowDown: boolean; error?: undefined }
  | { error: UnavailableError; response?: undefined; slowDown?: undefined };

interface RetryRules {
  judge: Judge;
  /** Milliseconds to wait after the last of these tries, or undefined to give up. */
  waitAfter(last: FailedTry, earlier: FailedTry[], request: FetchRequest): Promise<number | undefined>;
  /** Gives the response that the caller gets after all, or throws. */
  giveUp(last: FailedTry, tries: number, request: FetchRequest): FetchResponse;
}

async function attempt(next: Fetcher, request: FetchRequest, judge: Judge): Promise<FetchResponse | FailedTry> {
  let response: FetchResponse | undefined;
  try {
    response = await next(request);
    const verdict = await judge(response.preview ?? response);
    return verdict === "final" ? response : { response, slowDown: verdict === "slow-down" };
  } catch (error) {
    response?.discard();
    if (error instanceof UnavailableError && !request.signal?.aborted) return { error };
    throw error;
  }
}

/** Repeats a request for as long as the rules say. */
export function retry({ judge, waitAfter, giveUp }: RetryRules): Policy {
  return (next) => async (request) => {
    for (const earlier: FailedTry[] = []; ; ) {
      const tried = await attempt(next, request, judge);
      if ("status" in tried) return tried;
      if (tried.error instanceof ShortResponseError) {
        const short = tried.error.repeating(earlier.at(-1)?.error);
        if (short) return short;
        tried.error.discard();
      }
      const wait = await waitAfter(tried, earlier, request);
      if (wait === undefined) return giveUp(tried, earlier.length + 1, request);
      tried.response?.discard();
      earlier.push(tried);
      await sleep(wait, request.signal);
    }
  };
}

const BUSY_STATUSES = new Set([429, 502, 503, 504]);
const MOST_TIMEOUTS = 3;

const keepsTimingOut = (tries: FailedTry[]): boolean =>
  tries.filter(({ error }) => faultOf(error) === "timeout").length >= MOST_TIMEOUTS;

/** For a live site: a GET or HEAD is repeated after each of `waits` (ms), where that can help. A dead host fails at once. */
export function siteRetries(waits: readonly number[], longestWait: number): RetryRules {
  return {
    judge: async ({ status, headers }) =>
      BUSY_STATUSES.has(status) && (retryAfter(headers) ?? 0) <= longestWait ? "retry" : "final",
    waitAfter: async ({ error }, earlier, request) =>
      onlyReads(request) && (!error || error instanceof ShortResponseError || faultOf(error) === "cut")
        ? waits[earlier.length]
        : undefined,
    giveUp({ response, error }) {
      if (error) throw error;
      return response;
    },
  };
}

/** How often a request is repeated at a host that has given no file yet, or whose last outage outlasted the waits. */
const RETRIES_IN_DOUBT = 4;

/** For files on a server. A run may be days into them, so a host that has served them is waited for as an archive is. */
export function fileRetries(
  waitsAt: (url: string) => Promise<readonly number[]>,
  onNotice: NetOptions["onNotice"],
): RetryRules {
  const serving = new Set<string>();
  /** The ranges of a file fail together, and the user is told once. */
  let told = "";
  const tell = (text: string): void => {
    if (text !== told) onNotice?.(text);
    told = text;
  };
  return {
    async judge({ status, headers, url }) {
      if (status < 400) serving.add(new URL(url).host);
      const isBusy = status === 408 || status === 500 || BUSY_STATUSES.has(status);
      return isBusy && (retryAfter(headers) ?? 0) <= LONGEST_PAUSE ? "retry" : "final";
    },
    async waitAfter(last, earlier, request) {
      const fault = faultOf(last.error);
      const mayPass = (!fault || fault === "cut" || fault === "timeout") && earlier.length < RETRIES_IN_DOUBT;
      if (keepsTimingOut([...earlier, last]) || !(mayPass || serving.has(urlOf(request).host))) return undefined;
      const wait = (await waitsAt(request.url))[earlier.length];
      if (wait) announce(tell, problemIn(last, request), wait);
      return wait;
    },
    giveUp({ response, error }, _, request) {
      serving.delete(urlOf(request).host);
      if (error) throw error;
      return response;
    },
  };
}

interface BackOff extends Pick<NetOptions, "onNotice"> {
  judge: Judge;
  limiter: RateLimiter;
  /** Milliseconds before each retry. */
  waits(): Promise<readonly number[]>;
  /** Milliseconds to pause after a 429 that names no time. */
  slowDown: number;
  /** Milliseconds to pause each time that an archive that has answered before refuses a connection. */
  refusalPauses(): Promise<readonly number[]>;
}

/** Refused connections in a row. They are counted for the host, since a pause lets only one request try. */
interface Refusals {
  pauses: number;
  since: number;
  pausedUntil: number;
}

/** What this thread knows of each archive's host, from all of its services. */
const answered = new Set<string>();
const refusing = new Map<string, Refusals>();

/** Refusals that come so long after the last pause are counted anew. */
const REFUSALS_FORGOTTEN = 60_000;
/** What the tries themselves may add to the pauses. */
const TRYING_TIME = 5000;

/** Notes a refusal, and gives the pause that is due, or undefined once the host has to count as down. */
function pauseForRefusal(host: string, pauses: readonly number[]): number | undefined {
  const now = performance.now();
  const last = refusing.get(host);
  const streak = last && now < last.pausedUntil + REFUSALS_FORGOTTEN ? last : { pauses: 0, since: now, pausedUntil: 0 };
  // Other processes' pauses hold this one up too, so the time counts as well as the number.
  const isOverdue = now - streak.since > pauses.reduce((sum, ms) => sum + ms, TRYING_TIME);
  const pause = pauses[streak.pauses];
  // The request was already under way when the pause began.
  if (streak.pausedUntil - now >= 2) return streak.pausedUntil - now;
  if (pause === undefined || isOverdue) return undefined;
  refusing.set(host, { pauses: streak.pauses + 1, since: streak.since, pausedUntil: now + pause });
  return pause;
}

/** An archive took too long over a request, by our clock or by its gateway's. A smaller request may succeed. */
export class TooSlowError extends ArchiveDownError {
  override name = "ArchiveDownError";
}

const tookTooLong = ({ response, error }: FailedTry): boolean =>
  response ? response.status === 504 : codeOf(error.cause) === "ETIMEDOUT";

/** A request gives up once it has sat through this many times the `slowDown` pause. */
const MOST_PAUSES = 3;

function problemIn({ response, error }: FailedTry, request: FetchRequest): string {
  if (error) return error.message;
  const { status } = response;
  return `${urlOf(request).host} answered with ${status < 400 ? "an outage page, with " : ""}status ${status}.`;
}

function remedyFor({ error }: FailedTry, request: FetchRequest): string {
  const fault = faultOf(error);
  if (fault === "timeout") return "";
  return fault === "refused" && answered.has(urlOf(request).host)
    ? " It is down, or blocks you for a while, which can be an hour. Try again later, with a lower --rate."
    : " Check the archive's address, or try again later.";
}

/** For an archive: ever slower retries, until it gives an answer of its own or has to count as down. */
export function archiveRetries({ judge, limiter, waits, slowDown, refusalPauses, onNotice }: BackOff): RetryRules {
  /** How long the archive wants to be left alone, if it says. */
  const pauseAsked = ({ response, slowDown: slow }: FailedTry): number | undefined =>
    response && (retryAfter(response.headers) ?? (slow && response.status === 429 ? slowDown : undefined));
  const pauseAfter = (tried: FailedTry, wait = 0): number => pauseAsked(tried) ?? (tried.slowDown ? wait : 0);

  /** A host that has answered before may be throttling. Any other is more likely down or mistyped. */
  async function pauseAllForRefusal(last: FailedTry, request: FetchRequest): Promise<boolean> {
    const { host } = urlOf(request);
    const pauses = await (answered.has(host) ? refusalPauses() : waits());
    const before = refusing.get(host);
    const pause = pauseForRefusal(host, pauses);
    if (pause === undefined) return false;
    const isNew = refusing.get(host) !== before;
    if (isNew) announce(onNotice, problemIn(last, request), pause);
    await limiter.pause(host, pause);
    return true;
  }

  return {
    judge(response) {
      const { host } = new URL(response.url);
      answered.add(host);
      refusing.delete(host);
      return judge(response);
    },
    async waitAfter(last, earlier, request) {
      const schedule = await waits();
      const wait = schedule[earlier.length];
      if (faultOf(last.error) === "refused") {
        return (await pauseAllForRefusal(last, request)) && wait !== undefined ? 0 : undefined;
      }
      const pause = pauseAfter(last, wait);
      if (pause > LONGEST_PAUSE) return undefined;
      if (pause > 0) await limiter.pause(urlOf(request).host, pause);

      if (request.canShrink && tookTooLong(last)) return undefined;

      const fault = faultOf(last.error);
      // A name that resolved before points to a short break in the user's connection, not to a mistake.
      const hopeless = fault === "certificate" || (fault === "unknownHost" && !answered.has(urlOf(request).host));
      const paused = earlier.reduce((sum, tried, index) => sum + pauseAfter(tried, schedule[index]), 0);
      if (wait === undefined || hopeless || keepsTimingOut([...earlier, last]) || paused >= MOST_PAUSES * slowDown)
        return;
      // The rate limiter holds the next try back for the pause.
      if (pause >= wait) return 0;
      announce(onNotice, problemIn(last, request), wait);
      return wait;
    },
    giveUp(last, tries, request) {
      last.response?.discard();
      const pause = pauseAsked(last) ?? 0;
      const asked = pause > LONGEST_PAUSE ? ` It asks for a pause of ${Math.ceil(pause / 60_000)} minutes.` : "";
      const what = `${tries > 1 ? ` after ${tries} tries` : ""}: ${problemIn(last, request)}${asked}`;
      if (last.slowDown)
        throw new RateLimitedError(`The archive wants fewer requests${what} Lower --rate, or try later.`);
      const remedy = remedyFor(last, request);
      const Down = tookTooLong(last) ? TooSlowError : ArchiveDownError;
      throw new Down(`The archive is unavailable${what}${remedy}`, { cause: last.error });
    },
  };
}
