import { unescape as percentDecode } from "node:querystring";
import type { HeaderFields } from "../model/capture.js";
import { withoutCredentials } from "../model/urls.js";
import { type FetchRequest, type Policy, urlOf } from "./fetcher.js";

/** The options that hold credentials. Whatever records a command or its options leaves these out. */
export const SECRET_OPTIONS = ["header", "cookies"] as const;

/** Services name their own headers, such as `x-api-key` and `private-token`, so no fixed list would do. */
const CREDENTIAL = /auth(?!or(s|ity)?\b)|cookie|token|secret|passw|session|signature|credential|jwt|[cx]srf|key$/i;

/** These only sound like credentials: a CORS rule, a challenge, the tags of caches, and the mark of a parked domain. */
const HARMLESS = /(^|-)(allow-credentials|(www|proxy)-authenticate|(surrogate|cache|adblock)-key|xkey)$/i;

/** Whether a header of a request or response may hold a secret. It then goes to no other site and into no WARC. */
export const isCredentialHeader = (name: string): boolean => CREDENTIAL.test(name) && !HARMLESS.test(name);

export function hasCredentials(request: FetchRequest): boolean {
  const { username, password } = urlOf(request);
  return Boolean(username || password) || Object.keys(request.headers ?? {}).some(isCredentialHeader);
}

/** Moves `user:password@` from the URL into a header, so that no later response, error or notice can hold it. */
export const credentials: Policy = (next) => async (request) => {
  const url = urlOf(request);
  if (!url.username && !url.password) return next(request);
  const pair = Buffer.from(percentDecode(`${url.username}:${url.password}`));
  url.username = "";
  url.password = "";
  return next({
    ...request,
    url: url.href,
    headers: { authorization: `Basic ${pair.toString("base64")}`, ...request.headers },
  });
};

/** A request may carry a key under any name, so of its headers only these are kept. */
const PLAIN_REQUEST = /^(host|user-agent|accept(-.*)?|referer|from|range|if-.*|cache-control|connection)$/i;

function headersWhere(headers: HeaderFields, wanted: (name: string) => boolean): Record<string, string> {
  const kept = Object.entries(headers).flatMap(([name, value]) =>
    value !== undefined && wanted(name) ? [[name, withoutCredentials(value)]] : [],
  );
  return Object.fromEntries(kept);
}

/** A response's headers without cookies and credentials. */
export const withoutSecrets = (headers: HeaderFields): Record<string, string> =>
  headersWhere(headers, (name) => !isCredentialHeader(name));

export const plainRequestHeaders = (headers: HeaderFields): Record<string, string> =>
  headersWhere(headers, (name) => PLAIN_REQUEST.test(name) && !isCredentialHeader(name));
