// AssemblyScript: the HTML standard's tokenizer, as far as it tells where tags and attributes lie. `TagReader` calls it.
import {
  ATTRIBUTE_BITS,
  CONTENT_START,
  END,
  HAS_MORE,
  IS_CLOSING,
  IS_SELF_CLOSING,
  LIST,
  LISTED,
  MOST_LISTED,
  NAME_END,
  SOUGHT,
  START,
  SVG_DEPTH,
  VALUE_END,
  VALUE_START,
} from "../layout";
import { declarationEnd, rawTextEnd, SCRIPT } from "./ends";
import {
  byteAt,
  ENDS_TAG_NAME,
  find,
  findEither,
  holds,
  isAmong,
  isLetter,
  length,
  nameAt,
  nameOf,
  SPACES,
  wordAt,
} from "./page";

const BANG = 0x21;
const DOUBLE_QUOTE = 0x22;
const SINGLE_QUOTE = 0x27;
const SLASH = 0x2f;
const LESS = 0x3c;
const EQUALS = 0x3d;
const GREATER = 0x3e;
const QUESTION = 0x3f;

const BEFORE_NAME: u64 = SPACES | (1 << 0x2f);
const BEFORE_VALUE: u64 = SPACES | (1 << 0x3d);
const ENDS_NAME: u64 = ENDS_TAG_NAME | (1 << 0x3d);
const ENDS_VALUE: u64 = SPACES | (1 << 0x3e);

const STYLE = nameOf("style");
const TITLE = nameOf("title");
const TEXTAREA = nameOf("textarea");
const XMP = nameOf("xmp");
const SVG = nameOf("svg");
/** Its name is too long for a number, so it goes by the first eight letters. */
const PLAINTEXT = nameOf("plaintex");
const NO_NAME: u64 = 1;

function field(index: i32): i32 {
  return load<i32>(index << 2);
}

function setField(index: i32, value: i32): void {
  store<i32>(index << 2, value);
}

/**
 * Lists a tag's attributes from `from` on. Returns the tag's end, which lies past the page's if it has none, or else
 * sets `HAS_MORE` and returns the place to go on from.
 */
export function listAttributes(from: i32): i32 {
  let at = from;
  let bits = 0;
  let count = 0;
  for (; count < MOST_LISTED && at <= length; count++) {
    const gap = at;
    let code = byteAt(at);
    while (isAmong(code, BEFORE_NAME)) code = byteAt(++at);
    if (code === GREATER) {
      setField(IS_SELF_CLOSING, i32(at > gap) & i32(byteAt(at - 1) === SLASH));
      at++;
      break;
    }

    const start = at;
    do code = byteAt(++at);
    while (!isAmong(code, ENDS_NAME));
    bits |= 1 << (byteAt(start) * 3 + at - start);
    const nameEnd = at;
    let valueStart = at;
    let valueEnd = at;
    let end = at;
    if (code !== EQUALS) while (isAmong(code, SPACES)) code = byteAt(++at);
    if (code === EQUALS) {
      do code = byteAt(++at);
      while (isAmong(code, SPACES));
      if (code === DOUBLE_QUOTE || code === SINGLE_QUOTE) {
        valueStart = at + 1;
        valueEnd = inline.always(find(code, valueStart));
        at = valueEnd + 1;
      } else {
        valueStart = at;
        while (!isAmong(code, ENDS_VALUE)) code = byteAt(++at);
        valueEnd = at;
      }
      end = at;
    }
    const place = LIST + 5 * count;
    setField(place, start);
    setField(place + 1, nameEnd);
    setField(place + 2, valueStart);
    setField(place + 3, valueEnd);
    setField(place + 4, end);
  }
  setField(ATTRIBUTE_BITS, field(ATTRIBUTE_BITS) | bits);
  setField(LISTED, count);
  setField(HAS_MORE, i32(count === MOST_LISTED));
  return at;
}

