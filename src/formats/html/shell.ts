// Pages that are an empty frame, which only a script would fill.
import type { Flaw } from "../../model/flaws.js";
import { TagReader } from "./links/tags.js";
import { tagNames } from "./visibility.js";

const PLACEHOLDER =
  /^(?:loading\W{0,3}|please wait\W{0,3}|[^.!]{0,40}(?:enable javascript|javascript (?:is required|enabled))[^.!]{0,40}[.!]?)?$/i;
/** What a spinner is made of. */
const DECORATION = tagNames("div span i p noscript script");

/** Stands at the start of the HTML of a page that a browser has drawn. */
export const DRAWN_MARK = "<!--drawn by backtrawl-->";

/** Whether a text is empty, or only stands in until a script has run. */
export const isPlaceholder = (text: string): boolean => PLACEHOLDER.test(text);

/** The flaw of a page that shows no text, and has a script and an empty element for it to fill. */
export function shellFlaw(bytes: Buffer, visibleText: string): Flaw | undefined {
  if (!isPlaceholder(visibleText)) return undefined;
  const tags = new TagReader(bytes);
  let [hasScript, hasMount] = [false, false];
  /** The last element that a script could find, and what is open inside it, while it holds only decoration. */
  let open: string[] = [];
  while (tags.next()) {
    const { name, closing } = tags;
    if (!name) continue;
    hasScript ||= name === "script";
    if (closing) {
      if (open.pop() !== name) open = [];
      else hasMount ||= open.length === 0;
    } else if (name.includes("-") || ((name === "div" || name === "main") && tags.attribute("id"))) open = [name];
    else if (open.length > 0 && DECORATION.has(name)) open.push(name);
    else open = [];
  }
  if (!hasScript || !hasMount) return undefined;
  const message = bytes.subarray(0, 64).includes(DRAWN_MARK)
    ? "It shows no text, though its scripts have run. Try --wait-for, or another date or archive."
    : "It shows no text until a script has run. Pass --render to read it in a browser.";
  return { kind: "shell", message };
}
