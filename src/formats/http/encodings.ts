import { crc32 } from "node:zlib";
import { MAX_PAGE_BYTES } from "../../model/capture.js";
import { BacktrawlError } from "../../model/errors.js";
import { type Compression, decompressAtOnce, decompressStream, MAX_HELD_BYTES } from "../compression/decompress.js";
import {
  GZIP_TRAILER_BYTES,
  gzipHeaderLength,
  gzipTrailerHolds,
  isGzip,
  MAX_GZIP_HEADER_BYTES,
} from "../compression/gzip.js";
import { decodeFrames } from "../compression/zstd-decoder.js";
import type { Lookahead } from "../peek.js";

/** A body's transfer or content encoding can't be undone. Look for another capture of the page. */
export class EncodingError extends BacktrawlError {
  constructor(
    readonly encoding: string,
    readonly problem: "corrupt" | "cut short" | "not supported",
  ) {
    super(`The body can't be read: its ${encoding} encoding is ${problem}. Try another capture of the page.`);
  }
}

/** Compressed bodies up to this size are gathered first, since one call to zlib costs far less than a stream. */
const GATHERED_BYTES = 256 * 1024;
const PIECE_BYTES = 256 * 1024;
const MAX_LINE_BYTES = 1024;
const SIZE_LINE = /^(\r?\n)?([\da-f]{1,16})[ \t]*(?:;[^\n]*|\r?)\n/i;

/** A chunk's size line, with the line end that closes the chunk before it. */
function sizeLineAt(bytes: Buffer, at: number): { size: number; length: number; closes: boolean } | undefined {
  const end = bytes.subarray(at, at + MAX_LINE_BYTES).indexOf(10, bytes[at] === 13 ? 2 : 1);
  const [line, closing, digits = ""] = SIZE_LINE.exec(bytes.toString("latin1", at, at + end + 1)) ?? [];
  return line ? { size: Number.parseInt(digits, 16), length: line.length, closes: Boolean(closing) } : undefined;
}

export const opensWithChunk = (bytes: Buffer): boolean => bytes[0] !== 60 && sizeLineAt(bytes, 0) !== undefined;

/** Many crawlers store the joined chunks under the old header, and a few do the reverse. So the bytes decide. */
export async function isChunked(input: Lookahead, declared: boolean): Promise<boolean> {
  if (!/^[\da-f\r\n]/i.test((await input.peek()).toString("latin1", 0, 1))) return false;
  const first = sizeLineAt(await input.peek(MAX_LINE_BYTES), 0);
  if (!first) return false;
  const end = first.length + first.size;
  const bytes = await input.peek(Math.min(end, 1024 * 1024) + MAX_LINE_BYTES);
  if (first.size === 0) return declared && /^(?:[\w-]+:.*\r?\n)*\s*$/.test(bytes.toString("latin1", end, end + 4096));
  if (sizeLineAt(bytes, end)?.closes) return true;
  if (!declared || bytes[first.length - 2] !== 13) return false;
  // A page that opens with a bare number is rarer than a first chunk that is cut short or of the wrong size.
  return bytes.length <= end + 2 || bytes[end] === 13 || bytes.subarray(-7).includes("\r\n0\r\n");
}

/** A body that `isCompressed` has an end of its own, and so can do without the closing chunk. */
export async function* joinChunks(input: Lookahead, isCompressed: boolean): AsyncGenerator<Buffer> {
  for (let first = true; ; first = false) {
    const bytes = await input.peek(MAX_LINE_BYTES);
    const line = sizeLineAt(bytes, 0);
    if (!line || !(first || line.closes)) {
      const rest = bytes.toString("latin1", 0, MAX_LINE_BYTES);
      if ((isCompressed ? /^\s*0?\s*$/ : /^\s*0\s*$/).test(rest) && bytes.length < MAX_LINE_BYTES) return;
      throw new EncodingError("chunked", /^\s*[\da-f]*\s*$/i.test(rest) ? "cut short" : "corrupt");
    }
    if (line.size === 0) return input.drain();
    input.take(line.length);
    for (let left = line.size; left > 0; ) {
      const data = (await input.peek()).subarray(0, left);
      if (!data.length) throw new EncodingError("chunked", "cut short");
      input.take(data.length);
      left -= data.length;
      yield data;
    }
  }
}

