// AssemblyScript: the tables by which deflate's Huffman codes are read (RFC 1951, section 3.2).
//
// A table is indexed by the next bits of the input. Its entry holds, from the lowest bit up: how many bits the code
// and its extra bits take (8 bits), how many of them are the code's (4), these flags (4), and the value (16).

export const INVALID: u32 = 1 << 12;
export const END_OF_BLOCK: u32 = 1 << 13;
/** The code is longer than the table's index. The value is where its subtable starts, and the code's bits are that table's. */
export const SUBTABLE: u32 = 1 << 14;
export const LITERAL: u32 = 1 << 15;

export const LENGTH_BITS: u32 = 10;
export const DISTANCE_BITS: u32 = 8;
/** With their subtables, these take at most 1,334 and 402 entries. */
export const LENGTH_TABLE = memory.data(4 * 2048, 16);
export const DISTANCE_TABLE = memory.data(4 * 512, 16);

export function entryAt(table: usize, index: u32): u32 {
  return load<u32>(table + (index << 2));
}

function setEntry(table: usize, index: u32, entry: u32): void {
  store<u32>(table + (index << 2), entry);
}

// What each symbol means: an entry, without the bits of its code.
export const LENGTH_SYMBOLS = memory.data(4 * 288, 16);
export const DISTANCE_SYMBOLS = memory.data(4 * 32, 16);
for (let symbol: u32 = 0; symbol < 256; symbol++) setEntry(LENGTH_SYMBOLS, symbol, (symbol << 16) | LITERAL);
setEntry(LENGTH_SYMBOLS, 256, END_OF_BLOCK);
for (let index: u32 = 0, least: u32 = 3; index < 31; index++) {
  const extraBits: u32 = index < 8 ? 0 : (index >> 2) - 1;
  setEntry(LENGTH_SYMBOLS, 257 + index, index < 28 ? (least << 16) | extraBits : index === 28 ? 258 << 16 : INVALID);
  least += 1 << extraBits;
}
for (let symbol: u32 = 0, least: u32 = 1; symbol < 32; symbol++) {
  const extraBits: u32 = symbol < 4 ? 0 : (symbol >> 1) - 1;
  setEntry(DISTANCE_SYMBOLS, symbol, symbol < 30 ? (least << 16) | extraBits : INVALID);
  least += 1 << extraBits;
}

const LONGEST_CODE: u32 = 15;
/** For each length, how many codes have it, and where their symbols go in `SORTED`. */
const COUNTS = memory.data(4 * 16, 16);
const PLACES = memory.data(4 * 16, 16);
const SORTED = memory.data(4 * 288, 16);

/** Sorts the symbols by the length of their codes, and returns how much of all 2^15 bit strings the codes stand for. */
function sortSymbols(lengths: usize, count: u32): u32 {
  for (let length: u32 = 0; length <= LONGEST_CODE; length++) setEntry(COUNTS, length, 0);
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    const length = load<u8>(lengths + symbol);
    if (length > 0) setEntry(COUNTS, length, entryAt(COUNTS, length) + 1);
  }
  let covered: u32 = 0;
  for (let length: u32 = 1, place: u32 = 0; length <= LONGEST_CODE; length++) {
    setEntry(PLACES, length, place);
    place += entryAt(COUNTS, length);
    covered = (covered << 1) + entryAt(COUNTS, length);
  }
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    const length = load<u8>(lengths + symbol);
    if (length === 0) continue;
    setEntry(SORTED, entryAt(PLACES, length), symbol);
    setEntry(PLACES, length, entryAt(PLACES, length) + 1);
  }
  return covered;
}

/** Codes are read from their first bit on, so they are held with their bits reversed, and counted up that way. */
function nextCode(code: u32, length: u32): u32 {
  const lastZero: u32 = 1 << (31 - clz(code ^ ((1 << length) - 1)));
  return (code & (lastZero - 1)) | lastZero;
}

/** The bits of a subtable that the codes from here on fill, if `left` codes of this length are still to come. */
function subtableBits(bits: u32, length: u32, left: u32): u32 {
  let needed = length - bits;
  for (let filled = left; filled < u32(1) << needed; ) filled = (filled << 1) + entryAt(COUNTS, bits + ++needed);
  return needed;
}

/**
 * Fills a table from the length of each symbol's code. False if the lengths make no code. Like zlib, it takes an
 * incomplete one only for distances, of which a block may use one or none.
 */
export function buildTable(table: usize, bits: u32, lengths: usize, count: u32, symbols: usize): bool {
  const covered = sortSymbols(lengths, count);
  const isSparse = symbols === DISTANCE_SYMBOLS && covered === entryAt(COUNTS, 1) << 14 && entryAt(COUNTS, 1) < 2;
  if (covered !== 1 << LONGEST_CODE && !isSparse) return false;

  setEntry(table, 0, INVALID);
  const indexMask: u32 = (1 << bits) - 1;
  let code: u32 = 0;
  let next: u32 = 0;
  let prefix = u32.MAX_VALUE;
  let subtable: u32 = 0;
  let subtableEnd: u32 = 1 << bits;
  for (let length: u32 = 1; length <= LONGEST_CODE; length++) {
    // The entries of shorter codes hold whatever the next bit is, so the table doubles by a copy.
    if (length <= bits) memory.copy(table + (2 << length), table, 2 << length);
    for (let left = entryAt(COUNTS, length); left > 0; left--, code = nextCode(code, length)) {
      const meaning = entryAt(symbols, entryAt(SORTED, next++));
      if (length <= bits) {
        setEntry(table, code, meaning + length + (length << 8));
        continue;
      }
      if ((code & indexMask) !== prefix) {
        const needed = subtableBits(bits, length, left);
        prefix = code & indexMask;
        subtable = subtableEnd;
        subtableEnd += 1 << needed;
        setEntry(table, prefix, (subtable << 16) | SUBTABLE | (needed << 8) | bits);
      }
      const rest = length - bits;
      for (let index = subtable + (code >> bits); index < subtableEnd; index += 1 << rest)
        setEntry(table, index, meaning + rest + (rest << 8));
    }
  }
  return true;
}
