// The library gets a frame a block at a time, so that the frame's end is known exactly, and no step gives much.
import type { DecompressStream, ZstdDict } from "@structured-world/structured-zstd";
import type { MemberFault } from "./codec.js";
import { MAX_HELD_BYTES } from "./decompress.js";
import {
  BLOCK_HEADER_BYTES,
  type Block,
  blockHeader,
  CHECKSUM_BYTES,
  frameHeaderLength,
  isDictionary,
  isZstd,
  isZstdFrame,
  MAX_BLOCK_BYTES,
  MAX_WINDOW_BYTES,
  mostContent,
  parseBlock,
  parseFrameHeader,
  SKIPPABLE_HEADER_BYTES,
  skippableLength,
  ZSTD_MAGIC,
} from "./zstd.js";

let library: Promise<typeof import("@structured-world/structured-zstd")> | undefined;

/** Passes on any error but the library's report of bad data. A lack of memory says nothing about the data. */
function ifRefused(error: unknown): undefined {
  if (!(error instanceof Error && error.message.startsWith("structured-zstd:"))) throw error;
}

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
    parsed = await ZstdDict.create(dictionary).catch(ifRefused);
    if (!parsed) return undefined;
    // Another reader may have parsed it meanwhile.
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

/** A frame that fits into its window comes out at once, and that may be far more than its readers expect of a piece. */
function* inPieces(output: Buffer): Generator<Buffer> {
  const step = output.length > MAX_HELD_BYTES ? MAX_BLOCK_BYTES : output.length;
  for (let at = 0; at < output.length; at += step) yield output.subarray(at, at + step);
}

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
    try {
      return this.#push(Buffer.concat([blockHeader(type, size), data]));
    } catch (error) {
      return ifRefused(error);
    }
  }

  /** The rest of the output. A full window is pushed out a block at a time, since all at once it would be copied twice. */
  *end(): Generator<Buffer> {
    if (this.size === 0) yield* inPieces(this.#push(CLOSING));
    else for (let left = this.#window; left > 0; left -= MAX_BLOCK_BYTES) yield this.#push(FILLER);
  }

  #push(bytes: Buffer): Buffer {
    const { buffer, byteOffset, length } = this.stream.push(bytes);
    this.size += length;
    return Buffer.from(buffer, byteOffset, length);
  }
}

interface FrameInput {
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
    // Setting a large window up takes far longer than decoding a small frame.
    const decoder = new BlockDecoder(stream, mostContent(await input.peek(1), Math.min(window, maxWindow)));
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
