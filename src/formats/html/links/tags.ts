import { keyOf, Markup, nameAt, nameFilter } from "./markup.js";

// These stay in this file: V8 doesn't fold imported constants into the loops.
const BANG = 0x21;
const DOUBLE_QUOTE = 0x22;
const SINGLE_QUOTE = 0x27;
const DASH = 0x2d;
const SLASH = 0x2f;
const LESS = 0x3c;
const EQUALS = 0x3d;
const GREATER = 0x3e;
const QUESTION = 0x3f;

const SPACE = 1;
const BEFORE_NAME = 2;
const ENDS_TAG_NAME = 4;
const ENDS_NAME = 8;
const ENDS_VALUE = 16;
const SPACES = "\t\n\f\r ";
/** What each byte means inside a tag. */
const ROLES = Uint8Array.from({ length: 256 }, (_, code) => {
  const among = (others: string, role: number): number =>
    (SPACES + others).includes(String.fromCharCode(code)) ? role : 0;
  return (
    among("", SPACE) |
    among("/", BEFORE_NAME) |
    among("/>", ENDS_TAG_NAME) |
    among("/>=", ENDS_NAME) |
    among(">", ENDS_VALUE)
  );
});

const hasRole = (code: number | undefined, role: number): boolean => ((ROLES[code as number] as number) & role) !== 0;
const isLetter = (code: number): boolean => (code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a;
/** One of 32 bits for an attribute's name, by its first letter in any case and its length. */
const bitOf = (first: number, length: number): number => 1 << (first * 3 + length);

/** A filter that makes `TagReader.skip` stop at start tags with these names, and at those that change how the rest is read. */
export function stopsAt(names: Iterable<string>): Uint8Array {
  return nameFilter([...names, ...RAW_TEXT_ELEMENTS.keys(), "svg"]);
}

/** Where an attribute lies. Its value is without the quotes, and `end` is past them. */
export interface AttributePlace {
  start: number;
  nameEnd: number;
  valueStart: number;
  valueEnd: number;
  end: number;
}

/**
 * Steps through a page's markup as the HTML standard's tokenizer would. It reads bytes, in any encoding that leaves
 * ASCII alone, and hands out strings with one character for each byte.
 */
export class TagReader {
  /** In lower case. Empty for a comment, a doctype or a tag that the page's end cuts off. */
  name = "";
  closing = false;
  selfClosing = false;
  /** Where the value of the attribute that was sought lies in this start tag. -1 if it has none. */
  valueStart = -1;
  valueEnd = -1;
  start = 0;
  /** Past the tag, and past the content of a raw text element. */
  end = 0;
  /** Past the tag itself. It differs from `end` only for a raw text element. */
  contentStart = 0;
  nameEnd = 0;
  readonly page: Markup;
  private svgDepth = 0;
  /** The bits of this tag's attributes. */
  private attributeBits = 0;

  /** @param sought For a tag's name, the attribute to pick up on the way through it. */
  constructor(
    page: Buffer | Markup,
    private readonly sought: ReadonlyMap<string, string> = new Map(),
  ) {
    this.page = page instanceof Markup ? page : new Markup(page);
  }

  get inSvg(): boolean {
    return this.svgDepth > 0;
  }

  /** A second reader that goes on from here, to look ahead. */
  fork(): TagReader {
    const ahead = new TagReader(this.page, this.sought);
    ahead.end = this.end;
    ahead.svgDepth = this.svgDepth;
    return ahead;
  }

  /** Moves quickly to the next tag that `stops` may hold, or to the next `<` that opens no tag. */
  skip(stops: Uint8Array): void {
    const { page } = this;
    const { bytes, length, lastClose } = page;
    let at = this.end;
    while (at < length) {
      if (bytes[at] !== LESS) at = page.find(LESS, at);
      if (at + 2 > lastClose) break;
      const closing = bytes[at + 1] === SLASH;
      const nameStart = closing ? at + 2 : at + 1;
      if (!isLetter(bytes[nameStart] as number)) break;
      const nameEnd = endOfName(bytes, nameStart);
      if ((!closing || this.svgDepth > 0) && stops[keyOf(bytes, nameStart, nameEnd)] === 1) break;
      at = bytes[nameEnd] === GREATER ? nameEnd + 1 : this.readAttributes(nameEnd, "");
    }
    this.end = Math.min(at, length);
  }

  /** Moves to the next tag or comment. At the page's end it returns false, and `start` is the page's length. */
  next(): boolean {
    if (!this.nextToken()) return false;
    const { name } = this;
    if (name === "") {
      if (this.svgDepth > 0) this.readAsForeign();
    } else if (name === "svg") {
      this.svgDepth = this.closing ? Math.max(this.svgDepth - 1, 0) : this.svgDepth + (this.selfClosing ? 0 : 1);
    } else if (!this.closing && !(this.selfClosing && this.svgDepth > 0)) {
      this.end = RAW_TEXT_ELEMENTS.get(name)?.(this.page, this.end) ?? this.end;
    }
    return true;
  }

  /**
   * `next` for a tree builder, which knows better what is raw text and what is SVG, and so moves `end` itself. The
   * tag's attributes are added to `places`.
   */
  nextToken(places?: AttributePlace[]): boolean {
    const { page } = this;
    const { bytes, length } = page;
    this.valueStart = -1;
    for (let at = this.end; at + 1 < length; at++) {
      if (bytes[at] !== LESS) at = page.find(LESS, at);
      if (at + 1 >= length) break;
      const second = bytes[at + 1];
      this.start = at;
      this.closing = second === SLASH;
      const nameStart = at + (this.closing ? 2 : 1);
      if (isLetter(bytes[nameStart] ?? 0)) {
        this.readTag(nameStart, places);
        return true;
      }
      if (this.closing || second === BANG || second === QUESTION) {
        this.name = "";
        this.end = declarationEnd(page, at, false);
        return true;
      }
    }
    this.start = this.end = length;
    return false;
  }

  /** In SVG and MathML, a CDATA section runs to its own end. Elsewhere it is a comment that the first `>` ends. */
  readAsForeign(): void {
    if (this.page.holds(this.start, "<![")) this.end = declarationEnd(this.page, this.start, true);
  }

  /** Any attribute of this tag, as written, at the cost of reading the tag again. */
  attribute(name: string): string | undefined {
    if ((this.attributeBits & bitOf(name.charCodeAt(0), name.length)) === 0) return undefined;
    const { valueStart, valueEnd } = this;
    this.valueStart = -1;
    this.readAttributes(this.nameEnd, name);
    const found = this.valueStart < 0 ? undefined : this.page.slice(this.valueStart, this.valueEnd);
    this.valueStart = valueStart;
    this.valueEnd = valueEnd;
    return found;
  }

  /** Moves past the content of this element as raw text, also where `next` would look for tags in it. */
  skipContent(): void {
    if (this.end > this.contentStart) return;
    this.end = contentEnd(this.page, this.name, this.end);
  }

  /** All attributes of this tag, repeated ones too. */
  attributes(): AttributePlace[] {
    const all: AttributePlace[] = [];
    this.readAttributes(this.nameEnd, "", all);
    return all;
  }

  private readTag(nameStart: number, places?: AttributePlace[]): void {
    const { page } = this;
    let name = "";
    this.attributeBits = 0;
    this.end = page.length + 1;
    if (nameStart < page.lastClose) {
      this.nameEnd = endOfName(page.bytes, nameStart);
      name = nameAt(page, nameStart, this.nameEnd);
      this.end = this.readAttributes(this.nameEnd, (!this.closing && this.sought.get(name)) || "", places);
    }
    this.name = name;
    this.contentStart = this.end;

    if (this.end > page.length) {
      this.name = "";
      this.valueStart = -1;
      this.end = page.length;
    }
  }

  /** Notes where the first `wanted` attribute lies. Returns the tag's end, which lies past the page's if it has none. */
  private readAttributes(from: number, wanted: string, all?: AttributePlace[]): number {
    const { page } = this;
    const { bytes } = page;
    for (let at = from; ; ) {
      const gap = at;
      let code = bytes[at] as number;
      while (hasRole(code, BEFORE_NAME)) code = bytes[++at] as number;
      if (code === GREATER) {
        this.selfClosing = at > gap && bytes[at - 1] === SLASH;
        return at + 1;
      }

      const nameStart = at;
      do code = bytes[++at] as number;
      while (!hasRole(code, ENDS_NAME));
      this.attributeBits |= bitOf(bytes[nameStart] as number, at - nameStart);
      const nameEnd = at;
      const isWanted = at - nameStart === wanted.length && this.valueStart < 0 && page.spells(nameStart, wanted);
      if (code !== EQUALS) while (hasRole(code, SPACE)) code = bytes[++at] as number;
      if (code !== EQUALS) {
        if (isWanted) this.valueStart = this.valueEnd = at;
        all?.push({ start: nameStart, nameEnd, valueStart: nameEnd, valueEnd: nameEnd, end: nameEnd });
        continue;
      }

      do code = bytes[++at] as number;
      while (hasRole(code, SPACE));
      const isQuoted = code === DOUBLE_QUOTE || code === SINGLE_QUOTE;
      const valueStart = isQuoted ? at + 1 : at;
      if (isQuoted) at = page.find(code, valueStart);
      else while (!hasRole(code, ENDS_VALUE)) code = bytes[++at] as number;
      if (at > page.lastClose) return page.length + 1;
      if (isWanted) {
        this.valueStart = valueStart;
        this.valueEnd = at;
      }
      all?.push({ start: nameStart, nameEnd, valueStart, valueEnd: at, end: isQuoted ? at + 1 : at });
      if (isQuoted) at++;
    }
  }
}

function endOfName(bytes: Buffer, start: number): number {
  let at = start + 1;
  while (!hasRole(bytes[at], ENDS_TAG_NAME)) at++;
  return at;
}

const AFTER_NAME = new Set(Buffer.from("\t\n\f\r />"));

/** Finds the end of an element's content, given its start. An element that isn't closed runs to the page's end. */
type ContentEnd = (page: Markup, from: number) => number;

/** The elements whose content holds no tags. `noscript`, `noframes`, `noembed` and `iframe` hold real links. */
const RAW_TEXT_ELEMENTS: ReadonlyMap<string, ContentEnd> = new Map([
  ["script", scriptEnd],
  ["style", untilEndTag("style")],
  ["title", untilEndTag("title")],
  ["textarea", untilEndTag("textarea")],
  ["xmp", untilEndTag("xmp")],
  ["plaintext", (page) => page.length],
]);

/** Where the content of an element ends, if it is read as raw text from `from` on. */
export function contentEnd(page: Markup, name: string, from: number): number {
  return (RAW_TEXT_ELEMENTS.get(name) ?? untilEndTag(name))(page, from);
}

/** The end of the comment, doctype or CDATA section that opens with `<!`, `<?` or `</` at `start`. */
function declarationEnd(page: Markup, start: number, inSvg: boolean): number {
  const isComment = page.holds(start, "<!--");
  const isData = inSvg && page.holds(start, "<![CDATA[");
  for (let at = page.find(GREATER, start); at < page.length; at = page.find(GREATER, at + 1)) {
    if (isComment ? closesComment(page, start, at) : !isData || page.holds(at - 2, "]]")) return at + 1;
  }
  return page.length;
}

/** The opening dashes may close it too, as in `<!-->`, but not with `!>`. */
function closesComment(page: Markup, start: number, at: number): boolean {
  return page.holds(at - 2, "--") || (at - 3 >= start + 4 && page.holds(at - 3, "--!"));
}

function opensTag(page: Markup, at: number, opening: string): boolean {
  return page.spells(at, opening) && AFTER_NAME.has(page.bytes[at + opening.length] ?? 0);
}

function untilEndTag(name: string): ContentEnd {
  const opening = `</${name}`;
  return (page, from) => {
    let at = page.find(LESS, from);
    while (at < page.length && !opensTag(page, at, opening)) at = page.find(LESS, at + 1);
    return at;
  };
}

function scriptEnd(page: Markup, from: number): number {
  for (let at = page.find(LESS, from); at < page.length; at = page.find(LESS, at)) {
    const next = page.bytes[at + 1];
    if (next === SLASH && opensTag(page, at, "</script")) return at;
    at = next === BANG && page.holds(at, "<!--") ? escapeEnd(page, at + 2) : at + 1;
  }
  return page.length;
}

/** After `<!--`, a script may write `<script>…</script>` without ending itself. Stops at `-->` or the real end tag. */
function escapeEnd(page: Markup, from: number): number {
  const { bytes, length } = page;
  let nested = false;
  for (let at = from; at < length; at++) {
    const code = bytes[at];
    if (code === DASH && page.holds(at, "-->")) return at;
    if (code !== LESS) continue;
    if (opensTag(page, at, "<script")) nested = true;
    else if (opensTag(page, at, "</script")) {
      if (!nested) return at;
      nested = false;
    }
  }
  return length;
}
