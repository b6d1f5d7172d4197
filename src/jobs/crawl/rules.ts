import { withPlainEscapes } from "../../formats/robots.js";
import { matchesAny } from "../../model/patterns.js";
import { siteOf } from "../../model/sites.js";
import { pageKey, withoutFragment } from "../../model/urls.js";
import type { CrawlPlan } from "./plan.js";

/** Why a URL has no row, as `skipped.csv` and the summary say it. */
export const REASONS = {
  scope: "out of scope",
  extension: "file extension",
  long: "URL too long",
  trap: "link trap",
  exclude: "excluded",
  follow: "not followed",
  match: "not matched",
  depth: "too deep",
  pages: "page limit",
  robots: "robots.txt",
  redirect: "redirect",
  sitemap: "unread sitemap",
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

export interface CrawlRules {
  /** Takes a serialized http(s) URL. */
  link(url: string): Link;
  /** Whether the page gets rows. */
  matches(url: string): boolean;
}

const MOST_REPEATS = 3;
const LONGEST_CYCLE = 8;

/** The URL up to its path's last slash. */
export const folderOf = (url: string): string => new URL(".", url).href;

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

/** The other parameters stay as they are written, since servers tell `+` from `%20`. */
function withoutParameters(names: string[]): (url: string) => string {
  const choices = names.map((name) => name.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, "[^=]*"));
  const ignored = new RegExp(`^(?:${choices.join("|")})(?:=|$)`, "i");
  const stays = (parameter: string): boolean => !ignored.test(parameter.replace(/%5B/gi, "[").replace(/%5D/gi, "]"));
  return (url) => {
    const mark = url.indexOf("?");
    if (names.length === 0) return mark === url.length - 1 ? url.slice(0, mark) : url;
    // Java's servers put the session in the path: `/page;jsessionid=1`.
    const path = (mark < 0 ? url : url.slice(0, mark)).replace(/;([^;/=]+=[^;/]*)/g, (all, parameter) =>
      stays(parameter) ? all : "",
    );
    const query = mark < 0 ? [] : url.slice(mark + 1).split("&");
    const kept = query.filter(stays).join("&");
    return kept ? `${path}?${kept}` : path;
  };
}

function scopeTest({ scope, at }: CrawlPlan, folders: string[]): (key: string) => boolean {
  if (scope === "domain") {
    const sites = new Set(folders.map(siteOf));
    return (key) => sites.has(siteOf(`//${key}`));
  }
  // Archives take no notice of letter case, and answer with the spelling that they hold.
  const spelled = (key: string): string => (at ? key.toLowerCase() : key);
  const keys = folders.map((folder) => spelled(withPlainEscapes(pageKey(folder))));
  const prefixes = new Set(scope === "host" ? keys.map((key) => `${hostIn(key)}/`) : keys);
  const lengths = [...new Set([...prefixes].map(({ length }) => length))];
  return (key) => lengths.some((length) => prefixes.has(spelled(key.slice(0, length))));
}

/** `folders` are those of one site's starts. */
export function rulesOf(plan: CrawlPlan, folders: string[]): CrawlRules {
  const inScope = scopeTest(plan, folders);
  const cleaned = withoutParameters(plan.ignoreParam);
  const [follows, excludes] = [matchesAny(plan.follow), matchesAny(plan.exclude, false)];
  const extensions = new Set(plan.skipExt);
  // A link to a start's host takes the start's scheme and `www.`, which are known to answer.
  const origins = new Map(folders.toReversed().map((folder) => [hostIn(pageKey(folder)), new URL(folder).origin]));

  function whyNot(url: string, key: string): Reason | undefined {
    if (!inScope(key)) return "scope";
    if (url.length > plan.maxUrlLength) return "long";
    const path = key.slice(key.indexOf("/")).split("?", 1)[0] ?? "";
    const name = path.slice(path.lastIndexOf("/") + 1).split(";", 1)[0] ?? "";
    if (name.includes(".") && extensions.has(name.slice(name.lastIndexOf(".") + 1).toLowerCase())) return "extension";
    if (isTrap(path)) return "trap";
    if (excludes(url)) return "exclude";
    return follows(url) ? undefined : "follow";
  }

  return {
    matches: matchesAny(plan.match),
    link(address) {
      const written = cleaned(withoutFragment(address).replace(/^(https?:\/\/)[^/?]*@/, "$1"));
      const bare = pageKey(written);
      const host = hostIn(bare);
      const origin = origins.get(host);
      const url = origin ? origin + bare.slice(host.length) : written;
      const key = withPlainEscapes(bare);
      return { key, url, reason: whyNot(url, key) };
    },
  };
}
