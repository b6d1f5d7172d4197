import { matchesAny } from "../../model/patterns.js";
import { siteOf } from "../../model/sites.js";
import { fragmentOf, pageKey, withoutFragment, withPlainEscapes } from "../../model/urls.js";
import type { CrawlPlan } from "./plan.js";

/** Why a URL has no row, as `skipped.csv` and the summary say it. */
export const REASONS = {
  scope: "out of scope",
  extension: "file extension",
  long: "URL too long",
  trap: "link trap",
  copy: "behind a repeated page",
  barren: "behind pages with nothing new",
  logout: "log-out link",
  exclude: "excluded",
  follow: "not followed",
  match: "not matched",
  depth: "too deep",
  pages: "page limit",
  robots: "robots.txt",
  redirect: "redirect",
  sitemap: "unread sitemap",
  asset: "failed asset",
  waiting: "not fetched yet",
} as const;

export type Reason = keyof typeof REASONS;

export interface Link {
  /** The same for every spelling of one page. */
  key: string;
  /** The spelling to ask for. */
  url: string;
  /** Why it is not to be fetched. */
  reason?: Reason;
}

/** A link as it goes from a thread to the frontier, in JSON. */
export type PackedLink = [key: string, url: string, reason?: Reason | null];

export const packedLink = ({ key, url, reason }: Link): PackedLink => [key, url, reason];

/** What a start brings into scope. */
export interface Area {
  /** What the scope counts from. */
  folder: string;
  /** Whether only what lies under `folder` is in scope, whatever `--scope` says. It may be a page's URL then. */
  isConfined?: boolean;
}

export interface CrawlRules {
  /** Takes a serialized http(s) URL. */
  link(url: string): Link;
  /** Whether a link with this key ends like a file that is not wanted, and is asked for only because it may be a page. */
  isInDoubt(key: string): boolean;
  /** The URL without its session parameters, unless they are to be kept. */
  withoutSession(url: string): string;
  /** Whether the page gets rows. */
  matches(url: string): boolean;
}

const MOST_REPEATS = 3;
const LONGEST_CYCLE = 8;

/** Some names are sessions on one site and stories on another, so those count only with a session's kind of value. */
const SESSION =
  /^(?:(?:jsessionid|phpsessid|aspsessionid[a-z]{8}|asp\.net_sessionid|cfid|cftoken|oscsid|zenid)=|(?:s|sid|sessid|session_?id)=[\da-f]{32}$)/i;
const MAY_HOLD_SESSION = /[?&;][\w.]{0,20}(?:id|token)\w{0,8}=|[?&;]s=/i;

/** Pages are named after code (`/Node.js`), after domains (`/abc.net.au`), and in a wiki after anything. */
const MAY_BE_PAGE = [
  /\.(?:m?js|css|json)$/i,
  /\.(?:com?|net|org|gov|edu)\.(?:au|ps|zip|mov)$/i,
  /\/wiki\/[^/]+\.(?:txt|xml|rss|au|ps|ra|rm|ram|mid|bin|iso)$/i,
  /\/wiki\/[^/:]+(?::|%3A)[^/]+$/i,
];
const HOME_PATH = /^\/(?:(?:index|default|home|main|start|welcome)(?:\.\w+|\/)?)?$/i;
const ESCAPED_CHARACTER = /%[c-f][\da-f](?:%[89ab][\da-f]){1,3}|%[\da-f]{2}/gi;

/** With `--render`, a fragment such as `#/about` or `#!about` names a page of an app. `#/` is the page itself. */
export const routeOf = (url: string, { render }: Pick<CrawlPlan, "render">): string =>
  (render && /^#(?:!?\/|!(?!\/)).+/.exec(fragmentOf(url))?.[0]) || "";

/** The URL up to its path's last slash. */
export const folderOf = (url: string): string => new URL(".", url).href;

/**
 * The area of a start that was given as the first of these URLs, and led through the others. One that has moved to
 * another site is confined to its new path, since that site may be a platform, unless it came to the home page.
 */
export function areaOf(chain: string[]): Area {
  const [given = "", url = given] = [chain[0], chain.at(-1)];
  const isHome = (hop: string): boolean => {
    const { host, pathname, search } = new URL(hop);
    const isBare = hop !== url || !search || /^\?(?:utm_|ref=|from=|lang=)/.test(search);
    return host === new URL(url).host && HOME_PATH.test(pathname) && isBare;
  };
  if (siteOf(url) === siteOf(given) || chain.some(isHome)) return { folder: folderOf(url) };
  const { origin, pathname, search } = new URL(url);
  // In `/profile.php?id=7`, the query names the profile.
  if (search && /(?:^\/|\.\w+)$/.test(pathname)) return { folder: url, isConfined: true };
  return { folder: origin + pathname.replace(/\/(?:index|default)\.\w+$/i, "/"), isConfined: true };
}

const hostIn = (key: string): string => key.slice(0, key.indexOf("/"));

/** A relative link that the server answers at any depth gives `/x/x/x/x/`, or `/a/b/a/b/…`. */
function isTrap(path: string): boolean {
  const segments = path.split("/").slice(1);
  for (let cycle = 1; cycle <= LONGEST_CYCLE && cycle * MOST_REPEATS < segments.length; cycle++) {
    for (let at = cycle, run = 0; at < segments.length; at++) {
      run = segments[at] === segments[at - cycle] ? run + 1 : 0;
      if (run >= cycle * MOST_REPEATS) return true;
    }
  }
  return false;
}

function namedParameters(names: string[]): RegExp {
  const choices = names.map((name) => name.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, "[^=]*"));
  return new RegExp(`^(?:${choices.join("|")})(?:=|$)`, "i");
}

