// The cookies that sites set during a run. They live in memory, and nothing above this policy sees them.
import type { Cookie, CookieJar } from "tough-cookie";
import type { Policy } from "./fetcher.js";

/** Chromium's limits. */
const MAX_COOKIE_BYTES = 4096;
const COOKIES_PER_SITE = 180;
/** Past this, the sites that were used longest ago lose their cookies. */
const MAX_BYTES = 16 * 1024 * 1024;
/** What a cookie takes in memory beside its text, with its share of the jar. */
const OVERHEAD_BYTES = 2048;

interface SiteJar {
  jar: CookieJar;
  /** By domain, path and name, the oldest first. */
  held: Map<string, { cookie: Cookie; bytes: number }>;
}

export class Cookies {
  /** The site that was used last comes last. */
  readonly #sites = new Map<string, SiteJar>();
  #bytes = 0;
  /** Loaded with the first cookie, since it brings the list of public suffixes. */
  #siteOf: ((url: string) => string) | undefined;

  /** The value of the `Cookie` header for a URL; empty if it has none. */
  headerFor(url: string): string {
    if (!this.#siteOf) return "";
    return this.#use(this.#siteOf(url))?.jar.getCookieStringSync(url) ?? "";
  }

  /** The cookies that a script at this URL may read: as `name=value`, and as a `Set-Cookie` line for a browser. */
  forScripts(url: string): { name: string; pair: string; line: string }[] {
    const jar = this.#siteOf && this.#use(this.#siteOf(url))?.jar;
    return (jar?.getCookiesSync(url, { http: false, allPaths: true }) ?? []).map((cookie) => {
      const pair = cookie.cookieString();
      const scope = `Path=${cookie.path ?? "/"}${cookie.hostOnly ? "" : `; Domain=${cookie.domain}`}`;
      return { name: `${cookie.key} ${scope}`, pair, line: `${pair}; ${scope}${cookie.secure ? "; Secure" : ""}` };
    });
  }

  /** Takes the values of `Set-Cookie` from a response at this URL. Those that a browser would refuse are left out. */
  async set(url: string, lines: readonly string[]): Promise<void> {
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
      const key = `${cookie.domain};${cookie.path};${cookie.key}`;
      const bytes = line.length + OVERHEAD_BYTES;
      this.#bytes += bytes - (site.held.get(key)?.bytes ?? 0);
      site.held.delete(key);
      site.held.set(key, { cookie, bytes });
      this.#sites.set(name, site);
    }
    this.#trim(site);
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

const pairsIn = (header: string): string[] => header.split(/;\s*/).filter(Boolean);
const nameOf = (pair: string): string => pair.split("=", 1)[0] ?? "";

/** The `name=value` pairs of one `Cookie` header whose names another lacks. */
export function cookiesNotIn(other: string, header: string): string[] {
  const names = new Set(pairsIn(other).map(nameOf));
  return pairsIn(header).filter((pair) => !names.has(nameOf(pair)));
}

/** Sends each site its cookies, after any that the request has of its own, and takes new ones out of the response. */
export function cookies(jar: Cookies): Policy {
  return (next) => async (request) => {
    const kept = jar.headerFor(request.url);
    let { headers } = request;
    if (kept) {
      const [name, own] = Object.entries(headers ?? {}).find(([key]) => /^cookie$/i.test(key)) ?? ["cookie", ""];
      headers = { ...headers, [name]: own ? [own, ...cookiesNotIn(own, kept)].join("; ") : kept };
    }
    const response = await next(kept ? { ...request, headers } : request);
    if (response.headers["set-cookie"] === undefined) return response;
    const { "set-cookie": lines = "", ...others } = response.headers;
    await jar.set(response.url, lines.split("\n"));
    return { ...response, headers: others };
  };
}
