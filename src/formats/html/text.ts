// The text that a reader sees in a page's tree.

import { bodyOf, type Element, isElement, isText, type Parent, parsePage } from "./tree.js";
import { BLOCKS, collapse, hides } from "./visibility.js";

/** Whether the element's own markup hides it. */
export function isHidden({ tagName, attrs }: Element): boolean {
  let hidden: string | undefined;
  let style: string | undefined;
  for (const { name, value } of attrs) {
    if (name === "hidden") hidden = value;
    else if (name === "style") style = value;
  }
  return hides(tagName, hidden, style);
}

/** Whether the element parts the words before it from those after it. */
export function isBlock(element: Element): boolean {
  return BLOCKS.has(element.tagName);
}

/** The text under `parent` that isn't hidden, with `gap` around each block. */
function shownText(parent: Parent, gap: string): string {
  let text = "";
  for (const child of parent.childNodes) {
    if (isText(child)) text += child.value;
    else if (isElement(child) && !isHidden(child)) {
      text += isBlock(child) ? gap + shownText(child, gap) + gap : shownText(child, gap);
    }
  }
  return text;
}

/** The text that a reader would see of `parent`, were it shown itself. */
export function textOf(parent: Parent): string {
  return collapse(shownText("content" in parent ? parent.content : parent, " "));
}

/** The same text, as a line for each block. */
export function textLines(parent: Parent): string[] {
  // The parser leaves no NUL in any text.
  return shownText(parent, "\0").split("\0").map(collapse).filter(Boolean);
}

/** The text that a reader sees of a whole page. Throws a `LimitError` for a page past the parser's limits. */
export function pageText(page: string | Buffer): string {
  // With scripting off, a tag inside a `noscript` could end it early, or keep it open to the end of the page.
  const body = bodyOf(parsePage(page, undefined, { scriptingEnabled: true }));
  // A body that is hidden until a script has run still holds the page's text.
  return body ? textOf(body) : "";
}
