import type { IncomingMessage } from "node:http";

/** Any port, since an SSH tunnel may give the server another. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

/** Sent with every answer. */
export const SAFE_HEADERS = {
  "content-security-policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-dns-prefetch-control": "off",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

/** The app runs its own script, and frames archived pages. The platform chart is an image. */
export const APP_POLICY = `default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:;
  connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`.replace("\n", "");

/**
 * An archived page may load embeds and frames from the collection, by those two paths, and nothing else. It keeps the
 * app's origin so that the app can see what is clicked in it, which is safe only because no script may run in it.
 */
export function archivedPolicy(host: string): string {
  // A policy can't name an IPv6 address.
  const [page, embed] = ["page", "embed"].map((as) =>
    host.startsWith("[") ? "'self'" : `http://${host}/archived/${as}`,
  );
  return [
    "sandbox allow-same-origin",
    "default-src 'none'",
    `style-src ${embed} data: 'unsafe-inline'`,
    ...["img-src", "font-src", "media-src"].map((kind) => `${kind} ${embed} data:`),
    `frame-src ${page}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'self'",
  ].join("; ");
}

/** Why the request is refused, if it is. `isScreen` says that it asks for the app itself, which holds no data. */
export function refusalOf(
  { method, headers }: IncomingMessage,
  isScreen: boolean,
): [status: number, why: string] | undefined {
  const { host = "", origin, "sec-fetch-site": site = "none" } = headers;
  // Another name for this address is how a site would make the browser take it for its own.
  if (!OWN_HOST.test(host)) return [403, "backtrawl view answers only as 127.0.0.1 or localhost."];
  const foreign = (origin !== undefined && origin !== `http://${host}`) || (site !== "none" && site !== "same-origin");
  const reads = method === "GET" || method === "HEAD";
  if (foreign && !(reads && isScreen)) return [403, "backtrawl view answers no other site."];
  return reads ? undefined : [405, "backtrawl view only reads."];
}
