import { createRequire } from "node:module";
import { isIP } from "node:net";
import { commonCrawlAddress, WAYBACK } from "../../archives/addresses.js";
import { isPlainMementoAddress, type MementoAddress, parseMementoAddress } from "../../model/archive.js";
import { UsageError } from "../../model/errors.js";
import { webUrl, withoutCredentials } from "../../model/urls.js";
import type { Settings } from "../settings.js";

const FILE_ENDING = /\.(gz|zstd?|xz|bz2|zip|db|js)$/i;
// Two letters cover countries that are gone, such as .yu, whose sites archives still hold.
const UNLISTED_SUFFIX = /\.([a-z]{2}|example|test|invalid|local|localhost|internal)$/i;

// The list of suffixes takes a while to load, and most runs name no bare host.
const isListed = (host: string): boolean | null =>
  (createRequire(import.meta.url)("tldts") as typeof import("tldts")).parse(host).isIcann;

/** The URL that the text names, with or without a scheme. Undefined for what looks like a file's name. */
export function urlIn(text: string): URL | undefined {
  if (/^https?:/i.test(text)) return webUrl(text);
  const [, authority] = /^(?:\/\/(?=\w))?((?:\*\.)?[^\s/\\?#@.][^\s/\\?#@]*)(?:[/?#]|$)/.exec(text) ?? [];
  const url = authority && webUrl(`http://${text.replace(/^\/\//, "")}`);
  if (!url) return undefined;
  const host = authority.replace(/:\d+$/, "").replace(/^\[|[\].]$/g, "");
  if (host === "localhost" || isIP(host)) return url;
  if (!host.includes(".") || (FILE_ENDING.test(text) && text === host && !/^www\./i.test(host))) return undefined;
  return UNLISTED_SUFFIX.test(host) || isListed(url.hostname.replace(/^\*\./, "")) ? url : undefined;
}

/** As `urlIn`, for an argument that must be a URL. */
export function requiredUrl(given: string | URL): URL {
  const url = urlIn(String(given).trim());
  if (url) return url;
  throw new UsageError(
    `"${withoutCredentials(String(given))}" is not a web address. Give one that starts with https://.`,
  );
}

/**
 * The memento at this address, if it lies in the Wayback Machine or one of `archives`; in any archive, without them.
 * A timestamp that ends in `*`, as on Wayback's calendar pages, stands for all captures.
 */
export function mementoAt(address: string, archives?: readonly string[]): MementoAddress | undefined {
  const usual = address.replace(/^(?:https?:\/\/)?(?:web|wayback)\.archive\.org\/web\//i, `${WAYBACK}/`);
  const starred = /^([^?#*]*\/)(\d*\*)(\/.+)$/.exec(usual);
  const memento = parseMementoAddress(starred ? `${starred[1]}0000${starred[3]}` : usual);
  const url = memento && webUrl(memento.url);
  if (!memento || !url) return undefined;
  const known = !archives || [...archives, WAYBACK, commonCrawlAddress()].includes(memento.archive);
  if (!known && !memento.archive.startsWith("file:")) return undefined;
  return { archive: memento.archive, timestamp: starred?.[2] ?? memento.timestamp, url: url.href };
}

/**
 * As `mementoAt`, for an address that the user gave. The Reader tells an unknown archive's memento by its response. Where
 * the address itself won't be asked, its shape has to do.
 */
export function typedMemento(address: string, settings: Settings, isListed = false): MementoAddress | undefined {
  const { archives, at, range, mode } = settings;
  const isUnasked = isListed || at !== undefined || range !== undefined || mode === "archive-only";
  return mementoAt(address, isUnasked && isPlainMementoAddress(address) ? undefined : archives);
}

// A star that stands for a folder or a file's name, or one of two that enclose a word. Any other may be the URL's own,
// as in `/wiki/M*A*S*H` or `?q=a*b`.
const WILDCARD_IN_PATH = /\*\/(?!https?:)|\*\.\w+$|\/\*[^/*]+\*$/;

/** Says how to ask for what a wildcard in the middle of a typed URL means. Undefined if it has none. */
export function wildcardProblem(text: string, archives: readonly string[]): string | undefined {
  if (!text.includes("*")) return undefined;
  const memento = mementoAt(text, archives);
  if (memento && !memento.timestamp.endsWith("*")) return undefined;
  const url = urlIn(memento?.url ?? text) ?? (urlIn(text.replaceAll(".*.", ".")) && webUrl(`http://${text}`));
  if (!url) return undefined;
  const { host, pathname, search } = url;
  const site = host.replace(/^\*\./, "");
  const narrowsDomain = site !== host && !/^\/\*?$/.test(pathname + search);
  if (!site.includes("*") && !narrowsDomain && !WILDCARD_IN_PATH.test(pathname)) return undefined;

  const rule = "A * can only begin a URL, as in *.example.org, or end it, as in example.org/news/* (--scope prefix).";
  const domain = host.replace(/^.*\*[^.]*\.?/, "");
  if (domain !== host && !domain.includes(".")) return `${rule} Name each site.`;
  const wide = domain === host ? host + pathname.slice(0, pathname.indexOf("*") + 1) : `*.${domain}`;
  const whole = `${site.replace(/^www\./, "")}${pathname}${search}`;
  const pattern = whole.replace(/[^\w/*%=&:-]/g, (sign) => (sign === "'" ? "." : `\\${sign}`)).replace(/\*+/g, ".*");
  return (
    `${rule} List these pages with: backtrawl mementos '${wide}' --match '${pattern}' -o pages.csv, ` +
    "and give that table as input. If the * is part of the address, write it as %2A."
  );
}
