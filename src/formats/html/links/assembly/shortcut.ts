// AssemblyScript: resolves links that are plainly written. Only what the URL parser would leave alone is let through.
import { BASE, DECLINED, MAY_HOLD_ENTITY, PAGE, TARGETS } from "../layout";
import { byteAt, firstLane, holds, isAmong, isLetter, wordAt } from "./page";

const SPACE = 0x20;
const HASH = 0x23;
const PERCENT = 0x25;
const AMPERSAND = 0x26;
const DASH = 0x2d;
const DOT = 0x2e;
const SLASH = 0x2f;
const COLON = 0x3a;
const EQUALS = 0x3d;
const QUESTION = 0x3f;
const ENDS_HOST: u64 = (1 << 0x2f) | (1 << 0x3f) | (1 << 0x23);

/** A set of characters, from pairs that give the first and last of a range. Each is bit `code >> 4` of byte `code & 15`. */
function characterSet(set: usize, ranges: string): usize {
  for (let index = 0; index < ranges.length; index += 2) {
    for (let code = ranges.charCodeAt(index); code <= ranges.charCodeAt(index + 1); code++)
      store<u8>(set + (code & 15), load<u8>(set + (code & 15)) | (1 << u8(code >> 4)));
  }
  return set;
}

// What can be copied as it is, in each part of a link.
const HOST = characterSet(memory.data(16), "az09-.");
const PATH = characterSet(memory.data(16), "!!$$';==@[]]__az~~");
const QUERY = characterSet(memory.data(16), "!!$%(;==?~");
const FRAGMENT = characterSet(memory.data(16), "!!#%';==?_a~");
const ROW_BITS = memory.data<u8>([1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]);

/** Copies the page to `to` up to a character outside the set, or one that ends the pair. Returns where it stopped. */
function copyRun(from: i32, end: i32, to: i32, set: usize, first: i32, second: i32): i32 {
  for (let at = from; at < end; at += 16) {
    const bytes = v128.load(at, PAGE);
    v128.store(to + at - from, bytes, TARGETS);
    const column = i8x16.swizzle(v128.load(set), v128.and(bytes, i8x16.splat(15)));
    const row = i8x16.swizzle(v128.load(ROW_BITS), i8x16.shr_u(bytes, 4));
    const isOutside = i8x16.eq(v128.and(column, row), i8x16.splat(0));
    const followsFirst = i8x16.eq(v128.load(at, PAGE - 1), i8x16.splat(i8(first)));
    const lane = firstLane(v128.or(isOutside, v128.and(followsFirst, i8x16.eq(bytes, i8x16.splat(i8(second))))));
    if (lane < 16) return min(at + lane, end);
  }
  return end;
}

// Where the base's scheme, host, folder, path and query end.
let schemeEnd = 0;
let hostEnd = 0;
let folderEnd = 0;
let pathEnd = 0;
let queryEnd = 0;

/** Takes note of the http(s) URL that was written at `BASE`. */
export function openBase(scheme: i32, host: i32, folder: i32, path: i32, query: i32): void {
  schemeEnd = scheme;
  hostEnd = host;
  folderEnd = folder;
  pathEnd = path;
  queryEnd = query;
}

function copyBase(length: i32, to: i32): i32 {
  for (let at = 0; at < length; at += 16) v128.store(to + at, v128.load(at, BASE), TARGETS);
  return to + length;
}

function parentFolderEnd(end: i32): i32 {
  let slash = max(end - 2, hostEnd);
  while (load<u8>(slash, BASE) !== SLASH) slash--;
  return slash + 1;
}

/** The length of `http://`, `https://` or `//`, if the link opens with one. Else 0. */
function openingLength(start: i32, end: i32): i32 {
  const word = wordAt(start);
  let length = 0;
  if (word << 8 === 0x2f2f3a7074746800) length = 7;
  else if (word === 0x2f2f3a7370747468) length = 8;
  else if (u16(word) === 0x2f2f) length = 2;
  return start + length <= end ? length : 0;
}

