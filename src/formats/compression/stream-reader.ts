import { closeSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { messageOf, StorageError } from "../../model/errors.js";
import { type ByteReader, type ByteSource, readRange, sourceReader, WINDOW } from "../../storage/bytes.js";
import { namelessFile } from "../../storage/temporary.js";

/** How far a stream can step back without starting again. */
const KEPT_BEHIND = 6 * WINDOW;
/** Starting again for every wrong length or look-up takes quadratic time, so after this many passes a copy is made. */
const MAX_PASSES = 8;

/** What all readers of one stream share. */
interface SharedStream {
  open(): AsyncGenerator<Buffer>;
  size: number;
  /** The bytes that all passes have read. */
  passed: number;
  copy?: Promise<ByteSource> | undefined;
}

/**
 * Reads at any position in bytes that can only be had from their start, such as what a file inflates to.
 * If the stream ends before `size`, zeros stand for the rest.
 */
export function streamReader(open: () => AsyncGenerator<Buffer>, size: number): ByteReader {
  return new StreamReader({ open, size, passed: 0 });
}

class StreamReader implements ByteReader {
  readonly size: number;
  readonly #shared: SharedStream;
  #stream: AsyncGenerator<Buffer> | undefined;
  /** The stream's bytes in [from, to). */
  #chunks: Buffer[] = [];
  #from = 0;
  #to = 0;
  #lastMove: Promise<unknown> = Promise.resolve();
  #fork: ByteReader | undefined;
  #copy: ByteReader | undefined;

  constructor(shared: SharedStream) {
    this.#shared = shared;
    this.size = shared.size;
  }

  /** One fork serves all payloads, so reading them in order inflates the stream once more, not once each. */
  fork(): ByteReader {
    this.#fork ??= new StreamReader(this.#shared);
    return this.#fork;
  }

  async read(at: number, count: number): Promise<Buffer> {
    const end = Math.min(at + count, this.size);
    if (end <= at || (at >= this.#from && end <= this.#to)) return this.#slice(at, end);
    // Payloads and look-ups share a reader, so they take turns to move it.
    const move = this.#lastMove.then(() => this.#moveTo(at, end));
    this.#lastMove = move.catch(() => this.#rewind());
    return move;
  }

  async #moveTo(at: number, end: number): Promise<Buffer> {
    const shared = this.#shared;
    if (at < this.#from) {
      await this.#rewind();
      if (shared.passed > MAX_PASSES * this.size) this.#copy = sourceReader(await sharedCopy(shared));
    }
    if (this.#copy) return this.#copy.read(at, end - at);
    this.#stream ??= shared.open();
    while (this.#to < end) {
      const { done, value } = await this.#stream.next();
      const chunk = (done ? Buffer.alloc(WINDOW) : value).subarray(0, this.size - this.#to);
      this.#chunks.push(chunk);
      this.#to += chunk.length;
      shared.passed += chunk.length;
      while (this.#chunks[0] && this.#from + this.#chunks[0].length <= at - KEPT_BEHIND) {
        this.#from += (this.#chunks.shift() as Buffer).length;
      }
    }
    return this.#slice(at, end);
  }

  async #rewind(): Promise<void> {
    const stream = this.#stream;
    [this.#stream, this.#chunks, this.#from, this.#to] = [undefined, [], 0, 0];
    await stream?.return(undefined);
  }

  #slice(at: number, end: number): Buffer {
    if (end <= at) return Buffer.alloc(0);
    const parts: Buffer[] = [];
    for (let index = this.#chunks.length - 1, start = this.#to; start > at; index--) {
      const chunk = this.#chunks[index] as Buffer;
      start -= chunk.length;
      if (start < end) parts.unshift(chunk.subarray(Math.max(at - start, 0)));
    }
    return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts, end - at);
  }
}

function sharedCopy(shared: SharedStream): Promise<ByteSource> {
  shared.copy ??= temporaryCopy(shared).catch((error: unknown) => {
    shared.copy = undefined;
    throw error;
  });
  return shared.copy;
}

const openCopies = new FinalizationRegistry<number>(closeSync);

async function temporaryCopy({ open, size }: SharedStream): Promise<ByteSource> {
  const file = inTemporaryFolder(namelessFile);
  try {
    let left = size;
    for await (const chunk of open()) {
      inTemporaryFolder(() => writeFileSync(file, chunk));
      left -= chunk.length;
      if (left <= 0) break;
    }
  } catch (error) {
    closeSync(file);
    throw error;
  }
  const copy: ByteSource = { size, read: async (offset, length) => readRange(file, offset, length) };
  openCopies.register(copy, file);
  return copy;
}

function inTemporaryFolder<Result>(write: () => Result): Result {
  try {
    return write();
  } catch (cause) {
    const remedy = "Free some space, or set TMPDIR to another folder";
    throw new StorageError(`Can't unpack a file into ${tmpdir()}: ${messageOf(cause)}. ${remedy}.`, { cause });
  }
}
