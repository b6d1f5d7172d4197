// zstd files for the fuzzer, the tests and the benchmark, made without the zstd command.
import { readFileSync } from "node:fs";
import { compress, createCompressStream, ZstdDict } from "@structured-world/structured-zstd";

/** Made by `zstd --train --maxdict=1000 --dictID=40000` from small made-up records. */
export const DICTIONARY = readFileSync(new URL("../../test/fixtures/zstd/dictionary", import.meta.url));

const parsed = new WeakMap();

/** One frame. A `streamed` one states no content size, and has no dictionary. */
export async function zstd(content, { level = 3, checksum = true, dictionary, streamed = false } = {}) {
  const bytes = Buffer.from(content);
  if (dictionary) {
    if (!parsed.has(dictionary)) parsed.set(dictionary, ZstdDict.create(dictionary));
    return Buffer.from((await parsed.get(dictionary)).compress(bytes, level, checksum));
  }
  if (!streamed) return Buffer.from(await compress(bytes, level, checksum));
  const stream = await createCompressStream(level, checksum);
  const frame = Buffer.concat([stream.push(bytes), stream.finish()]);
  stream.free();
  return frame;
}

/** A skippable frame. Its `kind`, from 0 to 15, is 13 for a dictionary. */
export function skippable(content, kind = 0) {
  const header = Buffer.from([0x50 + kind, 0x2a, 0x4d, 0x18, 0, 0, 0, 0]);
  header.writeUInt32LE(content.length, 4);
  return Buffer.concat([header, Buffer.from(content)]);
}

export const dictionaryFrame = (content) => skippable(content, 13);
