import { faultOf } from "./faults.js";
import { onlyReads, type Policy, type Reply } from "./fetcher.js";
import { retryAfter } from "./retry-after.js";
import { sleep } from "./waiting.js";

const PASSING_STATUSES = new Set([429, 502, 503, 504]);
const LONGEST_WAIT = 60_000;

/** Repeats a GET or HEAD after each of `waits` (ms), where that can help. A dead host fails at once. */
export function briefRetry(waits: readonly number[], longestWait: number = LONGEST_WAIT): Policy {
  const mayPassSoon = (reply: Reply): boolean =>
    PASSING_STATUSES.has(reply.status) && (retryAfter(reply.headers) ?? 0) <= longestWait;
  return (next) => async (ask) => {
    for (const wait of onlyReads(ask) ? waits : []) {
      try {
        const reply = await next(ask);
        if (!mayPassSoon(reply)) return reply;
        reply.discard();
      } catch (error) {
        if (faultOf(error) !== "cut") throw error;
      }
      await sleep(wait, ask.signal);
    }
    return next(ask);
  };
}
