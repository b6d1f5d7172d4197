// The layout of zstd frames, after RFC 8878.

export const ZSTD_MAGIC: Buffer = Buffer.from([0x28, 0xb5, 0x2f, 0xfd]);
export const MAX_FRAME_HEADER_BYTES = 18;
export const SKIPPABLE_HEADER_BYTES = 8;
export const BLOCK_HEADER_BYTES = 3;
/** The most that a block takes, and the most that it gives. */
export const MAX_BLOCK_BYTES: number = 128 * 1024;
/** What `zstd --long` uses, and the most that the zstd command reads without being told to. */
export const MAX_WINDOW_BYTES: number = 128 * 1024 * 1024;
export const CHECKSUM_BYTES = 4;

export const isZstdFrame = (bytes: Uint8Array): boolean =>
  bytes[0] === 0x28 && bytes[1] === 0xb5 && bytes[2] === 0x2f && bytes[3] === 0xfd;

/** A skippable frame holds a dictionary, a seek table or padding, and is no part of the content. */
export const isSkippable = (bytes: Uint8Array): boolean =>
  bytes[1] === 0x2a && bytes[2] === 0x4d && bytes[3] === 0x18 && (bytes[0] ?? 0) >> 4 === 5;

export const isZstd = (bytes: Uint8Array): boolean => isZstdFrame(bytes) || isSkippable(bytes);

/** The length of the skippable frame that the bytes open with. Infinite if they end before they state it. */
export const skippableLength = (bytes: Buffer): number =>
  bytes.length < SKIPPABLE_HEADER_BYTES ? Infinity : SKIPPABLE_HEADER_BYTES + bytes.readUInt32LE(4);

/** The lengths of a header's window, dictionary ID and content size, by its descriptor. */
function fieldLengths(descriptor: number): [window: number, id: number, size: number] {
  const isSingleSegment = (descriptor >> 5) & 1;
  const sizeFlag = descriptor >> 6;
  return [1 - isSingleSegment, (1 << (descriptor & 3)) >> 1, sizeFlag ? 1 << sizeFlag : isSingleSegment];
}

export const frameHeaderLength = (bytes: Buffer): number =>
  fieldLengths(bytes[4] ?? 0).reduce((sum, length) => sum + length, 5);

interface FrameHeader {
  length: number;
  /** How far back the content may refer. */
  window: number;
  /** 0 if it names none. */
  dictionaryId: number;
  contentSize: number | undefined;
  hasChecksum: boolean;
}

export function parseFrameHeader(bytes: Buffer): FrameHeader | "cut" | "corrupt" {
  const descriptor = bytes[4] ?? 0;
  if (!ZSTD_MAGIC.subarray(0, bytes.length).equals(bytes.subarray(0, 4)) || descriptor & 8) return "corrupt";
  const length = frameHeaderLength(bytes);
  if (bytes.length < length) return "cut";
  const [windowBytes, idBytes, sizeBytes] = fieldLengths(descriptor);
  const number = (at: number, count: number): number =>
    count === 8 ? Number(bytes.readBigUInt64LE(at)) : count && bytes.readUIntLE(at, count);
  const size = number(length - sizeBytes, sizeBytes) + (sizeBytes === 2 ? 256 : 0);
  const scale = number(5, windowBytes);
  return {
    length,
    window: windowBytes ? 2 ** (10 + (scale >> 3)) * (1 + (scale & 7) / 8) : size,
    dictionaryId: number(5 + windowBytes, idBytes),
    contentSize: sizeBytes ? size : undefined,
    hasChecksum: (descriptor & 4) !== 0,
  };
}

const BLOCK_TYPES = ["raw", "run", "compressed"] as const;

export interface Block {
  type: (typeof BLOCK_TYPES)[number];
  /** As its header states it. That of a run is how often its one byte is repeated. */
  size: number;
  /** What it takes, with its header. */
  length: number;
  isLast: boolean;
}

export function parseBlock(bytes: Buffer): Block | "cut" | "corrupt" {
  if (bytes.length < BLOCK_HEADER_BYTES) return "cut";
  const header = bytes.readUIntLE(0, BLOCK_HEADER_BYTES);
  const [type, size] = [BLOCK_TYPES[(header >> 1) & 3], header >> 3];
  if (!type || size > MAX_BLOCK_BYTES) return "corrupt";
  return { type, size, length: BLOCK_HEADER_BYTES + (type === "run" ? 1 : size), isLast: (header & 1) === 1 };
}

/** The most that a frame can give, if its blocks end or break within these bytes, and else `limit`. */
export function mostContent(blocks: Buffer, limit: number): number {
  for (let at = 0, most = MAX_BLOCK_BYTES; most < limit; most += MAX_BLOCK_BYTES) {
    const block = parseBlock(blocks.subarray(at));
    if (block === "cut") break;
    if (block === "corrupt" || block.isLast) return most;
    at += block.length;
  }
  return limit;
}

/** The header of a block that is not its frame's last. */
export function blockHeader(type: Block["type"], size: number): Buffer {
  const header = Buffer.allocUnsafe(BLOCK_HEADER_BYTES);
  header.writeUIntLE((size << 3) | (BLOCK_TYPES.indexOf(type) << 1), 0, BLOCK_HEADER_BYTES);
  return header;
}

export const isDictionary = (bytes: Buffer): boolean => bytes.length >= 8 && bytes.readUInt32LE(0) === 0xec30a437;
