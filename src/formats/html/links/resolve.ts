import { LimitError } from "../../../model/errors.js";
import type { PackedText } from "../../../model/packed.js";
import { webUrl, withoutFragment } from "../../../model/urls.js";
import { percentEncodeQuery } from "../encoding.js";
import { Shortcut } from "./shortcut.js";
import type { Source } from "./source.js";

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

/**
 * Adds the target of the attribute value from `start` to `end`, as the URL standard serializes it. False if it is
 * empty, invalid or not http(s).
 */
export type Resolver = (start: number, end: number, targets: PackedText) => boolean;

/** `baseHref` is an attribute value as it is written in `source`. */
export function resolverFor(pageUrl: string, baseHref: string | undefined, source: Source): Resolver {
  let spent = 0;
  function spend(cost: number): void {
    spent += cost;
    if (spent <= MAX_COST) return;
    throw new LimitError(
      `The page's links are past the limit of ${MAX_COST / 1024 / 1024} MB once resolved: ` +
        "its base address or a host name is too long for their number.",
    );
  }

  function parsable(link: string, base: string | undefined): string {
    // Node's parser loses the `?` of a base with an empty query, which the standard keeps.
    if (base && (link === "" || link.startsWith("#"))) return withoutFragment(base) + link;
    spend(authorityCost(link));
    return withEncodedQuery(link, source.encoding);
  }

  const declared =
    baseHref === undefined ? null : URL.parse(parsable(trimmed(source.attribute(baseHref)), pageUrl), pageUrl);
  const base = declared && !/^(?:data|javascript):$/.test(declared.protocol) ? declared : URL.parse(pageUrl);
  const baseUrl = base?.href;
  const baseCost = baseUrl ? baseUrl.length + authorityCost(baseUrl) : 0;
  const shortcut = base && !OTHER_SCHEME.test(base.protocol) ? new Shortcut(base) : undefined;

  function parse(start: number, end: number, targets: PackedText): boolean {
    const link = trimmed(source.attribute(source.page.slice(start, end)));
    const target = link && !OTHER_SCHEME.test(link) && webUrl(parsable(link, baseUrl), baseUrl);
    if (target) targets.add(target.href);
    return Boolean(target);
  }

  return (start, end, targets) => {
    if (start === end) return false;
    spend(baseCost);
    return shortcut?.resolve(source.page, start, end, targets) || parse(start, end, targets);
  };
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
function withEncodedQuery(link: string, encoding: () => string): string {
  const start = link.indexOf("?");
  if (start < 0) return link;
  const hash = link.indexOf("#");
  const end = hash < 0 ? link.length : hash;
  const query = link.slice(start, end);
  return NOT_ASCII.test(query) ? link.slice(0, start) + percentEncodeQuery(query, encoding()) + link.slice(end) : link;
}
