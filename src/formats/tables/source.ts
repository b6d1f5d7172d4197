import { closeSync, writeFileSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { createGunzip } from "node:zlib";
import { BacktrawlError, codeOf, messageOf, UsageError } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";
import { namelessFile } from "../../storage/temporary.js";
import { isZstd } from "../compression/zstd.js";
import { decodeFrames } from "../compression/zstd-decoder.js";
import { Lookahead, peek } from "../peek.js";
import type { SavedText } from "../text.js";
import { splitLines } from "./csv.js";
import { lineError, ROW_LIMIT, rowTooLong, type TableReadOptions } from "./table.js";

/** A table's bytes, with gzip or zstd undone. */
export interface TableBytes {
  pieces: AsyncIterable<Uint8Array>;
  /** The first bytes, as Latin-1. */
  magic: string;
  compression: "gzip" | "zstd" | undefined;
  /** Whether it is a file that can be read again, unlike a pipe. */
  isFile: boolean;
  /** The descriptor of a file with the same bytes, to be read instead of `pieces`. */
  seekable(): Promise<number>;
  close(): Promise<void>;
}

const PIECE_BYTES = 256 * 1024;

/** A program may drop a job's rows half read. Newer Nodes end it when they collect an open file, so this holds on to it. */
const dropped = new FinalizationRegistry<FileHandle>((handle) => void handle.close().catch(() => {}));

export async function openBytes(
  source: string | AsyncIterable<Uint8Array>,
  { name, whole }: TableReadOptions,
): Promise<TableBytes> {
  let handle: FileHandle | undefined;
  const copies: number[] = [];
  const close = async (): Promise<void> => {
    if (source instanceof Readable) source.destroy();
    // Not awaited: a pipe that is being read answers only when its writer does.
    stored.return(undefined).catch(() => {});
    for (const copy of copies.splice(0)) closeSync(copy);
    await handle?.close();
  };
  let isFile = false;
  async function* read(): AsyncGenerator<Uint8Array> {
    if (typeof source !== "string") return yield* source;
    handle = await open(source);
    dropped.register(stored, handle);
    isFile = (await handle.stat()).isFile();
    for (let left = whole?.size ?? Infinity; left > 0; ) {
      const size = Math.min(left, PIECE_BYTES);
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(size), 0, size, null);
      if (bytesRead === 0) return;
      left -= bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
    if (whole?.rest.length) yield whole.rest;
  }
  const stored = explained(read(), name);
  try {
    const outer = await withMagic(stored);
    const compression = compressionOf(outer.magic);
    const unpacked = compression && (compression === "gzip" ? inflated : zstdContent)(outer.pieces, name);
    const { pieces, magic } = unpacked ? await withMagic(explained(unpacked, name)) : outer;
    const seekable = async (): Promise<number> => {
      if (handle && isFile && !compression) return handle.fd;
      const copy = storing(tmpdir(), () => namelessFile());
      copies.push(copy);
      for await (const piece of pieces) storing(tmpdir(), () => writeFileSync(copy, piece));
      return copy;
    };
    return { pieces, magic, compression, isFile, seekable, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function compressionOf(magic: string): TableBytes["compression"] {
  if (magic.startsWith("\x1f\x8b")) return "gzip";
  return isZstd(Buffer.from(magic, "latin1")) ? "zstd" : undefined;
}

/** A cut and damage get zlib's codes, so that they are dealt with as in a gzipped table. */
async function* zstdContent(pieces: AsyncIterable<Uint8Array>, name: string): AsyncGenerator<Uint8Array> {
  const input = new Lookahead(pieces);
  try {
    const fault = (yield* decodeFrames(input)) ?? ((await input.peek()).length ? "corrupt" : undefined);
    if (fault === "dictionary") throw new UsageError(`${name} needs a zstd dictionary. Unpack it with zstd -d -D.`);
    if (fault === "window")
      throw new UsageError(
        `${name} has a zstd window of over 128 MB, which is the limit. Unpack it with zstd -d --long=31.`,
      );
    if (fault === "cut") throw Object.assign(new Error("unexpected end of file"), { code: "Z_BUF_ERROR" });
    if (fault) throw Object.assign(new Error("corrupt zstd data"), { code: "Z_DATA_ERROR" });
  } finally {
    await input.close();
  }
}

/** Gives all that precedes a cut before it fails. `pipeline` would drop what is still buffered then. */
async function* inflated(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const gunzip = createGunzip({ chunkSize: PIECE_BYTES });
  const write = promisify<Uint8Array, void>(gunzip.write.bind(gunzip));
  async function fill(): Promise<void> {
    for await (const piece of pieces) await write(piece);
    gunzip.end();
  }
  fill().catch((error: Error) => gunzip.destroy(error));
  try {
    yield* gunzip;
  } catch (error) {
    for (let piece = gunzip.read(); piece; piece = gunzip.read()) yield piece;
    throw error;
  }
}

async function withMagic(source: AsyncIterable<Uint8Array>): Promise<Pick<TableBytes, "pieces" | "magic">> {
  const { start, whole } = await peek(source, (start) => start.reduce((sum, { length }) => sum + length, 0) >= 5);
  return {
    pieces: whole,
    magic: Buffer.concat(start.map((piece) => piece.subarray(0, 8))).toString("latin1"),
  };
}

async function* explained(pieces: AsyncIterable<Uint8Array>, name: string): AsyncGenerator<Uint8Array> {
  try {
    yield* pieces;
  } catch (cause) {
    const code = codeOf(cause);
    if (cause instanceof BacktrawlError || !code || !/^(Z_|E[A-Z]+$)/.test(code)) throw cause;
    let problem = `can't be read (${messageOf(cause)}). Check the path and its permissions.`;
    if (code === "ENOENT") problem = "does not exist. Check the path.";
    if (code.startsWith("Z_")) problem = `is cut short or damaged (${messageOf(cause)}). Get another copy.`;
    throw new UsageError(`${name} ${problem}`, { cause });
  }
}

/** The whole lines of each piece, as soon as the piece arrives. */
export async function* readLines(
  pieces: AsyncIterable<Uint8Array>,
  decoder: SavedText,
  name: string,
): AsyncGenerator<string[]> {
  let count = 0;
  let unfinished = "";
  let heldReturn = "";
  const decode = (piece: Uint8Array, last: boolean): string => {
    try {
      return heldReturn + decoder.decode(piece, last);
    } catch (error) {
      throw lineError(name, count + 1, `here or further down, ${messageOf(error).replace(/^The/, "the")}`);
    }
  };
  for await (const piece of pieces) {
    const text = decode(piece, false);
    // An LF may follow in the next piece.
    heldReturn = text.endsWith("\r") ? "\r" : "";
    const lines = splitLines(heldReturn ? text.slice(0, -1) : text);
    const rest = /[\r\n]/.test(lines.at(-1)?.at(-1) ?? "\n") ? "" : lines.pop();
    if (lines.length > 0) {
      lines[0] = unfinished + lines[0];
      unfinished = "";
      count += lines.length;
      yield lines;
    }
    unfinished += rest;
    if (unfinished.length > ROW_LIMIT) throw rowTooLong(name, count + 1);
  }
  yield splitLines(unfinished + decode(new Uint8Array(), true));
}
