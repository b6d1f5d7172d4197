// The frames of a zstd file as its members, with the dictionary that the IIPC's warc-zstd specification puts first.
import { afterLineEnds, type ByteReader, bytesAt, find, firstBytes } from "../../storage/bytes.js";
import { type Codec, type MemberFault, type Pieces, upToFault, wholeMember } from "./codec.js";
import { MAX_HELD_BYTES } from "./decompress.js";
import {
  BLOCK_HEADER_BYTES,
  type Block,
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
import { decodeFrame, type FrameOptions } from "./zstd-decoder.js";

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

/** The end of the skippable frame at `at`. A wrong length would pass over records, and lead to no frame. */
async function skippableEnd(file: ByteReader, at: number): Promise<number | MemberFault> {
  const head = await file.read(at, SKIPPABLE_HEADER_BYTES);
  const end = at + skippableLength(head);
  if (end > file.size) return "cut";
  if (end === file.size || isZstd(await file.read(end, 4))) return end;
  // A dictionary may itself be a frame.
  const from = at + SKIPPABLE_HEADER_BYTES + Number(isDictionaryFrame(head));
  return (await find(file, ZSTD_MAGIC, from, end)) < 0 ? afterLineEnds(file, end) : "corrupt";
}

async function afterSkippable(file: ByteReader, start: number): Promise<number> {
  for (let at = start; ; ) {
    const end = isSkippable(await file.read(at, 4)) && (await skippableEnd(file, at));
    if (typeof end !== "number") return at;
    at = end;
  }
}

/** Where in a block bytes stand as they are: all of a raw one, and a compressed one's literals if those are raw. */
function storedStretch({ type, length }: Block, bytes: Buffer): { start: number; end: number } | undefined {
  if (type === "raw") return { start: BLOCK_HEADER_BYTES, end: length };
  const flags = bytes[BLOCK_HEADER_BYTES];
  if (type === "run" || flags === undefined || flags & 3) return undefined;
  const [count, shift] = flags & 4 ? [flags & 8 ? 3 : 2, 4] : [1, 3];
  const start = BLOCK_HEADER_BYTES + count;
  if (bytes.length < start) return undefined;
  return { start, end: Math.min(start + (bytes.readUIntLE(BLOCK_HEADER_BYTES, count) >> shift), length) };
}

/** The most that stands before a frame's first stored byte: its own header, its block's and that of the literals. */
export const MAX_STORED_PREFIX_BYTES: number = MAX_FRAME_HEADER_BYTES + BLOCK_HEADER_BYTES + 3;

/** Whether the bytes end just where a frame's first stored byte would stand. */
export function endsInStoredPrefix(bytes: Buffer): boolean {
  const start = bytes.lastIndexOf(ZSTD_MAGIC);
  if (start < 0) return false;
  const rest = bytes.subarray(start + frameHeaderLength(bytes.subarray(start)));
  const block = parseBlock(rest);
  return typeof block === "object" && rest.length === storedStretch(block, rest)?.start;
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
      if (typeof block === "object") end = next + (storedStretch(block, bytes)?.end ?? 0);
      next = typeof block === "string" || block.isLast || block.size === 0 ? Infinity : next + block.length;
    }
    return at < end ? end : undefined;
  };
};

/** The codec of one zstd file. This reads its dictionary. */
export async function zstdCodec(whole: ByteReader): Promise<Codec> {
  const dictionary = await readDictionary(whole);
  // A dictionary is made of parts of records, which must not be read as records after damage.
  async function holdsDictionary(file: ByteReader, at: number): Promise<boolean> {
    const outer = at - SKIPPABLE_HEADER_BYTES;
    return outer >= 0 && ((outer === 0 && dictionary !== undefined) || isDictionaryFrame(await file.read(outer, 4)));
  }
  async function* pieces(file: ByteReader, at: number, maxWindow?: number): Pieces {
    if (!isSkippable(await file.read(at, 4))) return yield* framePieces(file, at, { dictionary, maxWindow });
    const end = await skippableEnd(file, at);
    return typeof end === "number" ? { end } : { end: at, fault: end };
  }
  return {
    opens: isZstd,
    async next(file, from, before) {
      let at = await find(file, ZSTD_MAGIC, from, before);
      while (at >= 0 && (await holdsDictionary(file, at))) at = await find(file, ZSTD_MAGIC, at + 1, before);
      return at;
    },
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
