// The entry of a worker thread in the pool.

import { parentPort, workerData } from "node:worker_threads";
import { openCodec } from "../../formats/tables/encoding.js";
import { plainError } from "../../model/failures.js";
import { condition } from "../../net/waiting.js";
import type { Part } from "../part.js";
import { loadWork, type Task } from "./page-work.js";
import type { Answer, Order } from "./pool.js";
import { rangeParts } from "./range.js";

/** What a thread may have sent of one range that the writer hasn't taken yet. */
const UNTAKEN_BYTES = 32 * 1024 * 1024;

const ASK_AHEAD_BYTES = 1536 * 1024;

const task: Task = workerData;
const [work, codec] = await Promise.all([loadWork(task), task.encoding && openCodec(task.encoding)]);

function sizeOf({ block, batches }: Part): number {
  const cells = batches.flatMap((batch) => batch.cells).flat();
  return cells.reduce<number>((sum, cell) => sum + 16 + String(cell).length, 1024 + (block?.bytes.length ?? 0));
}

async function answer({ unit, port }: Order): Promise<void> {
  // The thread that hands out ranges reads some too and answers late, so the next is asked for in good time.
  const nearlyDone = (unit.end ?? unit.volume.size) - ASK_AHEAD_BYTES;
  let asked = false;
  const askForMore = (): void => {
    if (!asked) parentPort?.postMessage("idle");
    asked = true;
  };
  const send = (message: Answer): void => port.postMessage(message);
  const untaken: number[] = [];
  let [held, closed] = [0, false];
  const room = condition();
  port.on("message", () => {
    held -= untaken.shift() ?? 0;
    room.notify();
  });
  port.on("close", () => {
    closed = true;
    room.notify();
  });
  try {
    for await (const part of rangeParts(unit, { work, range: task.settings.range, codec })) {
      const size = sizeOf(part);
      untaken.push(size);
      held += size;
      // A block is copied: once a thread has transferred any buffer, V8 checks each read of bytes, which costs more.
      send({ part });
      if (part.span && part.span.next.offset >= nearlyDone) askForMore();
      while (held > UNTAKEN_BYTES && !closed) await room.wait();
      if (closed) return;
    }
    send({ done: true });
  } catch (error) {
    send({ error: plainError(error as Error) });
  } finally {
    askForMore();
  }
}

parentPort?.on("message", answer);
parentPort?.postMessage("idle");
