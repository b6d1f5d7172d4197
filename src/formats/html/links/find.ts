import { resolverFor } from "./resolve.js";
import { type Page, type Source, sourceOf } from "./source.js";
import { allBut, TagReader } from "./tags.js";
import { altText, anchorText } from "./text.js";

const ANCHORS = ["a", "link", "area"] as const;
const EMBEDS = ["img", "script", "embed", "source", "frame", "iframe", "track"] as const;

export type LinkTag = (typeof ANCHORS)[number] | (typeof EMBEDS)[number];

/** Parallel arrays, in document order. No string in them keeps the page in memory. */
export interface PageLinks {
  targets: string[];
  tags: LinkTag[];
  /** What a reader sees in an `a`, the `alt` of an `img` or `area`, else empty. Only when asked for. */
  texts?: string[];
}

const ADDRESS_ATTRIBUTES: ReadonlyMap<string, string> = new Map([
  ...[...ANCHORS, "base"].map((tag) => [tag, "href"] as const),
  ...EMBEDS.map((tag) => [tag, "src"] as const),
]);
const LINKLESS = allBut(ADDRESS_ATTRIBUTES.keys());

export function kindOf(tag: LinkTag): "anchor" | "embed" {
  return tag === "a" || tag === "link" || tag === "area" ? "anchor" : "embed";
}

/**
 * Every http(s) link in a page, resolved against its first `<base href>`.
 * Throws a `LimitError` when the number of links times the length of the base is past 128 MB.
 */
export function findLinks(bytes: Buffer, page: Page, options: { text?: boolean } = {}): PageLinks {
  const source = sourceOf(bytes, page);
  const written = scan(source, options.text ?? false);
  const resolve = resolverFor(page.url, written.base, source);
  const links: PageLinks = options.text ? { targets: [], tags: [], texts: [] } : { targets: [], tags: [] };
  for (let index = 0; index < written.tags.length; index++) {
    const target = resolve(written.targets[index] ?? "");
    if (!target) continue;
    links.targets.push(detached(target));
    links.tags.push(written.tags[index] as LinkTag);
    links.texts?.push(detached(written.texts[index] ?? ""));
  }
  return links;
}

/** The links as written. None can be resolved before the end, since a late `base` also counts for those before it. */
function scan(source: Source, withText: boolean): Required<PageLinks> & { base: string | undefined } {
  const reader = new TagReader(source.bytes, ADDRESS_ATTRIBUTES);
  const targets: string[] = [];
  const tags: LinkTag[] = [];
  const texts: string[] = [];
  let base: string | undefined;
  for (reader.skip(LINKLESS); reader.next(); reader.skip(LINKLESS)) {
    const { name, value } = reader;
    if (value === undefined) continue;
    if (name === "base") {
      base ??= value;
      continue;
    }
    targets.push(value);
    tags.push(name as LinkTag);
    if (withText) texts.push(textAt(reader, source));
  }
  return { targets, tags, texts, base };
}

function textAt(reader: TagReader, source: Source): string {
  if (reader.name === "a") return anchorText(reader, source);
  return reader.name === "img" || reader.name === "area" ? altText(reader, source) : "";
}

/** V8 keeps a whole page alive for the sake of one slice of it. Slicing a joined string makes it copy the text. */
function detached(text: string): string {
  return ` ${text}`.slice(1);
}
