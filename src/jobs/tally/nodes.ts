import { siteOfHost } from "../../model/sites.js";
import { webUrl, withoutFragment } from "../../model/urls.js";

export type Level = "page" | "host" | "domain";

/**
 * SQL for the part of a URL that decides its node. It is cheap, since it runs on every link, and `nodeOf` then runs
 * once for each different key. A cell that is no plain http(s) URL fails the query.
 */
export function keySql(column: string, level: Level): string {
  const key = level === "page" ? `split_part(${column}, '#', 1)` : `split_part(${column}, '/', 3)`;
  return `CASE WHEN ${column} ^@ 'http://' OR ${column} ^@ 'https://' THEN ${key} ELSE error('no URL') END`;
}

const SERIALIZED = String.raw`https?://([a-z0-9-]+\.)*[a-z]+/[\w.~!$&()*+,;=:@%/?-]*`;

/** SQL that is true only for keys that are their own node, so that `nodeOf` needn't see them. */
export function isNodeSql(key: string, level: Level): string {
  if (level !== "page") return "false";
  return String.raw`(regexp_full_match(${key}, '${SERIALIZED}') AND NOT regexp_matches(${key}, '/\.|/%2[eE]|xn--'))`;
}

/** The URL as the standard writes it, without a password. */
export function plainUrl(url: URL): string {
  if (url.username || url.password) Object.assign(url, { username: "", password: "" });
  return url.href;
}

/** The node that a key stands for. Null if it comes from no URL. */
export function nodeOf(key: string, level: Level): string | null {
  // Tables are read without the padding around their cells, but here it can't be told from a URL's own space.
  const url = key === key.trim() ? webUrl(level === "page" ? key : `http://${key}/`) : undefined;
  if (!url) return null;
  if (level === "page") return withoutFragment(plainUrl(url));
  return (level === "host" ? url.hostname.replace(/\.$/, "") : siteOfHost(url.hostname)) || url.hostname;
}
