import { faultOf } from "./faults.js";
import { type FetchResponse, onlyReads, type Policy } from "./fetcher.js";
import { retryAfter } from "./retry-after.js";
import { sleep } from "./waiting.js";

const PASSING_STATUSES = new Set([429, 502, 503, 504]);
const LONGEST_WAIT = 60_000;

/** Repeats a GET or HEAD after each of `waits` (ms), where that can help. A dead host fails at once. */
export function briefRetry(waits: readonly number[], longestWait: number = LONGEST_WAIT): Policy {
  const mayPassSoon = (response: FetchResponse): boolean =>
    PASSING_STATUSES.has(response.status) && (retryAfter(response.headers) ?? 0) <= longestWait;
  return (next) => async (request) => {
    for (const wait of onlyReads(request) ? waits : []) {
      try {
        const response = await next(request);
        if (!mayPassSoon(response)) return response;
        response.discard();
      } catch (error) {
        if (faultOf(error) !== "cut") throw error;
      }
      await sleep(wait, request.signal);
    }
    return next(request);
  };
}
