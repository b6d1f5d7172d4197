import {
  brotliDecompressSync,
  constants,
  createBrotliDecompress,
  createInflate,
  createInflateRaw,
  inflateRawSync,
  inflateSync,
  type ZlibOptions,
} from "node:zlib";
import { codeOf } from "../../model/errors.js";

const AT_ONCE = { raw: inflateRawSync, zlib: inflateSync, brotli: brotliDecompressSync };
const STREAMS = { raw: createInflateRaw, zlib: createInflate, brotli: createBrotliDecompress };

/** `raw` is deflate with no header. */
export type Compression = keyof typeof AT_ONCE;

/** The most that is decompressed into one buffer. Anything larger goes through `decompressStream`. */
export const MAX_HELD_BYTES: number = 4 * 1024 * 1024;

/** `cut` means that the input ends before the compressed data does. */
export type CompressionFault = "cut" | "corrupt";

/**
 * Decompresses the data that `input` opens with, and tells how many of its bytes that took.
 * A `chunkSize` just above the output's size saves a copy.
 */
export function decompressAtOnce(
  input: Buffer,
  compression: Compression,
  { chunkSize = 32 * 1024, maxOutputLength = MAX_HELD_BYTES, finishFlush }: ZlibOptions = {},
): { output: Buffer; taken: number } | CompressionFault | "too large" {
  const options = { info: true, chunkSize: Math.max(chunkSize, constants.Z_MIN_CHUNK), maxOutputLength, finishFlush };
  try {
    // Node's types don't know what `info` returns.
    const { buffer, engine } = AT_ONCE[compression](input, options) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    // A small output would keep its whole chunk alive.
    return { output: buffer.length < chunkSize / 4 ? Buffer.from(buffer) : buffer, taken: engine.bytesWritten };
  } catch (error) {
    return codeOf(error) === "ERR_BUFFER_TOO_LARGE" ? "too large" : faultOf(error);
  }
}

/** Errors of zlib and brotli have an `errno`. Any other, such as a lack of memory, says nothing about the data. */
function faultOf(error: unknown): CompressionFault {
  if (!(error instanceof Error && "errno" in error)) throw error;
  return codeOf(error) === "Z_BUF_ERROR" ? "cut" : "corrupt";
}

interface CompressedInput {
  /** The next bytes, or none at the end. */
  peek(): Promise<Buffer>;
  take(count: number): void;
}

/**
 * Decompresses in constant memory, takes no more input than the compressed data, and returns its fault if it has one.
 * Of the bytes that one `peek` gave, the output before a fault may be lost.
 */
export async function* decompressStream(
  input: CompressedInput,
  compression: Compression,
  chunkSize: number,
): AsyncGenerator<Buffer, CompressionFault | undefined> {
  const stream = STREAMS[compression]({ chunkSize });
  const finish = compression === "brotli" ? constants.BROTLI_OPERATION_FINISH : constants.Z_FINISH;
  let failure: Error | undefined;
  let writing = false;
  let wake = (): void => {};
  const written = (error?: Error | null): void => {
    failure ??= error ?? undefined;
    writing = false;
    wake();
  };
  stream.on("readable", () => wake()).on("error", written);
  try {
    // One write at a time, so that `bytesWritten` shows where the compressed data ends.
    for (;;) {
      const bytes = await input.peek();
      const before = stream.bytesWritten;
      writing = true;
      if (bytes.length) stream.write(bytes, written);
      else stream.flush(finish, written);
      for (let piece = stream.read(); piece || writing; piece = stream.read()) {
        if (piece) yield piece;
        else await new Promise<void>((resolve) => (wake = resolve));
      }
      if (failure) return faultOf(failure);
      const taken = stream.bytesWritten - before;
      input.take(taken);
      if (taken < bytes.length || !bytes.length) return undefined;
    }
  } finally {
    stream.destroy();
  }
}