function mayHaveScheme(start: i32, end: i32): bool {
  for (let at = start; at < end && !isAmong(byteAt(at), ENDS_HOST); at++) if (byteAt(at) === COLON) return true;
  return false;
}

/** Whether a host's last label opens with a letter, so that the host is no IPv4 address. */
function endsInName(start: i32, end: i32): bool {
  let label = end;
  while (label > start && byteAt(label - 1) !== DOT) label--;
  return label < end && byteAt(label) >= 0x61;
}

/**
 * Writes the target of an attribute's value at `to` in `TARGETS`, and returns its end there. It may use the base's
 * length and three times the value's. `isText` says that the value holds no entity but `&amp;`.
 */
export function resolve(valueStart: i32, valueEnd: i32, place: i32, isText: bool): i32 {
  let at = valueStart;
  let end = valueEnd;
  let to = place;
  while (at < end && byteAt(at) === SPACE) at++;
  while (at < end && byteAt(end - 1) === SPACE) end--;
  if (at === end) return DECLINED;

  const first = byteAt(at);
  const opening = openingLength(at, end);
  if (opening > 0) {
    if (first === SLASH) to = copyBase(schemeEnd, to);
    store<u64>(to, wordAt(at), TARGETS);
    // Punycode, which has two dashes, and ports are for the parser to check and rewrite.
    const stop = inline.always(copyRun(at + opening, end, to + opening, HOST, DASH, DASH));
    if ((stop < end && !isAmong(byteAt(stop), ENDS_HOST)) || !endsInName(at + opening, stop)) return DECLINED;
    to += stop - at;
    at = stop;
    if (at === end || byteAt(at) !== SLASH) store<u8>(to++, SLASH, TARGETS);
  } else {
    let kept = folderEnd;
    if (first === SLASH) kept = hostEnd;
    else if (first === QUESTION) kept = pathEnd;
    else if (first === HASH) kept = queryEnd;
    else if (mayHaveScheme(at, end)) return DECLINED;
    else if (first === DOT) {
      if (at + 2 <= end && holds(at, "./")) at += 2;
      for (; at + 3 <= end && holds(at, "../"); at += 3) kept = parentFolderEnd(kept);
      if (at < end && byteAt(at) === DOT) return DECLINED;
    }
    to = inline.always(copyBase(kept, to));
  }
  return copyRest(at, end, to, isText);
}

/** Copies a path, query and fragment that have no dot segment, nothing to encode but spaces, and no entity but `&amp;`. */
function copyRest(start: i32, end: i32, place: i32, isText: bool): i32 {
  let to = place;
  let part = PATH;
  for (let at = start; at < end; at++, to++) {
    const stop = inline.always(copyRun(at, end, to, part, SLASH, DOT));
    to += stop - at;
    at = stop;
    if (at === end) break;
    const code = byteAt(at);
    if (code === QUESTION) part = QUERY;
    else if (code === HASH) part = FRAGMENT;
    else if (code === SPACE) {
      store<u32>(to, 0x303225, TARGETS);
      to += 2;
    } else if (code === PERCENT) {
      if (load<u8>(to - 1, TARGETS) === SLASH && holds(at, "%2e", true)) return DECLINED;
    } else if (code !== AMPERSAND) return DECLINED;
    else if (holds(at, "&amp;")) at += 4;
    else if (!isText && mayOpenEntity(at, end)) return MAY_HOLD_ENTITY;
  }
  return to;
}

/** A name without `;` counts as an entity only if it is one of the old ones, which have two to six characters. */
function mayOpenEntity(start: i32, end: i32): bool {
  let at = start + 1;
  while (at < end && (isLetter(byteAt(at)) || u32(byteAt(at) - 0x30) < 10)) at++;
  const after = at < end ? byteAt(at) : 0;
  if (at === start + 1) return after === HASH;
  return after === 0x3b || (after !== EQUALS && at - start > 2 && at - start <= 7);
}
