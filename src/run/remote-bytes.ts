// How a thread gets the bytes of a file on a server. Only the run's own thread fetches, since it has the credentials and
// counts the connections. It may be busy parsing, so a range brings its bytes along, and only the rest is asked for.
import type { MessagePort } from "node:worker_threads";
import { type PlainError, plainError, reviveError } from "../model/failures.js";
import { type ByteSource, lendSources, openSource } from "../storage/bytes.js";
import type { RangeUnit } from "./unit.js";

/** A stretch of a file of `size` bytes. */
export interface HeldBytes {
  offset: number;
  /** Its bytes, in the two pieces in which they were fetched. */
  pieces: [Uint8Array, Uint8Array];
  size: number;
}

interface BytesRequest {
  id: number;
  path: string;
  read: Parameters<ByteSource["read"]>;
}

interface Bytes {
  bytes: Uint8Array;
  size: number;
}

type BytesResponse = { id: number } & (Bytes | { error: PlainError });

/** A range looks for requests a little before its start, and its last record ends after its end. */
const MARGIN = { before: 32 * 1024, after: 256 * 1024 };
/** Of a file that can only be read from its start, the rest is fetched as it is read. */
const MOST_HELD = 5 * 1024 * 1024;

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** A message copies all of a view's buffer. */
const alone = (bytes: Uint8Array): Uint8Array =>
  bytes.length < bytes.buffer.byteLength ? new Uint8Array(bytes) : bytes;

/** Fetches what reading the range will nearly always be content with. */
export async function bytesOfRange({ volume, from, seek, end = volume.size }: RangeUnit): Promise<HeldBytes> {
  const source = await openSource(volume.path);
  const { start, packed } = volume;
  const offset = start + (packed ? 0 : Math.max(from.offset - MARGIN.before, 0));
  const to = start + (packed ? packed.size : Math.min(end + MARGIN.after, volume.size));
  const last = Math.max(Math.min(to, source.size, offset + MOST_HELD), offset);
  // The range before it has asked for the bytes up to the seam. The rest is one response, which needs no copying.
  const seam = seek ? Math.min(start + from.offset + MARGIN.after, last) : offset;
  const [first, second] = await Promise.all([source.read(offset, seam - offset), source.read(seam, last - seam)]);
  return { offset, pieces: [alone(first), alone(second)], size: source.size };
}

/** The file at the path, read from the held bytes where they suffice. */
export function sourceWith(path: string, held: HeldBytes): ByteSource {
  const [first, second] = held.pieces.map(asBuffer) as [Buffer, Buffer];
  return {
    size: held.size,
    async read(offset, length, least) {
      const at = offset - held.offset;
      const end = at + (least ?? length);
      if (at < 0 || end > first.length + second.length) return (await openSource(path)).read(offset, length, least);
      if (at >= first.length) return second.subarray(at - first.length, at - first.length + length);
      if (end <= first.length) return first.subarray(at, at + length);
      return Buffer.concat([first.subarray(at), second.subarray(0, end - first.length)]);
    },
  };
}

/** Answers a thread's requests, for as long as it lives. */
export function serveBytes(port: MessagePort): void {
  port.on("message", async ({ id, path, read }: BytesRequest) => {
    try {
      const source = await openSource(path);
      port.postMessage({ id, bytes: alone(await source.read(...read)), size: source.size } satisfies BytesResponse);
    } catch (error) {
      port.postMessage({ id, error: plainError(error as Error) } satisfies BytesResponse);
    }
  });
  port.unref();
}

/** Has `openSource` in this thread ask the other end of the port for remote files. */
export function borrowBytes(port: MessagePort): void {
  const waiting = new Map<number, (response: BytesResponse) => void>();
  let lastId = 0;
  port.on("message", (response: BytesResponse) => waiting.get(response.id)?.(response));

  async function request(path: string, ...read: BytesRequest["read"]): Promise<Bytes> {
    const id = ++lastId;
    const response = await new Promise<BytesResponse>((resolve) => {
      waiting.set(id, resolve);
      port.postMessage({ id, path, read } satisfies BytesRequest);
    });
    waiting.delete(id);
    if ("error" in response) throw reviveError(response.error);
    return response;
  }

  const sizes = new Map<string, number>();
  lendSources(async (path) => {
    const size = sizes.get(path) ?? (await request(path, 0, 0)).size;
    sizes.set(path, size);
    return { size, read: async (...read) => asBuffer((await request(path, ...read)).bytes) };
  });
}
