// Who may talk to the server, and what a browser lets its pages do.
import { randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";

/** Any port, since an SSH tunnel may give the server another. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

/** Sent with every response. */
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
export function archivedPolicy(host: string, base: string): string {
  // A policy can't name an IPv6 address.
  const [page, embed] = ["page", "embed"].map((as) =>
    host.startsWith("[") ? "'self'" : `http://${host}${base}/archived/${as}`,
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

/**
 * The path under which the app lies. Every user of a machine can connect to its loopback, so it is a secret. A cookie
 * would not do, since browsers send it to every port of a host.
 */
export const secretBase = (): string => `/${randomBytes(16).toString("hex")}`;

/** The rest of a path that starts with the secret. */
export function pathUnder(base: string, path: string): string | undefined {
  const start = Buffer.from(path).subarray(0, base.length);
  return start.length === base.length && timingSafeEqual(start, Buffer.from(base))
    ? path.slice(base.length) || "/"
    : undefined;
}

/** A `file` of the app holds no data, `data` is only read, and an `action` starts or stops work. */
export type RouteKind = "file" | "data" | "action";

/** Why the request is refused, if it is. */
export function refusalOf(
  { method, headers }: IncomingMessage,
  kind: RouteKind,
): [status: number, why: string] | undefined {
  const { host = "", origin, "sec-fetch-site": site = "none" } = headers;
  // By pointing its own name at this address (DNS rebinding), a site could read the app's data as its own.
  if (!OWN_HOST.test(host)) return [403, "backtrawl view answers only as 127.0.0.1 or localhost."];
  const foreign = (origin !== undefined && origin !== `http://${host}`) || (site !== "none" && site !== "same-origin");
  const reads = method === "GET" || method === "HEAD";
  if (foreign && !(reads && kind === "file")) return [403, "backtrawl view answers no other site."];
  if (kind !== "action") return reads ? undefined : [405, "This address is only read."];
  // An archived page shares the app's origin, but has no script that could set a header.
  return method === "POST" && headers["x-backtrawl"] ? undefined : [405, "Only the app itself can start or stop work."];
}
