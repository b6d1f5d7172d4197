import { EncodingError } from "./encoding-error.js";
import type { Lookahead } from "./lookahead.js";

const MAX_LINE_BYTES = 1024;
const SIZE_LINE = /^(\r?\n)?([\da-f]{1,16})[ \t]*(?:;[^\n]*|\r?)\n/i;

/** A chunk's size line, with the line end that closes the chunk before it. */
function sizeLineAt(bytes: Buffer, at: number): { size: number; length: number; closes: boolean } | undefined {
  const end = bytes.subarray(at, at + MAX_LINE_BYTES).indexOf(10, bytes[at] === 13 ? 2 : 1);
  const [line, closing, digits = ""] = SIZE_LINE.exec(bytes.toString("latin1", at, at + end + 1)) ?? [];
  return line ? { size: Number.parseInt(digits, 16), length: line.length, closes: Boolean(closing) } : undefined;
}

export const opensWithChunk = (bytes: Buffer): boolean => bytes[0] !== 60 && sizeLineAt(bytes, 0) !== undefined;

/** Many crawlers store the joined chunks under the old header, and a few do the reverse. So the bytes decide. */
export async function isChunked(input: Lookahead, declared: boolean): Promise<boolean> {
  if (!/^[\da-f\r\n]/i.test((await input.peek()).toString("latin1", 0, 1))) return false;
  const first = sizeLineAt(await input.peek(MAX_LINE_BYTES), 0);
  if (!first) return false;
  const end = first.length + first.size;
  const bytes = await input.peek(Math.min(end, 1024 * 1024) + MAX_LINE_BYTES);
  if (first.size === 0) return declared && /^(?:[\w-]+:.*\r?\n)*\s*$/.test(bytes.toString("latin1", end, end + 4096));
  if (sizeLineAt(bytes, end)?.closes) return true;
  if (!declared || bytes[first.length - 2] !== 13) return false;
  // A page that opens with a bare number is rarer than a first chunk that is cut short or of the wrong size.
  return bytes.length <= end + 2 || bytes[end] === 13 || bytes.subarray(-7).includes("\r\n0\r\n");
}

export async function* joinChunks(input: Lookahead): AsyncGenerator<Uint8Array> {
  for (let first = true; ; first = false) {
    const bytes = await input.peek(MAX_LINE_BYTES);
    const line = sizeLineAt(bytes, 0);
    if (!line || !(first || line.closes)) {
      const rest = bytes.toString("latin1", 0, MAX_LINE_BYTES);
      // Browsers show a page that lacks only the closing chunk.
      if (/^\s*0?\s*$/.test(rest) && bytes.length < MAX_LINE_BYTES) return;
      throw new EncodingError("chunked", /^\s*[\da-f]+\s*$/i.test(rest) ? "cut short" : "corrupt");
    }
    if (line.size === 0) return input.drain();
    input.take(line.length);
    for (let left = line.size; left > 0; ) {
      const data = (await input.peek()).subarray(0, left);
      if (!data.length) throw new EncodingError("chunked", "cut short");
      input.take(data.length);
      left -= data.length;
      yield data;
    }
  }
}
