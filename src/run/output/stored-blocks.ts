// A block that a worker has made stays in its result file, until it is copied to the output.
import { closeSync, constants, existsSync, openSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { crc32 } from "node:zlib";
import type { RowBlock } from "../../formats/tables/codec.js";
import { StorageError } from "../../model/errors.js";
import { readRange } from "../../storage/bytes.js";

interface StoredBlock extends Omit<RowBlock, "bytes"> {
  size: number;
  crc: number;
  /** Where its bytes lie. */
  path: string;
  offset: number;
  /** Whether it is its file's last, so that the file can go once this is in the output. */
  isLast: boolean;
}

export type Block = RowBlock | StoredBlock;

export const isStored = (block: Block | undefined): block is StoredBlock => block !== undefined && "path" in block;
export const sizeOf = (block: Block): number => (isStored(block) ? block.size : block.bytes.length);
export const crcOf = (block: Block): number =>
  isStored(block) ? block.crc : block.bytes.length > 0 ? crc32(block.bytes) : 0;

/** The files that are of no more use once these blocks are in the output. */
export const spentFiles = (blocks: Block[]): string[] =>
  blocks.flatMap((block) => (isStored(block) && block.isLast ? block.path : []));

function bytesOf(block: Block): Uint8Array {
  if (!isStored(block)) return block.bytes;
  const file = openSync(block.path, "r");
  try {
    const bytes = readRange(file, block.offset, block.size);
    if (crc32(bytes) === block.crc) return bytes;
    throw new StorageError(`${block.path} is cut short or damaged. Check the shared storage, and resume.`);
  } finally {
    closeSync(file);
  }
}

/** The block's bytes, for a caller that needs them only this once. */
export function takeBytes(block: Block): Uint8Array {
  const bytes = bytesOf(block);
  for (const path of spentFiles([block])) rmSync(path, { force: true });
  return bytes;
}

/** Blocks that follow each other in an output, from `start` on. */
export interface Stretch {
  start: number;
  blocks: Block[];
}

/** The largest page of memory in use. A network file system may send back a whole page of which one byte was written. */
const PAGE = 64 * 1024;

const pageStart = (offset: number): number => offset - (offset % PAGE);

/** The stretch's bytes between two offsets of the output. Every chunk but the last ends with a page. */
function* chunksBetween({ start, blocks }: Stretch, from: number, to: number): Generator<[number, Uint8Array]> {
  let [end, at] = [start, from];
  let rest: Uint8Array = Buffer.alloc(0);
  for (const block of blocks) {
    const offset = end;
    end += sizeOf(block);
    if (Math.max(offset, from) >= Math.min(end, to)) continue;
    rest = Buffer.concat([rest, bytesOf(block).subarray(Math.max(from - offset, 0), to - offset)]);
    const whole = (end >= to ? to : pageStart(end)) - at;
    if (whole <= 0) continue;
    yield [at, rest.subarray(0, whole)];
    [at, rest] = [at + whole, rest.subarray(whole)];
  }
}

/** The part of a stretch that is whole pages, and so shares none with its neighbours. */
export function wholePagesOf(start: number, end: number): { from: number; to: number } {
  const from = Math.min(pageStart(start + PAGE - 1), end);
  return { from, to: Math.max(pageStart(end), from) };
}

/**
 * Writes the stretch's bytes between two offsets into their place, and waits until they are on the disk, since the
 * journal will vouch for them whatever becomes of this machine. It stops once the file has lost this name.
 */
export async function writeBetween(
  path: string,
  stretch: Stretch,
  from: number,
  to: number,
  signal?: AbortSignal,
): Promise<void> {
  if (from === to) return;
  // Syncing the whole file for the sake of a few bytes would do the work of others who are writing to it.
  const isShort = to - from <= PAGE;
  const file = await open(path, constants.O_WRONLY | (isShort ? constants.O_DSYNC : 0));
  try {
    for (const [at, bytes] of chunksBetween(stretch, from, to)) {
      signal?.throwIfAborted();
      if (!existsSync(path)) throw new StorageError(`${path} was removed while it was being written.`);
      for (let done = 0; done < bytes.length; ) {
        done += (await file.write(bytes, done, bytes.length - done, at + done)).bytesWritten;
      }
    }
    if (!isShort) await file.datasync();
  } finally {
    await file.close();
  }
}
