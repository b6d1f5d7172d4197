import { constants, crc32 } from "node:zlib";
import { type ByteReader, bytesAt, find, skipLineEnds, WINDOW } from "../../storage/bytes.js";
import { type Codec, type InflateResult, type Member, mapPieces, type Pieces, upToFault } from "./codec.js";
import { decompressAtOnce, decompressStream, MAX_HELD_BYTES } from "./decompress.js";
import {
  GZIP_MAGIC,
  GZIP_TRAILER_BYTES,
  gzipHeaderLength,
  gzipTrailerHolds,
  isGzip,
  isStoredLength,
  MAX_GZIP_HEADER_BYTES,
} from "./gzip.js";
import { inflateSoundMember } from "./sound-members.js";
import { roomFor } from "./spare-buffers.js";

async function dataStart(file: ByteReader, at: number): Promise<number | undefined> {
  const length =
    gzipHeaderLength(await file.read(at, 512)) ?? gzipHeaderLength(await file.read(at, MAX_GZIP_HEADER_BYTES));
  return length === undefined ? undefined : at + length;
}

async function checkTrailer(file: ByteReader, at: number, crc: number, size: number): Promise<InflateResult> {
  const trailer = await file.read(at, GZIP_TRAILER_BYTES);
  if (trailer.length < GZIP_TRAILER_BYTES) return { end: at, fault: "cut" };
  return { end: at + GZIP_TRAILER_BYTES, fault: gzipTrailerHolds(trailer, crc, size) ? undefined : "checksum" };
}

/** The member at a position. Undefined if it is damaged or larger than `limit`. */
async function inflateMember(
  file: ByteReader,
  at: number,
  limit: number = MAX_HELD_BYTES,
): Promise<Member | undefined> {
  const start = await dataStart(file, at);
  if (start === undefined) return undefined;
  for (let count = 1; ; ) {
    const input = await file.read(start, count);
    const result = decompressAtOnce(input, "raw", { maxOutputLength: limit });
    if (typeof result === "object") {
      const { output, taken } = result;
      const { end, fault } = await checkTrailer(file, start + taken, output.length && crc32(output), output.length);
      return fault ? undefined : { content: output, end };
    }
    if (result !== "cut" || start + input.length >= file.size || input.length >= limit) return undefined;
    count = Math.min(input.length * 4, limit);
  }
}

/** About how much a batch of members inflates to. A quarter as much is slower, and more is no faster. */
const BATCH_BYTES = 1024 * 1024;

/** Where members seem to end in `window`, going by the next one's magic, and the sizes that their trailers state. */
function guessMembers(window: Buffer, before: number, endsFile: boolean): { end: number; size: number }[] | "unknown" {
  const guesses: { end: number; size: number }[] = [];
  for (let start = 0, total = 0; start < Math.min(before, window.length); ) {
    let end = window.indexOf(GZIP_MAGIC, start + 1);
    if (end < 0 && !endsFile) return guesses.length ? guesses : "unknown";
    if (end < 0) end = window.length;
    const size = end - start > 18 ? window.readUInt32LE(end - 4) : 0;
    total += size;
    if (!size || total > (guesses.length ? BATCH_BYTES : MAX_HELD_BYTES)) break;
    if (window[start + 3] && gzipHeaderLength(window.subarray(start, end)) === undefined) break;
    guesses.push({ end, size });
    start = end;
  }
  return guesses;
}

/**
 * Several members that start in [at, before). `end` is how far the attempt reached. If a member is damaged
 * or an end was guessed wrongly, it gives none, and they are to be read one by one up to there.
 */
async function inflateBatch(file: ByteReader, at: number, before: number): Promise<{ members: Member[]; end: number }> {
  for (let count = 1; count < 2 * WINDOW; ) {
    const window = await file.read(at, count);
    const guesses = guessMembers(window, before - at, at + window.length === file.size);
    count = window.length * 2;
    if (guesses === "unknown") continue;
    const length = guesses.at(-1)?.end;
    if (!length) break;
    const members: Member[] = [];
    let start = 0;
    for (const { end, size } of guesses) {
      const { content, release } = roomFor(size);
      if (!inflateSoundMember(window.subarray(start, end), content)) return { members: [], end: at + length };
      members.push({ content, end: at + end, release });
      start = end;
    }
    return { members, end: at + length };
  }
  return { members: [], end: at };
}

const MAX_OPENING_BYTES = 16 * 1024;

