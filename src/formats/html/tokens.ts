// Feeds parse5's tree builder from the link scanner, which is several times as fast as parse5's own tokenizer. It uses
// members that parse5 keeps to itself, so parse5's version is pinned and a test holds the two to the same tree.
import { decodeHTML, decodeHTMLAttribute } from "entities/decode";
import { type DefaultTreeAdapterMap, html, InsertionMode, type Parser, Token, Tokenizer, TokenizerMode } from "parse5";
import { Markup, nameAt } from "./links/markup.js";
import { type AttributePlace, TagReader } from "./links/tags.js";
import { Attribute } from "./nodes.js";

const { CHARACTER, COMMENT, END_TAG, EOF, NULL_CHARACTER, START_TAG, WHITESPACE_CHARACTER } = Token.TokenType;
/** Text as the standard's tokenizer parts it: white space, NULs, and the rest. */
const RUN = /[\t\n\f\r ]+|\0+|[^\t\n\f\r \0]+/y;
const MIXED_RUN = /\0+|[^\0]+/y;
/** With more attributes than this, a set finds a repeated name sooner than a search does. */
const FEW_ATTRIBUTES = 16;

const isSpace = (code: number): boolean => code === 0x20 || (code >= 0x09 && code <= 0x0d && code !== 0x0b);

function isBlank(text: string): boolean {
  for (let at = 0; at < text.length; at++) if (!isSpace(text.charCodeAt(at))) return false;
  return true;
}

function runAt(run: RegExp, text: string, at: number): string {
  run.lastIndex = at;
  run.test(text);
  return text.slice(at, run.lastIndex);
}

/** Whether the tree builder, in this mode, treats white space as it treats the text beside it. */
const takesMixedText = (mode: InsertionMode): boolean =>
  mode === InsertionMode.IN_BODY || mode === InsertionMode.IN_CELL;

/** Tells which pieces of a text hold a character, by one search from each of its places to the next. */
class Finder {
  private next = -1;

  constructor(
    private readonly text: string,
    private readonly character: string,
  ) {}

  isIn(start: number, end: number): boolean {
    if (this.next < start) {
      const found = this.text.indexOf(this.character, start);
      this.next = found < 0 ? this.text.length : found;
    }
    return this.next < end;
  }
}

/** A page in UTF-8, which decodes only the pieces that need it. They must be asked for in the page's order. */
class Source {
  readonly markup: Markup;
  readonly hasNul: boolean;
  readonly ampersand: Finder;
  private readonly carriageReturn: Finder;
  /** A character for each byte. A slice of it costs next to nothing, and is right wherever the page is ASCII. */
  private readonly ascii: string;
  private nextWide = -1;

  constructor(page: Buffer) {
    this.markup = new Markup(page);
    this.ascii = page.toString("latin1");
    this.hasNul = page.includes(0);
    this.ampersand = new Finder(this.ascii, "&");
    this.carriageReturn = new Finder(this.ascii, "\r");
  }

  isAscii(start: number, end: number): boolean {
    if (this.nextWide < start) this.nextWide = this.markup.findWide(start);
    return this.nextWide >= end;
  }

  slice(start: number, end: number): string {
    const piece = this.isAscii(start, end)
      ? this.ascii.slice(start, end)
      : this.markup.bytes.toString("utf8", start, end);
    return this.carriageReturn.isIn(start, end) ? piece.replace(/\r\n?/g, "\n") : piece;
  }

  /** Everywhere but in plain text, a NUL is read as U+FFFD. */
  sliceWithoutNul(start: number, end: number): string {
    const piece = this.slice(start, end);
    return this.hasNul ? piece.replaceAll("\0", "\uFFFD") : piece;
  }

  /** A tag's or an attribute's name. Only the letters of ASCII are put in lower case. */
  name(start: number, end: number): string {
    if (!this.hasNul && this.isAscii(start, end)) return nameAt(this.markup, start, end);
    return this.sliceWithoutNul(start, end).replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  }

  attribute({ start, nameEnd, valueStart, valueEnd }: AttributePlace): Token.Attribute {
    const name = this.name(start, nameEnd);
    const value = this.sliceWithoutNul(valueStart, valueEnd);
    return new Attribute(name, this.ampersand.isIn(valueStart, valueEnd) ? decodeHTMLAttribute(value) : value);
  }
}

/** Of attributes with the same name, the first counts. */
function withoutRepeats(attributes: Token.Attribute[]): Token.Attribute[] {
  let mayRepeat = attributes.length > FEW_ATTRIBUTES;
  for (let at = 1; at < attributes.length && !mayRepeat; at++) {
    for (let before = 0; before < at; before++) mayRepeat ||= attributes[before]?.name === attributes[at]?.name;
  }
  if (!mayRepeat) return attributes;
  const names = new Set<string>();
  return attributes.filter(({ name }) => names.size < names.add(name).size);
}

