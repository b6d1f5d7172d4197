import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { BacktrawlError, codeOf, messageOf, UsageError } from "../../model/errors.js";
import { peek } from "../peek.js";

/** A table's bytes, with gzip undone. */
export interface Source {
  pieces: AsyncIterable<Uint8Array>;
  /** The first bytes, as Latin-1. */
  magic: string;
  gzip: boolean;
  /** Whether it is a file that can be read again, unlike a pipe. */
  isFile: boolean;
  /** The same bytes in a file, instead of `pieces`. */
  seekable(): Promise<FileHandle>;
  close(): Promise<void>;
}

const PIECE_BYTES = 256 * 1024;

export async function openSource(source: string | AsyncIterable<Uint8Array>, name: string): Promise<Source> {
  const handles: FileHandle[] = [];
  const close = async (): Promise<void> => {
    if (source instanceof Readable) source.destroy();
    // Not awaited: a pipe that is being read answers only when its writer does.
    stored.return(undefined).catch(() => {});
    await Promise.all(handles.splice(0).map((handle) => handle.close()));
  };
  let isFile = false;
  async function* read(): AsyncGenerator<Uint8Array> {
    if (typeof source !== "string") return yield* source;
    const handle = await open(source);
    handles.push(handle);
    isFile = (await handle.stat()).isFile();
    for (;;) {
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(PIECE_BYTES), 0, PIECE_BYTES, null);
      if (bytesRead === 0) return;
      yield buffer.subarray(0, bytesRead);
    }
  }
  const stored = explained(read(), name);
  try {
    const outer = await withMagic(stored);
    const gzip = outer.magic.startsWith("\x1f\x8b");
    const inflate = (): AsyncIterable<Uint8Array> =>
      pipeline(outer.pieces, createGunzip({ chunkSize: PIECE_BYTES }), () => {});
    const { pieces, magic } = gzip ? await withMagic(explained(inflate(), name)) : outer;
    const seekable = async (): Promise<FileHandle> => {
      if (isFile && !gzip) return handles[0] as FileHandle;
      const path = join(tmpdir(), `backtrawl-${randomUUID()}`);
      const spool = await open(path, "wx+", 0o600);
      handles.push(spool);
      // Nameless from the start, so that even a killed run leaves nothing behind.
      await unlink(path);
      for await (const piece of pieces) await spool.appendFile(piece);
      return spool;
    };
    return { pieces, magic, gzip, isFile, seekable, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function withMagic(source: AsyncIterable<Uint8Array>): Promise<Pick<Source, "pieces" | "magic">> {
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
