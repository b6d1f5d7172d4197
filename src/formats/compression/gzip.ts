import { deflateRawSync } from "node:zlib";

// Node's zlib looks for the processor's CRC instructions only when it first deflates. Without them, checking a
// member takes five times as long.
deflateRawSync("");

export const GZIP_MAGIC: Buffer = Buffer.from([0x1f, 0x8b, 8]);
export const GZIP_TRAILER_BYTES = 8;
/** Room for the largest extra field, and a name and comment. */
export const MAX_GZIP_HEADER_BYTES = 68 * 1024;

export const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b && bytes[2] === 8;

/** The length of the gzip header that the bytes open with, if they hold all of one. */
export function gzipHeaderLength(bytes: Buffer): number | undefined {
  const flags = bytes[3] ?? 0;
  if (!isGzip(bytes) || flags & 0xe0) return undefined;
  let length = 10;
  if (flags & 4) length += 2 + (bytes[10] ?? 0) + 256 * (bytes[11] ?? 0);
  for (let text = 8; text <= 16; text *= 2) {
    if (!(flags & text)) continue;
    const end = bytes.subarray(length, length + 2048).indexOf(0);
    if (end < 0) return undefined;
    length += end + 1;
  }
  if (flags & 2) length += 2;
  return length <= bytes.length ? length : undefined;
}

export function gzipTrailerHolds(trailer: Buffer, crc: number, size: number): boolean {
  return trailer.readUInt32LE(0) === crc && trailer.readUInt32LE(4) === size % 2 ** 32;
}

/** A stored deflate block's length is followed by its complement. */
export const isStoredLength = (bytes: Buffer, at: number): boolean =>
  at + 4 <= bytes.length && (bytes.readUInt16LE(at) ^ bytes.readUInt16LE(at + 2)) === 0xffff;
