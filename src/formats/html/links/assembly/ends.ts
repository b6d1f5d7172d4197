// AssemblyScript: where comments and raw text end. What isn't closed runs to the page's end.
import { byteAt, ENDS_TAG_NAME, find, findEither, holds, isAmong, length, nameAt, nameOf } from "./page";

const BANG = 0x21;
const DASH = 0x2d;
const SLASH = 0x2f;
const LESS = 0x3c;
const GREATER = 0x3e;

export const SCRIPT = nameOf("script");

/** The end of the comment, doctype or CDATA section that opens with `<!`, `<?` or `</` at `start`. */
export function declarationEnd(start: i32, isForeign: bool): i32 {
  const isComment = holds(start, "<!--");
  const isData = isForeign && holds(start, "<![CDATA[");
  for (let at = find(GREATER, start); at < length; at = find(GREATER, at + 1)) {
    if (isComment ? closesComment(start, at) : !isData || holds(at - 2, "]]")) return at + 1;
  }
  return length;
}

/** The opening dashes may close it too, as in `<!-->`, but not with `!>`. */
function closesComment(start: i32, at: i32): bool {
  return byteAt(at - 2) === DASH && (byteAt(at - 1) === DASH || (at - 3 >= start + 4 && holds(at - 3, "--!")));
}

/** Whether a tag's whole name stands at `start`. */
function isNameAt(start: i32, name: u64): bool {
  const end = start + 8 - (i32(clz(name ^ 0x2020202020202020)) >> 3);
  return end < length && nameAt(start, end) === name && isAmong(byteAt(end), ENDS_TAG_NAME);
}

function isEndTagAt(at: i32, name: u64): bool {
  return byteAt(at + 1) === SLASH && isNameAt(at + 2, name);
}

/** Where the content of the element with this name ends, if it is read as raw text from `from` on. */
export function rawTextEnd(name: u64, from: i32): i32 {
  for (let at = inline.always(find(LESS, from)); at < length; at = inline.always(find(LESS, at))) {
    if (inline.always(isEndTagAt(at, name))) return at;
    at = byteAt(at + 1) === BANG && name === SCRIPT && holds(at, "<!--") ? escapeEnd(at + 2) : at + 1;
  }
  return length;
}

/** After `<!--`, a script may write `<script>…</script>` without ending itself. Stops at `-->` or the real end tag. */
function escapeEnd(from: i32): i32 {
  let isNested = false;
  for (let at = findEither(LESS, GREATER, from); at < length; at = findEither(LESS, GREATER, at + 1)) {
    if (byteAt(at) === GREATER) {
      if (holds(at - 2, "--")) return at;
    } else if (isNameAt(at + 1, SCRIPT)) isNested = true;
    else if (isEndTagAt(at, SCRIPT)) {
      if (!isNested) return at;
      isNested = false;
    }
  }
  return length;
}
