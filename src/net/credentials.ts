// What counts as a credential, and where the user's own may go.
import { unescape as percentDecode } from "node:querystring";
import type { SavedCookie } from "../formats/cookie-file.js";
import { isPlainMementoAddress } from "../model/archive.js";
import type { HeaderFields } from "../model/capture.js";
import { pageKey, webUrl, withoutCredentials } from "../model/urls.js";
import { Cookies } from "./cookies.js";
import { type FetchRequest, type Policy, urlOf } from "./fetcher.js";

/** The options that hold credentials. Whatever records a command or its options leaves these out. */
export const SECRET_OPTIONS = ["header", "cookies"] as const;

/** Services name their own headers, such as `x-api-key` and `private-token`, so no fixed list would do. */
const CREDENTIAL = /auth(?!or(s|ity)?\b)|cookie|token|secret|passw|session|signature|credential|jwt|[cx]srf|key$/i;

/** These only sound like credentials: a CORS rule, a challenge, the tags of caches, and the mark of a parked domain. */
const HARMLESS = /(^|-)(allow-credentials|(www|proxy)-authenticate|(surrogate|cache|adblock)-key|xkey)$/i;

/** Whether a header of a request or response may hold a secret. It then goes to no other site and into no WARC. */
export const isCredentialHeader = (name: string): boolean => CREDENTIAL.test(name) && !HARMLESS.test(name);

/** What any browser sends. These are kept as secret as the user's other headers, but no site takes them for a login. */
const EVERYDAY =
  /^(accept(-.*)?|user-agent|from|referer|origin|host|dnt|priority|pragma|cache-control|content-type|save-data|sec-.*|upgrade-insecure-requests|x-requested-with)$/;

export function hasCredentials(request: FetchRequest): boolean {
  const { username, password } = urlOf(request);
  return Boolean(username || password) || Object.keys(request.headers ?? {}).some(isCredentialHeader);
}

export const basicAuthorization = ({ username, password }: URL): string =>
  `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}`;

/** A drawn page's request, with the password of the URL that was `asked` if both it and its document are of that origin. */
export function withPasswordOf<Request extends FetchRequest>(asked: string, request: Request): Request {
  const given = webUrl(asked);
  if (!given || !(given.username || given.password)) return request;
  const addresses = [request.url, request.linkedFrom, request.neededBy?.url];
  if (addresses.some((url) => url !== undefined && webUrl(url)?.origin !== given.origin)) return request;
  return { ...request, headers: { authorization: basicAuthorization(given), ...request.headers }, isPrivate: true };
}

/** Moves `user:password@` from the URL into a header, so that no later response, error or notice can hold it. */
export const urlPassword: Policy = (next) => async (request) => {
  const url = urlOf(request);
  if (!url.username && !url.password) return next(request);
  const authorization = basicAuthorization(url);
  url.username = "";
  url.password = "";
  return next({ ...request, url: url.href, headers: { authorization, ...request.headers }, isPrivate: true });
};

/** A URL's host and port, without `www.`. */
export const hostKey = (url: string): string => pageKey(`${new URL(url).origin}/`).slice(0, -1);

const INPUTS_PER_HOST = 5;

interface GivenCredentials {
  /** By lower-case name. */
  headers?: Record<string, string>;
  cookies?: readonly SavedCookie[];
  /** Addresses under which nothing gets credentials. */
  archives?: readonly string[];
  onNotice?(text: string): void;
}

/** All that a run may tell a live site of who it is. An archive is told none of it. */
export class Credentials {
  readonly cookies: Cookies;
  /** Whether the user gave `--header` or `--cookies`. */
  readonly areGiven: boolean;
  /** Whether they can only be meant as a login, unlike a header such as `X-Study`, which a site may well ignore. */
  readonly areSurelyLogin: boolean;
  /** What a message tells the user to do once they no longer hold. */
  readonly remedy: string;
  readonly #hasHeaders: boolean;
  readonly #headersMayLogIn: boolean;
  /** The origins that the user named. */
  readonly #named = new Set<string>();
  readonly #passwords = new Map<string, string>();
  readonly #inputs = new Map<string, string[]>();
  readonly #told = new Set<string>();
  #isUnused = false;

  constructor(private readonly given: GivenCredentials = {}) {
    const { headers = {}, cookies = [] } = given;
    this.cookies = new Cookies(cookies);
    const names = Object.keys(headers);
    this.#hasHeaders = names.length > 0;
    this.#headersMayLogIn = names.some((name) => !EVERYDAY.test(name));
    this.areSurelyLogin = cookies.length > 0 || names.some(isCredentialHeader);
    this.areGiven = this.#hasHeaders || cookies.length > 0;
    this.remedy =
      cookies.length > 0 ? "Log in again with backtrawl login, or export fresh cookies." : "Get a fresh --header.";
  }

