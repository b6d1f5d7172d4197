import * as layout from "./layout.js";
import { interned, Markup, nameAt } from "./markup.js";
import type { Scanner } from "./scanner.js";

// V8 folds a file's own constants into its code, but not imported ones.
const { START, NAME_END, CONTENT_START, END, IS_CLOSING, IS_SELF_CLOSING, SVG_DEPTH, ATTRIBUTE_BITS } = layout;
const { VALUE_START, VALUE_END, LISTED, HAS_MORE, LIST, SOUGHT, MOST_SOUGHT } = layout;

/** Well past the number of attributes at which the tree builder refuses an element. */
const MOST_NAMES = 10_000;

/** One of 32 bits for an attribute's name, by its first letter in any case and its length, as the scanner sets them. */
const bitOf = (name: string): number => 1 << (name.charCodeAt(0) * 3 + name.length);

/** The start tags at which `TagReader.nextOf` stops. */
export class SoughtTags {
  readonly names: string[];
  /** As the scanner reads them. */
  readonly table: Buffer;

  /** @param attributes For a tag's name, the attribute to pick up on the way through it. */
  constructor(names: Iterable<string>, attributes?: ReadonlyMap<string, string>) {
    this.names = [...names].map(interned);
    const words = this.names.flatMap((name) => [name, attributes?.get(name) ?? ""]);
    if (this.names.length > MOST_SOUGHT || words.some((word) => word.length > 8))
      throw new RangeError(`The scanner seeks at most ${MOST_SOUGHT} tags, by names of up to eight letters.`);
    this.table = Buffer.from(words.map((word) => word.padEnd(8)).join(""));
  }
}

/** Where an attribute lies. Its value is without the quotes, and `end` is past them. */
export interface AttributePlace {
  start: number;
  nameEnd: number;
  valueStart: number;
  valueEnd: number;
  end: number;
}

function addListed(fields: Int32Array, places: AttributePlace[]): void {
  for (let at = LIST, last = LIST + 5 * (fields[LISTED] as number); at < last; at += 5) {
    places.push({
      start: fields[at] as number,
      nameEnd: fields[at + 1] as number,
      valueStart: fields[at + 2] as number,
      valueEnd: fields[at + 3] as number,
      end: fields[at + 4] as number,
    });
  }
}

