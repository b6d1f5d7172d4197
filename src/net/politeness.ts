import { isPublicHost } from "./addresses.js";
import { type Ask, type NetOptions, type Policy, urlOf } from "./fetcher.js";
import type { Pacer } from "./pacer.js";
import { takeTurn } from "./pacing.js";
import { abortable, LONGEST_TIMER, lines, sleep } from "./waiting.js";

export interface PolitenessOptions extends NetOptions {
  /** Requests to one host at a time. Default: 2, and no limit on a private address. */
  connections?: number;
  /** Seconds between the starts of two requests to one host. Default: 0.25, and none on a private address. */
  delay?: number;
}

const PUBLIC = { connections: 2, delay: 0.25 };
const PRIVATE = { connections: Infinity, delay: 0 };

/** Limits how many requests a host gets at a time and how soon after each other, and honours its pauses. */
export function politeness(pacer: Pacer, options: PolitenessOptions): Policy {
  const takeConnection = lines();
  const takeGate = lines();
  const nextStart = new Map<string, number>();

  async function awaitStart(ask: Ask, host: string, ms: number): Promise<void> {
    if (ms === 0) return takeTurn(ask, pacer, "live", Infinity, options);
    const leave = await takeGate(host, 1, ask.signal);
    try {
      const wait = (nextStart.get(host) ?? 0) - performance.now();
      if (wait > 0) await sleep(wait, ask.signal);
      await takeTurn(ask, pacer, "live", Infinity, options);
      const due = performance.now() + ms;
      nextStart.set(host, due);
      setTimeout(() => nextStart.get(host) === due && nextStart.delete(host), Math.min(ms, LONGEST_TIMER)).unref();
    } finally {
      leave();
    }
  }

  return (next) => async (ask) => {
    const { host, hostname } = urlOf(ask);
    const usual = (await abortable(isPublicHost(hostname), ask.signal)) ? PUBLIC : PRIVATE;
    const release = await takeConnection(host, options.connections ?? usual.connections, ask.signal);
    try {
      await awaitStart(ask, host, Math.max(options.delay ?? usual.delay, ask.crawlDelay ?? 0) * 1000);
      const reply = await next(ask);
      reply.ended.then(release);
      return reply;
    } catch (error) {
      release();
      throw error;
    }
  };
}
