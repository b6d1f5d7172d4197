import { randomUUID } from "node:crypto";
import { closeSync, openSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, StorageError } from "../../model/errors.js";
import { type Bytes, fillFrom, WINDOW, windowedBytes } from "../../storage/bytes.js";

type Open = () => Iterator<Buffer>;

/** How far a stream can step back without starting again. */
const KEPT_BEHIND = 6 * WINDOW;
/** Starting again for every wrong length or look-up takes quadratic time, so after this many passes a copy is made. */
const MAX_PASSES = 8;

const openCopies = new FinalizationRegistry<number>(closeSync);

/** The stream in a temporary file. It has no name, so its room is freed however the process ends. */
function copyOf(open: Open, size: number): Bytes {
  const path = join(tmpdir(), `backtrawl-inflated-${randomUUID()}`);
  const writing = <Result>(step: () => Result): Result => {
    try {
      return step();
    } catch (cause) {
      const remedy = "Free some space, or set TMPDIR to another folder";
      throw new StorageError(`Can't inflate a file into ${tmpdir()}: ${messageOf(cause)}. ${remedy}.`, { cause });
    }
  };
  const copy = { file: writing(() => openSync(path, "wx+", 0o600)) };
  try {
    unlinkSync(path);
    const stream = open();
    for (let left = size; left > 0; ) {
      const { done, value } = stream.next();
      if (done) break;
      writing(() => writeFileSync(copy.file, value));
      left -= value.length;
    }
  } catch (error) {
    closeSync(copy.file);
    throw error;
  }
  openCopies.register(copy, copy.file);
  return windowedBytes((window, at) => fillFrom(copy.file, window, at), size);
}

/** What all readers of one stream share. */
interface Passes {
  inflated: number;
  copy?: Bytes;
}

function reader(open: Open, size: number, passes: Passes): Bytes {
  let stream: Iterator<Buffer> | undefined;
  let chunks: Buffer[] = [];
  let from = 0;
  let to = 0;
  let spare: Bytes | undefined;
  let copy: Bytes | undefined;
  return {
    size,
    // One spare serves all payloads, so reading them in order inflates the stream once more, not once each.
    aside: () => (spare ??= reader(open, size, passes)),
    read(at, count) {
      if (!copy && at < from && passes.inflated > MAX_PASSES * size) {
        passes.copy ??= copyOf(open, size);
        [copy, chunks] = [passes.copy.aside(), []];
      }
      if (copy) return copy.read(at, count);
      const end = Math.min(at + count, size);
      if (end <= at) return Buffer.alloc(0);
      if (!stream || at < from) [stream, chunks, from, to] = [open(), [], 0, 0];
      while (to < end) {
        const chunk: Buffer = stream.next().value ?? Buffer.alloc(WINDOW);
        chunks.push(chunk.subarray(0, size - to));
        to = Math.min(to + chunk.length, size);
        passes.inflated += chunk.length;
        while (chunks[0] && from + chunks[0].length <= at - KEPT_BEHIND) from += (chunks.shift() as Buffer).length;
      }
      const parts: Buffer[] = [];
      for (let index = chunks.length - 1, stop = to; stop > at; index--) {
        const chunk = chunks[index] as Buffer;
        stop -= chunk.length;
        if (stop < end) parts.unshift(chunk.subarray(Math.max(at - stop, 0)));
      }
      return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts, end - at);
    },
  };
}

/** Bytes that come from their start only. If the stream ends before `size`, zeros stand for the rest. */
export const streamBytes = (open: Open, size: number): Bytes => reader(open, size, { inflated: 0 });
