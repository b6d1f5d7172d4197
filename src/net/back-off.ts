import { isHtml, MAX_PAGE_BYTES } from "../model/capture.js";
import { ArchiveDownError, RateLimitedError, UnavailableError } from "../model/errors.js";
import { faultOf } from "./faults.js";
import { type Fetcher, type FetchRequest, type FetchResponse, type NetOptions, type Policy, urlOf } from "./fetcher.js";
import { hold } from "./hold.js";
import { announce } from "./pacing.js";
import type { RateLimiter } from "./rate-limiter.js";
import { LONGEST_PAUSE, retryAfter } from "./retry-after.js";
import { sleep } from "./waiting.js";

/** Tells the archive's own trouble from an answer. It may read the body, which stays unread for the caller. */
export type Judge = (response: FetchResponse) => Promise<"final" | "retry" | "slow-down">;

interface Patience {
  judge: Judge;
  limiter: RateLimiter;
  /** Milliseconds before each retry. */
  waits: () => Promise<readonly number[]>;
  /** Milliseconds to pause after a 429 that names no time. */
  slowDown: number;
  /** Whether every reply is text that will be read whole, as a page is. */
  allText: boolean;
  onNotice?: NetOptions["onNotice"];
}

interface Setback {
  /** A sentence on what went wrong. */
  problem: string;
  error?: UnavailableError;
  slowDown?: boolean;
  /** How long the archive wants to be left alone. */
  pause?: number;
}

const HELD_FILE_BYTES = 8 * 1024 * 1024;
const MOST_TIMEOUTS = 3;
/** A request gives up once it has sat through this many times the `slowDown` pause. */
const MOST_PAUSES = 3;

async function attempt(next: Fetcher, request: FetchRequest, patience: Patience): Promise<FetchResponse | Setback> {
  let sent: FetchResponse | undefined;
  try {
    sent = await next(request);
    const isText = patience.allText || isHtml(sent.headers["content-type"]);
    const { response, preview } = await hold(sent, isText ? MAX_PAGE_BYTES : HELD_FILE_BYTES);
    const verdict = await patience.judge(preview);
    if (verdict === "final") return response;
    response.discard();
    const slowDown = verdict === "slow-down";
    const answer = `${response.status < 400 ? "an outage page, with " : ""}status ${response.status}`;
    return {
      problem: `${urlOf(request).host} answered with ${answer}.`,
      slowDown,
      pause: retryAfter(response.headers) ?? (slowDown && response.status === 429 ? patience.slowDown : undefined),
    };
  } catch (error) {
    sent?.discard();
    request.signal?.throwIfAborted();
    if (error instanceof UnavailableError) return { problem: error.message, error };
    throw error;
  }
}

function giveUp({ problem, error, slowDown, pause = 0 }: Setback, tries: number): ArchiveDownError {
  const after = tries > 1 ? ` after ${tries} tries` : "";
  const asked = pause > LONGEST_PAUSE ? ` It asks for a pause of ${Math.ceil(pause / 60_000)} minutes.` : "";
  const remedy = faultOf(error) === "timeout" ? "" : " Check the archive's address, or try again later.";
  return slowDown
    ? new RateLimitedError(`The archive wants fewer requests${after}: ${problem}${asked} Lower --rate, or try later.`)
    : new ArchiveDownError(`The archive is unavailable${after}: ${problem}${asked}${remedy}`, { cause: error });
}

/** Tries again, ever more slowly, until the archive gives an answer of its own or has to count as down. */
export function backOff(patience: Patience): Policy {
  let wasReached = false;
  return (next) => async (request) => {
    let timeouts = 0;
    let paused = 0;
    for (let tries = 1; ; tries++) {
      const outcome = await attempt(next, request, patience);
      wasReached ||= !("error" in outcome);
      if (!("problem" in outcome)) return outcome;

      const wait = (await patience.waits())[tries - 1];
      const pause = outcome.pause ?? (outcome.slowDown ? (wait ?? 0) : 0);
      if (pause > LONGEST_PAUSE) throw giveUp(outcome, tries);
      if (pause > 0) await patience.limiter.pause(urlOf(request).host, pause);

      const fault = faultOf(outcome.error);
      // A name that resolved before points to a short break in the user's connection, not to a mistake.
      const hopeless = fault === "certificate" || (fault === "unknownHost" && !wasReached);
      if (fault === "timeout") timeouts++;
      const spent = timeouts >= MOST_TIMEOUTS || paused >= MOST_PAUSES * patience.slowDown;
      if (wait === undefined || hopeless || spent) throw giveUp(outcome, tries);
      paused += pause;
      if (wait > pause) announce(patience.onNotice, outcome.problem, wait);
      await sleep(pause >= wait ? 0 : wait, request.signal);
    }
  };
}
