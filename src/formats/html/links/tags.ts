import { declarationEnd, HIDING_ELEMENTS } from "./hidden.js";

const BANG = 0x21;
const DOUBLE_QUOTE = 0x22;
const SINGLE_QUOTE = 0x27;
const SLASH = 0x2f;
const LESS = 0x3c;
const EQUALS = 0x3d;
const GREATER = 0x3e;
const QUESTION = 0x3f;

const isSpace = (code: number): boolean => code === 0x20 || (code >= 0x09 && code <= 0x0d && code !== 0x0b);
const isLetter = (code: number): boolean => (code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a;
const endsName = (code: number): boolean => code <= GREATER && (code === GREATER || code === SLASH || isSpace(code));

/**
 * A pattern for `TagReader.skip` that passes over text and tidily written markup, up to a start tag with one of these
 * names. It also stops at anything that takes thought, which it leaves to the reader. Its loops are bounded, so that
 * the engine's stack is too.
 */
export function allBut(names: Iterable<string>): RegExp {
  const stops = [...names, ...HIDING_ELEMENTS.keys(), "svg"].join("|");
  const name = `(?:/(?!svg)|(?!(?:${stops})[ />]))[a-z][a-z0-9]*`;
  const attributes = `(?: +[a-z0-9_:-]+(?:="[^"]*"|='[^']*'|)){0,50} */?`;
  return new RegExp(`[^<]*(?:<(?:${name}(?:>|${attributes}>)|!--[^->]*-->)[^<]*){0,500}`, "iy");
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
  /** The value of the attribute that was sought in this start tag, as written. */
  value: string | undefined;
  start = 0;
  /** Past the tag, and past the content of an element that hides tags. */
  end = 0;
  private nameEnd = 0;
  private svgDepth = 0;

  /** @param sought For a tag's name, the attribute to pick up on the way through it. */
  constructor(
    private readonly bytes: Buffer,
    private readonly sought: ReadonlyMap<string, string> = new Map(),
    readonly html: string = bytes.toString("latin1"),
  ) {}

  /** A second reader that goes on from here, to look ahead. */
  fork(): TagReader {
    const ahead = new TagReader(this.bytes, this.sought, this.html);
    ahead.end = this.end;
    ahead.svgDepth = this.svgDepth;
    return ahead;
  }

  /** Passes over what a pattern from `allBut` matches, several times faster than `next` would. */
  skip(pattern: RegExp): void {
    pattern.lastIndex = this.end;
    if (pattern.test(this.html)) this.end = pattern.lastIndex;
  }

  /** Moves to the next tag or comment. At the page's end it returns false, and `start` is the page's length. */
  next(): boolean {
    const { bytes, html } = this;
    this.value = undefined;
    for (let at = this.end; at + 1 < bytes.length; at++) {
      if (bytes[at] !== LESS) at = html.indexOf("<", at);
      if (at < 0) break;
      const second = bytes[at + 1] ?? 0;
      this.start = at;
      this.closing = second === SLASH;
      const nameStart = at + (this.closing ? 2 : 1);
      if (isLetter(bytes[nameStart] ?? 0)) {
        this.readTag(nameStart);
        return true;
      }
      if (this.closing || second === BANG || second === QUESTION) {
        this.name = "";
        this.end = declarationEnd(html, at, this.svgDepth > 0);
        return true;
      }
    }
    this.start = this.end = bytes.length;
    return false;
  }

  /** Any attribute of this tag, as written, at the cost of reading the tag again. */
  attribute(name: string): string | undefined {
    const { value } = this;
    this.readAttributes(name);
    const found = this.value;
    this.value = value;
    return found;
  }

  private readTag(nameStart: number): void {
    const { bytes, html } = this;
    let at = nameStart;
    while (!endsName(bytes[at] ?? GREATER)) at++;
    const name = html.slice(nameStart, at).toLowerCase();
    this.name = name;
    this.nameEnd = at;
    this.end = this.readAttributes((!this.closing && this.sought.get(name)) || "");

    if (this.end > bytes.length) {
      this.name = "";
      this.value = undefined;
      this.end = bytes.length;
    } else if (name === "svg") {
      this.svgDepth = this.closing ? Math.max(this.svgDepth - 1, 0) : this.svgDepth + (this.selfClosing ? 0 : 1);
    } else if (!this.closing && !(this.selfClosing && this.svgDepth > 0)) {
      this.end = HIDING_ELEMENTS.get(name)?.(html, this.end) ?? this.end;
    }
  }

  /** Sets `value` to the first attribute of that name. Returns the tag's end, which lies past the page's if it has none. */
  private readAttributes(wanted: string): number {
    const { bytes, html } = this;
    this.value = undefined;
    for (let at = this.nameEnd; ; ) {
      const gap = at;
      let code = bytes[at] ?? GREATER;
      while (code === SLASH || isSpace(code)) code = bytes[++at] ?? GREATER;
      if (code === GREATER) {
        this.selfClosing = at > gap && bytes[at - 1] === SLASH;
        return at + 1;
      }

      const nameStart = at;
      do code = bytes[++at] ?? GREATER;
      while (code !== EQUALS && !endsName(code));
      const isWanted = at - nameStart === wanted.length && this.value === undefined && spells(bytes, nameStart, wanted);
      while (isSpace(code)) code = bytes[++at] ?? GREATER;
      if (code !== EQUALS) {
        if (isWanted) this.value = "";
        continue;
      }

      do code = bytes[++at] ?? GREATER;
      while (isSpace(code));
      if (code === DOUBLE_QUOTE || code === SINGLE_QUOTE) {
        const close = html.indexOf(code === DOUBLE_QUOTE ? '"' : "'", at + 1);
        if (close < 0) return bytes.length + 1;
        if (isWanted) this.value = html.slice(at + 1, close);
        at = close + 1;
      } else {
        const valueStart = at;
        while (code !== GREATER && !isSpace(code)) code = bytes[++at] ?? GREATER;
        if (isWanted) this.value = html.slice(valueStart, at);
      }
    }
  }
}

/** Whether the bytes at `start` spell a word of lower-case letters, in any case. */
function spells(bytes: Buffer, start: number, word: string): boolean {
  for (let index = 0; index < word.length; index++) {
    if (((bytes[start + index] ?? 0) | 0x20) !== word.charCodeAt(index)) return false;
  }
  return true;
}