  /** Whether there is nothing to send to anyone. */
  get isEmpty(): boolean {
    return !this.areGiven && this.#passwords.size === 0 && !this.cookies.areSet;
  }

  /** Takes the URL of an input. `isNamed` says that it is an argument or stands in a `url` column, so that it gets the headers. */
  addInput(url: string, isNamed: boolean): void {
    if (!this.areGiven) return;
    if (isNamed && !this.#isArchive(url)) {
      const { origin } = new URL(url);
      // A bare host is asked over http, and most sites then redirect to https.
      this.#named.add(origin).add(new URL(origin.replace(/^http:/, "https:")).origin);
    }
    if (!this.isFor(url)) return;
    const others = this.#inputs.get(hostKey(url)) ?? [];
    if (others.length < INPUTS_PER_HOST) this.#inputs.set(hostKey(url), [...others, withoutCredentials(url)]);
  }

  /** Has the URL's `user:password@` go with every request to its origin. */
  addPassword(url: string): void {
    const parsed = new URL(url);
    if (parsed.username || parsed.password) this.#passwords.set(parsed.origin, basicAuthorization(parsed));
  }

  /** The first inputs on a host that the credentials are for. */
  inputsAt(host: string): readonly string[] {
    return this.#inputs.get(host) ?? [];
  }

  /** Whether `--header` or `--cookies` is meant for the URL. */
  isFor(url: string): boolean {
    return this.#reach(url, this.#hasHeaders);
  }

  /** Whether the user expects to be logged in at the URL. A cookie file that is for no input was meant for those named. */
  expectsLogin(url: string): boolean {
    return this.#reach(url, this.#headersMayLogIn || this.#isUnused);
  }

  /** Whether the URL gets nothing but headers such as `Accept-Language`, and so is read as by any stranger. */
  arePlainAt(url: string): boolean {
    return this.isFor(url) && !this.expectsLogin(url);
  }

  /** Whether the URL is read with credentials, so that no archive may hear of it or stand in for it. */
  covers(url: string): boolean {
    return this.isFor(url) || (this.#passwords.size > 0 && this.#passwords.has(webUrl(url)?.origin ?? ""));
  }

  /** Undefined for an archive's address, which gets no private cookie either. */
  headersFor(url: string): Record<string, string> | undefined {
    if (!this.areGiven && this.#passwords.size === 0) return {};
    if (this.#isArchive(url)) return undefined;
    const { origin } = new URL(url);
    const authorization = this.#passwords.get(origin);
    return { ...(authorization && { authorization }), ...(this.#named.has(origin) && this.given.headers) };
  }

  /** Says once for each origin that a redirect within a site has led to where the headers don't go. */
  noteRedirect(from: string, to: string): void {
    const [left, reached] = [new URL(from), new URL(to)];
    const isLeaving = this.#hasHeaders && this.#named.has(left.origin) && !this.#named.has(reached.origin);
    const [a = "", b = ""] = [left, reached].map(({ hostname }) => `.${hostname.replace(/^www\./, "")}`);
    if (!isLeaving || !(a.endsWith(b) || b.endsWith(a)) || this.#told.has(reached.origin)) return;
    this.#told.add(reached.origin);
    this.given.onNotice?.(
      `${left.origin} redirects to ${reached.origin}, which doesn't get --header. If it should, give its URLs instead.`,
    );
  }

  /** Call it once all inputs are known. It gives a notice if the credentials are for none of them. */
  endInputs(): void {
    if (!this.areGiven || this.#inputs.size > 0 || this.#isUnused) return;
    this.#isUnused = true;
    const reason = this.#hasHeaders
      ? "--header goes only to the origins of URL arguments and of a table's url column, and no live input lies there. Add the site's URL as an argument."
      : "The cookie file has no cookie for any live input. If you meant it to, log in at that site.";
    this.given.onNotice?.(reason);
  }

  /** Whether the file has a cookie for the URL, or else `namedCounts` and the user named its origin. */
  #reach(url: string, namedCounts: boolean): boolean {
    const parsed = this.areGiven ? webUrl(url) : undefined;
    if (!parsed || this.#isArchive(url)) return false;
    return (namedCounts && this.#named.has(parsed.origin)) || this.cookies.savedFor(url).length > 0;
  }

  #isArchive(url: string): boolean {
    const key = pageKey(withoutCredentials(url));
    const isUnder = (archive: string): boolean =>
      key.startsWith(`${pageKey(archive)}/`) && /\/\d{4,14}[a-z_*]*\//.test(key);
    return (
      isPlainMementoAddress(url) ||
      /^(web|wayback)\.archive\.org\//.test(key) ||
      Boolean(this.given.archives?.some(isUnder))
    );
  }
}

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
