// The threads in which all pages are parsed, so that no page can hold up requests, timers or Ctrl-C.
// piscina and tinypool have no task that streams its results, as a range must, and no deadline for one page within a task.
// With a deadline on each, they also take 95 to 99 µs of CPU to hand over a page of 20 KB, where this takes 61.

import { LimitError, messageOf } from "../model/errors.js";
import { reviveError } from "../model/failures.js";
import { condition, onAbort } from "../net/waiting.js";
import type { FromThread, Opening, ThreadHandler, ToThread } from "./thread.js";
import { PoolWorker } from "./workers.js";

interface PoolOptions extends Opening {
  /** The most threads to start. They start as they are needed. */
  threads: number;
  /** How long one page may take. Default: 60. */
  seconds?: number;
  /** Ends all tasks, with its reason. */
  signal?: AbortSignal;
}

interface TaskOptions {
  /** The size of the input. A thread takes several small tasks at once, but a large one alone. */
  bytes: number;
  /** Puts it before the tasks that wait. */
  urgent?: boolean;
}

export interface StreamOptions extends TaskOptions {
  /**
   * For work that needs no time limit: the caller's thread counts as one of `threads`, and does the task itself if no
   * other has taken it when its results are due. That saves `links` a thread's start and a copy of its rows, 15% in all.
   */
  mayRunHere?: boolean;
  /** The task leaves files open in its thread, which therefore ends with the pool. */
  leavesFilesOpen?: boolean;
}

/** A page hung or ended its thread. It is transient, since other selectors or a faster machine may succeed. */
export class PageLostError extends LimitError {
  override readonly passing: boolean = true;

  constructor(
    message: string,
    readonly page: readonly [number, number],
  ) {
    super(message);
  }
}

/** A thread that is quick gets small tasks ahead, so that it needn't wait for the main thread between them. */
const AHEAD = { tasks: 8, bytes: 1024 * 1024, quickMs: 50 };
/** Small tasks get another thread once they have queued for this long, since a thread costs time and memory. */
const QUEUED_MS = 250;
/** Tasks that may run in the caller's thread get others only once they add up to this. */
const WORTH_A_THREAD = 4 * 1024 * 1024;
/** A task that nobody waits for gets this long to end, which is cheaper than starting another thread. */
const GRACE_MS = 500;
const TICK_MS = 250;

/** One count for all pools, since a thread may still answer its last pool's `cancel` when the next has it. */
let lastId = 0;

interface PoolTask extends StreamOptions {
  id: number;
  input: unknown;
  /** Results that nobody has taken yet. */
  values: unknown[];
  changed: ReturnType<typeof condition>;
  thread?: Thread;
  hasResults?: boolean;
  isPaused?: boolean;
  ending?: { error?: unknown };
}

interface Thread {
  worker: PoolWorker;
  /** Set once it is of no use to a later pool. */
  isSpent?: boolean;
  /** All of its tasks, and those of them that aren't paused. */
  tasks: Map<number, PoolTask>;
  running: Set<PoolTask>;
  /** When it began its current task, and whether the last one was quick. */
  since: number;
  isQuick: boolean;
  /** The count in the worker's `watch` when it was last looked at, and for how many ticks it has stood. */
  seen: { count: number; ticks: number };
}

function hasRoom({ running, isQuick, since }: Thread, task: PoolTask): boolean {
  // A caller that does such tasks too answers late, so a thread needs the next one at hand.
  if (running.size === 0 || task.mayRunHere) return running.size < 2;
  const bytes = [...running].reduce((sum, other) => sum + other.bytes, task.bytes);
  return isQuick && performance.now() - since < AHEAD.quickMs && running.size < AHEAD.tasks && bytes < AHEAD.bytes;
}

export class Pool<Input, Output> {
  readonly #threads = new Set<Thread>();
  readonly #waiting: PoolTask[] = [];
  readonly #stopListening: () => void;
  // Ticks are counted and no clock is read, so that a laptop's sleep is no timeout.
  readonly #ticker = setInterval(() => this.#tick(), TICK_MS).unref();
  #growing: NodeJS.Timeout | undefined;
  #closed: { reason: unknown; threads: Promise<unknown> } | undefined;
  #bytesOffered = 0;
  #ownHandler: Promise<ThreadHandler<Input, Output>> | undefined;

  constructor(readonly options: PoolOptions) {
    this.#stopListening = onAbort(options.signal, () => this.close(options.signal?.reason));
  }

