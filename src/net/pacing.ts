import { agentFor } from "./agents.js";
import { type FetchRequest, type NetOptions, type Policy, urlOf } from "./fetcher.js";
import type { RateLimiter } from "./rate-limiter.js";

const NOTABLE_WAIT = 2000;

/** Tells `onNotice` of a wait that is long enough to be noticed. */
export function announce(onNotice: NetOptions["onNotice"], reason: string, ms: number): void {
  if (ms >= NOTABLE_WAIT) onNotice?.(`${reason} Waiting ${Math.round(ms / 1000)} s.`);
}

/** Waits for the request's turn in one of its host's lanes, and says so if the host is paused. */
export async function takeTurn(
  request: FetchRequest,
  limiter: RateLimiter,
  lane: string,
  perMinute: number,
  options: NetOptions,
): Promise<void> {
  const { host } = urlOf(request);
  // Loading the HTTP client takes longer than a turn, which would bunch the first requests.
  await agentFor(request.publicOnly);
  const onPause = (ms: number): void => announce(options.onNotice, `${host} asked for a pause.`, ms);
  return limiter.turn(`${host} ${lane}`, perMinute, request.signal, onPause);
}

/** Lets each request go only in its turn. */
export function pacing(
  limiter: RateLimiter,
  lane: string,
  perMinute: () => Promise<number>,
  options: NetOptions,
): Policy {
  return (next) => async (request) => {
    await takeTurn(request, limiter, lane, await perMinute(), options);
    return next(request);
  };
}
