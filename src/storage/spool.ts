import { createHash, hash as digestOf, type Hash } from "node:crypto";
import { closeSync, read, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { promisify } from "node:util";
import { BacktrawlError, LimitError } from "../model/errors.js";
import { storageError } from "./errors.js";
import { namelessFile } from "./temporary.js";

/** A body up to this size stays in memory. */
export const SMALL_BODY = 2 * 1024 * 1024;
const CHUNK = 256 * 1024;

/** A body whose length and digest are known, as a WARC header needs before the first byte. */
export interface MeasuredBody {
  length: number;
  /** In hex. */
  sha256: string;
  read(): AsyncIterable<Uint8Array>;
}

export interface Spool extends MeasuredBody {
  release(): void;
}

const readAt = promisify(read);
const forgotten = new FinalizationRegistry<number>(closeSync);

/** Reads a body to its end, into memory or a nameless file under `folder` (default: the temporary one), from where it can be read again. */
export async function spool(body: AsyncIterable<Uint8Array>, folder?: string, limit = Infinity): Promise<Spool> {
  let hash: Hash | undefined;
  const chunks: Uint8Array[] = [];
  let length = 0;
  let file: number | undefined;
  try {
    for await (const chunk of body) {
      length += chunk.length;
      if (length > limit) throw new LimitError(`The body is larger than the limit of ${limit / 1024 / 1024} MB.`);
      chunks.push(chunk);
      if (length <= SMALL_BODY) continue;
      try {
        file ??= namelessFile(folder);
        hash ??= createHash("sha256");
        for (const held of chunks.splice(0)) {
          hash.update(held);
          writeFileSync(file, held);
        }
      } catch (error) {
        throw storageError(folder ?? tmpdir(), error);
      }
    }
  } catch (error) {
    if (file !== undefined) closeSync(file);
    throw error;
  }
  if (file !== undefined && hash) return onDisk(file, length, hash.digest("hex"));
  // Joined once, it needs no copy when it is read whole or spooled again.
  return new InMemory(chunks.length > 1 ? Buffer.concat(chunks, length) : chunks[0]);
}

async function* inOnePiece(bytes: Uint8Array): AsyncGenerator<Uint8Array> {
  if (bytes.length > 0) yield bytes;
}

/** A page is spooled for its answer and again for its record, and both name its digest. */
const digests = new WeakMap<Uint8Array, string>();

/** A class, since an object with a getter and a generator of its own is slow to make, and every page has two. */
class InMemory implements Spool {
  readonly length: number;
  readonly read: Spool["read"];
  readonly release = (): void => {};

  constructor(private readonly bytes: Uint8Array = new Uint8Array()) {
    this.length = bytes.length;
    this.read = () => inOnePiece(bytes);
  }

  /** Most small bodies are only held, and nobody asks for their digest. */
  get sha256(): string {
    const digest = digests.get(this.bytes) ?? digestOf("sha256", this.bytes);
    digests.set(this.bytes, digest);
    return digest;
  }
}

function onDisk(file: number, length: number, sha256: string): Spool {
  const state = { open: true };
  forgotten.register(state, file, state);
  return {
    length,
    sha256,
    async *read() {
      for (let position = 0; position < length; ) {
        if (!state.open) throw new Error("The body was already read or discarded.");
        const { buffer, bytesRead } = await readAt(file, Buffer.allocUnsafe(CHUNK), 0, CHUNK, position);
        position += bytesRead;
        yield buffer.subarray(0, bytesRead);
      }
    },
    release() {
      state.open = false;
      if (forgotten.unregister(state)) closeSync(file);
    },
  };
}

/** The same body, failing at its end if it isn't the one that was measured. */
export function checked(body: MeasuredBody): MeasuredBody {
  async function* read(): AsyncGenerator<Uint8Array> {
    const hash = createHash("sha256");
    for await (const chunk of body.read()) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest("hex") !== body.sha256)
      throw new BacktrawlError("The body changed while it was kept. Fetch it again.");
  }
  return { length: body.length, sha256: body.sha256, read };
}
