// Buffers for inflated members, which a reader that is done with one may give back. Left to the collector, they set off
// a full collection for every 40 MB, and each new one has to be brought into the processor's cache.
import type { Member } from "./codec.js";

/** Node cuts smaller buffers from a pool of its own. */
const SMALLEST = 4096;
const MOST_KEPT_BYTES = 8 * 1024 * 1024;

/** By their length, which is a power of two. */
const spares = new Map<number, Buffer[]>();
let keptBytes = 0;

function keep(buffer: Buffer): void {
  if (keptBytes + buffer.length > MOST_KEPT_BYTES) {
    spares.clear();
    keptBytes = 0;
  }
  keptBytes += buffer.length;
  const peers = spares.get(buffer.length);
  if (peers) peers.push(buffer);
  else spares.set(buffer.length, [buffer]);
}

/** Room for a member's content, with anything in it. */
export function roomFor(size: number): Pick<Member, "content" | "release"> {
  if (size < SMALLEST) return { content: Buffer.allocUnsafe(size), release: undefined };
  const length = 1 << (32 - Math.clz32(size - 1));
  const spare = spares.get(length)?.pop();
  if (spare) keptBytes -= length;
  const buffer = spare ?? Buffer.allocUnsafeSlow(length);
  return { content: buffer.subarray(0, size), release: () => keep(buffer) };
}
