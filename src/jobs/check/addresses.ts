// What the shape of a URL says about it.

import { isLoginAddress } from "../../formats/login-words.js";
import { hostOf } from "../../model/sites.js";
import { pageKey } from "../../model/urls.js";

const RESOLVERS =
  /^(dx\.|www\.)?(doi\.org|hdl\.handle\.net|purl\.org|w3id\.org|n2t\.net|nbn-resolving\.(org|de)|bit\.ly|t\.co|tinyurl\.com|goo\.gl|ow\.ly|is\.gd|buff\.ly)$/;
/** `/`, `/index.html`, and the same for one language, as `/en-us/home`. */
const HOME_PATH =
  /^(\/(en|de|fr|es|it|pt|nl|sv|da|no|fi|pl|cs|ru|tr|ar|ja|zh|ko)([-_][a-z]{2})?)?(\/(index|default|home|homepage|main|start|welcome)(\.\w+)?)?\/?$/i;
/** A query that picks a page, as `?p=12` does and `?lang=en` doesn't. */
const PAGE_QUERY = /[?&](p|q|page|title|article|(?!\w*clid|\w*sess|sid|utm_)\w*id)=[^&]/i;
const CONSENT_OR_PAYWALL = /\/\/consent\.|\/(\w+[._-])?(consent|cookieabsent|paywall)(\.\w+)?(\/|$)/i;

/** Whether the address exists only to lead to another, as a DOI's and a short link do. */
export const isResolver = (url: string): boolean =>
  RESOLVERS.test(hostOf(url)) || /^\/10\.\d{4,9}\//.test(new URL(url).pathname);

export function isHome(url: string): boolean {
  const { pathname, search } = new URL(url);
  return HOME_PATH.test(pathname) && !PAGE_QUERY.test(search);
}

/** Whether the address is named like a page that asks for a login or for consent. */
export function isWall(url: string): boolean {
  const { origin, pathname } = new URL(url);
  return isLoginAddress(origin + pathname) || CONSENT_OR_PAYWALL.test(origin + pathname);
}

/** Scheme, `www.` and a closing slash aside. */
export function isSameAddress(a: string, b: string): boolean {
  const keyOf = (url: string): string =>
    pageKey(url.replace(/\/\/[^/@]*@/, "//")).replace(/^([^?]*?)\/?(\?|$)/, "$1$2");
  return keyOf(a) === keyOf(b);
}

/**
 * The folder in which to ask for a made-up name: the first of the URL's path, which is often an application of its own.
 * A deeper one, or one with a number, may name the page itself, as in `/questions/123/any-title`.
 */
export function probedFolder(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + (/^\/[a-z~_-]{1,20}\/(?=[^/])/i.exec(pathname)?.[0] ?? "/");
}
