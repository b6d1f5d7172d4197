import { crc32 } from "node:zlib";
import { type Codec, Decompressor } from "../compression/decompressor.js";
import {
  GZIP_TRAILER_BYTES,
  gzipHeaderLength,
  gzipTrailerHolds,
  isGzip,
  MAX_GZIP_HEADER_BYTES,
} from "../compression/gzip.js";
import { EncodingError } from "./encoding-error.js";
import type { Lookahead } from "./lookahead.js";

const OUTPUT_BYTES = 256 * 1024;

/** Undoes one compressed stream, and leaves what follows it unread. */
async function* oneStream(input: Lookahead, engine: Decompressor, name: string): AsyncGenerator<Buffer> {
  let output = Buffer.alloc(0);
  for (let state = "hungry"; state !== "ended"; ) {
    const bytes = await input.peek();
    if (!bytes.length && state === "hungry") {
      if (engine.isComplete()) return;
      throw new EncodingError(name, "cut short");
    }
    if (!output.length) output = Buffer.allocUnsafe(Math.min(bytes.length * 8 + 16_384, OUTPUT_BYTES));
    state = engine.step(bytes, output);
    if (state === "corrupt") throw new EncodingError(name, "corrupt");
    input.take(engine.taken);
    const given = output.subarray(0, engine.given);
    output = state === "full" && given.length > 4096 ? Buffer.allocUnsafe(OUTPUT_BYTES) : output.subarray(given.length);
    if (given.length) yield given;
  }
}

async function* gzipMembers(input: Lookahead, engine: Decompressor): AsyncGenerator<Buffer> {
  // Like browsers, ignore what follows the last member: servers add line ends and comments there.
  while (isGzip(await input.peek(3))) {
    const header = gzipHeaderLength(await input.peek(10)) ?? gzipHeaderLength(await input.peek(MAX_GZIP_HEADER_BYTES));
    if (header === undefined) throw new EncodingError("gzip", "corrupt");
    input.take(header);
    let crc = 0;
    let size = 0;
    for await (const bytes of oneStream(input, engine, "gzip")) {
      crc = crc32(bytes, crc);
      size += bytes.length;
      yield bytes;
    }
    const trailer = await input.peek(GZIP_TRAILER_BYTES);
    if (trailer.length < GZIP_TRAILER_BYTES) throw new EncodingError("gzip", "cut short");
    if (!gzipTrailerHolds(trailer, crc, size)) throw new EncodingError("gzip", "corrupt");
    input.take(GZIP_TRAILER_BYTES);
    engine.reset();
  }
}

export async function* decompress(input: Lookahead, codec: Codec | "gzip"): AsyncGenerator<Uint8Array> {
  const engine = new Decompressor(codec === "gzip" ? "raw" : codec);
  try {
    yield* codec === "gzip"
      ? gzipMembers(input, engine)
      : oneStream(input, engine, codec === "brotli" ? "br" : "deflate");
  } finally {
    engine.close();
  }
  await input.drain();
}

/** Whether a few bytes are exactly one whole stream. */
export function isWholeStream(bytes: Buffer, codec: Codec): boolean {
  const engine = new Decompressor(codec);
  const whole = engine.step(bytes, Buffer.allocUnsafe(OUTPUT_BYTES)) === "hungry" && engine.isComplete();
  engine.close();
  return whole;
}

/** The first characters that the bytes would decompress to. Empty if they are not in that codec. */
export function trialOutput(bytes: Buffer, codec: Codec): string {
  const engine = new Decompressor(codec);
  const output = Buffer.alloc(1024);
  const given = engine.step(bytes, output) === "corrupt" ? 0 : engine.given;
  engine.close();
  return output.toString("latin1", 0, given);
}
