// A page as the link scanner reads it: as bytes, undecoded.
import { decodeHTML, decodeHTMLAttribute } from "entities/decode";
import { decodePage, decodePart, isXhtml, mayHideAscii, pageEncoding } from "../encoding.js";
import { ScannedPage } from "./scanner.js";

const LOWER_CASE = Uint8Array.from({ length: 256 }, (_, code) => (code >= 0x41 && code <= 0x5a ? code | 0x20 : code));

/** A page's bytes, to be searched as they are: making a string of them would copy every page. */
export class Markup extends ScannedPage {
  readonly length: number;
  readonly words: DataView;

  constructor(bytes: Buffer) {
    super(bytes);
    this.length = bytes.length;
    this.words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** The next place of a byte outside ASCII, or the page's length. */
  findWide(from: number): number {
    const { bytes, words, length } = this;
    let at = from;
    while (at + 8 <= length && ((words.getInt32(at, true) | words.getInt32(at + 4, true)) & 0x80808080) === 0) at += 8;
    while (at < length && (bytes[at] as number) < 0x80) at++;
    return at;
  }

  /** Whether this text stands at `start`. */
  holds(start: number, text: string): boolean {
    if (start + text.length > this.length) return false;
    for (let index = 0; index < text.length; index++) {
      if (this.bytes[start + index] !== text.charCodeAt(index)) return false;
    }
    return true;
  }

  /** Whether this lower-case text stands at `start`, in any case. */
  spells(start: number, text: string): boolean {
    if (start + text.length > this.length) return false;
    for (let index = 0; index < text.length; index++) {
      if (LOWER_CASE[this.bytes[start + index] as number] !== text.charCodeAt(index)) return false;
    }
    return true;
  }

  /** A string of its own, with one character for each byte. */
  slice(start: number, end: number): string {
    return this.bytes.toString("latin1", start, end);
  }
}

// Tag names are told apart by a numeric key, since making a string of each would take longer than reading its tag.

const KEYS = 1 << 15;
const LONGEST_KEPT = 16;
/** For each key, the first name that had it. */
const known: string[] = new Array(KEYS).fill("");

/** The engine keeps one copy of each property name, and compares those without reading them. */
export const interned = (name: string): string => Object.keys({ [name]: true })[0] as string;

/** Made of a name's first, middle and last letters and its length, whatever its case. A few names share one. */
function keyOf(bytes: Uint8Array, start: number, end: number): number {
  const first = bytes[start] as number;
  const middle = bytes[(start + end) >> 1] as number;
  const last = bytes[end - 1] as number;
  return ((first & 31) << 10) ^ ((middle & 31) << 6) ^ ((last & 31) << 3) ^ ((end - start) & 7);
}

/** The tag name that lies between `start` and `end`, in lower case. */
export function nameAt(page: Markup, start: number, end: number): string {
  const key = keyOf(page.bytes, start, end);
  const likely = known[key] as string;
  if (likely.length === end - start && page.spells(start, likely)) return likely;
  const name = page.slice(start, end).toLowerCase();
  if (name.length <= LONGEST_KEPT) known[key] ||= interned(name);
  return name;
}

/** What is known of a page besides its bytes. */
export interface PageInfo {
  url: string;
  contentType: string | undefined;
  /** Overrides what the page and its header declare. A byte order mark still wins. */
  encoding?: string;
}

const NOT_ASCII = /[\x80-\xff]/;
const NEEDS_DECODING = /[&\0\x80-\xff]/;

/** A page as bytes in which markup is ASCII, which decodes only the pieces that are asked for. */
export class EncodedPage {
  readonly markup: Markup;
  /** Whether a piece that was asked for held U+FFFD, and so may have held bytes that can't be decoded. */
  metReplacement = false;
  private readonly recoded: boolean;
  private known: string | undefined;

  constructor(
    private readonly bytes: Buffer,
    private readonly info: PageInfo,
  ) {
    const { contentType, encoding } = info;
    this.recoded = mayHideAscii(bytes, contentType, encoding) && /^(?:UTF-16|ISO-2022-JP)/.test(this.encoding());
    this.markup = new Markup(this.recoded ? Buffer.from(decodePage(bytes, contentType, this.encoding())) : bytes);
  }

  get isXhtml(): boolean {
    return isXhtml(this.info.contentType);
  }

  /** Found when first asked for: most pages' links never need it. */
  encoding(): string {
    this.known ??= pageEncoding(this.bytes, this.info.contentType, this.info.encoding);
    return this.known;
  }

  /** The text of `markup`, or of a copy of it with some ASCII put in. */
  decoded(markup: Buffer): string {
    return decodePage(markup, this.info.contentType, this.recoded ? "UTF-8" : this.encoding());
  }

  attribute(written: string): string {
    if (!NEEDS_DECODING.test(written)) return written;
    return decodeHTMLAttribute(this.characters(written).replaceAll("\0", "\uFFFD"));
  }

  text(written: string): string {
    return NEEDS_DECODING.test(written) ? decodeHTML(this.characters(written)).replaceAll("\0", "") : written;
  }

  private characters(written: string): string {
    if (!NOT_ASCII.test(written)) return written;
    const text = decodePart(Buffer.from(written, "latin1"), this.recoded ? "UTF-8" : this.encoding());
    this.metReplacement ||= text.includes("\uFFFD");
    return text;
  }
}
