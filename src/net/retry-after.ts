import type { HeaderFields } from "../model/capture.js";
import { type Policy, urlOf } from "./fetcher.js";
import type { RateLimiter } from "./rate-limiter.js";

/** A longer `Retry-After` is not waited for: to the user it would be a hang. */
export const LONGEST_PAUSE = 10 * 60_000;

/** The milliseconds that a response asks its client to wait, if it does. */
export function retryAfter(headers: HeaderFields): number | undefined {
  const text = headers["retry-after"]?.trim() ?? "";
  const seconds = /^(\d+(?:\.\d+)?)(?:,|$)/.exec(text)?.[1];
  if (seconds) return Number(seconds) * 1000;
  // Date.parse finds a date in almost anything, and reads one without a zone as local time.
  if (!/\d\d:\d\d:\d\d/.test(text)) return undefined;
  const until = Date.parse(/:\d\d \d{4}$/.test(text) ? `${text} GMT` : text);
  // The server's own clock is the one that counts.
  const now = Date.parse(headers.date ?? "") || Date.now();
  return Number.isNaN(until) ? undefined : Math.max(until - now, 0);
}

/** Pauses a live host for as long as its error asks, or for `unstated` ms after a bare 429 or 503. */
export function pauseWhenAsked(limiter: RateLimiter, unstated: number): Policy {
  return (next) => async (request) => {
    const response = await next(request);
    if (response.status < 400) return response;
    const asked = retryAfter(response.headers) ?? Infinity;
    const ms = asked <= LONGEST_PAUSE ? asked : response.status === 429 || response.status === 503 ? unstated : 0;
    if (ms > 0) await limiter.pause(urlOf(request).host, ms);
    return response;
  };
}
