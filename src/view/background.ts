import { setTimeout } from "node:timers/promises";
import type { JobOptions } from "../run/options.js";
import type { Progress } from "../run/progress.js";

const WAIT = 700;

/** The response while work goes on. The app shows the progress, and repeats its request. */
export class Unfinished {
  constructor(readonly share: number | undefined) {}
}

type BackgroundWork<T> = (options: Required<Pick<JobOptions, "signal" | "onProgress">>) => Promise<T>;

/**
 * Starts the work unless it runs or is done, and gives its result or, after a moment, `Unfinished`.
 * A result is kept for `keepFactor` times as long as it took; a failure is thrown once and then forgotten.
 */
export type InBackground = <T>(key: string, work: BackgroundWork<T>, keepFactor?: number) => Promise<T | Unfinished>;

interface BackgroundTask {
  result: Promise<unknown>;
  progress?: Progress;
  took: number;
  expires: number;
}

/** For work that can take hours, and so must outlast a request and a reload. */
export function background(): { inBackground: InBackground; stop(): Promise<unknown> } {
  const stopping = new AbortController();
  const tasks = new Map<string, BackgroundTask>();

  function start(work: BackgroundWork<unknown>): BackgroundTask {
    const started = performance.now();
    const task: BackgroundTask = { result: Promise.resolve(), took: 0, expires: Infinity };
    task.result = work({ signal: stopping.signal, onProgress: (progress) => Object.assign(task, { progress }) });
    const ended = (): unknown => Object.assign(task, { took: performance.now() - started + 1 });
    task.result.then(ended, ended);
    return task;
  }

  async function inBackground<T>(key: string, work: BackgroundWork<T>, keepFactor = Infinity): Promise<T | Unfinished> {
    const known = tasks.get(key);
    const task = known && performance.now() < known.expires ? known : start(work);
    tasks.set(key, task);
    const unfinished = setTimeout(WAIT, undefined, { ref: false }).then(() => {
      const { bytes = 0, totalBytes } = task.progress ?? {};
      return new Unfinished(totalBytes ? bytes / totalBytes : undefined);
    });
    try {
      const result = await Promise.race([task.result as Promise<T>, unfinished]);
      if (task.took > 0) task.expires = Math.min(task.expires, performance.now() + task.took * keepFactor);
      return result;
    } catch (error) {
      tasks.delete(key);
      throw error;
    }
  }

  return {
    inBackground,
    stop() {
      stopping.abort();
      return Promise.allSettled([...tasks.values()].map(({ result }) => result));
    },
  };
}
