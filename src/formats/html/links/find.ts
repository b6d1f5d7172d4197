import { PackedText } from "../../../model/packed.js";
import { altText, anchorText } from "./anchor-text.js";
import { EncodedPage, type PageInfo } from "./markup.js";
import { Resolver } from "./resolve.js";
import { SoughtTags, TagReader } from "./tags.js";

const ANCHORS = ["a", "link", "area"] as const;
const EMBEDS = ["img", "script", "embed", "source", "frame", "iframe", "track"] as const;

export const LINK_ELEMENTS = [...ANCHORS, ...EMBEDS] as const;

export type LinkTag = (typeof LINK_ELEMENTS)[number];

/** Says for each link, given as the place where its tag's name ends, whether it lies in some part of the page. */
export type LinkZone = (source: EncodedPage, nameEnds: number[]) => boolean[];

/** Gives the target of an attribute's decoded value, or undefined if it is empty, invalid or not http(s). */
export type AddressResolver = (value: string) => string | undefined;

interface FindOptions {
  text?: boolean;
  /** Leaves out the links outside it. */
  zone?: LinkZone;
}

/** Parallel arrays, in document order. No string in them keeps the page in memory. */
interface PageLinks {
  targets: string[];
  tags: LinkTag[];
  /** What a reader sees in an `a`, the `alt` of an `img` or `area`, else empty. Only when asked for. */
  texts?: string[];
}

export interface PackedLinks extends Omit<PageLinks, "targets"> {
  targets: PackedText;
  /** Whether a link may hold bytes that can't be decoded. `undecodableFlaw` tells. */
  metReplacement: boolean;
}

/** The links as written. Each has its start and its end in `places`. */
interface WrittenLinks {
  places: number[];
  tags: LinkTag[];
  texts: string[];
  /** Only for a zone. */
  nameEnds: number[];
  base: string | undefined;
}

/** On most pages, the mean length of a target is below this. */
const ROOM_PER_LINK = 96;

const ADDRESS_ATTRIBUTES: ReadonlyMap<string, string> = new Map([
  ...[...ANCHORS, "base"].map((tag) => [tag, "href"] as const),
  ...EMBEDS.map((tag) => [tag, "src"] as const),
]);
const LINK_TAGS = new SoughtTags(ADDRESS_ATTRIBUTES.keys(), ADDRESS_ATTRIBUTES);

/** The attribute that holds the link of an element with this name. */
export const addressAttributeOf = (name: string): string | undefined =>
  name === "base" ? undefined : ADDRESS_ATTRIBUTES.get(name);

export function kindOf(tag: LinkTag): "anchor" | "embed" {
  return tag === "a" || tag === "link" || tag === "area" ? "anchor" : "embed";
}

/**
 * Every http(s) link in a page, resolved against its first `<base href>`.
 * Throws a `LimitError` when the number of links times the length of the base is past 128 MB.
 */
export function findLinks(bytes: Buffer, page: PageInfo, options: FindOptions = {}): PageLinks {
  const { metReplacement: _, ...links } = findPackedLinks(bytes, page, options);
  return { ...links, targets: links.targets.strings() };
}

/** What `findLinks` finds, before the targets are made strings. */
export function findPackedLinks(bytes: Buffer, page: PageInfo, { text = false, zone }: FindOptions = {}): PackedLinks {
  const source = new EncodedPage(bytes, page);
  const { places, tags, texts, nameEnds, base } = scan(source, text, zone !== undefined);
  if (zone && tags.length > 0) {
    // An empty value gives no target.
    for (const [index, isInside] of zone(source, nameEnds).entries())
      if (!isInside) places[2 * index + 1] = places[2 * index] as number;
  }
  const targets = new PackedText(tags.length * ROOM_PER_LINK);
  const unresolved = new Resolver(page.url, base, source).resolve(places, targets);
  removeAt(tags, unresolved);
  const { metReplacement } = source;
  if (!text) return { targets, tags, metReplacement };
  removeAt(texts, unresolved);
  return { targets, tags, texts, metReplacement };
}

/** @param indexes In rising order. */
function removeAt(values: string[], indexes: number[]): void {
  let removed = 0;
  for (let index = indexes[0] ?? values.length; index < values.length; index++) {
    if (removed < indexes.length && index === indexes[removed]) removed++;
    else values[index - removed] = values[index] as string;
  }
  values.length -= removed;
}

/** Resolves addresses from a page's tree as `findLinks` does. The page is scanned for its base at the first. */
export function addressResolver(bytes: Buffer, page: PageInfo): AddressResolver {
  let resolver: Resolver | undefined;
  return (value) => {
    if (!resolver) {
      const source = new EncodedPage(bytes, page);
      resolver = new Resolver(page.url, scan(source, false, false).base, source);
    }
    return resolver.targetOf(value);
  };
}

/** No link can be resolved before the page's end, since a late `base` also counts for those before it. */
function scan(source: EncodedPage, withText: boolean, withNameEnds: boolean): WrittenLinks {
  const reader = new TagReader(source.markup);
  const written: WrittenLinks = { places: [], tags: [], texts: [], nameEnds: [], base: undefined };
  while (reader.nextOf(LINK_TAGS)) {
    const { name, valueStart, valueEnd } = reader;
    if (valueStart < 0) continue;
    if (name === "base") {
      written.base ??= source.markup.slice(valueStart, valueEnd);
      continue;
    }
    written.places.push(valueStart, valueEnd);
    written.tags.push(name as LinkTag);
    if (withNameEnds) written.nameEnds.push(reader.nameEnd);
    if (withText) written.texts.push(textAt(reader, source));
  }
  return written;
}

function textAt(reader: TagReader, source: EncodedPage): string {
  if (reader.name === "a") return anchorText(reader, source);
  return reader.name === "img" || reader.name === "area" ? altText(reader, source) : "";
}
