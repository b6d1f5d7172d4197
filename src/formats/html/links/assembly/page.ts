// AssemblyScript: searches in the page that lies in the scanner's memory, sixteen bytes at a time.
import { PADDING, PAGE } from "../layout";

export let length: i32 = 0;

/** The `>` behind the page is the only bound that loops inside a tag need. */
export function openPage(size: i32): void {
  length = size;
  memory.fill(PAGE + size, 0, PADDING);
  store<u8>(size, 0x3e, PAGE);
}

export function byteAt(at: i32): i32 {
  return load<u8>(at, PAGE);
}

export function wordAt(at: i32): u64 {
  return load<u64>(at, PAGE);
}

/**
 * The first lane that is set, or 16. On ARM this is much quicker than `bitmask`. Narrowing makes one byte of two
 * lanes, whose lowest bit that is set is bit 0 for the first, and bit 7 for the second.
 */
export function firstLane(marks: v128): i32 {
  return i32(ctz(i64x2.extract_lane(i8x16.narrow_i16x8_s(marks, marks), 0))) >> 2;
}

/** The next place of either byte. It is the page's length or more if there is none. */
export function findEither(one: i32, other: i32, from: i32): i32 {
  const ones = i8x16.splat(i8(one));
  const others = i8x16.splat(i8(other));
  const end = length;
  let at = from;
  for (; at < end; at += 16) {
    const bytes = v128.load(at, PAGE);
    const lane = inline.always(firstLane(v128.or(i8x16.eq(bytes, ones), i8x16.eq(bytes, others))));
    if (lane < 16) return at + lane;
  }
  return at;
}

/** The next place of a byte. It is the page's length or more if there is none. */
export function find(byte: i32, from: i32): i32 {
  const wanted = i8x16.splat(i8(byte));
  const end = length;
  let at = from;
  for (; at < end; at += 16) {
    const lane = inline.always(firstLane(i8x16.eq(v128.load(at, PAGE), wanted)));
    if (lane < 16) return at + lane;
  }
  return at;
}

/** Whether this text stands at `start`. Its letters are lower case, and with `anyCase` the page's may not be. */
export function holds(start: i32, text: string, anyCase: bool = false): bool {
  if (start + text.length > length) return false;
  for (let index = 0; index < text.length; index++) {
    const code = byteAt(start + index);
    if ((anyCase && isLetter(code) ? code | 0x20 : code) !== text.charCodeAt(index)) return false;
  }
  return true;
}

export function isLetter(code: i32): bool {
  return u32((code | 0x20) - 0x61) < 26;
}

/** A set of characters below `@`, as a bit for each. */
export const SPACES: u64 = (1 << 0x09) | (1 << 0x0a) | (1 << 0x0c) | (1 << 0x0d) | (1 << 0x20);
export const ENDS_TAG_NAME: u64 = SPACES | (1 << 0x2f) | (1 << 0x3e);

export function isAmong(code: i32, set: u64): bool {
  return (i32(set >> code) & i32(code < 0x40)) !== 0;
}

/** A name of up to eight bytes as one number: in lower case, and padded with spaces. A longer one gives 0. */
export function nameAt(start: i32, end: i32): u64 {
  const word = wordAt(start);
  const kept = u64(-1) >> (64 - 8 * (end - start));
  const name = ((word | ((word & 0x4040404040404040) >> 1)) & kept) | (0x2020202020202020 & ~kept);
  return end - start <= 8 ? name : 0;
}

/** The number that `nameAt` gives for this name. */
export function nameOf(text: string): u64 {
  let name: u64 = 0x2020202020202020;
  for (let index = text.length - 1; index >= 0; index--) name = (name << 8) | text.charCodeAt(index);
  return name;
}
