// Most links are written as the URL standard would serialize them, and copying bytes is far cheaper than parsing.
// Only what the parser would leave alone is let through.
import { decodeHTMLAttribute } from "entities/decode";
import { copyText, type PackedText, viewOf } from "../../../model/packed.js";
import type { Markup } from "./markup.js";

const HASH = 0x23;
const PERCENT = 0x25;
const AMPERSAND = 0x26;
const DOT = 0x2e;
const SLASH = 0x2f;
const COLON = 0x3a;
const EQUALS = 0x3d;
const QUESTION = 0x3f;

const LABEL = 1;
const PATH = 2;
const QUERY = 4;
const FRAGMENT = 8;
const ENTITY = 16;
/** For each byte, the parts of a link in which it can be copied as it is. */
const PLAIN = Uint8Array.from({ length: 256 }, (_, code) => {
  const within = (pattern: RegExp, part: number): number => (pattern.test(String.fromCharCode(code)) ? part : 0);
  return (
    within(/[a-z0-9-]/, LABEL) |
    within(/[!$'-\-/-;=@-[\]_a-z~]/, PATH) |
    within(/[!$%(-;=?-~]/, QUERY) |
    within(/[!#-%'-;=?-_a-~]/, FRAGMENT) |
    within(/[A-Za-z0-9]/, ENTITY)
  );
});

/** Four bytes, as a page's `words` read them. */
const wordOf = (text: string): number => Buffer.from(text).readInt32LE();
const HTTP = wordOf("http");
const AFTER_HTTP = wordOf("p://");
const AFTER_HTTPS = wordOf("s://");
const PUNYCODE = wordOf("xn--");
const DECLINED = -1;

/** Resolves links that are plainly written. */
export class Shortcut {
  /** The base, and where its scheme, host, folder, path and query end. */
  private readonly base: Buffer;
  private readonly view: DataView;
  private readonly schemeEnd: number;
  private readonly hostEnd: number;
  private readonly folderEnd: number;
  private readonly pathEnd: number;
  private readonly queryEnd: number;

  /** @param base An http(s) URL. */
  constructor({ href, protocol, pathname }: URL) {
    this.base = Buffer.from(href, "latin1");
    this.view = viewOf(this.base);
    this.schemeEnd = protocol.length;
    this.hostEnd = href.indexOf("/", this.schemeEnd + 2);
    this.folderEnd = this.hostEnd + pathname.lastIndexOf("/") + 1;
    this.pathEnd = this.hostEnd + pathname.length;
    this.queryEnd = href.includes("#") ? href.indexOf("#") : href.length;
  }

  /** Adds the target of the attribute value from `start` to `end`, which isn't empty. False if only the URL parser can resolve it. */
  resolve(page: Markup, start: number, end: number, targets: PackedText): boolean {
    const { bytes, words } = page;
    const out = targets.reserve(this.base.length + end - start + 1);
    const first = bytes[start];
    const hostStart = hostStartIn(page, start, end);
    let size = targets.size;
    let at = start;

    if (hostStart !== DECLINED) {
      at = plainHostEnd(page, hostStart, end);
      if (at === DECLINED) return false;
      if (first === SLASH) size = copyText(this.view, 0, this.schemeEnd, targets.view, size);
      size = copyText(words, start, at, targets.view, size);
      if (at === end || bytes[at] !== SLASH) out[size++] = SLASH;
    } else {
      let kept = this.folderEnd;
      if (first === SLASH) kept = this.hostEnd;
      else if (first === QUESTION) kept = this.pathEnd;
      else if (first === HASH) kept = this.queryEnd;
      else if (mayHaveScheme(bytes, at, end)) return false;
      else if (first === DOT) {
        if (page.holds(at, "./")) at += 2;
        for (; page.holds(at, "../"); at += 3)
          kept = Math.max(this.base.lastIndexOf(SLASH, kept - 2), this.hostEnd) + 1;
      }
      size = copyText(this.view, 0, kept, targets.view, size);
    }
    return addPlain(page, at, end, targets, size);
  }
}

/** Where the host starts, after `http://`, `https://` or `//`. */
function hostStartIn({ bytes, words }: Markup, start: number, end: number): number {
  if (end - start < 8 || words.getInt32(start, true) !== HTTP) {
    return end - start >= 2 && bytes[start] === SLASH && bytes[start + 1] === SLASH ? start + 2 : DECLINED;
  }
  if (words.getInt32(start + 3, true) === AFTER_HTTP) return start + 7;
  return words.getInt32(start + 4, true) === AFTER_HTTPS ? start + 8 : DECLINED;
}

const partsOf = (code: number): number => PLAIN[code & 0xff] as number;
const allPlain = (word: number, part: number): boolean =>
  (partsOf(word) & partsOf(word >> 8) & partsOf(word >> 16) & partsOf(word >> 24) & part) !== 0;
const isPlain = (code: number | undefined, part: number): boolean => (partsOf(code as number) & part) !== 0;
const endsHost = (code: number | undefined): boolean => code === SLASH || code === QUESTION || code === HASH;

function mayHaveScheme(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end && !endsHost(bytes[at]); at++) if (bytes[at] === COLON) return true;
  return false;
}

/** Declines Punycode and IPv4 addresses, which the parser checks and rewrites, and ports. */
function plainHostEnd(page: Markup, start: number, end: number): number {
  const { bytes } = page;
  for (let at = start; ; at++) {
    const label = at;
    while (at < end && isPlain(bytes[at], LABEL)) at++;
    if (at === label || (at - label >= 4 && page.words.getInt32(label, true) === PUNYCODE)) return DECLINED;
    if (at === end || endsHost(bytes[at])) return (bytes[label] as number) >= 0x61 ? at : DECLINED;
    if (bytes[at] !== DOT) return DECLINED;
  }
}

/** Ends the cell with a path, query and fragment that have no dot segment, nothing to encode and no entity but `&amp;`. */
function addPlain(page: Markup, start: number, end: number, targets: PackedText, size: number): boolean {
  const { bytes, words } = page;
  const { bytes: out, view } = targets;
  let to = size;
  let part = PATH;
  for (let at = start; at < end; at++) {
    for (; at + 4 < end; at += 4, to += 4) {
      const word = words.getInt32(at, true);
      if (!allPlain(word, part)) break;
      view.setInt32(to, word, true);
    }
    let code = bytes[at] as number;
    out[to++] = code;
    while (isPlain(code, part) && at + 1 < end) {
      code = bytes[++at] as number;
      out[to++] = code;
    }
    if (isPlain(code, part)) break;
    if (code === DOT || code === PERCENT) {
      if (out[to - 2] === SLASH && (code === DOT || page.spells(at, "%2e"))) return false;
    } else if (code === QUESTION) part = QUERY;
    else if (code === HASH) part = FRAGMENT;
    else if (code !== AMPERSAND) return false;
    else if (page.holds(at, "&amp;")) at += 4;
    else if (opensEntity(page, at, end)) return false;
  }
  targets.endCell(to);
  return true;
}

function opensEntity(page: Markup, start: number, end: number): boolean {
  const { bytes } = page;
  let at = start + 1;
  while (at < end && isPlain(bytes[at], ENTITY)) at++;
  if (at === start + 1) return at < end && bytes[at] === HASH;
  if (at < end && bytes[at] === EQUALS) return false;
  const written = page.slice(start, Math.min(at + 1, end));
  return decodeHTMLAttribute(written) !== written;
}