/** The first line that a member inflates to, or more, unchecked. Empty if there is no member. */
async function memberOpening(file: ByteReader, at: number): Promise<Buffer> {
  const start = await dataStart(file, at);
  let opening: Buffer = Buffer.alloc(0);
  for (let count = 256; start !== undefined && count <= 2 * MAX_OPENING_BYTES; count *= 2) {
    const input = await bytesAt(file, start, count);
    const result = decompressAtOnce(input, "raw", { chunkSize: 4000, finishFlush: constants.Z_SYNC_FLUSH });
    if (typeof result === "string") break;
    opening = result.output;
    const hasLine = opening.includes(10, skipLineEnds(opening, 0));
    if (hasLine || opening.length >= MAX_OPENING_BYTES || result.taken < count) break;
  }
  return opening;
}

/** How much input zlib gets at a time, `done` bytes into the data: as a rule, and on the way up to a fault. */
const usualStep = (done: number): number => Math.min(4 * 1024 + done, WINDOW);
const carefulStep = (done: number): number => 16 + Math.floor(Math.sqrt(done));

/** One pass over raw deflate data. Input is cut at fixed places, so that the output doesn't depend on the window. */
async function* inflatePass(file: ByteReader, start: number, carefulFrom = Infinity): Pieces {
  let at = start;
  const input = {
    peek: () => bytesAt(file, at, (at < carefulFrom ? usualStep : carefulStep)(at - start)),
    take: (count: number) => {
      at += count;
    },
  };
  // Each step and each piece costs a trip through the thread pool, so both are large.
  const fault = yield* decompressStream(input, "raw", 2 * WINDOW);
  return { end: at, fault };
}

/** Inflates raw deflate data of any size piece by piece, and gives all that it can before a fault. */
export const inflateFrom = (file: ByteReader, start: number): Pieces =>
  upToFault((faultAt) => inflatePass(file, start, faultAt));

/** Inflates a member of any size piece by piece, and checks it. */
async function* memberPieces(file: ByteReader, at: number): Pieces {
  const small = await inflateMember(file, at, WINDOW / 4);
  if (small) {
    yield small.content;
    return { end: small.end };
  }
  const start = await dataStart(file, at);
  if (start === undefined) return { end: at, fault: file.size - at < 10 ? "cut" : "corrupt" };
  let [crc, size] = [0, 0];
  const result = yield* mapPieces(inflateFrom(file, start), (piece) => {
    crc = crc32(piece, crc);
    size += piece.length;
    return piece;
  });
  return result.fault ? result : checkTrailer(file, result.end, crc, size);
}

/** Three bytes of magic turn up by chance every 16 MB, so flags, level and system must be plausible too. */
async function isMemberHeader(file: ByteReader, at: number): Promise<boolean> {
  const header = await file.read(at, 10);
  const system = header[9] ?? 0;
  return isGzip(header) && (header[3] ?? 0) < 32 && (header[8] ?? 0) <= 9 && (system < 20 || system === 255);
}

async function nextMember(file: ByteReader, from: number, before: number): Promise<number> {
  let at = await find(file, GZIP_MAGIC, from, before);
  while (at >= 0 && !(await isMemberHeader(file, at))) at = await find(file, GZIP_MAGIC, at + 1, before);
  return at;
}

/** The end of the stored deflate block, begun at or after `from`, that claims to hold the byte at `at`. */
async function storedBlockEnd(file: ByteReader, from: number, at: number): Promise<number | undefined> {
  const start = Math.max(from, at - 0x10005);
  const before = await bytesAt(file, start, at - start);
  for (let index = 1; index < before.length; index++) {
    if (!isStoredLength(before, index)) continue;
    const end = start + index + 4 + before.readUInt16LE(index);
    if (end <= at) continue;
    const isLast = end + GZIP_TRAILER_BYTES === file.size || (await isMemberHeader(file, end + GZIP_TRAILER_BYTES));
    if ((before[index - 1] ?? 0) <= 1 || isLast || isStoredLength(await file.read(end, 5), 1)) return end;
  }
  return undefined;
}

export const GZIP: Codec = {
  opens: isGzip,
  next: nextMember,
  skip: async (_file, at) => at,
  inflate: inflateMember,
  inflateBatch,
  pieces: memberPieces,
  opening: memberOpening,
  storedEnds: (file) => (from, at) => storedBlockEnd(file, from, at),
};
