import { Readable } from "node:stream";
import { type HeaderFields, isHtml, MAX_PAGE_BYTES, mediaType } from "../../model/capture.js";
import { LimitError } from "../../model/errors.js";
import { type Compression, decompressAtOnce, decompressStream } from "../compression/decompress.js";
import { gzipHeaderLength, isGzip } from "../compression/gzip.js";
import { isZstd, MAX_BLOCK_BYTES } from "../compression/zstd.js";
import { decodeFrames } from "../compression/zstd-decoder.js";
import { Lookahead } from "../peek.js";
import { type BodyCompression, decompress, EncodingError, isChunked, joinChunks, opensWithChunk } from "./encodings.js";

const MAX_ENCODINGS = 5;
const MAX_UNUSED_BYTES = 4 * 1024 * 1024;
const SAMPLE_BYTES = 256;
/** Brotli gives nothing before its tables are whole. */
const TRIAL_BYTES = 16 * 1024;
const MARKUP = /^(?:\xef\xbb\xbf)?\s*<[!?a-z][\t-~]{3}/i;
const UNSUPPORTED = /^(?:(?:x-)?compress|dc[bz]|sdch|bzip2|xz|lzma|aes128gcm)$/;
const PACKED_TYPE = /gzip|zstd|compress|tar$|warc$|octet-stream$/;
/** Byte order marks of UTF-16, and the openings of common binary formats. */
const SIGNATURE = /^(?:\xff\xfe|\xfe\xff|\x89PNG|GIF8|\xff\xd8\xff|%PDF|PK|RIFF|wOF[F2]|.{4}ftyp)/s;

/** Compressed bytes are full of the control characters that text lacks. */
function looksDecoded(sample: Buffer): boolean {
  const controls = sample.filter((byte) => byte < 9 || (byte > 13 && byte < 32 && byte !== 27)).length;
  return controls <= sample.length / 100 || SIGNATURE.test(sample.toString("latin1", 0, 8));
}

const isZlib = ([method = 0, flags = 0]: Buffer): boolean =>
  (method & 0x8f) === 8 && !(flags & 0x20) && (method * 256 + flags) % 31 === 0;

/** Whether a few bytes are exactly one whole stream. */
function isWholeStream(bytes: Buffer, compression: Compression): boolean {
  const result = decompressAtOnce(bytes, compression, { chunkSize: 4000, maxOutputLength: 256 * 1024 });
  return typeof result === "object" && result.taken === bytes.length;
}

/** The first characters that the bytes would decompress to. Empty if they are not compressed in that way. */
async function trialOutput(bytes: Buffer, compression: Compression): Promise<string> {
  const parts = [bytes];
  const input = { peek: async () => parts.pop() ?? Buffer.alloc(0), take() {} };
  for await (const piece of decompressStream(input, compression, 1024)) return piece.toString("latin1", 0, 1024);
  return "";
}

/** What the bytes are compressed with, given what a header says. Undefined if they aren't. */
function declaredCompression(bytes: Buffer, declared: string, type: string): BodyCompression | undefined {
  const known = /^(?:(?:x-)?(?:gzip|deflate)|br|zstd)$/.test(declared);
  if (!bytes.length) return undefined;
  // A compressed file keeps its own compression where a crawler has undone the one that the header names.
  if ((declared === "zstd" ? isGzip : isZstd)(bytes) && PACKED_TYPE.test(type)) return undefined;
  if (isGzip(bytes)) return known ? "gzip" : undefined;
  if (isZstd(bytes)) return known ? "zstd" : undefined;
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  let compression: Compression | undefined;
  if (declared === "br") compression = "brotli";
  else if (known && isZlib(sample)) compression = "zlib";
  else if (declared.endsWith("deflate")) compression = "raw";
  if (looksDecoded(sample)) {
    // So few bytes can pass for text by chance.
    return compression && sample.length < SAMPLE_BYTES && isWholeStream(sample, compression) ? compression : undefined;
  }
  if (compression) return compression;
  if (UNSUPPORTED.test(declared)) throw new EncodingError(declared, "not supported");
  if (/^text\/|xml$|json$|javascript$/.test(type))
    throw new EncodingError(declared, known ? "corrupt" : "not supported");
  return undefined;
}

export const mayOpenMarkup = ([first = 60]: Buffer): boolean =>
  first === 60 || first === 10 || first === 13 || first === 32;

/** What a page is compressed with where no header says so. Only gzip and zstd have a signature, so the others are tried. */
async function undeclaredCompression(input: Lookahead): Promise<BodyCompression | undefined> {
  const opening = await input.peek(3);
  if (isGzip(opening)) return "gzip";
  if (!mayOpenMarkup(opening) && isZstd(await input.peek(4))) return "zstd";
  if (mayOpenMarkup(opening) || looksDecoded((await input.peek(SAMPLE_BYTES)).subarray(0, SAMPLE_BYTES))) return;
  const bytes = (await input.peek(TRIAL_BYTES)).subarray(0, TRIAL_BYTES);
  for (const compression of ["zlib", "brotli", "raw"] as const) {
    if (MARKUP.test(await trialOutput(bytes, compression))) return compression;
  }
  return undefined;
}

