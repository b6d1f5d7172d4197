import { accessSync, closeSync, constants, openSync, readSync, statSync } from "node:fs";
import { isRemote } from "./paths.js";

/** Bytes that are fetched by range, wherever they are kept. */
export interface ByteSource {
  readonly size: number;
  /** Changes when the bytes do, as a file's modification time does. */
  readonly version?: string;
  /** Exactly `length` bytes, or as few as `least` if more would take a request. The buffer is never overwritten. */
  read(offset: number, length: number, least?: number): Promise<Buffer>;
}

/** Opens a file on a server. Undefined for a path that it doesn't know. */
type Lender = (path: string) => Promise<ByteSource> | undefined;

const lenders = new Set<Lender>();

/** Lets `openSource` in this thread reach files on servers, until the function that it returns is called. */
export function lendSources(lender: Lender): () => void {
  lenders.add(lender);
  return () => void lenders.delete(lender);
}

/** The bytes at a path. This is the only place that knows where a WARC, ARC or WACZ file is kept. */
export async function openSource(path: string): Promise<ByteSource> {
  if (!isRemote(path)) return fileSource(path);
  for (const lender of lenders) {
    const source = lender(path);
    if (source) return source;
  }
  throw new TypeError(`No run has ${path} open.`);
}

export function memorySource(buffer: Buffer): ByteSource {
  return { size: buffer.length, read: async (offset, length) => buffer.subarray(offset, offset + length) };
}

/** The file is open only during a read, so nothing needs closing. */
function fileSource(path: string): ByteSource {
  // A file or folder of size 0 is never opened, so a lack of permission would go unnoticed.
  accessSync(path, constants.R_OK);
  const { size, mtimeMs } = statSync(path);
  return {
    size,
    version: String(mtimeMs),
    async read(offset, length) {
      const file = openSync(path, "r");
      try {
        return readRange(file, offset, length);
      } finally {
        closeSync(file);
      }
    },
  };
}

/**
 * Reads from an open file at once, since a trip through the thread pool takes longer than most reads do.
 * If the file has shrunk, zeros stand for the rest, so that its missing records are reported as damage.
 */
export function readRange(file: number, offset: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafeSlow(length);
  let filled = 0;
  for (let got = 1; got > 0 && filled < length; filled += got) {
    got = readSync(file, buffer, filled, length - filled, offset + filled);
  }
  return buffer.fill(0, filled);
}

/** Reads at any position, and keeps a window of bytes so that many small reads cost one request to the source. */
export interface ByteReader {
  readonly size: number;
  /** From `at` on, at least `count` bytes or all that are left. The buffer is never overwritten. */
  read(at: number, count: number): Promise<Buffer>;
  /** A reader of the same bytes that doesn't move this one's window. */
  fork(): ByteReader;
}

const FIRST_WINDOW = 16 * 1024;
export const WINDOW: number = 1024 * 1024;
const NO_BYTES: Buffer = Buffer.alloc(0);

/** A reader of the `size` bytes from `start` on. Its window grows while the reads follow each other. */
export function sourceReader(source: ByteSource, start = 0, size: number = source.size): ByteReader {
  let window = NO_BYTES;
  let from = -1;
  return {
    size,
    fork: () => sourceReader(source, start, size),
    async read(at, count) {
      const wanted = Math.min(count, size - at);
      if (wanted <= 0) return NO_BYTES;
      if (at < from || at + wanted > from + window.length) {
        const follows = at >= from && at <= from + window.length;
        const ahead = follows ? Math.min(window.length * 4, WINDOW) : 0;
        window = await source.read(start + at, Math.min(Math.max(wanted + FIRST_WINDOW, ahead), size - at), wanted);
        from = at;
      }
      return window.subarray(at - from);
    },
  };
}

export const memoryReader = (buffer: Buffer): ByteReader => sourceReader(memorySource(buffer));

export function firstBytes(bytes: ByteReader, size: number): ByteReader {
  return {
    size,
    read: async (at, count) => (await bytes.read(at, count)).subarray(0, Math.max(size - at, 0)),
    fork: () => firstBytes(bytes.fork(), size),
  };
}

/** The `count` bytes at a position, or all that are left. */
export async function bytesAt(bytes: ByteReader, at: number, count: number): Promise<Buffer> {
  return (await bytes.read(at, count)).subarray(0, count);
}

export async function textAt(bytes: ByteReader, at: number, count: number): Promise<string> {
  return (await bytes.read(at, count)).toString("latin1", 0, count);
}

/** The bytes in [start, end), a window at a time. */
export async function* chunksOf(bytes: ByteReader, start: number, end: number): AsyncGenerator<Buffer> {
  for (let at = start; at < end; ) {
    const chunk = (await bytes.read(at, 1)).subarray(0, end - at);
    at += chunk.length;
    yield chunk;
  }
}

/** The first position of `needle` in [from, before), or -1. */
export async function find(bytes: ByteReader, needle: Buffer, from: number, before: number): Promise<number> {
  for (let at = from; at < before && at + needle.length <= bytes.size; ) {
    const window = (await bytes.read(at, needle.length * 2)).subarray(0, before - at + needle.length - 1);
    const index = window.indexOf(needle);
    if (index >= 0) return at + index;
    at += window.length - needle.length + 1;
  }
  return -1;
}

/** The index of the first byte from `from` on that is neither CR nor LF. */
export function skipLineEnds(buffer: Buffer, from: number): number {
  let index = from;
  while (index < buffer.length && (buffer[index] === 13 || buffer[index] === 10)) index++;
  return index;
}

/** The position of the first byte from `from` on that is neither CR nor LF. */
export async function afterLineEnds(bytes: ByteReader, from: number): Promise<number> {
  let at = from;
  while (at < bytes.size) {
    const window = await bytes.read(at, 1);
    const index = skipLineEnds(window, 0);
    at += index;
    if (index < window.length) break;
  }
  return at;
}
