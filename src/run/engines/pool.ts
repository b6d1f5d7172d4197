import { on } from "node:events";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { type PlainError, reviveError } from "../fault.js";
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

/** Reads ranges in worker threads, which start as they are needed and take the ranges in order. */
export function poolEngine(task: Task): Engine {
  const { threads } = task.settings;
  const workers: Worker[] = [];
  const idle: Worker[] = [];
  const waiting = new Set<Order>();
  const ports = new Set<MessagePort>();
  const crash = new AbortController();

  function spawn(): Worker {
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
    return worker;
  }

  function dispatch(): void {
    for (const order of waiting) {
      if (idle.length === 0 && workers.length >= threads) return;
      waiting.delete(order);
      (idle.pop() ?? spawn()).postMessage(order, [order.port]);
    }
  }

  function start(unit: Unit): AsyncIterableIterator<Part> {
    if (unit.kind !== "range") throw new TypeError(`A thread was given a unit of kind ${unit.kind}.`);
    const { port1: port, port2 } = new MessageChannel();
    ports.add(port);
    const order = { unit, port: port2 };
    waiting.add(order);
    dispatch();
    let answers: AsyncIterator<Answer[]> | undefined;
    const end = async (): Promise<IteratorResult<Part>> => {
      // A range inside a large record is given up unread, and a closed port can't be sent to a thread.
      waiting.delete(order);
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
      waiting.clear();
      for (const port of ports) port.close();
      await Promise.all(workers.map((worker) => worker.terminate()));
    },
  };
}
