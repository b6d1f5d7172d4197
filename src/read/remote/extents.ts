// The stretches of remote files that are in memory or on their way, so that no byte is asked for twice in a row.
import type { ByteSource } from "../../storage/bytes.js";

const KB = 1024;
const MB = 1024 * KB;
/** What one request asks for. */
export const REQUEST_BYTES: { least: number; usual: number; most: number } = {
  least: 64 * KB,
  usual: 4 * MB,
  most: 8 * MB,
};
/** How far ahead of a reader that goes through a file in order. It hides a tenth of a second at 100 MB a second. */
const MOST_AHEAD = 12 * MB;
/** A reader that passes over less than this still goes through the file in order. */
const SMALL_GAP = 256 * KB;
/** A run holds five ranges for each thread anyway, and a large record that spans them must still find them here. */
const KEPT_BYTES = { least: 20 * MB, perThread: 20 * MB };

interface Extent {
  from: number;
  to: number;
  bytes: Promise<Buffer>;
  /** How many bytes before it were read in order. */
  streak: number;
  /** Its file's extents. */
  siblings: Set<Extent>;
}

/** Holds the most recently used extents of all of a run's files. */
export class ExtentCache {
  readonly #extents = new Set<Extent>();
  readonly #limit: number;
  #bytes = 0;

  constructor(threads = 1) {
    this.#limit = KEPT_BYTES.least + threads * KEPT_BYTES.perThread;
  }

  use(extent: Extent): void {
    this.drop(extent);
    this.#extents.add(extent);
    extent.siblings.add(extent);
    this.#bytes += extent.to - extent.from;
    for (const oldest of this.#extents) {
      if (this.#bytes <= this.#limit) break;
      this.drop(oldest);
    }
  }

  drop(extent: Extent): void {
    extent.siblings.delete(extent);
    if (this.#extents.delete(extent)) this.#bytes -= extent.to - extent.from;
  }
}

/**
 * Reads a file of `size` bytes, whose `head` is at hand, with few calls of `fetch`. A read that names the `least` that
 * it needs is taken for one of many: the longer they follow each other, the more is fetched ahead of them.
 */
export function extentReader(
  cache: ExtentCache,
  { size, head }: { size: number; head: Buffer },
  fetch: (from: number, to: number) => Promise<Buffer>,
): ByteSource["read"] {
  const siblings = new Set<Extent>();
  cache.use({ from: 0, to: head.length, bytes: Promise.resolve(head), streak: 0, siblings });

  /** The extent that holds the byte at `from`. If there is none, up to `length` bytes are asked for. */
  function extentAt(from: number, length: number, streak: number): Extent {
    let to = Math.min(from + Math.min(length, REQUEST_BYTES.most), size);
    for (const other of siblings) {
      if (other.from > from) to = Math.min(to, other.from);
      else if (other.to > from) {
        cache.use(other);
        return other;
      }
    }
    const extent = { from, to, bytes: fetch(from, to), streak, siblings };
    extent.bytes.catch(() => cache.drop(extent));
    cache.use(extent);
    return extent;
  }

  function streakBefore(at: number): number {
    const near = [...siblings].filter(({ to }) => to <= at && to > at - SMALL_GAP);
    return Math.max(0, ...near.map(({ streak }) => Math.max(2 * streak, REQUEST_BYTES.least)));
  }

  const stride = (streak: number): number => Math.min(Math.max(streak, REQUEST_BYTES.least), REQUEST_BYTES.usual);

  function readAhead(last: Extent): void {
    const end = Math.min(last.to + Math.min(last.streak - REQUEST_BYTES.least, MOST_AHEAD), size);
    for (let { to, streak } = last; to < end; ) {
      streak = Math.min(2 * streak, 2 * MOST_AHEAD);
      ({ to } = extentAt(to, stride(streak), streak));
    }
  }

  return async (offset, length, least) => {
    const needed: Extent[] = [];
    for (let at = offset, end = Math.min(offset + (least ?? length), size); at < end; ) {
      const streak = least === undefined ? 0 : Math.min(streakBefore(at), 2 * MOST_AHEAD);
      const extent = extentAt(at, least === undefined ? end - at : Math.max(end - at, stride(streak)), streak);
      needed.push(extent);
      at = extent.to;
    }
    const last = needed.at(-1);
    if (last && least !== undefined) readAhead(last);
    const pieces = await Promise.all(
      needed.map(async ({ from, bytes }) => (await bytes).subarray(Math.max(offset - from, 0), offset + length - from)),
    );
    return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
  };
}
