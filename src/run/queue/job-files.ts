import { closeSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { StorageError } from "../../model/errors.js";
import type { PlainError } from "../../model/failures.js";
import { type Draft, openDraft } from "../../storage/atomic.js";
import type { Part } from "../part.js";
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

/** A length, and then so many bytes. An empty frame ends the file. */
function writeFrame(draft: Draft, bytes: Uint8Array): void {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  for (const piece of [length, bytes]) draft.write(piece);
}

/** An item's frame, and one for the bytes of its `block`, which are most of a result and not worth copying. */
function writeItem(draft: Draft, item: unknown): void {
  const { block } = (item ?? {}) as Partial<Part>;
  writeFrame(draft, serialize(block ? [{ ...(item as Part), block: { ...block, bytes: undefined } }, true] : [item]));
  if (block) writeFrame(draft, block.bytes);
}

/** The file gets its name only when it is whole, so work that is done twice counts once. */
export async function writeItems(path: string, items: AsyncIterable<unknown>, signal: AbortSignal): Promise<void> {
  const draft = openDraft(path);
  try {
    for await (const item of items) {
      signal.throwIfAborted();
      writeItem(draft, item);
    }
    signal.throwIfAborted();
    writeFrame(draft, Buffer.alloc(0));
    draft.commit();
  } finally {
    draft.close();
  }
}

export function* readItems<Item>(path: string): Generator<Item> {
  const file = openSync(path, "r");
  function read(length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    for (let filled = 0; filled < length; ) {
      const count = readSync(file, bytes, filled, length - filled, null);
      if (count === 0) throw new StorageError(`${path} is cut short. Check the shared storage, and resume.`);
      filled += count;
    }
    return bytes;
  }
  try {
    for (let length = read(4).readUInt32BE(); length > 0; length = read(4).readUInt32BE()) {
      const [item, hasBlock] = deserialize(read(length));
      if (hasBlock) item.block.bytes = read(read(4).readUInt32BE());
      yield item;
    }
  } finally {
    closeSync(file);
  }
}
