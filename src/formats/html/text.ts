import { bodyOf, type Element, isElement, isText, type Parent, parsePage } from "./tree.js";

const words = (list: string): Set<string> => new Set(list.split(/\s+/));

const NEVER_SHOWN = words("script style template head title desc noscript noframes noembed iframe datalist rp");

const BLOCKS = words(`address article aside blockquote body br button caption center dd details dialog dir div dl dt
  fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main marquee menu nav ol
  optgroup option p plaintext pre search section select summary table tbody td text textarea tfoot th thead tr ul xmp`);

const HIDING_STYLE = /(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)\s*(?:!\s*important\s*)?(?:;|$)/i;

/** Whether the element's own markup hides it. Style sheets are not read. */
export function isHidden(element: Element): boolean {
  if (NEVER_SHOWN.has(element.tagName)) return true;
  return element.attrs.some(({ name, value }) => {
    return name === "hidden" ? value !== "until-found" : name === "style" && HIDING_STYLE.test(value);
  });
}

/** Whether the element parts the words before it from those after it. */
export function isBlock(element: Element): boolean {
  return BLOCKS.has(element.tagName);
}

/** One space for each run of white space, no-break spaces too, and no soft hyphens. */
export function collapse(text: string): string {
  return text
    .replaceAll("\u00ad", "")
    .replace(/\s{2,}|[^\S ]/g, " ")
    .trim();
}

function shownText(parent: Parent): string {
  let text = "";
  for (const child of parent.childNodes) {
    if (isText(child)) text += child.value;
    else if (isElement(child) && !isHidden(child)) text += isBlock(child) ? ` ${shownText(child)} ` : shownText(child);
  }
  return text;
}

/** The text that a reader would see of `parent`, were it shown itself. */
export function textOf(parent: Parent): string {
  return collapse(shownText("content" in parent ? parent.content : parent));
}

/** The text that a reader sees of a whole page. Throws a `LimitError` for a page past the parser's limits. */
export function pageText(page: string): string {
  // A body that is hidden until a script has run still holds the page's text.
  const body = bodyOf(parsePage(page));
  return body ? textOf(body) : "";
}