  /** Whether it takes no more tasks: it was closed, or a thread failed for a reason that is no page's. */
  get isClosed(): boolean {
    return this.#closed !== undefined;
  }

  /** Starts the first thread now, so that it loads while the first page is on its way. */
  warmUp(): void {
    if (this.#threads.size === 0 && !this.#closed) this.#spawn();
  }

  /** The task's one result. Throws a `PageLostError` if it takes too long or ends its thread. */
  async run(input: Input, options: TaskOptions & { signal?: AbortSignal }): Promise<Output> {
    const { signal } = options;
    signal?.throwIfAborted();
    const task = this.#add(input, options);
    const stopListening = onAbort(signal, () => {
      this.#end(task, { error: signal?.reason });
      setTimeout(() => task.thread?.running.has(task) && this.#lose(task.thread, ""), GRACE_MS).unref();
    });
    return (await this.#next(task).finally(stopListening)).value;
  }

  /**
   * The task's results. It begins at once, and pauses while too many of them are untaken. They end early and with no
   * error if another task costs it its thread, so the caller must be able to tell whether it has them all.
   */
  stream(input: Input, options: StreamOptions): AsyncIterableIterator<Output> {
    const task = this.#add(input, options);
    let here: AsyncGenerator<Output> | undefined;
    const results: AsyncIterableIterator<Output> = {
      [Symbol.asyncIterator]: () => results,
      next: () => {
        if (task.mayRunHere && !task.thread && !task.ending) {
          this.#end(task, {});
          here = this.#runHere(input);
        }
        return here?.next() ?? this.#next(task);
      },
      return: async () => {
        if (!task.ending && task.thread) this.#send(task.thread, task, { id: task.id, command: "cancel" });
        task.values.length = 0;
        this.#end(task, {});
        await here?.return(undefined);
        return { done: true, value: undefined };
      },
    };
    return results;
  }

  async close(reason: unknown = new Error("The threads were closed.")): Promise<void> {
    if (!this.#closed) {
      const threads = [...this.#threads];
      this.#threads.clear();
      const leaving = threads.map(({ worker, tasks, isSpent }) =>
        tasks.size > 0 || isSpent ? worker.end() : worker.giveBack(),
      );
      this.#closed = { reason, threads: Promise.all(leaving) };
      for (const task of [...this.#waiting, ...threads.flatMap(({ tasks }) => [...tasks.values()])]) {
        this.#end(task, { error: reason });
      }
      this.#stopListening();
      clearInterval(this.#ticker);
      clearTimeout(this.#growing);
    }
    await this.#closed.threads;
  }

  #add(input: Input, options: StreamOptions): PoolTask {
    if (this.#closed) throw this.#closed.reason;
    const task: PoolTask = { id: ++lastId, input, ...options, values: [], changed: condition() };
    this.#bytesOffered += task.bytes;
    if (task.urgent) this.#waiting.unshift(task);
    else this.#waiting.push(task);
    this.#dispatch();
    return task;
  }

  async *#runHere(input: Input): AsyncGenerator<Output> {
    const { module, setup, signal } = this.options;
    this.#ownHandler ??= import(module).then(({ openThread }) => openThread(setup));
    const results = (await this.#ownHandler)(input, (_, parse) => parse(), signal);
    for await (const { value } of results as AsyncGenerator<{ value: Output }>) yield value;
  }

  async #next(task: PoolTask): Promise<IteratorResult<Output>> {
    while (task.values.length === 0 && !task.ending) {
      if (task.isPaused && task.thread) this.#send(task.thread, task, { id: task.id, command: "continue" });
      await task.changed.wait();
    }
    if (task.values.length > 0) return { value: task.values.shift() as Output };
    if (task.ending && "error" in task.ending) throw task.ending.error;
    return { done: true, value: undefined };
  }

  #end(task: PoolTask, ending: NonNullable<PoolTask["ending"]>): void {
    task.ending ??= ending;
    task.input = undefined;
    const index = task.thread ? -1 : this.#waiting.indexOf(task);
    if (index >= 0) this.#waiting.splice(index, 1);
    task.changed.notify();
  }

  #dispatch(): void {
    const firstForThreads = (): PoolTask | undefined => this.#waiting.find(({ mayRunHere }) => !mayRunHere);
    const canGrow = (own = 0): boolean => this.#threads.size + own < this.options.threads;
    for (let task = firstForThreads(); task; task = firstForThreads()) {
      const isDue = this.#threads.size === 0 || task.bytes >= AHEAD.bytes;
      if (!this.#assign(task, isDue && canGrow())) break;
    }
    // The caller comes for the first of the others next, so threads take them from the far end.
    while (this.#waiting.length > 1 && !firstForThreads()) {
      if (!this.#assign(this.#waiting.at(-1) as PoolTask, this.#bytesOffered > WORTH_A_THREAD && canGrow(1))) break;
    }
    if (!firstForThreads()) {
      clearTimeout(this.#growing);
      this.#growing = undefined;
    } else if (canGrow()) {
      this.#growing ??= setTimeout(() => {
        this.#growing = undefined;
        if (canGrow()) this.#spawn();
        this.#dispatch();
      }, QUEUED_MS);
    }
  }

  /** Gives the task to an idle thread, a new one, or one that has room for more. False if there is none. */
  #assign(task: PoolTask, mayGrow: boolean): boolean {
    let [thread] = [...this.#threads].sort((a, b) => a.running.size - b.running.size);
    if (mayGrow && thread?.running.size !== 0) thread = this.#spawn();
    if (!thread || !hasRoom(thread, task)) return false;
    this.#waiting.splice(this.#waiting.indexOf(task), 1);
    this.#send(thread, task, { id: task.id, input: task.input });
    return true;
  }

  #send(thread: Thread, task: PoolTask, message: ToThread): void {
    if (thread.running.size === 0) thread.since = performance.now();
    Object.assign(task, { thread, isPaused: false });
    thread.tasks.set(task.id, task);
    thread.running.add(task);
    thread.isSpent ||= task.leavesFilesOpen;
    thread.worker.send(message);
  }

  #spawn(): Thread {
    const { module, setup } = this.options;
    const worker = PoolWorker.take(
      { module, setup },
      {
        onMessage: (message) => this.#receive(thread, message),
        onEnd: (error) => {
          thread.isSpent = true;
          // Between two pages it is no page's fault, as when the thread can't start.
          if ((worker.watch[0] as number) % 2 === 0) this.close(error);
          else this.#lose(thread, `The page can't be parsed (${messageOf(error)}).`);
        },
      },
    );
    const seen = { count: 0, ticks: 0 };
    const thread: Thread = { worker, tasks: new Map(), running: new Set(), since: 0, isQuick: false, seen };
    this.#threads.add(thread);
    return thread;
  }

  #receive(thread: Thread, { id, values, state, error }: FromThread): void {
    const task = thread.tasks.get(id);
    if (!task) return;
    if (!task.ending) task.values.push(...values);
    task.hasResults ||= values.length > 0;
    task.changed.notify();
    if (!state) return;
    task.isPaused = state === "paused";
    thread.running.delete(task);
    if (state === "done") {
      thread.tasks.delete(id);
      this.#end(task, error ? { error: reviveError(error) } : {});
    }
    thread.isQuick = performance.now() - thread.since < AHEAD.quickMs;
    thread.since = performance.now();
    if (thread.running.size === 0) thread.worker.rest();
    this.#dispatch();
  }

  #tick(): void {
    const { seconds = 60 } = this.options;
    for (const thread of [...this.#threads]) {
      const count = thread.worker.watch[0] as number;
      thread.seen = { count, ticks: count % 2 === 1 && count === thread.seen.count ? thread.seen.ticks + 1 : 0 };
      if (thread.seen.ticks * TICK_MS < seconds * 1000) continue;
      const remedy = "If you gave selectors or patterns, try simpler ones.";
      this.#lose(thread, `Parsing the page took longer than the limit of ${seconds} s. ${remedy}`);
    }
  }

  /** Ends the thread. The page that it was on fails, and tasks that have given nothing yet go to another. */
  #lose(thread: Thread, problem: string): void {
    if (!this.#threads.delete(thread)) return;
    thread.worker.end();
    const [, culprit, first = 0, second = 0] = thread.worker.watch;
    for (const task of [...thread.tasks.values()].reverse()) {
      task.thread = undefined;
      if (problem && task.id === culprit) this.#end(task, { error: new PageLostError(problem, [first, second]) });
      else if (task.ending || task.hasResults) this.#end(task, {});
      else this.#waiting.unshift(task);
    }
    this.#dispatch();
  }
}
