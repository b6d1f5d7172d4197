import { isPublicHost } from "./addresses.js";
import { type FetchRequest, type NetOptions, type Policy, urlOf } from "./fetcher.js";
import { takeTurn } from "./pacing.js";
import type { RateLimiter } from "./rate-limiter.js";
import { abortable, keyedSemaphore, LONGEST_TIMER, sleep } from "./waiting.js";

export interface PolitenessOptions extends NetOptions {
  /** Requests to one host at a time. Default: 2, and no limit on a private address. */
  connections?: number;
  /** Seconds between the starts of two requests to one host. Default: 0.25, and none on a private address. */
  delay?: number;
}

const PUBLIC = { connections: 2, delay: 0.25 };
const PRIVATE = { connections: Infinity, delay: 0 };

/** Limits how many requests a host gets at a time and how soon after each other, and honours its pauses. */
export function politeness(limiter: RateLimiter, options: PolitenessOptions): Policy {
  const takeConnection = keyedSemaphore();
  const takeGate = keyedSemaphore();
  const nextStart = new Map<string, number>();

  async function awaitStart(request: FetchRequest, host: string, ms: number): Promise<void> {
    if (ms === 0) return takeTurn(request, limiter, "live", Infinity, options);
    const leave = await takeGate(host, 1, request.signal);
    try {
      const wait = (nextStart.get(host) ?? 0) - performance.now();
      if (wait > 0) await sleep(wait, request.signal);
      await takeTurn(request, limiter, "live", Infinity, options);
      const due = performance.now() + ms;
      nextStart.set(host, due);
      setTimeout(() => nextStart.get(host) === due && nextStart.delete(host), Math.min(ms, LONGEST_TIMER)).unref();
    } finally {
      leave();
    }
  }

  return (next) => async (request) => {
    const { host, hostname } = urlOf(request);
    const usual = (await abortable(isPublicHost(hostname), request.signal)) ? PUBLIC : PRIVATE;
    const release = await takeConnection(host, options.connections ?? usual.connections, request.signal);
    try {
      await awaitStart(request, host, Math.max(options.delay ?? usual.delay, request.crawlDelay ?? 0) * 1000);
      const response = await next(request);
      response.ended.then(release);
      return response;
    } catch (error) {
      release();
      throw error;
    }
  };
}
