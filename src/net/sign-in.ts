// Adds cookies and credentials to each request as it leaves, and takes them out of its response. No other policy sees them.

import { unescape as percentDecode } from "node:querystring";
import type { HeaderFields } from "../model/capture.js";
import { RecentMap } from "../model/recent.js";
import { webUrl, withoutFragment } from "../model/urls.js";
import { cookiesNotIn, pairsIn } from "./cookies.js";
import { type Credentials, isCredentialHeader } from "./credentials.js";
import { type Fetcher, type FetchRequest, type FetchResponse, onlyReads, type Policy } from "./fetcher.js";

/** These say how to read a response, so they stay even if they repeat a header such as `Accept` or `Accept-Language`. */
const STRUCTURAL =
  /^(content-(type|length|encoding|language|range)|transfer-encoding|retry-after|location|refresh|access-control-allow-.*)$/;
/** A shorter secret is looked for only as a whole word. In an address it can't be told from an ordinary value. */
const SURE_LENGTH = 8;
const MOST_MASKED_ADDRESSES = 10_000;

/** A secret's value, and the name under which it was sent. */
type Secret = [value: string, name: string];

function secretsInPairs(pairs: string[]): Secret[] {
  return pairs.map((pair) => {
    const at = pair.indexOf("=");
    return [
      pair
        .slice(at + 1)
        .trim()
        .replace(/^"(.*)"$/, "$1"),
      pair.slice(0, Math.max(at, 0)).trim(),
    ];
  });
}

/** Also the token in `Bearer token`, and the password in `Basic`. */
function secretsInHeader(name: string, value: string): Secret[] {
  if (name === "cookie") return secretsInPairs(pairsIn(value));
  const [, scheme = "", token = ""] = /^([\w-]+) +(\S+)$/.exec(value) ?? [];
  const password = /^basic$/i.test(scheme)
    ? Buffer.from(token, "base64")
        .toString("latin1")
        .replace(/^[^:]*:/, "")
    : "";
  return [value, token, password].map((secret) => [secret, name]);
}