class Feeder {
  private readonly tags: TagReader;

  constructor(
    private readonly source: Source,
    private readonly builder: Parser<DefaultTreeAdapterMap>,
  ) {
    this.tags = new TagReader(source.markup);
  }

  run(): void {
    const { tags, source, builder } = this;
    for (;;) {
      const places: AttributePlace[] = [];
      const from = tags.end;
      const isToken = tags.nextToken(places);
      if (tags.start > from) {
        const text = source.slice(from, tags.start);
        this.text(source.ampersand.isIn(from, tags.start) ? decodeHTML(text) : text);
      }
      if (!isToken) break;
      if (tags.name === "") this.declaration();
      else this.tag(places);
    }
    builder.onEof({ type: EOF, location: null });
  }

  private text(chars: string): void {
    const { builder, source } = this;
    for (let at = 0; at < chars.length; ) {
      const isMixed = takesMixedText(builder.insertionMode) && !builder.skipNextNewLine;
      const run = isMixed && !source.hasNul ? chars.slice(at) : runAt(isMixed ? MIXED_RUN : RUN, chars, at);
      if (run.charCodeAt(0) === 0 || isBlank(run)) this.characters(run);
      else builder.onCharacter({ type: CHARACTER, chars: run, location: null });
      at += run.length;
    }
  }

  /** Characters that are all of the first one's kind, unless they are the content of a raw text element. */
  private characters(chars: string): void {
    const { builder } = this;
    const first = chars.charCodeAt(0);
    if (isSpace(first)) builder.onWhitespaceCharacter({ type: WHITESPACE_CHARACTER, chars, location: null });
    else if (first === 0) builder.onNullCharacter({ type: NULL_CHARACTER, chars, location: null });
    else builder.onCharacter({ type: CHARACTER, chars, location: null });
  }

  private tag(places: AttributePlace[]): void {
    const { tags, source, builder } = this;
    const { closing, selfClosing, nameEnd } = tags;
    const nameStart = tags.start + (closing ? 2 : 1);
    const tagName = !source.hasNul && source.isAscii(nameStart, nameEnd) ? tags.name : source.name(nameStart, nameEnd);
    const token: Token.TagToken = {
      type: closing ? END_TAG : START_TAG,
      tagName,
      tagID: html.getTagID(tagName),
      selfClosing,
      ackSelfClosing: false,
      attrs: withoutRepeats(places.map((place) => source.attribute(place))),
      location: null,
    };
    if (closing) builder.onEndTag(token);
    else builder.onStartTag(token);
    if (builder.tokenizer.state !== TokenizerMode.DATA) this.rawText();
  }

  /** The tree builder has asked for the element's content as text. */
  private rawText(): void {
    const { tags, source, builder } = this;
    const { state } = builder.tokenizer;
    builder.tokenizer.state = TokenizerMode.DATA;
    const start = tags.end;
    tags.skipContent();
    if (tags.end === start) return;
    const chars = source.sliceWithoutNul(start, tags.end);
    if (state === TokenizerMode.PLAINTEXT) this.text(chars);
    else this.characters(state === TokenizerMode.RCDATA ? decodeHTML(chars) : chars);
  }

  /** A comment, a doctype, a CDATA section, or a tag that the page's end cuts off. */
  private declaration(): void {
    const { tags, source, builder } = this;
    const { markup } = source;
    const { start } = tags;
    const { inForeignNode } = builder.tokenizer;
    if (inForeignNode) tags.readAsForeign();
    const { end } = tags;
    if (end - start >= 7 && markup.holds(start, "<!--") && markup.holds(end - 3, "-->")) {
      builder.onComment({ type: COMMENT, data: source.sliceWithoutNul(start + 4, end - 3), location: null });
      return;
    }
    // The other forms are many and rare, so parse5 reads them.
    const tokenizer = new Tokenizer(builder.options, {
      onComment: (token) => builder.onComment(token),
      onDoctype: (token) => builder.onDoctype(token),
      onCharacter: ({ chars }) => this.characters(chars),
      onNullCharacter: ({ chars }) => this.characters(chars),
      onWhitespaceCharacter: ({ chars }) => this.characters(chars),
      onStartTag() {},
      onEndTag() {},
      onEof() {},
    });
    tokenizer.inForeignNode = inForeignNode;
    tokenizer.write(source.slice(start, end), true);
  }
}

/** Gives the tree builder all tokens of a page in UTF-8. */
export function feedTokens(page: Buffer, builder: Parser<DefaultTreeAdapterMap>): void {
  new Feeder(new Source(page), builder).run();
}
