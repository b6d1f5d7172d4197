// Most links are written as the URL standard would serialize them, and joining strings is far cheaper than parsing.
// These patterns admit only text that the parser would leave alone.

/** Not a dot segment, and nothing that gets percent-encoded. */
const SEGMENT = String.raw`(?!\.|%2[eE])[!$-.0-;=@-\[\]_a-z~]*`;
const QUERY_AND_FRAGMENT = String.raw`(?:\?[!$-&(-;=?-~]*)?(?:#[!#-;=?-_a-~]*)?$`;
/** Neither Punycode nor an IPv4 address, which the parser checks and rewrites. */
const HOST = String.raw`(?:(?!xn--)[a-z0-9-]+\.)+(?!xn--)[a-z][a-z0-9-]*`;

const WITH_HOST = new RegExp(`^(?:https?:)?//${HOST}(?:/${SEGMENT})+${QUERY_AND_FRAGMENT}`);
const ONLY_HOST = new RegExp(`^https?://${HOST}$`);
const WITHOUT_HOST = new RegExp(String.raw`^(?!//|[^/?#:]*:)(?:\.\./)*${SEGMENT}(?:/${SEGMENT})*${QUERY_AND_FRAGMENT}`);

/** Longer links are rare, and would grow the pattern engine's stack. */
const MAX_LENGTH = 4096;

/** Resolves a link that is plainly written, and gives undefined for any other. */
export type Shortcut = (link: string) => string | undefined;

/** @param base An http(s) URL. */
export function shortcutFrom(base: URL): Shortcut {
  const { protocol, pathname, href } = base;
  const root = href.slice(0, href.indexOf("/", protocol.length + 2));
  const folder = root + pathname.slice(0, pathname.lastIndexOf("/") + 1);
  const [document = href] = href.split("#", 1);

  function inFolder(link: string): string {
    let start = 0;
    let end = folder.length;
    for (; link.startsWith("../", start); start += 3) {
      end = Math.max(folder.lastIndexOf("/", end - 2), root.length) + 1;
    }
    return folder.slice(0, end) + link.slice(start);
  }

  return (link) => {
    if (link.length > MAX_LENGTH) return undefined;
    const first = link[0];
    if (WITH_HOST.test(link)) return first === "/" ? protocol + link : link;
    if (!WITHOUT_HOST.test(link)) return ONLY_HOST.test(link) ? `${link}/` : undefined;
    if (first === "/") return root + link;
    if (first === "?") return root + pathname + link;
    return first === "#" ? document + link : inFolder(link);
  };
}
