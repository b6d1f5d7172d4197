// The zstd format of RFC 8878. A frame's header and the bounds of its blocks are read here, so that its end is known
// exactly and no step gives more than a block. The library decodes the blocks.
import type { DecompressStream, ZstdDict } from "@structured-world/structured-zstd";
import type { MemberFault } from "./codec.js";

export const ZSTD_MAGIC: Buffer = Buffer.from([0x28, 0xb5, 0x2f, 0xfd]);
export const MAX_FRAME_HEADER_BYTES = 18;
export const SKIPPABLE_HEADER_BYTES = 8;
export const BLOCK_HEADER_BYTES = 3;
/** The most that a block takes, and the most that it gives. */
export const MAX_BLOCK_BYTES: number = 128 * 1024;
/** What `zstd --long` uses, and the most that the zstd command reads without being told to. */
export const MAX_WINDOW_BYTES: number = 128 * 1024 * 1024;
const CHECKSUM_BYTES = 4;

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

function parseFrameHeader(bytes: Buffer): FrameHeader | "cut" | "corrupt" {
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

/** The header of a block that is not its frame's last. */
function blockHeader(type: Block["type"], size: number): Buffer {
  const header = Buffer.allocUnsafe(BLOCK_HEADER_BYTES);
  header.writeUIntLE((size << 3) | (BLOCK_TYPES.indexOf(type) << 1), 0, BLOCK_HEADER_BYTES);
  return header;
}

export const isDictionary = (bytes: Buffer): boolean => bytes.length >= 8 && bytes.readUInt32LE(0) === 0xec30a437;

let library: Promise<typeof import("@structured-world/structured-zstd")> | undefined;

/** The library reports bad data with a plain error. Any other, such as a lack of memory, says nothing about the data. */
function unlessRefused<Result>(use: () => Result): Result | undefined {
  try {
    return use();
  } catch (error) {
    if (isRefusal(error)) return undefined;
    throw error;
  }
}

const isRefusal = (error: unknown): boolean => error instanceof Error && error.message.startsWith("structured-zstd:");

/** Parsed dictionaries, oldest first. The collector doesn't see the library's memory, so they are freed by hand. */
const parsedDictionaries = new Map<Buffer, ZstdDict>();
const MAX_PARSED_DICTIONARIES = 8;

/** Undefined if the dictionary is damaged. */
async function openStream(dictionary: Buffer | undefined): Promise<DecompressStream | undefined> {
  library ??= import("@structured-world/structured-zstd");
  const { ContentChecksum, createDecompressStream, ZstdDict } = await library;
  if (!dictionary) return createDecompressStream(ContentChecksum.EmitOnly);
  let parsed = parsedDictionaries.get(dictionary);
  if (!parsed) {
    try {
      parsed = await ZstdDict.create(dictionary);
    } catch (error) {
      if (isRefusal(error)) return undefined;
      throw error;
    }
    parsedDictionaries.get(dictionary)?.free();
    for (const [key, oldest] of parsedDictionaries) {
      if (parsedDictionaries.size < MAX_PARSED_DICTIONARIES) break;
      parsedDictionaries.delete(key);
      oldest.free();
    }
    parsedDictionaries.set(dictionary, parsed);
  }
  return parsed.decompressStream(ContentChecksum.EmitOnly);
}

const FILLER = Buffer.concat([blockHeader("run", MAX_BLOCK_BYTES), Buffer.alloc(1)]);
/** An empty last block, and room for a checksum. */
const CLOSING = Buffer.from([1, 0, 0, 0, 0, 0, 0]);

/**
 * The library holds back a window of its output until a frame ends, and would lose it if the frame is cut. So it is
 * given a frame of our own that holds the real one's blocks, and that can be ended after any of them.
 */
class BlockDecoder {
  /** How many bytes it has given. */
  size = 0;
  readonly #window: number;

  constructor(
    private readonly stream: DecompressStream,
    window: number,
  ) {
    const exponent = Math.ceil(Math.log2(Math.max(window, MAX_BLOCK_BYTES)));
    this.#window = 2 ** exponent;
    stream.push(Buffer.from([...ZSTD_MAGIC, 4, (exponent - 10) << 3]));
  }

  /** The output that a block lets go, which may be none. Undefined if the block is corrupt. */
  decode({ type, size }: Pick<Block, "type" | "size">, data: Buffer): Buffer | undefined {
    return unlessRefused(() => this.#push(Buffer.concat([blockHeader(type, size), data])));
  }

  /** The rest of the output. A full window is pushed out a block at a time, since all at once it would be copied twice. */
  *end(): Generator<Buffer> {
    if (this.size === 0) yield this.#push(CLOSING);
    else for (let left = this.#window; left > 0; left -= MAX_BLOCK_BYTES) yield this.#push(FILLER);
  }

  #push(bytes: Buffer): Buffer {
    const { buffer, byteOffset, length } = this.stream.push(bytes);
    this.size += length;
    return Buffer.from(buffer, byteOffset, length);
  }
}

export interface FrameInput {
  /** At least `count` bytes, or all that are left. */
  peek(count: number): Promise<Buffer>;
  take(count: number): void;
}

export interface FrameOptions {
  dictionary?: Buffer | undefined;
  /** Holds no larger window than this. Up to this size, any content comes out right. Past it, it may seem corrupt. */
  maxWindow?: number | undefined;
}

/**
 * Decodes one frame in the memory of its window, and takes no more input than the frame. It gives all that precedes a
 * cut, but may lose a window of what precedes corrupt data. `input` is then left at the block that failed.
 */
export async function* decodeFrame(
  input: FrameInput,
  { dictionary, maxWindow = MAX_WINDOW_BYTES }: FrameOptions = {},
): AsyncGenerator<Buffer, { fault?: MemberFault | undefined; lacksChecksum?: boolean }> {
  const header = parseFrameHeader(await input.peek(frameHeaderLength(await input.peek(5))));
  if (typeof header === "string") return { fault: header };
  const { window, dictionaryId, contentSize, hasChecksum } = header;
  if (window > MAX_WINDOW_BYTES) return { fault: "window" };
  const hasDictionary =
    !dictionaryId || (dictionary && isDictionary(dictionary) && dictionary.readUInt32LE(4) === dictionaryId);
  const stream = hasDictionary && (await openStream(dictionary));
  if (!stream) return { fault: "dictionary" };
  try {
    input.take(header.length);
    const decoder = new BlockDecoder(stream, Math.min(window, maxWindow));
    let fault: MemberFault | undefined = yield* decodeBlocks(input, decoder);
    if (fault === "corrupt") return { fault };
    for (const piece of decoder.end()) if (piece.length) yield piece;
    if (!fault && hasChecksum) fault = await checkTrailer(input, stream.calculatedChecksum());
    if (!fault && contentSize !== undefined && contentSize !== decoder.size) fault = "checksum";
    return { fault, lacksChecksum: !hasChecksum };
  } finally {
    stream.free();
  }
}

/** Zeros in place of lost data read as a long row of empty blocks, which no compressor writes. */
const MAX_EMPTY_BLOCKS = 64;

async function* decodeBlocks(
  input: FrameInput,
  decoder: BlockDecoder,
): AsyncGenerator<Buffer, "cut" | "corrupt" | undefined> {
  for (let empty = 0; ; ) {
    const block = parseBlock(await input.peek(BLOCK_HEADER_BYTES));
    if (typeof block === "string") return block;
    empty = block.size ? 0 : empty + 1;
    if (empty > MAX_EMPTY_BLOCKS) return "corrupt";
    const data = (await input.peek(block.length)).subarray(BLOCK_HEADER_BYTES, block.length);
    const isCut = BLOCK_HEADER_BYTES + data.length < block.length;
    // A compressed block is read from its end, so a part of one gives nothing.
    if (isCut && block.type !== "raw") return "cut";
    const piece = decoder.decode(isCut ? { type: "raw", size: data.length } : block, data);
    if (!piece) return "corrupt";
    if (piece.length) yield piece;
    if (isCut) return "cut";
    input.take(block.length);
    if (block.isLast) return undefined;
  }
}

async function checkTrailer(input: FrameInput, checksum: number | undefined): Promise<MemberFault | undefined> {
  const trailer = await input.peek(CHECKSUM_BYTES);
  if (trailer.length < CHECKSUM_BYTES) return "cut";
  input.take(CHECKSUM_BYTES);
  return trailer.readUInt32LE(0) === checksum ? undefined : "checksum";
}

/** Decodes frames up to the first bytes that are none, and returns the fault that stopped it, if one did. */
export async function* decodeFrames(
  input: FrameInput,
  options?: FrameOptions,
): AsyncGenerator<Buffer, MemberFault | undefined> {
  for (let bytes = await input.peek(4); isZstd(bytes); bytes = await input.peek(4)) {
    if (isZstdFrame(bytes)) {
      const { fault } = yield* decodeFrame(input, options);
      if (fault) return fault;
      continue;
    }
    for (let left = skippableLength(await input.peek(SKIPPABLE_HEADER_BYTES)); left > 0; ) {
      const count = Math.min((await input.peek(1)).length, left);
      if (count === 0) return "cut";
      input.take(count);
      left -= count;
    }
  }
  return undefined;
}
