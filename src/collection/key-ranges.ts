import { surtKey } from "../formats/cdxj.js";
import type { Scope } from "../model/archive.js";

/** The keys that a scope takes in, in order, as ranges that exclude their end. The empty prefix takes in all. */
export function keyRanges(url: string, scope: Scope): [low: string, high: string][] {
  const key = surtKey(url);
  const startingWith = (prefix: string): [string, string] => [prefix, `${prefix}\x7f`];
  if (scope === "exact") return [[key, `${key}!`]];
  if (scope === "prefix") {
    if (url === "") return [startingWith("")];
    if (url.endsWith("?") && !key.includes("?")) return [startingWith(`${key}?`)];
    if (!url.endsWith("/") || key.endsWith("/")) return [startingWith(key)];
    // A key has no closing slash, so the folder's own page lies outside `folder/`.
    return [[key, `${key}!`], startingWith(`${key}/`), startingWith(`${key}?`)];
  }
  const host = key.slice(0, key.indexOf(")"));
  return (scope === "host" ? [")"] : [")", ",", ":"]).map((after) => startingWith(host + after));
}
