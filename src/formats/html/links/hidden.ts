// Where the stretches end in which the HTML standard's tokenizer sees no tags. An unclosed one runs to the page's end.
import type { Markup } from "./markup.js";

const BANG = 0x21;
const DASH = 0x2d;
const SLASH = 0x2f;
const LESS = 0x3c;
const GREATER = 0x3e;
const AFTER_NAME = new Set(Buffer.from("\t\n\f\r />"));

/** Finds the end of an element's content, given its start. */
export type ContentEnd = (page: Markup, from: number) => number;

/** The elements whose content holds no tags. `noscript`, `noframes`, `noembed` and `iframe` hold real links. */
export const HIDING_ELEMENTS: ReadonlyMap<string, ContentEnd> = new Map([
  ["script", scriptEnd],
  ["style", untilEndTag("style")],
  ["title", untilEndTag("title")],
  ["textarea", untilEndTag("textarea")],
  ["xmp", untilEndTag("xmp")],
  ["plaintext", (page) => page.length],
]);

/** The end of the comment, doctype or CDATA section that opens with `<!`, `<?` or `</` at `start`. */
export function declarationEnd(page: Markup, start: number, inSvg: boolean): number {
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