/** In the order in which they are undone. */
export function encodingsOf(headers: HeaderFields): string[] {
  const names = `${headers["content-encoding"] ?? ""},${headers["transfer-encoding"] ?? ""}`.toLowerCase();
  return (names.match(/[^\s,]+/g) ?? []).filter((name) => !/^(?:chunked|identity|none|utf-?\d+)$/.test(name)).reverse();
}

async function* decoded(stored: AsyncIterable<Uint8Array>, headers: HeaderFields): AsyncGenerator<Uint8Array> {
  const layers: Lookahead[] = [];
  const layer = (chunks: AsyncIterable<Uint8Array>): Lookahead => {
    layers.unshift(new Lookahead(chunks));
    return layers[0] as Lookahead;
  };
  let given = 0;
  let mostUnused = MAX_UNUSED_BYTES;
  /** Limits an outer layer that inflates to far more than the inner layer passes on, which the consumer can't see. */
  async function* bounded(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let size = 0;
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > 2 * given + mostUnused) throw new EncodingError("inner", "corrupt");
      yield chunk;
    }
  }
  let input = layer(stored);
  try {
    const type = mediaType(headers["content-type"]);
    const chunked = /chunked/i.test(headers["transfer-encoding"] ?? "");
    const encodings = encodingsOf(headers);
    if ((chunked || isHtml(type)) && (await isChunked(input, chunked)))
      input = layer(joinChunks(input, encodings.length > 0));
    for (const name of encodings) {
      // Servers call anything compressed gzip. Its signature tells when that is wrong, and so does zstd's.
      const misnamed = /gzip$|^zstd$/.test(name) && isHtml(type) ? await undeclaredCompression(input) : undefined;
      const compression = misnamed ?? declaredCompression(await input.peek(SAMPLE_BYTES), name, type);
      if (compression && layers.length > MAX_ENCODINGS)
        throw new EncodingError(`${encodings.length}-fold`, "not supported");
      // zstd may take in a whole window before it gives anything.
      if (compression === "zstd") mostUnused = MAX_UNUSED_BYTES + MAX_PAGE_BYTES;
      if (compression) input = layer(bounded(decompress(input, compression)));
    }
    for await (const chunk of input.rest()) {
      given += chunk.length;
      yield chunk;
    }
  } finally {
    for (const each of layers) await each.close();
  }
}

/**
 * A body with its transfer and content encodings undone. Where the headers no longer describe the bytes, the bytes
 * decide. Throws an `EncodingError` where they can't be decoded; errors of `stored` pass through.
 */
export function decodeBody(stored: AsyncIterable<Uint8Array>, headers: HeaderFields): AsyncIterable<Uint8Array> {
  if (headers["content-encoding"] || headers["transfer-encoding"])
    return decodedWithinLimit(stored, (counted) => decoded(counted, headers));
  return isHtml(headers["content-type"]) ? decoded(stored, headers) : stored;
}

/** The first characters that a body inflates to. Where it has no signature, they were found to be markup. */
async function inflatedOpening(input: Lookahead, compression: BodyCompression): Promise<string> {
  if (compression === "zstd") {
    const sample = new Lookahead(Readable.from([await input.gather(2 * MAX_BLOCK_BYTES)]));
    for await (const piece of decodeFrames(sample, { maxWindow: MAX_BLOCK_BYTES }))
      return piece.toString("latin1", 0, 1024);
    return "";
  }
  const sample = (await input.peek(TRIAL_BYTES)).subarray(0, TRIAL_BYTES);
  return compression === "gzip" ? trialOutput(sample.subarray(gzipHeaderLength(sample)), "raw") : "<html";
}

/** A page's body, inflated if it is compressed though no header says so. `wanted` judges the inflated start. */
export async function* inflateUndeclared(
  body: AsyncIterable<Uint8Array>,
  wanted: (start: string) => boolean = () => true,
): AsyncGenerator<Uint8Array> {
  const input = new Lookahead(body);
  try {
    const compression = await undeclaredCompression(input);
    yield* compression && wanted(await inflatedOpening(input, compression))
      ? decompress(input, compression)
      : input.rest();
  } finally {
    await input.close();
  }
}

/** Whether a whole body plainly has nothing to undo, which spares a small one the cost of a stream. */
export function isPlainBody(stored: Buffer, headers: HeaderFields): boolean {
  return (
    !headers["content-encoding"] && !headers["transfer-encoding"] && mayOpenMarkup(stored) && !opensWithChunk(stored)
  );
}

/** Past this size, a body may inflate only as far as real data does. */
const INFLATION = { free: 256 * 1024 * 1024, most: 200 };

/** Stops a bomb, and lets an honest file of any size through. */
export async function* decodedWithinLimit(
  stored: AsyncIterable<Uint8Array>,
  decode: (stored: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  let [received, inflated] = [0, 0];
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of stored) {
      received += chunk.length;
      yield chunk;
    }
  }
  for await (const chunk of decode(counted())) {
    inflated += chunk.length;
    if (inflated > Math.max(INFLATION.free, received * INFLATION.most)) {
      throw new LimitError(
        `The body inflates to over 256 MB and over ${INFLATION.most} times its size, which is the limit.`,
      );
    }
    yield chunk;
  }
}
