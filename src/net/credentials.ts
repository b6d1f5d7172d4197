import { unescape as percentDecode } from "node:querystring";
import { type Ask, type Policy, urlOf } from "./fetcher.js";

/** Services name their own headers, such as `x-api-key` and `private-token`, so no fixed list would do. */
export const isCredentialHeader = (name: string): boolean =>
  /auth|cookie|token|secret|passw|session|signature|credential|jwt|[cx]srf|key$/i.test(name);

export function hasCredentials(ask: Ask): boolean {
  const { username, password } = urlOf(ask);
  return Boolean(username || password) || Object.keys(ask.headers ?? {}).some(isCredentialHeader);
}

/** Moves `user:password@` from the URL into a header, so that no later reply, error or notice can hold it. */
export const credentials: Policy = (next) => async (ask) => {
  const url = urlOf(ask);
  if (!url.username && !url.password) return next(ask);
  const pair = Buffer.from(percentDecode(`${url.username}:${url.password}`));
  url.username = "";
  url.password = "";
  return next({
    ...ask,
    url: url.href,
    headers: { authorization: `Basic ${pair.toString("base64")}`, ...ask.headers },
  });
};
