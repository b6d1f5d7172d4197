import { crc32 } from "node:zlib";
import { type Bytes, WINDOW } from "../../storage/bytes.js";
import { Decompressor } from "../compression/decompressor.js";
import { GZIP_TRAILER_BYTES, gzipHeaderLength, gzipTrailerHolds, MAX_GZIP_HEADER_BYTES } from "../compression/gzip.js";

/** Why a member can't be trusted. `checksum` means that it inflates to its end, but to other bytes than were written. */
export type Fault = "cut" | "corrupt" | "checksum";

/** The position after a sound member, or its fault. */
export type Outcome = number | Fault;

function dataStart(file: Bytes, at: number): number | undefined {
  const length = gzipHeaderLength(file.read(at, 512)) ?? gzipHeaderLength(file.read(at, MAX_GZIP_HEADER_BYTES));
  return length === undefined ? undefined : at + length;
}

function outcomeAt(file: Bytes, at: number, crc: number, size: number): Outcome {
  const trailer = file.read(at, GZIP_TRAILER_BYTES);
  if (trailer.length < GZIP_TRAILER_BYTES) return "cut";
  return gzipTrailerHolds(trailer, crc, size) ? at + GZIP_TRAILER_BYTES : "checksum";
}

/** Inflates raw deflate data piece by piece, and returns the position after it. */
export function* inflateFrom(file: Bytes, start: number, pieceSize: number = WINDOW): Generator<Buffer, Outcome> {
  const engine = new Decompressor("raw");
  try {
    let piece = Buffer.allocUnsafe(Math.min(pieceSize, 16 * 1024));
    // Input is cut at fixed places, so what is lost to a fault doesn't depend on the file's window.
    for (let at = start, filled = 0, step = 256; ; step = Math.min(step + 16, 64 * 1024)) {
      const input = file.read(at, step).subarray(0, step);
      const state = engine.step(input, piece, filled);
      if (state !== "corrupt") {
        at += engine.taken;
        filled += engine.given;
      }
      if (state === "hungry" && at < file.size) continue;
      if (filled) yield piece.subarray(0, filled);
      if (state === "corrupt") return state;
      if (state !== "full") return state === "ended" || engine.isComplete() ? at : "cut";
      [piece, filled] = [Buffer.allocUnsafe(Math.min(pieceSize, piece.length * 4)), 0];
    }
  } finally {
    engine.close();
  }
}

/** Inflates a member of any size piece by piece, and checks it. */
export function* streamMember(file: Bytes, at: number): Generator<Buffer, Outcome> {
  const start = dataStart(file, at);
  if (start === undefined) return file.size - at < 10 ? "cut" : "corrupt";
  const pieces = inflateFrom(file, start);
  try {
    for (let crc = 0, size = 0; ; ) {
      const { done, value } = pieces.next();
      if (done) return typeof value === "number" ? outcomeAt(file, value, crc, size) : value;
      crc = crc32(value, crc);
      size += value.length;
      yield value;
    }
  } finally {
    pieces.return("cut");
  }
}

/** The first bytes that a member inflates to, unchecked. */
export function memberOpening(file: Bytes, at: number): Buffer {
  const [first = Buffer.alloc(0)] = streamMember(file, at);
  return first;
}

/** The most that is inflated into one buffer. */
export const MAX_HELD_BYTES: number = 4 * WINDOW;

let sharedEngine: Decompressor | undefined;

/** Where members are inflated, which spares an allocation and a copy for each. */
export interface Slab {
  room: Buffer;
  /** Each member overwrites the one before, so the memory stays in the cache. Otherwise it goes behind it. */
  reused: boolean;
}

const sharedSlab: Slab = { room: Buffer.alloc(0), reused: false };

/** A sound member's content and end, the quick way. Undefined if it is damaged or too large. */
export function inflateMember(
  file: Bytes,
  at: number,
  slab: Slab = sharedSlab,
): { content: Buffer; end: number } | undefined {
  let position = dataStart(file, at);
  if (position === undefined) return undefined;
  sharedEngine ??= new Decompressor("raw");
  sharedEngine.reset();
  let size = 0;
  for (let state = "hungry"; state !== "ended"; ) {
    if (size === slab.room.length) {
      if (size >= MAX_HELD_BYTES) return undefined;
      const larger = Buffer.allocUnsafeSlow(
        Math.min(Math.max(size * 4, slab.reused ? WINDOW / 16 : WINDOW), MAX_HELD_BYTES),
      );
      slab.room.copy(larger);
      slab.room = larger;
    }
    state = sharedEngine.step(file.read(position, 1), slab.room, size);
    position += sharedEngine.taken;
    size += sharedEngine.given;
    if (state === "corrupt" || position >= file.size) return undefined;
  }
  const content = slab.room.subarray(0, size);
  const end = outcomeAt(file, position, size && crc32(content), size);
  if (typeof end !== "number") return undefined;
  if (!slab.reused) slab.room = slab.room.subarray(size);
  return { content, end };
}
