import { randomUUID } from "node:crypto";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { createGzip, gzip, gzipSync } from "node:zlib";
import { BacktrawlError } from "../../model/errors.js";
import { fieldLine } from "../http/fields.js";

const TRAILER = Buffer.from("\r\n\r\n");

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

/** `warcRecord`, compressed in another thread, in one trip for most pages. */
export function warcRecordAsync(fields: Record<string, string>, block: Uint8Array[]): Promise<Buffer> {
  const length = block.reduce((sum, chunk) => sum + chunk.length, 0);
  const record = Buffer.concat([header(fields, length), ...block, TRAILER]);
  return promisify(gzip)(record, { chunkSize: (record.length >> 1) + 1024 });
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
