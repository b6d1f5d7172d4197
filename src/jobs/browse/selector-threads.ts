// A selector that is half typed can take hours, and only a thread of its own can be stopped in the middle of one.

import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { type Capture, readBody } from "../../model/capture.js";
import { UsageError } from "../../model/errors.js";
import { type PlainError, reviveError } from "../../model/failures.js";
import type { SentPage, Tasks } from "./selector-thread.js";

const LONGEST_SECONDS = 20;
/** Work that nobody waits for gets this long to end, which is cheaper than starting another thread. */
const GRACE = 500;
const MOST_IDLE = 3;

export interface SelectorThreads {
  run<Name extends keyof Tasks>(
    name: Name,
    capture: Capture,
    details: Parameters<Tasks[Name]>[1],
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<Tasks[Name]>>>;
  close(): void;
}

/** The thread's next message. Throws if that takes too long, or is no longer wanted. */
async function answerOf(
  worker: Worker,
  url: string,
  signal?: AbortSignal,
): Promise<{ value: never; error?: PlainError }> {
  const giveUp = new AbortController();
  const slow = `The selectors took over ${LONGEST_SECONDS} s on ${url}. Use simpler ones.`;
  const timers = [setTimeout(() => giveUp.abort(new UsageError(slow)), LONGEST_SECONDS * 1000)];
  const abandon = (): void => void timers.push(setTimeout(() => giveUp.abort(signal?.reason), GRACE));
  signal?.addEventListener("abort", abandon);
  try {
    return (await once(worker, "message", { signal: giveUp.signal }))[0];
  } catch (error) {
    throw giveUp.signal.reason ?? error;
  } finally {
    signal?.removeEventListener("abort", abandon);
    timers.forEach(clearTimeout);
  }
}

/** Threads start as they are needed, so that quick work never waits behind slow work. */
export function selectorThreads(): SelectorThreads {
  const idle: Worker[] = [];
  return {
    async run(name, capture, details, signal) {
      const { url, date, status, headers, readFrom } = capture;
      const page: SentPage = { url, date, status, headers, readFrom, bytes: await readBody(capture) };
      signal?.throwIfAborted();
      // The flags of a program run with `node -e` would keep a worker from loading its file.
      const worker = idle.pop() ?? new Worker(new URL("./selector-thread.js", import.meta.url), { execArgv: [] });
      worker.postMessage({ name, page, details });
      const { value, error } = await answerOf(worker, url, signal).catch(async (error) => {
        await worker.terminate();
        throw error;
      });
      if (idle.length < MOST_IDLE) idle.push(worker);
      else await worker.terminate();
      if (error) throw reviveError(error);
      return value;
    },
    close() {
      for (const worker of idle.splice(0)) worker.terminate();
    },
  };
}
