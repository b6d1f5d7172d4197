// A job's data and its result lie on shared storage. Redis carries their names, and a word on how it went.

import { randomBytes } from "node:crypto";
import { closeSync, openSync, readSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { StorageError } from "../model/errors.js";
import type { PlainError } from "../model/failures.js";
import type { Part } from "../run/part.js";
import { storing } from "../storage/errors.js";

/** What Redis holds of a job. */
export interface Ticket {
  folder: string;
  id: string;
}

/** What a job's file holds. */
export interface Order {
  kind: string;
  data: unknown;
  /** The coordinator's working folder. */
  cwd: string;
  /** Tells one coordinator's life from another's. */
  run: string;
}

/** `dropped`: the worker is stopping. `unseen`: it finds no such job in the folder. */
export type Outcome = { state: "done" | "dropped" } | { state: "unseen"; host: string } | Refusal;
type Refusal = { state: "threw"; error: PlainError };

export const orderPath = ({ folder, id }: Ticket): string => join(folder, `${id}.job`);
export const resultPath = ({ folder, id }: Ticket): string => join(folder, `${id}.result`);

/** A name beside `path` under which to write it, that no other worker uses. */
export const draftOf = (path: string): string => `${path}.${randomBytes(6).toString("hex")}`;

/** A length, and then so many bytes. An empty frame ends the file. */
function writeFrame(file: number, bytes: Uint8Array): void {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  for (const piece of [length, bytes]) writeFileSync(file, piece);
}

/** An item's frame, and one for the bytes of its `block`, which are most of a result and not worth copying. */
function writeItem(file: number, item: unknown): void {
  const { block } = (item ?? {}) as Partial<Part>;
  writeFrame(file, serialize(block ? [{ ...(item as Part), block: { ...block, bytes: undefined } }, true] : [item]));
  if (block) writeFrame(file, block.bytes);
}

/** The file gets its name only when it is whole, so work that is done twice counts once. */
export async function writeItems(path: string, items: AsyncIterable<unknown>, signal: AbortSignal): Promise<void> {
  const draft = draftOf(path);
  const file = storing(path, () => openSync(draft, "wx"));
  try {
    try {
      for await (const item of items) {
        signal.throwIfAborted();
        storing(path, () => writeItem(file, item));
      }
      signal.throwIfAborted();
      storing(path, () => writeFrame(file, Buffer.alloc(0)));
    } finally {
      storing(path, () => closeSync(file));
    }
    storing(path, () => renameSync(draft, path));
  } finally {
    rmSync(draft, { force: true });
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