export type BodyCompression = Compression | "gzip" | "zstd";

/** Undoes a content encoding, and reads `input` to its end. */
export async function* decompress(input: Lookahead, compression: BodyCompression): AsyncGenerator<Uint8Array> {
  if (compression === "gzip") yield* gzipMembers(input);
  else if (compression === "zstd") yield* zstdFrames(input);
  else {
    const mayBeWhole = (await input.gather(GATHERED_BYTES)).length < GATHERED_BYTES;
    yield* oneStream(input, compression, compression === "brotli" ? "br" : "deflate", mayBeWhole);
  }
  await input.drain();
}

/** A whole gzip member ends in its size, and the last four bytes of a part of one are rarely so small a number. */
const endsInSize = (bytes: Buffer): boolean =>
  bytes.length > 18 && bytes.readUInt32LE(bytes.length - 4) <= MAX_HELD_BYTES;

async function* gzipMembers(input: Lookahead): AsyncGenerator<Buffer> {
  // Like browsers, ignore what follows the last member: servers add line ends and comments there.
  for (let first = true; isGzip(await input.peek(3)); first = false) {
    const header = gzipHeaderLength(await input.peek(10)) ?? gzipHeaderLength(await input.peek(MAX_GZIP_HEADER_BYTES));
    if (header === undefined) throw new EncodingError("gzip", "corrupt");
    const mayBeWhole =
      !first || endsInSize(await input.peek()) || (await input.gather(GATHERED_BYTES)).length < GATHERED_BYTES;
    input.take(header);
    let crc = 0;
    let size = 0;
    for await (const bytes of oneStream(input, "raw", "gzip", mayBeWhole)) {
      crc = crc32(bytes, crc);
      size += bytes.length;
      yield bytes;
    }
    const trailer = await input.peek(GZIP_TRAILER_BYTES);
    if (trailer.length < GZIP_TRAILER_BYTES) throw new EncodingError("gzip", "cut short");
    if (!gzipTrailerHolds(trailer, crc, size)) throw new EncodingError("gzip", "corrupt");
    input.take(GZIP_TRAILER_BYTES);
  }
}

async function* zstdFrames(input: Lookahead): AsyncGenerator<Buffer> {
  // An error of the source must wait until the decoder has given up the output that it holds back.
  const upToError = { peek: (count: number) => input.gather(count), take: (count: number) => input.take(count) };
  // RFC 9659 allows a window of 8 MB, but some servers state more. This one is enough for any page.
  const fault = yield* decodeFrames(upToError, { maxWindow: MAX_PAGE_BYTES });
  if (fault === "cut") await input.drain();
  if (fault === "dictionary" || fault === "window") throw new EncodingError("zstd", "not supported");
  if (fault) throw new EncodingError("zstd", fault === "cut" ? "cut short" : "corrupt");
}

/** Undoes one compressed stream, and leaves what follows it unread. */
async function* oneStream(
  input: Lookahead,
  compression: Compression,
  encoding: string,
  mayBeWhole: boolean,
): AsyncGenerator<Buffer> {
  const inHand = await input.peek();
  const chunkSize = Math.min(inHand.length * 8 + 1024, PIECE_BYTES);
  const whole = mayBeWhole && decompressAtOnce(inHand, compression, { chunkSize });
  if (typeof whole === "object") {
    input.take(whole.taken);
    if (whole.output.length) yield whole.output;
    return;
  }
  const fault = yield* decompressStream(input, compression, PIECE_BYTES);
  if (fault) throw new EncodingError(encoding, fault === "cut" ? "cut short" : "corrupt");
}
