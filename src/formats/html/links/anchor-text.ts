import { BLOCKS, collapse, hides, tagNames } from "../visibility.js";
import type { EncodedPage } from "./markup.js";
import type { TagReader } from "./tags.js";

const VOID = tagNames("area base basefont bgsound br col embed hr img input keygen link meta param source track wbr");
/** Tags that make no element inside a page's body. */
const IGNORED = tagNames("html head body frameset frame");
/** Elements whose end is also the end of an anchor that was left open in them. */
const ENCLOSING = tagNames(`address article aside blockquote button caption center dd details dialog dir div dl dt
  fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup li listing main marquee menu nav ol p pre search
  section select summary table tbody td tfoot th thead tr ul template noscript noembed noframes iframe desc datalist rp`);
const ENDS_PARAGRAPH = tagNames(`address article aside blockquote center dd details dialog dir div dl dt fieldset
  figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol p plaintext pre search
  section summary table ul xmp`);

/** Elements that need no end tag: for each, those that its start ends, and the containers that hold them all. */
const ITEMS = new Map(
  [
    ["li", "ul ol menu dir"],
    ["dt dd", "dl"],
    ["tr", "table"],
    ["td th", "table"],
    ["option", "select datalist"],
    ["rp rt", "ruby"],
  ].flatMap(([items = "", containers = ""]) => {
    return items
      .split(" ")
      .map((name) => [name, { peers: tagNames(items), containers: tagNames(containers) }] as const);
  }),
);
const HEADINGS = tagNames("h1 h2 h3 h4 h5 h6");
/** No more open elements than this are searched for the one that a tag ends, which keeps the time linear. */
const SEARCHED = 64;

/** The elements that are open inside an anchor, and the text that they have shown. */
class AnchorContent {
  text = "";
  private readonly open: string[] = [];
  /** The depth of the outermost hidden element. */
  private hiddenAt = Infinity;

  get isShown(): boolean {
    return this.hiddenAt === Infinity;
  }

  /** The depth of the innermost open element that passes the test, or -1. */
  depthOf(test: (name: string) => boolean): number {
    const { open } = this;
    for (let depth = open.length - 1; depth >= Math.max(open.length - SEARCHED, 0); depth--) {
      if (test(open[depth] as string)) return depth;
    }
    return -1;
  }

  /** Returns the element's depth. */
  enter(name: string, hidden: boolean): number {
    if (hidden) this.hiddenAt = Math.min(this.hiddenAt, this.open.length);
    if (this.isShown && BLOCKS.has(name)) this.text += " ";
    return this.open.push(name) - 1;
  }

  /** Ends the element at this depth and all inside it. At -1 it ends none. */
  leave(depth: number): void {
    while (depth >= 0 && this.open.length > depth) {
      if (BLOCKS.has(this.open.pop() as string) && this.isShown) this.text += " ";
      if (this.open.length === this.hiddenAt) this.hiddenAt = Infinity;
    }
  }
}

/**
 * The text that a reader sees in the anchor that `start` is at, or else the `alt` of its first image that has one.
 * An anchor that isn't closed ends at the next anchor, or with the block, cell or list item around it.
 */
export function anchorText(start: TagReader, page: EncodedPage): string {
  const tags = start.fork();
  const content = new AnchorContent();
  const attribute = (name: string): string | undefined => {
    const written = tags.attribute(name);
    return written && page.attribute(written);
  };
  let alt = "";
  /** The text before an item whose list lies outside the anchor. The anchor ends there, unless it has an end tag. */
  let beforeItem: { text: string; alt: string } | undefined;

  for (let from = tags.end; ; from = tags.end) {
    const more = tags.next();
    const { name, closing } = tags;
    if (tags.start > from && content.isShown) content.text += page.text(page.markup.slice(from, tags.start));
    if (more && closing && name === "a") return collapse(content.text) || alt;
    if (!more || name === "a") break;
    if (!name || IGNORED.has(name)) continue;

    if (closing && name !== "br") {
      const depth = content.depthOf((open) => open === name || (HEADINGS.has(open) && HEADINGS.has(name)));
      if (depth < 0 && ENCLOSING.has(name)) break;
      content.leave(depth);
      continue;
    }

    const item = ITEMS.get(name);
    if (item) {
      const container = content.depthOf((open) => item.containers.has(open));
      const peer = content.depthOf((open) => item.peers.has(open));
      if (peer > container) content.leave(peer);
      if (container < 0 && item.containers.has("table")) break;
      if (container < 0) beforeItem ??= { text: content.text, alt };
    }
    if (ENDS_PARAGRAPH.has(name)) content.leave(content.depthOf((open) => open === "p"));
    const depth = content.enter(name, hides(name, attribute("hidden"), attribute("style")));
    if (content.isShown && name === "img") alt ||= altText(tags, page);
    if (content.isShown && tags.end > tags.contentStart) content.text += rawText(tags, page);
    if (VOID.has(name) || (tags.selfClosing && (name === "svg" || tags.inSvg || page.isXhtml))) content.leave(depth);
  }
  return beforeItem ? collapse(beforeItem.text) || beforeItem.alt : collapse(content.text) || alt;
}

/** The content of a `textarea`, `xmp` or `plaintext`. Only the first has entities. */
function rawText({ name, contentStart, end }: TagReader, page: EncodedPage): string {
  const written = page.markup.slice(contentStart, end);
  return page.text(name === "textarea" ? written : written.replaceAll("&", "&amp;"));
}

export function altText(tags: TagReader, page: EncodedPage): string {
  return collapse(page.attribute(tags.attribute("alt") ?? ""));
}