/** The other parameters stay as they are written, since servers tell `+` from `%20`. */
function withoutParameters(ignored: RegExp): (url: string) => string {
  const stays = (parameter: string): boolean => !ignored.test(parameter.replace(/%5B/gi, "[").replace(/%5D/gi, "]"));
  return (url) => {
    const mark = url.indexOf("?");
    // Java's servers put the session in the path: `/page;jsessionid=1`.
    const path = (mark < 0 ? url : url.slice(0, mark)).replace(/;([^;/=]+=[^;/]*)/g, (all, parameter) =>
      stays(parameter) ? all : "",
    );
    const query = mark < 0 ? [] : url.slice(mark + 1).split("&");
    const kept = query.filter(stays).join("&");
    return kept ? `${path}?${kept}` : path;
  };
}

function scopeTest({ scope, at }: CrawlPlan, areas: Area[]): (key: string) => boolean {
  // Archives take no notice of letter case, and answer with the spelling that they hold.
  const spelled = (key: string): string => (at ? key.toLowerCase() : key);
  const [sites, pages, prefixes] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const { folder, isConfined } of areas) {
    const key = spelled(withPlainEscapes(pageKey(folder)));
    if (!isConfined && scope === "domain") sites.add(siteOf(folder));
    else if (!isConfined && scope === "host") prefixes.add(`${hostIn(key)}/`);
    else if (key.endsWith("/")) prefixes.add(key);
    else {
      pages.add(key);
      for (const next of key.includes("?") ? "&" : "/?") prefixes.add(key + next);
    }
  }
  const lengths = [...new Set([...prefixes].map(({ length }) => length))];
  return (key) =>
    lengths.some((length) => prefixes.has(spelled(key.slice(0, length)))) ||
    (pages.size > 0 && pages.has(spelled(key))) ||
    (sites.size > 0 && sites.has(siteOf(`//${key}`)));
}

const pathIn = (key: string): string => key.slice(key.indexOf("/")).split("?", 1)[0] ?? "";

function endingOf(path: string): string {
  const name = path.slice(path.lastIndexOf("/") + 1).split(";", 1)[0] ?? "";
  return name.includes(".") ? name.slice(name.lastIndexOf(".") + 1).toLowerCase() : "";
}

/** `areas` are those of one site's starts. */
export function rulesOf(plan: CrawlPlan, areas: Area[]): CrawlRules {
  const withoutSessions = withoutParameters(SESSION);
  const withoutSession = (url: string): string =>
    plan.keepSessions || !MAY_HOLD_SESSION.test(url) ? url : withoutSessions(url);
  const cleaned =
    plan.ignoreParam.length > 0
      ? withoutParameters(namedParameters(plan.ignoreParam))
      : (url: string): string => (url.indexOf("?") === url.length - 1 ? url.slice(0, -1) : url);
  const inScope = scopeTest(
    plan,
    areas.map((area) => ({ ...area, folder: cleaned(withoutSession(area.folder)) })),
  );
  const [follows, excludes] = [matchesAny(plan.follow), matchesAny(plan.exclude, false)];
  const [extensions, named] = [new Set(plan.skipExt), new Set(plan.namedExt)];
  // A link to a start's host takes the start's scheme and `www.`, which are known to answer.
  const origins = new Map(areas.toReversed().map(({ folder }) => [hostIn(pageKey(folder)), new URL(folder).origin]));
  const mayBePage = (path: string): boolean =>
    !named.has(endingOf(path)) && MAY_BE_PAGE.some((pattern) => pattern.test(path));

  function whyNot(url: string, key: string): Reason | undefined {
    if (!inScope(key)) return "scope";
    if (url.length > plan.maxUrlLength && url.replace(ESCAPED_CHARACTER, "_").length > plan.maxUrlLength) return "long";
    const path = pathIn(key);
    if (extensions.has(endingOf(path)) && !mayBePage(path)) return "extension";
    if (isTrap(path)) return "trap";
    if (excludes(url)) return "exclude";
    return follows(url) ? undefined : "follow";
  }

  return {
    matches: matchesAny(plan.match),
    isInDoubt: (key) => extensions.has(endingOf(pathIn(key))),
    withoutSession,
    link(address) {
      const whole = withoutFragment(address);
      const written = cleaned(whole.includes("@") ? whole.replace(/^(https?:\/\/)[^/?]*@/, "$1") : whole);
      const bare = pageKey(written);
      const host = hostIn(bare);
      const origin = origins.get(host);
      const withSession = origin ? origin + bare.slice(host.length) : written;
      const url = withoutSession(withSession);
      const key = withPlainEscapes(url === withSession ? bare : pageKey(url));
      const route = routeOf(address, plan);
      // An archive may hold the page only as it was linked.
      return { key: key + route, url: (plan.at ? withSession : url) + route, reason: whyNot(url + route, key) };
    },
  };
}