function holds(text: string, secret: string): boolean {
  const spellings = [text, percentDecode(text)];
  if (secret.length < SURE_LENGTH)
    return spellings.some((one) => one.split(/[\s,;="]+/).includes(secret) || one === secret);
  return spellings.some((one) => one.includes(secret) || one.includes(percentDecode(secret)));
}

/** A cookie may as well hold a word, a date or the address of the last page, which an address may then hold by right. */
function isSurelySecret([value, name]: Secret): boolean {
  if (value.length < SURE_LENGTH || /^(\/|https?:)/.test(percentDecode(value))) return false;
  return isCredentialHeader(name) || (/[a-z]/i.test(value) && (/\d/.test(value) || value.length >= 12));
}

/** The address with a placeholder for each parameter's value that holds a secret, unless the one asked for held it too. */
function masked(address: string, asked: string, secrets: Secret[]): string {
  const sure = secrets.filter(isSurelySecret);
  return address.replace(/(?<==)[^&;#]+/g, (value) => {
    const found = sure.find(([secret]) => holds(value.replaceAll("+", " "), secret) || holds(value, secret));
    return found && !asked.includes(value) ? `hidden-${found[1].replace(/[^\w-]/g, "")}` : value;
  });
}

function withoutEchoes(headers: HeaderFields, secrets: Secret[]): Record<string, string | undefined> {
  const isClean = ([name, value = ""]: [string, string | undefined]): boolean =>
    STRUCTURAL.test(name) || !secrets.some(([secret]) => holds(value, secret));
  return Object.fromEntries(Object.entries(headers).filter(isClean));
}

const lowerCased = (headers: FetchRequest["headers"] = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));

/** The first `Cookie` header that has a name decides its value. */
const merged = (...headers: string[]): string =>
  headers.reduce((all, header) => [...pairsIn(all), ...cookiesNotIn(all, header)].join("; "), "");

/**
 * The user's headers for a request. Undefined if it gets no private cookies either: a page on another site may lead the
 * reader here, as in a browser, but neither it nor its frame may read or send anything in the user's name.
 */
async function allowedHeaders(
  request: FetchRequest,
  credentials: Credentials,
): Promise<Record<string, string> | undefined> {
  const { url, neededBy, linkedFrom, redirect } = request;
  const headers = credentials.headersFor(url);
  if (!headers || !neededBy || (redirect !== "manual" && onlyReads(request))) return headers;
  const { siteOf } = await import("../model/sites.js");
  const askers = [neededBy.url, linkedFrom ?? neededBy.url];
  if (!askers.every((asker) => webUrl(asker) && siteOf(asker) === siteOf(url))) return undefined;
  return askers.every((asker) => credentials.covers(asker)) ? headers : {};
}

export function signIn(credentials: Credentials): Policy {
  const { cookies } = credentials;
  /** The real addresses behind those in which a secret was masked. */
  const unmasked = new RecentMap<string, string>(MOST_MASKED_ADDRESSES);

  function maskedAddress(address: string, from: string, secrets: Secret[]): string {
    const shown = masked(address, from, secrets);
    const [safe, real] = [shown, address].map((one) => webUrl(one, from));
    if (shown === address || !safe || !real) return shown;
    unmasked.set(withoutFragment(safe.href), withoutFragment(real.href));
    return shown;
  }

  async function takeCookies(response: FetchResponse, isPrivate: boolean): Promise<FetchResponse> {
    const { "set-cookie": lines = "", ...headers } = response.headers;
    await cookies.set(response.url, lines.split("\n"), isPrivate);
    return { ...response, headers };
  }

  async function sendWithCookies(request: FetchRequest, next: Fetcher): Promise<FetchResponse> {
    const url = (unmasked.size > 0 && unmasked.get(withoutFragment(request.url))) || request.url;
    const given = await allowedHeaders({ ...request, url }, credentials);
    const sent = cookies.sentTo(url).filter(({ isPrivate }) => given || !isPrivate);
    const hasHeaders = given !== undefined && Object.keys(given).length > 0;
    const isPrivate = Boolean(request.isPrivate || hasHeaders || sent.some((cookie) => cookie.isPrivate));
    if (isPrivate && request.chain) request.chain.isPrivate = true;
    const own = lowerCased(request.headers);
    const cookie = merged(own.cookie ?? "", sent.map(({ pair }) => pair).join("; "), given?.cookie ?? "");
    // A password in the URL is the more particular, and a body's type goes with that body.
    const { authorization, "content-type": type } = own;
    const kept = {
      ...(request.isPrivate && authorization && { authorization }),
      ...(type && { "content-type": type }),
    };
    const headers = { ...own, ...given, ...kept, ...(cookie && { cookie }) };

    const response = await next({ ...request, url, headers });
    const lines = response.headers["set-cookie"]?.split("\n") ?? [];
    const taken = lines.length > 0 ? await takeCookies(response, isPrivate) : response;
    if (!isPrivate) return taken;

    const secrets = [
      ...Object.entries({ ...given, ...kept, cookie }).flatMap(([name, value]) => secretsInHeader(name, value ?? "")),
      ...secretsInPairs(lines.map((line) => line.split(";", 1)[0] ?? "")),
    ].filter(([value]) => value !== "");
    const shownUrl = url === request.url ? response.url : withoutFragment(request.url);
    const clean = withoutEchoes(taken.headers, secrets);
    if (clean.refresh) {
      clean.refresh = clean.refresh.replace(/(?<=url\s*=\s*)\S+/i, (to) => maskedAddress(to, shownUrl, secrets));
    }
    if (clean.location) {
      clean.location = maskedAddress(clean.location, shownUrl, secrets);
      const to = webUrl(clean.location, shownUrl);
      if (to) credentials.noteRedirect(shownUrl, to.href);
    }
    return { ...response, url: shownUrl, headers: clean, isPrivate: true };
  }

  return (next) => async (request) => {
    if (request.isPrivate || !credentials.isEmpty) return sendWithCookies(request, next);
    const response = await next(request);
    return response.headers["set-cookie"] === undefined ? response : takeCookies(response, false);
  };
}
