import { setTimeout } from "node:timers/promises";
import { BacktrawlError } from "../model/errors.js";
import type { JobOptions } from "../run/options.js";
import type { Progress } from "../run/progress.js";

const WAIT = 700;

/** The response while work goes on. The app shows the progress, and repeats its request. */
export class Unfinished {
  /** How much is done, from 0 to 1, if that is known. */
  readonly share: number | undefined;

  constructor(
    readonly progress: Progress | undefined,
    /** What the work is waiting for, if it has said so since its last progress. */
    readonly notice: string | undefined,
  ) {
    this.share = progress?.totalBytes ? (progress.bytes ?? 0) / progress.totalBytes : undefined;
  }
}

type BackgroundWork<T> = (options: Required<Pick<JobOptions, "signal" | "onProgress" | "onNotice">>) => Promise<T>;

export interface Background {
  /**
   * Starts the work unless it runs or is done, and gives its result or, after a moment, `Unfinished`.
   * A result is kept until `isStale` says otherwise; a failure is thrown once and then forgotten.
   */
  inBackground<T>(
    key: string,
    work: BackgroundWork<T>,
    isStale?: (result: T) => boolean | Promise<boolean>,
  ): Promise<T | Unfinished>;
  /** Stops the work if it runs, and forgets its result. */
  stopInBackground(key: string): Promise<void>;
  close(): Promise<unknown>;
}

interface BackgroundTask {
  result: Promise<unknown>;
  stopping: AbortController;
  progress?: Progress;
  notice?: string;
  isDone?: boolean;
}

function start(work: BackgroundWork<unknown>): BackgroundTask {
  const task: BackgroundTask = { result: Promise.resolve(), stopping: new AbortController() };
  task.result = work({
    signal: task.stopping.signal,
    onProgress(progress) {
      if (progress.inputs !== task.progress?.inputs) task.notice = undefined;
      task.progress = { ...progress };
    },
    onNotice: (notice) => Object.assign(task, { notice }),
  });
  task.result.then(
    () => Object.assign(task, { isDone: true }),
    () => {},
  );
  return task;
}

/** For work that can take hours, and so must outlast a request and a reload. */
export function background(): Background {
  const tasks = new Map<string, BackgroundTask>();
  const forget = (key: string, task: BackgroundTask): boolean => tasks.get(key) === task && tasks.delete(key);
  let isClosed = false;

  async function stopInBackground(key: string): Promise<void> {
    const task = tasks.get(key);
    tasks.delete(key);
    task?.stopping.abort(new BacktrawlError("It was stopped."));
    await task?.result.catch(() => {});
  }

  return {
    async inBackground<T>(key: string, work: BackgroundWork<T>, isStale?: (result: T) => boolean | Promise<boolean>) {
      const known = tasks.get(key);
      if (known?.isDone && (await isStale?.((await known.result) as T))) forget(key, known);
      if (isClosed) throw new BacktrawlError("backtrawl view is stopping.");
      const task = tasks.get(key) ?? start(work);
      tasks.set(key, task);
      const unfinished = setTimeout(WAIT, undefined, { ref: false }).then(
        () => new Unfinished(task.progress, task.notice),
      );
      try {
        return await Promise.race([task.result as Promise<T>, unfinished]);
      } catch (error) {
        forget(key, task);
        throw error;
      }
    },
    stopInBackground,
    close() {
      isClosed = true;
      return Promise.all([...tasks.keys()].map(stopInBackground));
    },
  };
}
