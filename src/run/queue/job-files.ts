import { closeSync, fstatSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { StorageError } from "../../model/errors.js";
import type { PlainError } from "../../model/failures.js";
import { openDraft } from "../../storage/atomic.js";
import { readRange } from "../../storage/bytes.js";
import { crcOf, isStored } from "../output/stored-blocks.js";
import { bytesIn, type Part } from "../part.js";
import type { TaskName } from "./task.js";

/** What Redis holds of a job. */
export interface Ticket {
  folder: string;
  id: string;
}

/** What a job's file holds. */
export interface JobFile {
  name: TaskName;
  data: unknown;
  /** The coordinator's working folder. */
  cwd: string;
  /** Tells one coordinator's life from another's. */
  run: string;
}

/** `dropped`: the worker is stopping. `unseen`: it finds no such job in the folder. */
export type JobOutcome =
  { state: "done" | "dropped" } | { state: "unseen"; host: string } | { state: "threw"; error: PlainError };

export const jobPath = ({ folder, id }: Ticket): string => join(folder, `${id}.job`);
export const resultPath = ({ folder, id }: Ticket): string => join(folder, `${id}.result`);

/** A smaller block costs less to read than to keep track of. */
const WORTH_LEAVING = 16 * 1024;
/** Items are written together until they take about so many bytes. */
const FRAME_BYTES = 2 ** 20;
/** A result file ends with the offset and the length of its index. */
const TAIL = { offset: 6, length: 4 };

/** A result file is blocks and frames of items in any order, and this after them. */
interface Index {
  frames: [offset: number, length: number][];
  /** The offset of the last block, if there is any. */
  lastBlock?: number;
}

const isPart = (item: unknown): item is Part => typeof item === "object" && item !== null && "batches" in item;

/** The file gets its name only when it is whole, so work that is done twice counts once. */
export async function writeItems(path: string, items: AsyncIterable<unknown>, signal: AbortSignal): Promise<void> {
  const draft = openDraft(path);
  const index: Index = { frames: [] };
  const frame: unknown[] = [];
  let [size, frameBytes] = [0, 0];
  function append(bytes: Uint8Array): [offset: number, length: number] {
    draft.write(bytes);
    size += bytes.length;
    return [size - bytes.length, bytes.length];
  }
  function withBlockStored(part: Part): Part {
    const { block } = part;
    if (!block || isStored(block) || block.bytes.length < WORTH_LEAVING) return part;
    const [offset, size] = append(block.bytes);
    const { rows, meta } = block;
    // Only the reader knows the file's name, and which block is the last.
    return { ...part, block: { rows, meta, size, crc: crcOf(block), offset, path: "", isLast: false } };
  }
  function endFrame(): void {
    if (frame.length > 0) index.frames.push(append(serialize(frame.splice(0))));
    frameBytes = 0;
  }
  try {
    for await (const given of items) {
      signal.throwIfAborted();
      const item = isPart(given) ? withBlockStored(given) : given;
      if (isPart(item) && isStored(item.block)) index.lastBlock = item.block.offset;
      frame.push(item);
      frameBytes += isPart(item) ? bytesIn(item) : FRAME_BYTES;
      if (frameBytes >= FRAME_BYTES) endFrame();
    }
    signal.throwIfAborted();
    endFrame();
    const [offset, length] = append(serialize(index));
    const tail = Buffer.alloc(TAIL.offset + TAIL.length);
    tail.writeUIntBE(length, tail.writeUIntBE(offset, 0, TAIL.offset), TAIL.length);
    append(tail);
    draft.commit();
  } finally {
    draft.close();
  }
}

/** Gives a result file's items, and removes it unless blocks were left in it. Then that is up to whoever writes them. */
export function* takeItems<Item>(path: string): Generator<Item> {
  const file = openSync(path, "r");
  let isNeeded = false;
  function read(offset: number, length: number): unknown {
    try {
      return deserialize(readRange(file, offset, length));
    } catch (cause) {
      throw new StorageError(`${path} is cut short or damaged. Check the shared storage, and resume.`, { cause });
    }
  }
  try {
    const { size } = fstatSync(file);
    const tail = readRange(file, Math.max(size - TAIL.offset - TAIL.length, 0), TAIL.offset + TAIL.length);
    const length = Math.min(tail.readUIntBE(TAIL.offset, TAIL.length), size);
    const { frames, lastBlock } = read(tail.readUIntBE(0, TAIL.offset), length) as Index;
    for (const frame of frames) {
      for (const item of read(...frame) as Item[]) {
        if (isPart(item) && isStored(item.block)) {
          Object.assign(item.block, { path, isLast: item.block.offset === lastBlock });
          isNeeded = true;
        }
        yield item;
      }
    }
  } finally {
    closeSync(file);
    if (!isNeeded) rmSync(path, { force: true });
  }
}
