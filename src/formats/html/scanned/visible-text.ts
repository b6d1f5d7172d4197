// The text that a reader sees of a page, from its bytes. Nearly every page needs no tree for that.
import { decodeHTML } from "entities/decode";
import { decodePage, decodePart, isXhtml, pageEncoding, utf8Page } from "../encoding.js";
import type { PageInfo } from "../links/markup.js";
import { TagReader } from "../links/tags.js";
import { pageText } from "../text.js";
import { bodyOf, type Element, parsePage } from "../tree.js";
import { collapse, tagNames } from "../visibility.js";
import { GAP, NEEDS_TREE, type OpenElement, type Runs } from "./open-elements.js";
import { type PageQuestions, TreeRules } from "./tree-rules.js";

type Declared = Omit<PageInfo, "url">;

const SPACE = 0x20;
const AMPERSAND = 0x26;
const IS_SPACE = Uint8Array.from({ length: 256 }, (_, code) => Number("\t\n\f\r ".includes(String.fromCharCode(code))));
const SPACE_ENTITY = /&(?:#|Tab|NewLine)/;
const IN_HEAD = tagNames("base basefont bgsound head html link meta noframes script style template title");
const END_OF_HEAD = tagNames("body html br");

/** What `pageText` gives for the decoded page. */
export function visibleText(bytes: Buffer, page: Declared): string {
  return scannedText(bytes, page) ?? pageText(utf8Page(bytes, page.contentType, page.encoding));
}

/** The same, or undefined if only a tree can tell. */
export function scannedText(bytes: Buffer, { contentType, encoding: chosen }: Declared): string | undefined {
  let encoding = pageEncoding(bytes, contentType, chosen);
  let markup = bytes;
  if (isXhtml(contentType) || /^(?:UTF-16|ISO-2022-JP|replacement)/.test(encoding)) {
    markup = Buffer.from(decodePage(bytes, contentType, encoding));
    encoding = "UTF-8";
  } else if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) markup = bytes.subarray(3);
  try {
    const text = decodePart(joined(shownRuns(markup, encoding), markup), encoding);
    return collapse(decodeHTML(text).replaceAll("\0", ""));
  } catch (error) {
    if (error !== NEEDS_TREE) throw error;
    return undefined;
  }
}

function shownRuns(bytes: Buffer, encoding: string): Runs {
  const tags = new TagReader(bytes);
  let firstTag = bytes.length;
  const rules = new TreeRules(
    tags,
    questionsOf(bytes, encoding, () => firstTag),
  );
  const { elements } = rules;
  let section: Section = "head";

  for (let from = 0, more = true; more; from = tags.end) {
    more = tags.next();
    const { start, name } = tags;
    let first = from;
    while (first < start && IS_SPACE[bytes[first] as number] === 1) first++;
    if (first < start) {
      if ((section !== "body" || elements.current.beforeTable) && mayBeSpace(bytes, first)) throw NEEDS_TREE;
      section = "body";
      rules.text(Math.max(from, first - 1), start);
    } else if (first > from && section === "body") rules.space();
    if (!more) break;
    if (name) {
      firstTag = Math.min(firstTag, start);
      if (section !== "body") section = sectionAt(tags, section);
      if (section === "body" || !tags.closing) rules.tag();
    } else if (tags.end - start <= 3 && bytes[start + 1] === 0x2f) throw NEEDS_TREE;
    else if ((tags.inSvg || rules.inForeign) && tags.page.holds(start, "<![CDATA[")) throw NEEDS_TREE;
  }
  elements.closeThrough(elements.stack[1]);
  return elements.runs;
}

type Section = "head" | "after head" | "body";

/** The section that this tag lies in, or begins. */
function sectionAt({ name, closing }: TagReader, section: Section): Section {
  if (closing) return END_OF_HEAD.has(name) ? "body" : name === "head" ? "after head" : section;
  if (name === "noscript" && section === "head") return section;
  return IN_HEAD.has(name) ? section : "body";
}

/** In the head and between cells, it matters whether text is more than white space. */
const mayBeSpace = (bytes: Buffer, at: number): boolean =>
  bytes[at] === 0 || SPACE_ENTITY.test(bytes.toString("latin1", at, at + 8));

/** Each is answered by parsing a piece of the page: its opening, or one tag. */
function questionsOf(bytes: Buffer, encoding: string, firstTag: () => number): PageQuestions {
  const parsed = (start: number, end: number) => parsePage(decodePart(bytes.subarray(start, end), encoding));
  const attributes = new Map<string, string>();
  let isQuirky: boolean | undefined;
  function attributesOf({ tagStart, tagEnd }: OpenElement): string {
    if (tagEnd - tagStart > 1024) throw NEEDS_TREE;
    const written = bytes.toString("latin1", tagStart, tagEnd);
    if (!attributes.has(written)) {
      const [element] = bodyOf(parsed(tagStart, tagEnd))?.childNodes ?? [];
      attributes.set(
        written,
        JSON.stringify((element as Element).attrs.map(({ name, value }) => `${name}=${value}`).sort()),
      );
    }
    return attributes.get(written) as string;
  }
  return {
    isQuirky: () => (isQuirky ??= parsed(0, firstTag()).mode === "quirks"),
    haveSameAttributes: (a, b) => attributesOf(a) === attributesOf(b),
  };
}

/** Serves all but large pages, whose room is not kept. */
const scratch = Buffer.allocUnsafeSlow(1 << 20);

/**
 * The runs' bytes, with one space for each stretch of white space. A NUL stands between runs that touch, where an
 * entity or a character could be made of the ends of both.
 */
function joined(all: Runs, bytes: Buffer): Buffer {
  const out = bytes.length < scratch.length ? scratch : Buffer.allocUnsafe(bytes.length + 1);
  function append(runs: Runs, from: number): number {
    let length = from;
    for (let index = 0; index < runs.length; index++) {
      const run = runs[index] as number | Runs;
      if (typeof run !== "number") length = append(run, length);
      else if (run !== GAP) length = copyRun(bytes, run, runs[++index] as number, out, length);
      else if (out[length - 1] !== SPACE) out[length++] = SPACE;
    }
    return length;
  }
  out[0] = SPACE;
  return out.subarray(1, append(all, 1));
}

/** Whether the bytes before `end` may be the start of an entity, or of a character of several bytes. */
function mayBeUnfinished(out: Buffer, end: number): boolean {
  for (let at = end - 1; at > end - 16; at--) {
    const byte = out[at] as number;
    if (byte <= SPACE) return false;
    if (byte === AMPERSAND || byte > 0x7f) break;
  }
  return true;
}

function copyRun(bytes: Buffer, start: number, end: number, out: Buffer, from: number): number {
  let length = from;
  let isAfterSpace = out[length - 1] === SPACE;
  if (!isAfterSpace && start < end && mayBeUnfinished(out, length)) out[length++] = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte > SPACE || IS_SPACE[byte] === 0) {
      if (byte === 0) throw NEEDS_TREE;
      out[length++] = byte;
      isAfterSpace = false;
    } else if (!isAfterSpace) {
      out[length++] = SPACE;
      isAfterSpace = true;
    }
  }
  return length;
}
