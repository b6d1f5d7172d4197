import { createHash } from "node:crypto";
import { surtKey } from "../formats/cdxj.js";
import type { Catalog, Listed } from "./catalog-db.js";
import { canonicalDigest } from "./digest.js";
import type { Entry, Reference } from "./entry.js";

const MAX_REMEMBERED = 10_000;
const BY_PLACE = "name, volume, offset, skip LIMIT 1";
const EMPTY = ["sha1", "sha256", "md5"].map((name) => canonicalDigest(`${name}:${createHash(name).digest("hex")}`));

/** Where recent chains ended, by the row of a link. Without it, n revisits that each name the last cost n² steps. */
const chainEnds = new WeakMap<Catalog, Map<number, Listed | undefined>>();

/** The record that holds a revisit's payload. The choice depends on the files alone, not on the order of indexing. */
export function originalOf(catalog: Catalog, revisit: Entry): Listed | undefined {
  const ends = chainEnds.get(catalog) ?? new Map<number, Listed | undefined>();
  chainEnds.set(catalog, ends);
  const chain = new Set<number>();
  let next = referredTo(catalog, revisit);
  while (next?.refers) {
    if (ends.has(next.row) || chain.has(next.row)) next = ends.get(next.row);
    else {
      chain.add(next.row);
      next = referredTo(catalog, next);
    }
  }
  if (ends.size > MAX_REMEMBERED) ends.clear();
  for (const row of chain) ends.set(row, next);
  return next;
}

function referredTo(catalog: Catalog, revisit: Entry): Listed | undefined {
  const reference: Reference = JSON.parse(revisit.refers ?? "{}");
  return byDigest(catalog, revisit, reference) ?? byReference(catalog, revisit, reference);
}

/** Many records can share a payload and differ in their headers, so the one that is named or nearest is best. */
function byDigest(catalog: Catalog, entry: Entry, reference: Reference): Listed | undefined {
  // A "not modified" reply's own payload is empty, and some crawlers state the digest of that.
  if (!entry.digest || (reference.notModified && EMPTY.includes(entry.digest))) return undefined;
  const first = (clauses: string, ...values: string[]): Listed | undefined =>
    catalog.entries(`refers IS NULL AND ${clauses}`, entry.digest, ...values)[0];
  const named = reference.id ? first(`+digest = ? AND id = ? ORDER BY ${BY_PLACE}`, reference.id) : undefined;
  if (named) return named;
  const { url = entry.url, timestamp = entry.timestamp } = reference;
  const earlier = `digest = ? AND key = ? AND timestamp <= ? ORDER BY timestamp DESC, url <> ?, ${BY_PLACE}`;
  return first(earlier, surtKey(url), timestamp, url) ?? first(`digest = ? ORDER BY key, timestamp, ${BY_PLACE}`);
}

function byReference(catalog: Catalog, entry: Entry, reference: Reference): Listed | undefined {
  const { id, url = entry.url, timestamp } = reference;
  const order = `ORDER BY refers IS NOT NULL, ${BY_PLACE}`;
  const named = id ? catalog.entries(`id = ? ${order}`, id)[0] : undefined;
  if (named) return named;
  if (timestamp)
    return catalog.entries(`key = ? AND timestamp = ? AND url = ? ${order}`, surtKey(url), timestamp, url)[0];
  return reference.notModified && !id ? unmodifiedSince(catalog, entry) : undefined;
}

/** A "not modified" reply that names no record stands for the URL's last page before it, unless their tags differ. */
function unmodifiedSince(catalog: Catalog, { key, timestamp, url, etag }: Entry): Listed | undefined {
  const clauses = `key = ?1 AND timestamp <= ?2 AND (timestamp < ?2 OR refers IS NULL) AND url = ?3
    AND status BETWEEN 200 AND 299 AND coalesce(etag = ?4, TRUE) ORDER BY timestamp DESC, ${BY_PLACE}`;
  return catalog.entries(clauses, key, timestamp, url, etag)[0];
}
