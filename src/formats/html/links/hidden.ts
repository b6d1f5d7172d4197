// Where the stretches end in which the HTML standard's tokenizer sees no tags. An unclosed one runs to the page's end.

const COMMENT_END = /--!?>/g;
const SCRIPT_END = /<\/script[\t\n\f\r />]/iy;
const ESCAPED_SCRIPT_MARK = /-->|<\/?script[\t\n\f\r />]/gi;

/** Finds the end of an element's content, given its start. */
export type ContentEnd = (html: string, from: number) => number;

/** The elements whose content holds no tags. `noscript`, `noframes`, `noembed` and `iframe` hold real links. */
export const HIDING_ELEMENTS: ReadonlyMap<string, ContentEnd> = new Map([
  ["script", scriptEnd],
  ["style", untilEndTag("style")],
  ["title", untilEndTag("title")],
  ["textarea", untilEndTag("textarea")],
  ["xmp", untilEndTag("xmp")],
  ["plaintext", (html) => html.length],
]);

/** The end of the comment, doctype or CDATA section that opens with `<!`, `<?` or `</` at `start`. */
export function declarationEnd(html: string, start: number, inSvg: boolean): number {
  if (inSvg && html.startsWith("<![CDATA[", start)) return after(html, "]]>", start);
  const isComment = html.startsWith("<!--", start);
  if (!isComment || html.startsWith(">", start + 4) || html.startsWith("->", start + 4)) return after(html, ">", start);
  COMMENT_END.lastIndex = start + 4;
  return COMMENT_END.test(html) ? COMMENT_END.lastIndex : html.length;
}

function after(html: string, mark: string, from: number): number {
  const at = html.indexOf(mark, from);
  return at < 0 ? html.length : at + mark.length;
}

function untilEndTag(name: string): ContentEnd {
  const endTag = new RegExp(`</${name}[\\t\\n\\f\\r />]`, "iy");
  return (html, from) => {
    for (let at = html.indexOf("<", from); at >= 0; at = html.indexOf("<", at + 1)) {
      endTag.lastIndex = at;
      if (endTag.test(html)) return at;
    }
    return html.length;
  };
}

function scriptEnd(html: string, from: number): number {
  for (let at = html.indexOf("<", from); at >= 0; at = html.indexOf("<", at)) {
    const next = html[at + 1];
    if (next === "/") {
      SCRIPT_END.lastIndex = at;
      if (SCRIPT_END.test(html)) return at;
    }
    // The opening dashes may close it too, as in `<!-->`.
    at = next === "!" && html.startsWith("<!--", at) ? escapeEnd(html, at + 2) : at + 1;
  }
  return html.length;
}

/** After `<!--`, a script may write `<script>…</script>` without ending itself. Stops at `-->` or the real end tag. */
function escapeEnd(html: string, from: number): number {
  let nested = false;
  ESCAPED_SCRIPT_MARK.lastIndex = from;
  for (let mark = ESCAPED_SCRIPT_MARK.exec(html); mark; mark = ESCAPED_SCRIPT_MARK.exec(html)) {
    const closing = mark[0].startsWith("</");
    if (mark[0] === "-->" || (closing && !nested)) return mark.index;
    nested = !closing;
  }
  return html.length;
}
