import type { EncodedPage } from "./markup.js";
import type { TagReader } from "./tags.js";

const names = (list: string): ReadonlySet<string> => new Set(list.split(" "));

/** Elements that set their text apart, and whose end is also the end of an anchor left open in them. */
const BLOCKS = names(
  "address article aside blockquote body button caption center dd details div dl dt fieldset figcaption figure footer " +
    "form h1 h2 h3 h4 h5 h6 header html li main nav ol p pre section summary table tbody td tfoot th thead tr ul",
);
const BREAKS = names("br hr option");
const NEVER_SHOWN = names("template noembed noframes iframe desc datalist rp");
const EMPTY = names("area base br col embed frame hr img input link meta param source track wbr");
const HIDING_STYLE = /(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)\b/i;
/** Elements that end the one before them, unless their list or table is inside the anchor. */
const CONTAINERS: ReadonlyMap<string, string[]> = new Map([
  ["li", ["ul", "ol"]],
  ["dt", ["dl"]],
  ["dd", ["dl"]],
  ["tr", ["table"]],
  ["td", ["table"]],
  ["th", ["table"]],
]);

const collapsed = (text: string): string => text.replaceAll("\u00ad", "").replace(/\s+/g, " ").trim();

/**
 * The text that a reader sees in the anchor that `start` is at, or else the `alt` of its first image that has one.
 * An anchor that isn't closed ends at the next anchor, or with the block, cell or list item around it.
 */
export function anchorText(start: TagReader, source: EncodedPage): string {
  const tags = start.fork();
  const opened = new Map<string, number>();
  let text = "";
  let alt = "";

  for (let from = tags.end; ; from = tags.end) {
    const more = tags.next();
    const { name, closing } = tags;
    if (tags.start > from) text += source.text(tags.page.slice(from, tags.start));
    if (!more || name === "a" || (closing && NEVER_SHOWN.has(name))) break;

    if (isHidden(tags)) {
      if (!passOver(tags)) break;
    } else if (BLOCKS.has(name)) {
      // Any heading's end tag ends any heading.
      const block = name.replace(/\d/, "");
      const depth = (opened.get(block) ?? 0) + (closing ? -1 : 1);
      if (depth < 0 || CONTAINERS.get(name)?.every((container) => !opened.get(container))) break;
      opened.set(block, depth);
      text += " ";
    } else if (BREAKS.has(name)) text += " ";
    else if (!closing && name === "img") alt ||= altText(tags, source);
  }
  return collapsed(text) || alt;
}

/** Whether the element's own markup hides it. Style sheets are not read. */
function isHidden(tags: TagReader): boolean {
  const { name, closing } = tags;
  if (!name || closing) return false;
  if (NEVER_SHOWN.has(name)) return true;
  return tags.attribute("hidden") !== undefined || HIDING_STYLE.test(tags.attribute("style") ?? "");
}

/** Moves to the element's end. False if the anchor ends first. */
function passOver(tags: TagReader): boolean {
  const { name } = tags;
  let depth = EMPTY.has(name) || tags.selfClosing ? 0 : 1;
  while (depth > 0) {
    if (!tags.next() || tags.name === "a") return false;
    if (tags.name === name) depth += tags.closing ? -1 : 1;
  }
  return true;
}

export function altText(tags: TagReader, source: EncodedPage): string {
  return collapsed(source.attribute(tags.attribute("alt") ?? ""));
}
