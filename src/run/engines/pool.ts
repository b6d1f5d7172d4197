import { on } from "node:events";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { type PlainError, reviveError } from "../../model/failures.js";
import type { Engine, Part } from "../part.js";
import type { RangeUnit, Unit } from "../unit.js";
import type { Task } from "./page-work.js";

export interface Order {
  unit: RangeUnit;
  /** Parts go out through it, and a word comes back for each that was taken. Closing it ends the work. */
  port: MessagePort;
}

export type Answer = { part: Part } | { error: PlainError } | { done: true };

/** Ranges that may be started ahead of the one being written, per thread. */
const RANGES_AHEAD = 3;

/** Left alone, V8 lets this grow to 48 over a long run, and dead buffers pile up with it. */
const YOUNG_MB = 24;

/**
 * Reads ranges in worker threads, with the caller's own thread as one of `threads`. Workers take the ranges that lie
 * furthest ahead. One that none has taken when its turn comes gives no parts, and the caller reads it itself.
 */
export function poolEngine(task: Task): Engine {
  const { threads } = task.settings;
  const workers: Worker[] = [];
  const idle: Worker[] = [];
  const waiting: Order[] = [];
  const ports = new Set<MessagePort>();
  const crash = new AbortController();

  function spawn(): void {
    // The flags of a program run with `node -e` would keep a worker from loading its file.
    const worker = new Worker(new URL("./thread.js", import.meta.url), {
      workerData: task,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MB },
    });
    worker.on("error", (error) => crash.abort(error));
    worker.on("message", () => {
      idle.push(worker);
      dispatch();
    });
    workers.push(worker);
  }

  function dispatch(): void {
    while (idle.length > 0) {
      const order = waiting.pop();
      if (!order) return;
      idle.pop()?.postMessage(order, [order.port]);
    }
  }

  function start(unit: Unit): AsyncIterableIterator<Part> {
    if (unit.kind !== "range") throw new TypeError(`A thread was given a unit of kind ${unit.kind}.`);
    const { port1: port, port2 } = new MessageChannel();
    ports.add(port);
    const order = { unit, port: port2 };
    waiting.push(order);
    if (workers.length < threads - 1) spawn();
    dispatch();
    let answers: AsyncIterator<Answer[]> | undefined;
    const end = async (): Promise<IteratorResult<Part>> => {
      // A range inside a large record is given up unread, and a closed port can't be sent to a thread.
      if (waiting.includes(order)) waiting.splice(waiting.indexOf(order), 1);
      ports.delete(port);
      port.close();
      await answers?.return?.();
      return { done: true, value: undefined };
    };
    return {
      [Symbol.asyncIterator]() {
        return this;
      },
      return: end,
      async next() {
        crash.signal.throwIfAborted();
        if (waiting.includes(order)) return end();
        answers ??= on(port, "message", { signal: crash.signal });
        const { value } = await answers.next().catch((error: unknown) => Promise.reject(crash.signal.reason ?? error));
        const [answer] = value as [Answer];
        if ("error" in answer) throw reviveError(answer.error);
        if ("done" in answer) return end();
        port.postMessage("taken");
        return { value: answer.part };
      },
    };
  }

  return {
    start,
    weight: () => 1 / (threads * RANGES_AHEAD),
    async close() {
      waiting.length = 0;
      for (const port of ports) port.close();
      await Promise.all(workers.map((worker) => worker.terminate()));
    },
  };
}
