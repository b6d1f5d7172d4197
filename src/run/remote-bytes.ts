// How a thread gets the bytes of a file on a server. Only the run's own thread fetches, since it has the credentials and
// counts the connections. It may be busy parsing, so a range brings its bytes along, and only the rest is asked for.
import type { MessagePort } from "node:worker_threads";
import { type PlainError, plainError, reviveError } from "../model/failures.js";
import { type ByteSource, lendSources, openSource } from "../storage/bytes.js";
import type { RangeUnit } from "./unit.js";

/** A stretch of a file of `size` bytes. */
export interface HeldBytes {
  offset: number;
  bytes: Uint8Array;
  size: number;
}

interface Question {
  id: number;
  path: string;
  read: Parameters<ByteSource["read"]>;
}

type Answer = { id: number; held: HeldBytes } | { id: number; error: PlainError };

/** A range looks for requests a little before its start, and its last record ends after its end. */
const MARGIN = { before: 32 * 1024, after: 256 * 1024 };
/** Of a file that can only be read from its start, the rest is fetched as it is read. */
const MOST_HELD = 5 * 1024 * 1024;

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** A message copies all of a view's buffer. */
const alone = (bytes: Uint8Array): Uint8Array =>
  bytes.length < bytes.buffer.byteLength ? new Uint8Array(bytes) : bytes;

/** Fetches what reading the range will nearly always be content with. */
export async function bytesOfRange({ volume, from, end = volume.size }: RangeUnit): Promise<HeldBytes> {
  const source = await openSource(volume.path);
  const { start, packed } = volume;
  const offset = start + (packed ? 0 : Math.max(from.offset - MARGIN.before, 0));
  const to = start + (packed ? packed.size : Math.min(end + MARGIN.after, volume.size));
  const length = Math.max(Math.min(to, source.size, offset + MOST_HELD) - offset, 0);
  return { offset, bytes: alone(await source.read(offset, length)), size: source.size };
}

/** The file at the path, read from the held bytes where they suffice. */
export function sourceWith(path: string, held: HeldBytes): ByteSource {
  const bytes = asBuffer(held.bytes);
  return {
    size: held.size,
    async read(offset, length, least) {
      const at = offset - held.offset;
      if (at >= 0 && at + (least ?? length) <= bytes.length) return bytes.subarray(at, at + length);
      return (await openSource(path)).read(offset, length, least);
    },
  };
}

/** Answers a thread's questions, for as long as it lives. */
export function serveBytes(port: MessagePort): void {
  port.on("message", async ({ id, path, read }: Question) => {
    try {
      const source = await openSource(path);
      const held = { offset: read[0], bytes: alone(await source.read(...read)), size: source.size };
      port.postMessage({ id, held } satisfies Answer);
    } catch (error) {
      port.postMessage({ id, error: plainError(error as Error) } satisfies Answer);
    }
  });
  port.unref();
}

/** Has `openSource` in this thread ask the other end of the port for remote files. */
export function borrowBytes(port: MessagePort): void {
  const waiting = new Map<number, (answer: Answer) => void>();
  let lastId = 0;
  port.on("message", (answer: Answer) => waiting.get(answer.id)?.(answer));

  async function ask(path: string, ...read: Question["read"]): Promise<HeldBytes> {
    const id = ++lastId;
    const answer = await new Promise<Answer>((resolve) => {
      waiting.set(id, resolve);
      port.postMessage({ id, path, read } satisfies Question);
    });
    waiting.delete(id);
    if ("error" in answer) throw reviveError(answer.error);
    return answer.held;
  }

  const sizes = new Map<string, number>();
  lendSources(async (path) => {
    const size = sizes.get(path) ?? (await ask(path, 0, 0)).size;
    sizes.set(path, size);
    return { size, read: async (...read) => asBuffer((await ask(path, ...read)).bytes) };
  });
}
