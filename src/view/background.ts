import { setTimeout } from "node:timers/promises";
import { reportingTo, type WorkStatus } from "../jobs/browse/work-status.js";
import { BacktrawlError } from "../model/errors.js";
import type { JobOptions } from "../run/options.js";
import type { Progress } from "../run/progress.js";

const WAIT = 700;

/** The response while work goes on. The app shows the progress, and repeats its request. */
export class Unfinished {
  /** How much is done, from 0 to 1, if that is known. */
  readonly share: number | undefined;

  constructor(
    readonly progress?: Progress,
    readonly notice?: string,
  ) {
    this.share = progress?.totalBytes ? progress.bytes / progress.totalBytes : undefined;
  }
}

type BackgroundWork<T> = (options: Required<Pick<JobOptions, "signal" | "onProgress" | "onNotice">>) => Promise<T>;

/** Goes on with the result of work in the background, if there is one yet. */
export async function after<Done, Next>(
  work: Promise<Done | Unfinished>,
  next: (done: Done) => Next | Promise<Next>,
): Promise<Next | Unfinished> {
  const done = await work;
  return done instanceof Unfinished ? done : next(done);
}

/** Waits for such work for as long as the browser does. */
export async function finished<Request extends { signal: AbortSignal }, Done>(
  request: Request,
  work: (request: Request) => Promise<Done | Unfinished>,
): Promise<Done> {
  for (;;) {
    request.signal.throwIfAborted();
    const done = await work(request);
    if (!(done instanceof Unfinished)) return done;
  }
}

/** One tab may stop work that another waits for too. That one then repeats its request, and so starts the work again. */
export const restartable =
  <T>(work: BackgroundWork<T>): BackgroundWork<T | Unfinished> =>
  (options) =>
    work(options).catch((error) => (options.signal.aborted ? new Unfinished() : Promise.reject(error)));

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

interface BackgroundTask extends WorkStatus {
  result: Promise<unknown>;
  stopping: AbortController;
  isDone?: boolean;
}

function start(work: BackgroundWork<unknown>): BackgroundTask {
  const task: BackgroundTask = { result: Promise.resolve(), stopping: new AbortController() };
  task.result = work({ signal: task.stopping.signal, ...reportingTo(task) });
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
    task?.stopping.abort(new BacktrawlError("The work was stopped. Start it again."));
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
