// AssemblyScript: inflates deflate data (RFC 1951) that lies whole in memory, and whose inflated size is known.
// It only says whether the data is sound. What is wrong with other data is for zlib to tell.
import {
  buildTable,
  DISTANCE_BITS,
  DISTANCE_SYMBOLS,
  DISTANCE_TABLE,
  END_OF_BLOCK,
  entryAt,
  INVALID,
  LENGTH_BITS,
  LENGTH_SYMBOLS,
  LENGTH_TABLE,
  LITERAL,
  SUBTABLE,
} from "./huffman";

/** The address of the next bit of input. */
let position: u32 = 0;
/** The address of the next byte of output. */
let written: u32 = 0;

function peek(count: u32): u32 {
  return (load<u32>(position >> 3) >> (position & 7)) & ((1 << count) - 1);
}

function take(count: u32): u32 {
  const value = peek(count);
  position += count;
  return value;
}

/** The lengths of a block's codes, with room for a last run that goes too far. */
const CODE_LENGTHS = memory.data(288 + 32 + 138);
const ORDER_OF_LENGTHS = memory.data<u8>([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]);

function buildTables(lengthCount: u32, distanceCount: u32): bool {
  return (
    buildTable(LENGTH_TABLE, LENGTH_BITS, CODE_LENGTHS, lengthCount, LENGTH_SYMBOLS) &&
    buildTable(DISTANCE_TABLE, DISTANCE_BITS, CODE_LENGTHS + lengthCount, distanceCount, DISTANCE_SYMBOLS)
  );
}

function useFixedCodes(): bool {
  memory.fill(CODE_LENGTHS, 8, 288);
  memory.fill(CODE_LENGTHS + 144, 9, 112);
  memory.fill(CODE_LENGTHS + 256, 7, 24);
  memory.fill(CODE_LENGTHS + 288, 5, 32);
  return buildTables(288, 32);
}

function readCodes(): bool {
  const lengthCount = take(5) + 257;
  const distanceCount = take(5) + 1;
  const given = take(4) + 4;
  if (lengthCount > 286 || distanceCount > 30) return false;
  for (let index: u32 = 0; index < 19; index++)
    store<u8>(CODE_LENGTHS + load<u8>(ORDER_OF_LENGTHS + index), index < given ? take(3) : 0);
  // The lengths have a code of their own, whose symbols stand for themselves as literals do.
  if (!buildTable(LENGTH_TABLE, 7, CODE_LENGTHS, 19, LENGTH_SYMBOLS)) return false;

  let count: u32 = 0;
  while (count < lengthCount + distanceCount) {
    const entry = entryAt(LENGTH_TABLE, peek(7));
    position += entry & 0xff;
    const symbol = entry >> 16;
    if (symbol === 16 && count === 0) return false;
    const length = symbol < 16 ? symbol : symbol === 16 ? u32(load<u8>(CODE_LENGTHS + count - 1)) : 0;
    const run = symbol < 16 ? 1 : symbol === 16 ? 3 + take(2) : symbol === 17 ? 3 + take(3) : 11 + take(7);
    for (let left = run; left > 0; left--) store<u8>(CODE_LENGTHS + count++, length);
  }
  return count === lengthCount + distanceCount && buildTables(lengthCount, distanceCount);
}

function copyStoredBlock(inputEnd: u32, end: u32): bool {
  const start = ((position + 7) >> 3) + 4;
  const length = u32(load<u16>(start - 4));
  if ((length ^ load<u16>(start - 2)) !== 0xffff || start + length > inputEnd || written + length > end) return false;
  memory.copy(written, start, length);
  written += length;
  position = (start + length) << 3;
  return true;
}

function lengthEntry(bits: u64): u32 {
  return load<u32>((u32(bits) & ((1 << LENGTH_BITS) - 1)) << 2, LENGTH_TABLE);
}

function subtableEntry(table: usize, entry: u32, bits: u64): u32 {
  return entryAt(table, (entry >> 16) + (u32(bits) & ((1 << ((entry >> 8) & 15)) - 1)));
}

