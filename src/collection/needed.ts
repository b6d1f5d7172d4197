// Finds the answer to a drawn page's request among a catalog's records.
import { surtKey } from "../formats/cdxj.js";
import type { NeededQuery } from "../model/archive.js";
import { isSuccess } from "../model/capture.js";
import { instantOf, toTimestamp } from "../model/dates.js";
import type { Catalog, FiledEntry } from "./catalog.js";

/** So many records on each side of a date are looked at for a good one. */
const NEIGHBOURS = 20;

/**
 * What the site answered when this very capture of the page made the request. A site may answer each page, and each
 * repetition, differently. `isRepeated` says that the page made the request less often then.
 */
export function ownAnswer(
  catalog: Catalog,
  { keys, neededBy: { url, date, nth = 0 } }: NeededQuery,
): { entry: FiledEntry; isRepeated: boolean } | undefined {
  const from = toTimestamp(date);
  const later = "key = ? AND timestamp > ? AND url = ? AND needer IS NULL ORDER BY timestamp LIMIT 1";
  const before = catalog.entries(later, surtKey(url), from, url)[0]?.timestamp ?? "~";
  const key = surtKey(keys.key);
  const clauses = `needer = ?1 AND timestamp >= ?2 AND timestamp < ?3 AND source IS NULL
    AND (+key = ?4 OR coalesce(loose, key) = ?5) ORDER BY timestamp, name, offset`;
  const found = catalog.entries(clauses, url, from, before, key, surtKey(keys.looseKey ?? keys.key));
  // A key folds letter case, and a site need not.
  const exact = found.filter((entry) => entry.key === key && (entry.method || entry.url === keys.key));
  const alike = found.filter((entry) => entry.key !== key || exact.includes(entry));
  const own = exact.length > 0 && !exact.includes(alike[nth] as FiledEntry) ? exact : alike;
  const entry = own[nth] ?? own.at(-1);
  return entry && { entry, isRepeated: nth >= alike.length };
}

/** The records near the page's date that answer the same request, best first. Those that only match loosely come last. */
export function nearAnswers(catalog: Catalog, { keys, neededBy, within }: NeededQuery): FiledEntry[] {
  const at = toTimestamp(neededBy.date);
  const apart = ({ timestamp }: FiledEntry): number => Math.abs(instantOf(timestamp) - neededBy.date);
  const isBad = ({ status }: FiledEntry): number => Number(!isSuccess(status ?? 200));
  const around = (column: "key" | "loose", key: string): FiledEntry[] =>
    ["<= ? ORDER BY timestamp DESC", "> ? ORDER BY timestamp"]
      .flatMap((side) => catalog.entries(`${column} = ? AND timestamp ${side} LIMIT ${NEIGHBOURS}`, surtKey(key), at))
      .filter((entry) => (entry.method ?? "GET") === keys.method && apart(entry) <= within + 1000);
  const bestFirst = (entries: FiledEntry[]): FiledEntry[] =>
    entries.sort(
      (a, b) =>
        isBad(a) - isBad(b) ||
        apart(a) - apart(b) ||
        Number(a.name > b.name) - Number(a.name < b.name) ||
        a.offset - b.offset,
    );
  const loose = [...around("loose", keys.looseKey ?? keys.key), ...(keys.looseKey ? around("key", keys.looseKey) : [])];
  return [...bestFirst(around("key", keys.key)), ...bestFirst(loose)];
}
