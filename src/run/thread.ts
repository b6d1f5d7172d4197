// The entry of a thread in the pool. It does one task at a time, in the order in which they come.

import { on } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { plainError } from "../model/failures.js";
import type { FromThread, ThreadModule, TimePage, ToThread, Watch } from "./pool.js";
import { borrowBytes } from "./remote-bytes.js";

/** A stream pauses after sending this much, until all of it has been taken. The thread is free meanwhile. */
const UNTAKEN_BYTES = 16 * 1024 * 1024;

const { module, setup, watch, files } = workerData as {
  module: string;
  setup: unknown;
  watch: Watch;
  files: MessagePort;
};
borrowBytes(files);
const port = parentPort as MessagePort;
const { openThread, transferable }: ThreadModule = await import(module);
const handle = await openThread(setup);
const streams = new Map<number, AsyncGenerator<{ value: unknown; bytes: number }>>();

const send = (message: FromThread): void =>
  port.postMessage(message, transferable && message.values.flatMap(transferable));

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

for await (const [message] of on(port, "message") as AsyncIterable<[ToThread]>) {
  await perform(message).catch((error: Error) => {
    streams.delete(message.id);
    send({ id: message.id, values: [], state: "done", error: plainError(error) });
  });
}
