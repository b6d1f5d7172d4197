// The entry of a thread in the pool, so other files import only its types. It does one task at a time, in order.

import { on } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type PlainError, plainError } from "../model/failures.js";
import { borrowBytes } from "./remote-bytes.js";

/** Marks the parsing of one page in a task of many, which the time limit then covers. `page` says which it is. */
export type TimePage = <T>(page: readonly [number, number], parse: () => Promise<T>) => Promise<T>;

/** Does a task in a thread. It gives one result, all of which is timed, or a stream of results with their sizes. */
export type ThreadHandler<Input, Output> = (
  input: Input,
  timePage: TimePage,
  signal?: AbortSignal,
) => Promise<Output> | AsyncGenerator<{ value: Output; bytes: number }>;

/**
 * What the module exports whose address the pool is given. A thread may serve one pool after another, so what belongs
 * to a run must live in its handler, and not in a module's variable.
 */
interface ThreadModule {
  openThread(setup: unknown): ThreadHandler<unknown, unknown> | Promise<ThreadHandler<unknown, unknown>>;
  /** The buffers of a result that are to be moved to the pool's thread, and not copied. */
  transferable?(result: unknown): ArrayBuffer[];
}

/** A pool's first message to each of its threads: the address of a `ThreadModule`, and what its `openThread` takes. */
export interface Opening {
  module: string;
  setup?: unknown;
}

export type ToThread = { id: number; input: unknown } | { id: number; command: "continue" | "cancel" };

export type FromThread = { id: number; values: unknown[]; state?: "done" | "paused"; error?: PlainError };

/**
 * Memory that the pool shares with a thread, since a thread that hangs can send no message. It holds a count that
 * is odd while a page is being parsed, the task's id, the two numbers that name the page, and 1 once the module is open.
 */
export type Watch = Float64Array;

/** A stream pauses after sending this much, until all of it has been taken. The thread is free meanwhile. */
const UNTAKEN_BYTES = 16 * 1024 * 1024;

const { watch, files } = workerData as { watch: Watch; files: MessagePort };
borrowBytes(files);
const port = parentPort as MessagePort;
let handle: ThreadHandler<unknown, unknown>;
let transferable: ThreadModule["transferable"];
const streams = new Map<number, AsyncGenerator<{ value: unknown; bytes: number }>>();

const send = (message: FromThread): void =>
  port.postMessage(message, transferable && message.values.flatMap(transferable));

async function open({ module, setup }: Opening): Promise<void> {
  const opened: ThreadModule = await import(module);
  [handle, transferable] = [await opened.openThread(setup), opened.transferable];
  watch[4] = 1;
}

function timerFor(id: number): TimePage {
  return async ([first, second], parse) => {
    const count = watch[0] as number;
    watch.set([count + 1, id, first, second]);
    try {
      return await parse();
    } finally {
      watch[0] = count + 2;
    }
  };
}

async function perform(message: ToThread): Promise<void> {
  const { id } = message;
  if ("input" in message) {
    const timePage = timerFor(id);
    const result = await timePage([0, 0], async () => {
      const work = handle(message.input, timePage);
      return work instanceof Promise ? { value: await work } : void streams.set(id, work);
    });
    if (result) return send({ id, values: [result.value], state: "done" });
  } else if (message.command === "cancel") await streams.get(id)?.return(undefined);

  for (let sent = 0; sent < UNTAKEN_BYTES; ) {
    const next = await streams.get(id)?.next();
    if (!next || next.done) {
      streams.delete(id);
      return send({ id, values: [], state: "done" });
    }
    send({ id, values: [next.value.value] });
    sent += next.value.bytes;
  }
  send({ id, values: [], state: "paused" });
}

for await (const [message] of on(port, "message") as AsyncIterable<[Opening | ToThread]>) {
  if ("module" in message) {
    await open(message);
    continue;
  }
  await perform(message).catch((error: Error) => {
    streams.delete(message.id);
    send({ id: message.id, values: [], state: "done", error: plainError(error) });
  });
}