/** Reads all of a tag's attributes, notes the value of the first with this name, and returns the tag's end. */
function readAttributes(from: i32, sought: u64): i32 {
  let at = from;
  let lists = 0;
  setField(ATTRIBUTE_BITS, 0);
  setField(VALUE_START, -1);
  do {
    at = listAttributes(at);
    lists++;
    if (sought === NO_NAME || field(VALUE_START) >= 0) continue;
    for (let place = LIST; place < LIST + 5 * field(LISTED); place += 5) {
      if (inline.always(nameAt(field(place), field(place + 1))) !== sought) continue;
      setField(VALUE_START, field(place + 2));
      setField(VALUE_END, field(place + 3));
      break;
    }
  } while (field(HAS_MORE));
  setField(HAS_MORE, i32(lists > 1));
  return at;
}

function nameEndFrom(start: i32): i32 {
  let at = start + 1;
  while (!isAmong(byteAt(at), ENDS_TAG_NAME)) at++;
  return at;
}

function setToken(start: i32, nameEnd: i32, end: i32): void {
  setField(START, start);
  setField(NAME_END, select(nameEnd, 0, end <= length));
  setField(IS_CLOSING, i32(byteAt(start + 1) === SLASH));
  setField(CONTENT_START, min(end, length));
  setField(END, min(end, length));
}

function opensDeclaration(second: i32): bool {
  return second === SLASH || second === BANG || second === QUESTION;
}

/** Reads the next tag or comment, whatever element it lies in. False at the page's end. */
export function nextToken(from: i32): bool {
  for (let at = from; at < length; at++) {
    if (byteAt(at) !== LESS) at = inline.always(find(LESS, at));
    if (at + 1 >= length) break;
    const second = byteAt(at + 1);
    const nameStart = at + 1 + i32(second === SLASH);
    if (isLetter(byteAt(nameStart))) {
      const nameEnd = inline.always(nameEndFrom(nameStart));
      inline.always(setToken(at, nameEnd, inline.always(readAttributes(nameEnd, NO_NAME))));
      return true;
    }
    if (opensDeclaration(second)) {
      setToken(at, 0, declarationEnd(at, false));
      setField(IS_SELF_CLOSING, 0);
      setField(ATTRIBUTE_BITS, 0);
      return true;
    }
  }
  return false;
}

function isPlaintext(nameStart: i32, nameEnd: i32): bool {
  return nameEnd - nameStart === 9 && holds(nameStart, "plaintext", true);
}

/** Where the content of the element with this name ends, if it is read as raw text from `from` on. */
export function contentEnd(nameStart: i32, nameEnd: i32, from: i32): i32 {
  return isPlaintext(nameStart, nameEnd) ? length : rawTextEnd(nameAt(nameStart, nameEnd), from);
}

/**
 * Takes raw text into the tag that was read last, and returns the new depth in SVG. `noscript`, `noframes`, `noembed`
 * and `iframe` hold real links, so their content is not raw text here.
 */
function enterElement(name: u64, svgDepth: i32): i32 {
  if (name === SVG) return field(IS_CLOSING) ? max(svgDepth - 1, 0) : svgDepth + 1 - field(IS_SELF_CLOSING);
  const nameStart = field(START) + 1;
  const isRaw = name === SCRIPT || name === STYLE || name === TITLE || name === TEXTAREA || name === XMP;
  if (!isRaw && !inline.always(isPlaintext(nameStart, field(NAME_END)))) return svgDepth;
  if (!field(IS_CLOSING) && !(svgDepth > 0 && field(IS_SELF_CLOSING)))
    setField(END, contentEnd(nameStart, field(NAME_END), field(END)));
  return svgDepth;
}

/** `nextToken` for a reader that builds no tree, and so leaves raw text and SVG to the scanner. */
export function next(from: i32, svgDepth: i32): bool {
  if (!inline.always(nextToken(from))) return false;
  const start = field(START);
  const nameEnd = field(NAME_END);
  if (nameEnd === 0 && svgDepth > 0 && byteAt(start + 1) === BANG) setField(END, declarationEnd(start, true));
  const name = inline.always(nameAt(start + 1 + field(IS_CLOSING), nameEnd));
  setField(SVG_DEPTH, nameEnd === 0 ? svgDepth : inline.always(enterElement(name, svgDepth)));
  return true;
}