/**
 * Steps through a page's markup as the HTML standard's tokenizer would. It reads bytes, in any encoding that leaves
 * ASCII alone, and hands out strings with one character for each byte. The rules are in `assembly/tokens.ts`.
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

  /** @param sought For a tag's name, the attribute that `next` picks up. */
  constructor(
    page: Buffer | Markup,
    private readonly sought?: ReadonlyMap<string, string>,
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

  /** Moves to the next tag or comment. At the page's end it returns false, and `start` is the page's length. */
  next(): boolean {
    const { code, fields } = this.page.scanner();
    if (code.next(this.end, this.svgDepth) === 0) return this.stop();
    this.takeToken(fields, this.nameIn(fields));
    this.svgDepth = fields[SVG_DEPTH] as number;
    const wanted = this.closing ? undefined : this.sought?.get(this.name);
    const place = wanted === undefined ? -1 : this.placeOf(wanted);
    if (place >= 0) this.takeValue(fields, place + 2, place + 3);
    return true;
  }

  /** Moves to the next start tag that is sought, several times as quickly as `next` would. */
  nextOf(tags: SoughtTags): boolean {
    const scanner = this.page.scanner();
    const { code, fields } = scanner;
    if (scanner.sought !== tags) seek(scanner, tags);
    const index = code.nextSought(this.end, this.svgDepth);
    if (index < 0) return this.stop();
    this.takeToken(fields, tags.names[index] as string);
    this.takeValue(fields, VALUE_START, VALUE_END);
    this.svgDepth = fields[SVG_DEPTH] as number;
    return true;
  }

  /**
   * `next` for a tree builder, which knows better what is raw text and what is SVG, and so moves `end` itself. The
   * tag's attributes are added to `places`, which may lack those that no tree would take.
   */
  nextToken(places?: AttributePlace[]): boolean {
    const { code, fields } = this.page.scanner();
    if (code.nextToken(this.end) === 0) return this.stop();
    this.takeToken(fields, this.nameIn(fields));
    if (!places || this.name === "") return true;
    if (fields[HAS_MORE] === 0) addListed(fields, places);
    else this.addDistinct(places);
    return true;
  }

  /** One tag may have millions of attributes, which would take gigabytes as a list. */
  private addDistinct(places: AttributePlace[]): void {
    const { code, fields } = this.page.scanner();
    const names = new Set<string>();
    let at = this.nameEnd;
    do {
      const listed: AttributePlace[] = [];
      at = code.listAttributes(at);
      addListed(fields, listed);
      for (const place of listed) {
        if (names.size < names.add(nameAt(this.page, place.start, place.nameEnd)).size) places.push(place);
      }
    } while (fields[HAS_MORE] !== 0 && names.size < MOST_NAMES);
  }

  /** In SVG and MathML, a CDATA section runs to its own end. Elsewhere it is a comment that the first `>` ends. */
  readAsForeign(): void {
    if (this.page.holds(this.start, "<![")) this.end = this.page.scanner().code.declarationEnd(this.start, 1);
  }

  /** Any attribute of this tag, as written, at the cost of reading the tag again. */
  attribute(name: string): string | undefined {
    const place = this.placeOf(name);
    if (place < 0) return undefined;
    const { fields } = this.page.scanner();
    return this.page.slice(fields[place + 2] as number, fields[place + 3] as number);
  }

  /** All attributes of this tag, repeated ones too. */
  attributes(): AttributePlace[] {
    const places: AttributePlace[] = [];
    const { code, fields } = this.page.scanner();
    let at = this.nameEnd;
    do {
      at = code.listAttributes(at);
      addListed(fields, places);
    } while (fields[HAS_MORE] !== 0);
    return places;
  }

  /** Moves past this element's content as raw text, also where `next` would not. It serves names up to eight letters. */
  skipContent(): void {
    if (this.end === this.contentStart)
      this.end = this.page.scanner().code.contentEnd(this.start + 1, this.nameEnd, this.end);
  }

  /** Where the first attribute with this name stands in the scanner's list, or -1. */
  private placeOf(name: string): number {
    if ((this.attributeBits & bitOf(name)) === 0) return -1;
    const { page } = this;
    const { code, fields } = page.scanner();
    let at = this.nameEnd;
    do {
      at = code.listAttributes(at);
      for (let place = LIST, last = LIST + 5 * (fields[LISTED] as number); place < last; place += 5) {
        const start = fields[place] as number;
        if (fields[place + 1] === start + name.length && page.spells(start, name)) return place;
      }
    } while (fields[HAS_MORE] !== 0);
    return -1;
  }

  private nameIn(fields: Int32Array): string {
    const nameEnd = fields[NAME_END] as number;
    if (nameEnd === 0) return "";
    return nameAt(this.page, (fields[START] as number) + 1 + (fields[IS_CLOSING] as number), nameEnd);
  }

  private takeToken(fields: Int32Array, name: string): void {
    this.name = name;
    this.start = fields[START] as number;
    this.nameEnd = fields[NAME_END] as number;
    this.contentStart = fields[CONTENT_START] as number;
    this.end = fields[END] as number;
    this.closing = fields[IS_CLOSING] === 1;
    this.selfClosing = fields[IS_SELF_CLOSING] === 1;
    this.attributeBits = fields[ATTRIBUTE_BITS] as number;
    this.valueStart = -1;
  }

  private takeValue(fields: Int32Array, start: number, end: number): void {
    this.valueStart = fields[start] as number;
    this.valueEnd = fields[end] as number;
  }

  private stop(): false {
    this.start = this.end = this.page.length;
    this.valueStart = -1;
    return false;
  }
}

function seek(scanner: Scanner, tags: SoughtTags): void {
  scanner.bytes.set(tags.table, SOUGHT);
  scanner.code.seek(tags.names.length);
  scanner.sought = tags;
}
