// Inflates the usual gzip member: a small, sound one whose end is known. The code in `assembly` does that in four
// fifths of zlib's time, since it needn't be able to stop at any byte. All other gzip data goes to zlib.
import { crc32 } from "node:zlib";
import { compileWasm, MODULE_DATA, type WasmInstance } from "../wasm.js";
import { MAX_HELD_BYTES } from "./decompress.js";
import { GZIP_TRAILER_BYTES, gzipHeaderLength, gzipTrailerHolds } from "./gzip.js";

interface Inflater {
  inflate(input: number, inputEnd: number, output: number, outputEnd: number): number;
}

const ROOM = MAX_HELD_BYTES;
/** How far unsound data can lead the inflater past the end of its input or output. */
const OVERRUN = 1024;
const INPUT = MODULE_DATA.end;
const OUTPUT = INPUT + ROOM + OVERRUN;

const instantiate = compileWasm<Inflater>(new URL("./assembly.wasm", import.meta.url));
let inflater: WasmInstance<Inflater> | undefined;

/** Whether `member` is exactly one member, which passes its checksum and inflates to just what fills `content`. */
export function inflateSoundMember(member: Buffer, content: Uint8Array): boolean {
  const start = gzipHeaderLength(member) ?? Infinity;
  const end = member.length - GZIP_TRAILER_BYTES;
  const size = content.length;
  if (start >= end || member.length > ROOM || size > ROOM) return false;
  inflater ??= instantiate(OUTPUT + ROOM + OVERRUN);
  const { code, bytes } = inflater;
  bytes.set(member, INPUT);
  if (code.inflate(INPUT + start, INPUT + end, OUTPUT, OUTPUT + size) === 0) return false;
  const output = new Uint8Array(bytes.buffer, OUTPUT, size);
  content.set(output);
  return gzipTrailerHolds(member.subarray(end), crc32(output), size);
}
