import { LimitError } from "../../../model/errors.js";
import type { PackedText } from "../../../model/packed.js";
import { webUrl, withoutFragment } from "../../../model/urls.js";
import { percentEncodeQuery } from "../encoding.js";
import type { EncodedPage } from "./markup.js";
import { Shortcut } from "./shortcut.js";

/**
 * Every link may repeat the base, so a small page could ask for gigabytes. This caps the number of links times the
 * length of the base.
 */
const MAX_COST = 128 * 1024 * 1024;
/** The parser's time grows with the square of a host's length, so that is what counts for one longer than DNS allows. */
const LONG_AUTHORITY = 255;

const AUTHORITY = /^(?:[a-z][a-z0-9+.-]*:|[/\\]{2})[/\\]*([^/\\?#]*)/i;
const OTHER_SCHEME = /^(?!https?:)[a-z][a-z0-9+.-]*:/i;
const NOT_ASCII = /[\u0080-\uffff]/;

/** U+FFFD in a URL, and in the query of one from a page that is not UTF-8. */
export const ENCODED_REPLACEMENT = /%EF%BF%BD|%26%2365533%3B/;

/** Turns the attribute values of one page into targets, as the URL standard serializes them. */
export class Resolver {
  private spent = 0;
  private readonly base: string | undefined;
  private readonly baseCost: number;
  /** The base, if it is http(s). */
  private readonly webBase: URL | undefined;

  /** @param baseHref An attribute value as it is written in `source`. */
  constructor(
    pageUrl: string,
    baseHref: string | undefined,
    private readonly source: EncodedPage,
  ) {
    const declared =
      baseHref === undefined ? null : URL.parse(this.parsable(trimmed(source.attribute(baseHref)), pageUrl), pageUrl);
    const base = declared && !/^(?:data|javascript):$/.test(declared.protocol) ? declared : URL.parse(pageUrl);
    this.base = base?.href;
    this.baseCost = this.base ? this.base.length + authorityCost(this.base) : 0;
    this.webBase = base && !OTHER_SCHEME.test(base.protocol) ? base : undefined;
  }

  /**
   * Adds the targets of the values whose starts and ends are in `places`. Returns the indexes of those that gave none,
   * being empty, invalid or not http(s).
   */
  resolve(places: number[], targets: PackedText): number[] {
    const shortcut = this.webBase && new Shortcut(this.webBase, this.source.markup, targets);
    const unresolved: number[] = [];
    for (let index = 0; 2 * index < places.length; index++) {
      const start = places[2 * index] as number;
      const end = places[2 * index + 1] as number;
      if (start < end) this.spend(this.baseCost);
      if (shortcut?.resolve(start, end)) continue;
      const target = this.parse(start, end);
      if (target === undefined) unresolved.push(index);
      else {
        shortcut?.flush();
        targets.add(target);
      }
    }
    shortcut?.flush();
    return unresolved;
  }

  /** The target of a value whose characters and entities have been decoded, as they are in a tree. */
  targetOf(value: string): string | undefined {
    this.spend(this.baseCost);
    return this.parseDecoded(value);
  }

  private parse(start: number, end: number): string | undefined {
    const written = this.source.markup.slice(start, end);
    return OTHER_SCHEME.test(written) ? undefined : this.parseDecoded(this.source.attribute(written));
  }

  private parseDecoded(value: string): string | undefined {
    const { base } = this;
    const link = trimmed(value);
    return link && !OTHER_SCHEME.test(link) ? webUrl(this.parsable(link, base), base)?.href : undefined;
  }

  private parsable(link: string, base: string | undefined): string {
    // Node's parser loses the `?` of a base with an empty query, which the standard keeps.
    if (base && (link === "" || link.startsWith("#"))) return withoutFragment(base) + link;
    this.spend(authorityCost(link));
    return withEncodedQuery(link, this.source);
  }

  private spend(cost: number): void {
    this.spent += cost;
    if (this.spent <= MAX_COST) return;
    throw new LimitError(
      `The page's links are past the limit of ${MAX_COST / 1024 / 1024} MB once resolved: ` +
        "its base address or a host name is too long for their number.",
    );
  }
}

/** Without what the URL parser ignores: controls and spaces at the ends, tabs and line ends anywhere. */
function trimmed(link: string): string {
  let start = 0;
  let end = link.length;
  while (start < end && link.charCodeAt(start) <= 0x20) start++;
  while (start < end && link.charCodeAt(end - 1) <= 0x20) end--;
  return link.slice(start, end).replace(/[\t\n\r]/g, "");
}

function authorityCost(link: string): number {
  const length = link.length > LONG_AUTHORITY ? (AUTHORITY.exec(link)?.[1]?.length ?? 0) : 0;
  return length > LONG_AUTHORITY ? length ** 2 : 0;
}

/** Browsers send a query in the page's encoding, but `URL` knows only UTF-8. */
export function withEncodedQuery(link: string, source: EncodedPage): string {
  const start = link.indexOf("?");
  if (start < 0) return link;
  const hash = link.indexOf("#");
  const end = hash < 0 ? link.length : hash;
  const query = link.slice(start, end);
  return NOT_ASCII.test(query)
    ? link.slice(0, start) + percentEncodeQuery(query, source.encoding()) + link.slice(end)
    : link;
}
