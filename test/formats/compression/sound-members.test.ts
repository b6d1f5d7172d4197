import { constants, crc32, gzipSync, inflateRawSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inflateSoundMember } from "../../../dist/formats/compression/sound-members.js";

function inflated(member, size) {
  const content = Buffer.alloc(size);
  return inflateSoundMember(member, content) ? content : undefined;
}

/** Bytes of very unequal frequency, which get long codes, and repeats at any distance. */
function sample(seed, size, repeats) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const bytes = Buffer.alloc(size);
  for (let at = 0; at < size; ) {
    if (random() >= repeats) bytes[at++] = -Math.log2(random()) * (1 + (seed % 40));
    else {
      const distance = Math.floor(2 ** (random() * random() * 15));
      for (const end = Math.min(at + 2 ** (random() * 9), size); at < end; at++) bytes[at] = bytes[at - distance] ?? 0;
    }
  }
  return bytes;
}

const contents = (sizes) =>
  fc.tuple(fc.nat(), sizes, fc.constantFrom(0, 0.02, 0.5, 1)).map((settings) => sample(...settings));
const { Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED } = constants;
const settings = fc.record({
  level: fc.integer({ min: 0, max: 9 }),
  memLevel: fc.integer({ min: 1, max: 9 }),
  strategy: fc.constantFrom(Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED),
});

test("whatever zlib writes, in any kind of block, inflates to its content", () => {
  const property = fc.property(contents(fc.oneof(fc.nat(300), fc.nat(200_000))), settings, (content, options) => {
    const member = gzipSync(content, options);
    expect(inflated(member, content.length)?.equals(content)).toBe(true);
    expect(inflated(member, content.length + 1)).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("changed data is taken only where zlib takes it too, and gives the same", () => {
  let taken = 0;
  const property = fc.property(contents(fc.nat(3000)), settings, fc.nat(), (content, options, place) => {
    const member = gzipSync(content, options);
    const data = member.subarray(10, -8);
    data[(place >> 3) % data.length] ^= 1 << (place & 7);
    let expected: Buffer | undefined;
    try {
      const { buffer, engine } = inflateRawSync(data, { info: true });
      if (engine.bytesWritten === data.length) expected = buffer;
    } catch {}
    // With a checksum that fits, only the inflater can refuse it.
    const { length } = expected ?? content;
    member.writeUInt32LE(crc32(expected ?? content), member.length - 8);
    member.writeUInt32LE(length, member.length - 4);
    expect(inflated(member, length)?.toString("hex")).toBe(expected?.toString("hex"));
    if (expected) taken++;
  });
  fc.assert(property, { seed: 2, numRuns: 3000 });
  expect(taken).toBeGreaterThan(300);
});

test("a wrong checksum, a cut and a second member are refused", () => {
  const content = sample(3, 5000, 0.02);
  const member = gzipSync(content);
  const wrong = Buffer.from(member);
  wrong[wrong.length - 8] ^= 1;
  const cut = Buffer.concat([member.subarray(0, -20), member.subarray(-8)]);
  for (const bytes of [wrong, cut, Buffer.concat([member, member])]) expect(inflated(bytes, 5000)).toBeUndefined();
  expect(inflated(member, 5000)).toEqual(content);
});

test("the largest member fits, and a bomb that claims its size is refused", () => {
  const size = 4 * 1024 * 1024;
  expect(inflated(gzipSync(Buffer.alloc(size, "ab")), size)?.equals(Buffer.alloc(size, "ab"))).toBe(true);
  const bomb = gzipSync(Buffer.alloc(2 * size));
  bomb.writeUInt32LE(size, bomb.length - 4);
  expect(inflated(bomb, size)).toBeUndefined();
});
