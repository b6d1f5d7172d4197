import { randomUUID } from "node:crypto";
import { pipeline } from "node:stream/promises";
import { crc32, createGzip, gzipSync } from "node:zlib";
import { BacktrawlError } from "../../model/errors.js";
import { gzipMember } from "../compression/gzip-member.js";
import { fieldLine } from "../http/fields.js";

const TRAILER = Buffer.from("\r\n\r\n");
/** A gzip header, and that of a last, stored block, with room for its length and the length's complement. */
const STORED_START = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff, 1, 0, 0, 0, 0]);

function header(fields: Record<string, string>, length: number): Buffer {
  const given = Object.entries(fields).filter(([name]) => name.toLowerCase() !== "content-length");
  if (!given.some(([name]) => name.toLowerCase() === "warc-record-id")) {
    given.push(["WARC-Record-ID", `<urn:uuid:${randomUUID()}>`]);
  }
  const lines = given.map(([name, value]) => fieldLine(name, value));
  return Buffer.from(`WARC/1.1\r\n${lines.join("")}Content-Length: ${length}\r\n\r\n`);
}

/** One WARC/1.1 record as one gzip member. Adds `Content-Length`, and a `WARC-Record-ID` if there is none. */
export function warcRecord(fields: Record<string, string>, block: Uint8Array): Buffer {
  return gzipSync(Buffer.concat([header(fields, block.length), block, TRAILER]));
}

/** `warcRecord` for a block of a few KB, in a member that only stores it. Setting zlib up would cost more than all else. */
export function storedWarcRecord(fields: Record<string, string>, block: Uint8Array): Buffer {
  const record = Buffer.concat([header(fields, block.length), block, TRAILER]);
  if (record.length > 0xffff) return gzipSync(record);
  const member = Buffer.concat([STORED_START, record], STORED_START.length + record.length + 8);
  member.writeUInt16LE(record.length, STORED_START.length - 4);
  member.writeUInt16LE(record.length ^ 0xffff, STORED_START.length - 2);
  member.writeUInt32LE(crc32(record), member.length - 8);
  member.writeUInt32LE(record.length, member.length - 4);
  return member;
}

/** `warcRecord`, compressed in another thread, in one trip for most pages. */
export function warcRecordAsync(fields: Record<string, string>, block: Uint8Array[]): Promise<Buffer> {
  const length = block.reduce((sum, chunk) => sum + chunk.length, 0);
  return gzipMember([header(fields, length), ...block, TRAILER]);
}

/** `warcRecord` in constant memory. Throws before the member is closed if the block isn't `length` bytes long. */
export async function* warcRecordStream(
  fields: Record<string, string>,
  length: number,
  block: AsyncIterable<Uint8Array>,
): AsyncIterable<Uint8Array> {
  async function* record(): AsyncGenerator<Uint8Array> {
    yield header(fields, length);
    let size = 0;
    for await (const chunk of block) {
      size += chunk.length;
      yield chunk;
    }
    if (size !== length) throw new BacktrawlError(`A record of ${length} bytes was given ${size}. Write it again.`);
    yield TRAILER;
  }
  const member = createGzip({ chunkSize: 256 * 1024 });
  // A failure destroys `member` with the same error, which the line below throws.
  pipeline(record, member).catch(() => {});
  yield* member;
}
