// A selector that is half typed can take hours, so each runs alone in a thread of the pool, where it can be stopped.
import { type Capture, headOf, readBody } from "../../model/capture.js";
import { UsageError } from "../../model/errors.js";
import { PageLostError, Pool } from "../../run/pool.js";
import type { SelectorCall, SelectorTasks } from "./selector-thread.js";

const THREADS = 6;
const LONGEST_SECONDS = 20;

export interface SelectorThreads {
  run<Name extends keyof SelectorTasks>(
    name: Name,
    capture: Capture,
    details: Parameters<SelectorTasks[Name]>[1],
    signal?: AbortSignal,
  ): Promise<Awaited<ReturnType<SelectorTasks[Name]>>>;
  close(): void;
}

export function selectorThreads(): SelectorThreads {
  const module = new URL("./selector-thread.js", import.meta.url).href;
  const pool = new Pool<SelectorCall, never>({ module, threads: THREADS, seconds: LONGEST_SECONDS });
  return {
    async run(name, capture, details, signal) {
      const page = { ...headOf(capture), bytes: await readBody(capture) };
      return pool.run({ name, page, details }, { bytes: Infinity, signal }).catch((error: unknown) => {
        throw error instanceof PageLostError ? new UsageError(`${capture.url}: ${error.message}`) : error;
      });
    },
    close: () => void pool.close(),
  };
}
