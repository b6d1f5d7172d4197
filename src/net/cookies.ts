// The cookies of a run: those from the user's file, and those that sites set. They live in memory.
import type { Cookie, CookieJar } from "tough-cookie";
import type { SavedCookie } from "../formats/cookie-file.js";

/** Chromium's limits. */
const MAX_COOKIE_BYTES = 4096;
const COOKIES_PER_SITE = 180;
/** Past this, the sites that were used longest ago lose their cookies. */
const MAX_BYTES = 16 * 1024 * 1024;
/** What a cookie takes in memory beside its text, with its share of the jar. */
const OVERHEAD_BYTES = 2048;

interface SentCookie {
  /** `name=value`. */
  pair: string;
  path: string;
  /** Whether it is from the user's file, or was set in answer to credentials. */
  isPrivate: boolean;
}

interface SiteJar {
  jar: CookieJar;
  /** By domain, path and name, the oldest first. */
  held: Map<string, { cookie: Cookie; bytes: number }>;
}

const pairOf = (name: string, value: string): string => (name ? `${name}=${value}` : value);

const isOnPath = (pathname: string, { path }: SavedCookie): boolean =>
  pathname.startsWith(path) && (path.endsWith("/") || (pathname[path.length] ?? "/") === "/");

export class Cookies {
  /** The file's, by domain. They stay out of the jars, since no limit may push them out, and an expired one must be found. */
  readonly #saved = new Map<string, SavedCookie[]>();
  /** Those of the file that a site has since replaced or deleted. */
  readonly #replaced = new Set<SavedCookie>();
  /** Those that were set in answer to credentials, and so may stand for them. */
  readonly #private = new WeakSet<Cookie>();
  /** The site that was used last comes last. */
  readonly #sites = new Map<string, SiteJar>();
  #bytes = 0;
  /** Loaded with the first cookie, since it brings the list of public suffixes. */
  #siteOf: ((url: string) => string) | undefined;

  constructor(saved: readonly SavedCookie[] = []) {
    // Of two lines for one cookie, the later counts.
    for (const cookie of new Map(saved.map((one) => [`${one.domain};${one.path};${one.name}`, one])).values()) {
      if (!this.#saved.get(cookie.domain)?.push(cookie)) this.#saved.set(cookie.domain, [cookie]);
    }
  }

  /** Whether any site has set a cookie. */
  get areSet(): boolean {
    return this.#sites.size > 0;
  }

  /** The file's cookies for the URL's host and path, even if they have expired or need https. */
  savedFor(url: string): SavedCookie[] {
    if (this.#saved.size === 0) return [];
    const { hostname, pathname } = new URL(url);
    return this.#savedAt(hostname).filter((cookie) => isOnPath(pathname, cookie));
  }

  #holds(cookie: SavedCookie, url: string): boolean {
    const { secure, expires = Infinity } = cookie;
    return (!secure || url.startsWith("https:")) && expires > Date.now() && !this.#replaced.has(cookie);
  }

  #savedAt(hostname: string): SavedCookie[] {
    const labels = hostname.split(".");
    // No cookie is for all of `.org`, or for a part of an IP address.
    const parents = /^[\d.]+$/.test(hostname) ? [] : labels.slice(1, -1).map((_, at) => labels.slice(at + 1).join("."));
    return [hostname, ...parents, ...(hostname.endsWith(".localhost") ? ["localhost"] : [])]
      .flatMap((domain) => this.#saved.get(domain) ?? [])
      .filter((cookie) => cookie.domain === hostname || cookie.includesSubdomains);
  }

  /** The cookies to send to a URL, those of longer paths first. */
  sentTo(url: string): SentCookie[] {
    const saved = this.savedFor(url)
      .filter((cookie) => this.#holds(cookie, url))
      .map(({ name, value, path }) => ({ pair: pairOf(name, value), path, isPrivate: true }));
    const set = (this.#jarFor(url)?.getCookiesSync(url, { sort: true }) ?? []).map((cookie) => ({
      pair: cookie.cookieString(),
      path: cookie.path ?? "/",
      isPrivate: this.#private.has(cookie),
    }));
    return [...saved, ...set].sort((a, b) => b.path.length - a.path.length);
  }

  /** The value of the `Cookie` header for a URL; empty if it has none. */
  headerFor(url: string): string {
    return this.sentTo(url)
      .map(({ pair }) => pair)
      .join("; ");
  }

