import { createHash } from "node:crypto";
import { surtKey } from "../formats/cdxj.js";
import { isSuccess } from "../model/capture.js";
import type { Catalog, Listed } from "./catalog-db.js";
import { canonicalDigest } from "./digest.js";
import type { Entry, Reference } from "./entry.js";

/** Ends chains of revisits that run in a circle, or for longer than any crawler has run. */
const MAX_CHAIN = 10_000;
const BY_PLACE = "name, volume, offset, skip LIMIT 1";
const EMPTY = ["sha1", "sha256", "md5"].map((name) => canonicalDigest(`${name}:${createHash(name).digest("hex")}`));

/** The record that holds a revisit's payload. The choice depends on the files alone, not on the order of indexing. */
export function originalOf(catalog: Catalog, revisit: Entry): Listed | undefined {
  const seen = new Set<number>();
  for (let entry = revisit; seen.size < MAX_CHAIN; ) {
    const reference: Reference = JSON.parse(entry.refers ?? "{}");
    const next = byDigest(catalog, entry, reference) ?? byReference(catalog, entry, reference);
    if (!next?.refers) return next;
    if (seen.has(next.row)) return undefined;
    seen.add(next.row);
    entry = next;
  }
  return undefined;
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
function unmodifiedSince(catalog: Catalog, entry: Entry): Listed | undefined {
  const tagOf = ({ etag }: Entry): string | undefined => etag?.replace(/^W\/|(-gzip)?"/g, "");
  for (const earlier of catalog.history(entry.key, "", entry.timestamp, true)) {
    if (earlier.url !== entry.url || !isSuccess(earlier.status ?? undefined)) continue;
    if (earlier.refers && earlier.timestamp === entry.timestamp) continue;
    if (!entry.etag || !earlier.etag || tagOf(entry) === tagOf(earlier)) return earlier;
  }
  return undefined;
}
