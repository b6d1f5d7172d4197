// The frames of a zstd file as its members, with the dictionary that the IIPC's warc-zstd specification puts first.
import { afterLineEnds, type ByteReader, bytesAt, find, firstBytes } from "../../storage/bytes.js";
import { type Codec, type MemberFault, type Pieces, upToFault, wholeMember } from "./codec.js";
import { MAX_HELD_BYTES } from "./decompress.js";
import {
  BLOCK_HEADER_BYTES,
  type Block,
  decodeFrame,
  type FrameOptions,
  frameHeaderLength,
  isDictionary,
  isSkippable,
  isZstd,
  isZstdFrame,
  MAX_BLOCK_BYTES,
  MAX_FRAME_HEADER_BYTES,
  parseBlock,
  SKIPPABLE_HEADER_BYTES,
  skippableLength,
  ZSTD_MAGIC,
} from "./zstd.js";

/** The zstd command's own limit. The specification asks for 8 MB. */
const MAX_DICTIONARY_BYTES = 32 * 1024 * 1024;

/** Only a WARC file has such a frame. */
export const isDictionaryFrame = (bytes: Buffer): boolean => isSkippable(bytes) && bytes[0] === 0x5d;

async function* framePass(file: ByteReader, start: number, options: FrameOptions): Pieces {
  let at = start;
  const input = {
    peek: (count: number) => file.read(at, count),
    take: (count: number) => {
      at += count;
    },
  };
  const { fault, lacksChecksum } = yield* decodeFrame(input, options);
  return { end: at, fault, lacksChecksum };
}

/** The second pass takes the file to end at the corrupt block, which brings out all before it. */
function framePieces(file: ByteReader, start: number, options: FrameOptions): Pieces {
  return upToFault(async function* (faultAt) {
    if (faultAt === undefined) return yield* framePass(file, start, options);
    yield* framePass(firstBytes(file, faultAt), start, options);
    return { end: faultAt, fault: "corrupt" };
  });
}

/** Undefined if the file has none, or it can't be read. */
async function readDictionary(file: ByteReader): Promise<Buffer | undefined> {
  const head = await file.read(0, SKIPPABLE_HEADER_BYTES + 4);
  if (isZstdFrame(head)) return undefined;
  const size = skippableLength(head) - SKIPPABLE_HEADER_BYTES;
  let bytes: Buffer | undefined;
  if (isZstdFrame(head.subarray(SKIPPABLE_HEADER_BYTES))) {
    const pieces = framePass(file, SKIPPABLE_HEADER_BYTES, { maxWindow: MAX_DICTIONARY_BYTES });
    bytes = (await wholeMember(pieces, MAX_DICTIONARY_BYTES))?.content;
  } else if (size <= MAX_DICTIONARY_BYTES) bytes = await bytesAt(file, SKIPPABLE_HEADER_BYTES, size);
  // Every record depends on it, so its own magic makes up for a damaged one of the frame around it.
  return bytes?.length && (isDictionaryFrame(head) || isDictionary(bytes)) ? bytes : undefined;
}

/** The end of the skippable frame at `at`. A wrong length would pass over records, so it must lead to a frame. */
async function skippableEnd(file: ByteReader, at: number): Promise<number | MemberFault> {
  const end = at + skippableLength(await file.read(at, SKIPPABLE_HEADER_BYTES));
  if (end > file.size) return "cut";
  const next = await afterLineEnds(file, end);
  return next === file.size || isZstd(await file.read(next, 4)) ? next : "corrupt";
}

async function afterSkippable(file: ByteReader, start: number): Promise<number> {
  for (let at = start; ; ) {
    const end = isSkippable(await file.read(at, 4)) && (await skippableEnd(file, at));
    if (typeof end !== "number") return at;
    at = end;
  }
}

/** How far into a block bytes stand as they are: all of a raw one, and a compressed one's literals if those are raw. */
function storedLength({ type, length }: Block, bytes: Buffer): number {
  if (type === "raw") return length;
  const literals = bytes.subarray(BLOCK_HEADER_BYTES);
  if (type === "run" || literals.length < 3 || literals.readUInt8(0) & 3) return 0;
  const header = literals.readUIntLE(0, 3);
  if (!(header & 4)) return BLOCK_HEADER_BYTES + 1 + ((header & 0xff) >> 3);
  const headerBytes = header & 8 ? 3 : 2;
  return Math.min(BLOCK_HEADER_BYTES + headerBytes + (literals.readUIntLE(0, headerBytes) >> 4), length);
}

/** A block's header has no mark to search for, so the damaged frame's blocks are followed from its start. */
const storedEnds: Codec["storedEnds"] = (file, damaged) => {
  let next: number | undefined;
  let end = 0;
  return async (_from, at) => {
    next ??= damaged + frameHeaderLength(await file.read(damaged, MAX_FRAME_HEADER_BYTES));
    while (next <= at) {
      const bytes: Buffer = await file.read(next, BLOCK_HEADER_BYTES + 3);
      const block = parseBlock(bytes);
      if (typeof block === "object") end = next + storedLength(block, bytes);
      next = typeof block === "string" || block.isLast || block.size === 0 ? Infinity : next + block.length;
    }
    return at < end ? end : undefined;
  };
};

/** The codec of one zstd file. This reads its dictionary. */
export async function zstdCodec(whole: ByteReader): Promise<Codec> {
  const dictionary = await readDictionary(whole);
  async function* pieces(file: ByteReader, at: number, maxWindow?: number): Pieces {
    if (!isSkippable(await file.read(at, 4))) return yield* framePieces(file, at, { dictionary, maxWindow });
    const end = await skippableEnd(file, at);
    return typeof end === "number" ? { end } : { end: at, fault: end };
  }
  return {
    opens: isZstd,
    next: (file, from, before) => find(file, ZSTD_MAGIC, from, before),
    skip: afterSkippable,
    inflate: (file, at) => wholeMember(framePass(file, at, { dictionary, maxWindow: MAX_HELD_BYTES }), MAX_HELD_BYTES),
    pieces,
    async opening(file, at) {
      for await (const piece of pieces(file, at, MAX_BLOCK_BYTES)) return piece;
      return Buffer.alloc(0);
    },
    storedEnds,
  };
}