  /** The cookies that a script at this URL may read: as `name=value`, and as a `Set-Cookie` line for a browser. */
  forScripts(url: string): { name: string; pair: string; line: string }[] {
    const set = (this.#jarFor(url)?.getCookiesSync(url, { http: false, allPaths: true }) ?? []).map(
      ({ key: name, value, path, domain, hostOnly, secure }) => ({
        name,
        value,
        path,
        domain,
        includesSubdomains: !hostOnly,
        secure,
      }),
    );
    const saved = this.#savedAt(new URL(url).hostname).filter((cookie) => !cookie.httpOnly && this.#holds(cookie, url));
    return [...saved, ...set].map(({ name, value, path, domain, includesSubdomains, secure }) => {
      const pair = pairOf(name, value);
      const scope = `Path=${path ?? "/"}${includesSubdomains ? `; Domain=${domain}` : ""}`;
      return { name: `${name} ${scope}`, pair, line: `${pair}; ${scope}${secure ? "; Secure" : ""}` };
    });
  }

  /** Takes the values of `Set-Cookie` from a response at this URL. Those that a browser would refuse are left out. */
  async set(url: string, lines: readonly string[], isPrivate = false): Promise<void> {
    const { Cookie, CookieJar } = await import("tough-cookie");
    const { siteOf } = await import("../model/sites.js");
    this.#siteOf = siteOf;
    const name = siteOf(url);
    const site = this.#use(name) ?? { jar: new CookieJar(undefined, { looseMode: true }), held: new Map() };
    const { hostname } = new URL(url);
    for (const line of lines) {
      const cookie = Cookie.parse(line, { loose: true });
      if (!cookie || cookie.key.length + cookie.value.length > MAX_COOKIE_BYTES) continue;
      // The library would count `Max-Age` from the last use, and refuses a `Domain` that is an IP address or one word.
      if (typeof cookie.maxAge === "number") {
        cookie.expires = new Date(Date.now() + Math.max(Math.min(cookie.maxAge, 1e9), -1) * 1000);
        cookie.maxAge = null;
      }
      if (cookie.domain === hostname && /^[\d.]+$|^[^.]+$/.test(hostname)) cookie.domain = null;
      if (!site.jar.setCookieSync(cookie, url, { ignoreError: true })) continue;
      if (isPrivate) this.#private.add(cookie);
      for (const saved of this.#saved.get(cookie.domain ?? "") ?? []) {
        if (saved.name === cookie.key && saved.path === cookie.path) this.#replaced.add(saved);
      }
      const key = `${cookie.domain};${cookie.path};${cookie.key}`;
      const bytes = line.length + OVERHEAD_BYTES;
      this.#bytes += bytes - (site.held.get(key)?.bytes ?? 0);
      site.held.delete(key);
      site.held.set(key, { cookie, bytes });
      this.#sites.set(name, site);
    }
    this.#trim(site);
  }

  #jarFor(url: string): CookieJar | undefined {
    return this.#siteOf && this.#use(this.#siteOf(url))?.jar;
  }

  #use(name: string): SiteJar | undefined {
    const site = this.#sites.get(name);
    if (site && this.#sites.delete(name)) this.#sites.set(name, site);
    return site;
  }

  #trim({ jar, held }: SiteJar): void {
    for (const [key, { cookie, bytes }] of held) {
      if (held.size <= COOKIES_PER_SITE) break;
      jar.store.removeCookie(cookie.domain, cookie.path, cookie.key, () => {});
      held.delete(key);
      this.#bytes -= bytes;
    }
    for (const [name, site] of this.#sites) {
      if (this.#bytes <= MAX_BYTES) break;
      this.#sites.delete(name);
      for (const { bytes } of site.held.values()) this.#bytes -= bytes;
    }
  }
}

export const pairsIn = (header: string): string[] => header.split(/;\s*/).filter(Boolean);
const nameOf = (pair: string): string => pair.split("=", 1)[0] ?? "";

/** The `name=value` pairs of one `Cookie` header whose names another lacks. */
export function cookiesNotIn(other: string, header: string): string[] {
  const names = new Set(pairsIn(other).map(nameOf));
  return pairsIn(header).filter((pair) => !names.has(nameOf(pair)));
}