/** The entry's value plus its extra bits. A shift takes only the low bits of its count, so the entry needs no mask. */
function decoded(entry: u32, bits: u64): u32 {
  return (entry >> 16) + ((u32(bits) & ~(u32.MAX_VALUE << entry)) >> (entry >> 8));
}

/** Writes up to 64 bytes too many, which later output replaces. */
function copyMatch(start: u32, distance: u32, length: u32): void {
  let from = start - distance;
  let to = start;
  // A short pattern is doubled until sixteen bytes of it can be read at once.
  for (; to - from < 16; to += to - from) v128.store(to, v128.load(from));
  do {
    v128.store(to, v128.load(from));
    v128.store(to, v128.load(from, 16), 16);
    from += 32;
    to += 32;
  } while (to < start + length);
}

/**
 * Nearly all the time goes here. `bits` holds the next bits of input, and the low six bits of `count` say how many.
 * A refill brings them to 56 with no branch, which is enough for three literals, or for a length and its distance.
 */
function inflateBlock(inputEnd: u32, start: u32, end: u32): bool {
  let at = (position >> 3) + 7;
  let bits = load<u64>(at - 7) >> (position & 7);
  let count = 56 - (position & 7);
  let out = written;
  let entry = lengthEntry(bits);
  while (out <= end && at <= inputEnd + 8) {
    bits |= load<u64>(at) << count;
    at += (~count >> 3) & 7;
    count |= 56;
    if (entry & LITERAL) {
      store<u8>(out++, entry >> 16);
      bits >>= entry;
      count -= entry;
      entry = inline.always(lengthEntry(bits));
      if (entry & LITERAL) {
        store<u8>(out++, entry >> 16);
        bits >>= entry;
        count -= entry;
        entry = inline.always(lengthEntry(bits));
      }
      if (entry & LITERAL) {
        store<u8>(out++, entry >> 16);
        bits >>= entry;
        count -= entry;
        entry = inline.always(lengthEntry(bits));
        continue;
      }
      bits |= load<u64>(at) << count;
      at += (~count >> 3) & 7;
      count |= 56;
    }
    if (entry & (SUBTABLE | END_OF_BLOCK | INVALID)) {
      if (entry & INVALID) return false;
      bits >>= entry;
      count -= entry;
      if (entry & SUBTABLE) {
        entry = inline.always(subtableEntry(LENGTH_TABLE, entry, bits));
        continue;
      }
      position = (at << 3) - (count & 63);
      written = out;
      return true;
    }

    const length = inline.always(decoded(entry, bits));
    bits >>= entry;
    count -= entry;
    entry = load<u32>((u32(bits) & ((1 << DISTANCE_BITS) - 1)) << 2, DISTANCE_TABLE);
    if (entry & (SUBTABLE | INVALID)) {
      if (entry & INVALID) return false;
      bits >>= entry;
      count -= entry;
      entry = inline.always(subtableEntry(DISTANCE_TABLE, entry, bits));
    }
    const distance = inline.always(decoded(entry, bits));
    bits >>= entry;
    count -= entry;
    entry = inline.always(lengthEntry(bits));
    if (distance > out - start) return false;
    inline.always(copyMatch(out, distance, length));
    out += length;
  }
  return false;
}

/**
 * Whether the data from `input` to `inputEnd` inflates to exactly the stretch from `start` to `end`. Unsound data may
 * make it read or write up to 1 KB past either.
 */
export function inflate(input: u32, inputEnd: u32, start: u32, end: u32): bool {
  position = input << 3;
  written = start;
  for (let isLast = false; !isLast; ) {
    if (position >= inputEnd << 3) return false;
    isLast = take(1) === 1;
    const type = take(2);
    if (type === 0) {
      if (!copyStoredBlock(inputEnd, end)) return false;
    } else if (type === 3 || !(type === 1 ? useFixedCodes() : readCodes()) || !inflateBlock(inputEnd, start, end))
      return false;
  }
  return written === end && (position + 7) >> 3 === inputEnd;
}