/** Holds 1 at the slots of the names that `nextSought` must look at. */
const FILTER = memory.data(4096);
let soughtEnd = SOUGHT;

/** Hashes the letters that a word opens with, in any case, with no loop. */
function slotOf(word: u64): usize {
  const others = ~word & 0x4040404040404040;
  const letters = word & 0x1f1f1f1f1f1f1f1f & (((others & -others) >> 6) - 1);
  return FILTER + usize((letters * 0x9e3779b97f4a7c15) >> 52);
}

function watchFor(name: u64): void {
  store<u8>(slotOf(name), 1);
}

/** Takes note of the names that were written at `SOUGHT`. */
export function seek(count: i32): void {
  soughtEnd = SOUGHT + 16 * count;
  memory.fill(FILTER, 0, 4096);
  for (let entry = SOUGHT; entry < soughtEnd; entry += 16) watchFor(load<u64>(entry));
  watchFor(SCRIPT);
  watchFor(STYLE);
  watchFor(TITLE);
  watchFor(TEXTAREA);
  watchFor(XMP);
  watchFor(SVG);
  watchFor(PLAINTEXT);
}

/**
 * The end of a tag whose attributes nobody wants. Only a quoted value can hide a `>`. So the first one ends the tag if
 * no single quote stands before it, and the last double quote can't have opened a value. That spares most tags a reading.
 */
function tagEnd(nameStart: i32): i32 {
  const close = inline.always(findEither(GREATER, SINGLE_QUOTE, nameStart));
  if (byteAt(close) === GREATER) {
    let quote = close - 1;
    while (quote > nameStart && byteAt(quote) !== DOUBLE_QUOTE) quote--;
    if (quote === nameStart || !isAmong(byteAt(quote - 1), BEFORE_VALUE)) return close + 1;
  }
  return readAttributes(nameEndFrom(nameStart), NO_NAME);
}

/** Repeats `next` up to a start tag that is sought, and returns the index of its name. At the page's end it returns -1. */
export function nextSought(from: i32, depth: i32): i32 {
  let svgDepth = depth;
  for (let at = from; at < length; ) {
    at = inline.always(find(LESS, at));
    if (at + 1 >= length) break;
    const isClosing = byteAt(at + 1) === SLASH;
    const nameStart = at + 1 + i32(isClosing);
    const word = wordAt(nameStart);
    if (!isLetter(i32(word) & 0xff)) {
      at = opensDeclaration(byteAt(at + 1)) ? declarationEnd(at, svgDepth > 0) : at + 1;
      continue;
    }
    if (!(load<u8>(inline.always(slotOf(word))) & (i32(!isClosing) | i32(svgDepth > 0)))) {
      const letters = i32(ctz(~word & 0x4040404040404040)) >> 3;
      at = byteAt(nameStart + letters) === GREATER ? nameStart + letters + 1 : inline.always(tagEnd(nameStart));
      continue;
    }

    const nameEnd = inline.always(nameEndFrom(nameStart));
    const name = inline.always(nameAt(nameStart, nameEnd));
    let entry = isClosing ? soughtEnd : SOUGHT;
    while (entry < soughtEnd && load<u64>(entry) !== name) entry += 16;
    const end = inline.always(readAttributes(nameEnd, entry < soughtEnd ? load<u64>(entry, 8) : NO_NAME));
    if (end > length) break;
    inline.always(setToken(at, nameEnd, end));
    svgDepth = inline.always(enterElement(name, svgDepth));
    setField(SVG_DEPTH, svgDepth);
    if (entry < soughtEnd) return (entry - SOUGHT) >> 4;
    at = field(END);
  }
  return -1;
}
