// Finds single records in archive files: a revisit's original, or the capture that a row of a table names.

import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { surtKey } from "../formats/cdxj.js";
import type { ArchiveRecord } from "../formats/warc/record.js";
import { isHtml, isSuccess } from "../model/capture.js";
import { toTimestamp } from "../model/dates.js";
import { RecentMap } from "../model/recent.js";
import { absolutePath, isRemote } from "../storage/paths.js";
import { Catalog, type FiledEntry } from "./catalog.js";
import { type CatalogEntry, canonicalDigest, entryOf, type RevisitReference } from "./entry.js";
import { filesUnder } from "./files.js";
import { stampOf } from "./indexing.js";
import { openCatalog } from "./open-catalog.js";

const MAX_OPEN = 32;

/** The catalogs in use. One that drops out closes when it is collected. */
const openCatalogs = new RecentMap<string, Promise<Catalog>>(MAX_OPEN);

const reused = (key: string, opening: () => Promise<Catalog>): Promise<Catalog> =>
  openCatalogs.use(key, () =>
    opening().catch((error) => {
      openCatalogs.delete(key);
      throw error;
    }),
  );

/** Indexes archive files and folders of them, unless that was done before, and returns a handle for `findOriginal`. */
export async function openOriginals(paths: string[], signal?: AbortSignal): Promise<string> {
  const named = [...new Set(paths.map(absolutePath))].sort();
  const files = new Set<string>();
  for (const path of named) {
    const isFolder = !isRemote(path) && (await stat(path).catch(() => undefined))?.isDirectory();
    for (const file of isFolder ? await filesUnder(path, { listClosed: true }) : [path]) files.add(file);
  }
  const { catalog } = await openCatalog({ base: "", paths: ["originals", ...named], files: () => [...files], signal });
  catalog.close();
  openCatalogs.delete(catalog.path);
  return catalog.path;
}

export const catalogOfOriginals = (handle: string): Promise<Catalog> =>
  reused(handle, async () => new Catalog(handle, ""));

/** The record that holds a revisit's payload. The handle works in any thread or process. */
export async function findOriginal(handle: string, revisit: ArchiveRecord): Promise<ArchiveRecord | undefined> {
  const catalog = await catalogOfOriginals(handle);
  await catalog.giveWay();
  const original = originalOf(catalog, entryOf(revisit));
  return original && catalog.read(original);
}

/** A good status counts most. Then comes HTML, and then a capture with no type, which may be HTML. */
const rank = ({ status, mime }: CatalogEntry): number =>
  (isSuccess(status ?? 200) ? 4 : 0) + (isHtml(mime) ? 2 : mime ? 0 : 1);

/** The response, resource or revisit record with exactly this URL and second in the file; a page before any other. */
export async function findCapture(path: string, url: string, date: Date): Promise<ArchiveRecord | undefined> {
  const file = absolutePath(path);
  const catalog = await reused(`${stampOf(file)} ${file}`, async () => {
    const { catalog, unread } = await openCatalog({ base: "", paths: ["originals", file], files: () => [file] });
    if (unread[0]) throw unread[0].error;
    return catalog;
  });
  await catalog.giveWay();
  const clauses =
    "key = ? AND timestamp = ? AND url = ? AND method IS NULL ORDER BY needer IS NOT NULL, volume, offset, skip";
  const [entry] = catalog.entries(clauses, surtKey(url), toTimestamp(date), url).sort((a, b) => rank(b) - rank(a));
  return entry && catalog.read(entry);
}

const MAX_REMEMBERED = 10_000;
const BY_PLACE = "name, volume, offset, skip LIMIT 1";
const EMPTY = ["sha1", "sha256", "md5"].map((name) => canonicalDigest(`${name}:${createHash(name).digest("hex")}`));

/** The originals of recent revisits, by row. Without this, a chain of n revisits of revisits costs n² steps. */
const chainEnds = new WeakMap<Catalog, Map<number, FiledEntry | undefined>>();

/** The record that holds a revisit's payload. The choice depends on the files alone, not on the order of indexing. */
export function originalOf(catalog: Catalog, revisit: CatalogEntry): FiledEntry | undefined {
  const ends = chainEnds.get(catalog) ?? new Map<number, FiledEntry | undefined>();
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

function referredTo(catalog: Catalog, revisit: CatalogEntry): FiledEntry | undefined {
  const reference: RevisitReference = JSON.parse(revisit.refers ?? "{}");
  return byDigest(catalog, revisit, reference) ?? byReference(catalog, revisit, reference);
}

/** Many records can share a payload and differ in their headers, so the one that is named or nearest is best. */
function byDigest(catalog: Catalog, entry: CatalogEntry, reference: RevisitReference): FiledEntry | undefined {
  // A "not modified" response's own payload is empty, and some crawlers state the digest of that.
  if (!entry.digest || (reference.notModified && EMPTY.includes(entry.digest))) return undefined;
  const first = (clauses: string, ...values: string[]): FiledEntry | undefined =>
    catalog.entries(`refers IS NULL AND ${clauses}`, entry.digest, ...values)[0];
  const named = reference.id ? first(`+digest = ? AND id = ? ORDER BY ${BY_PLACE}`, reference.id) : undefined;
  if (named) return named;
  const { url = entry.url, timestamp = entry.timestamp } = reference;
  const earlier = `digest = ? AND key = ? AND timestamp <= ? ORDER BY timestamp DESC, url <> ?, ${BY_PLACE}`;
  return first(earlier, surtKey(url), timestamp, url) ?? first(`digest = ? ORDER BY key, timestamp, ${BY_PLACE}`);
}

function byReference(catalog: Catalog, entry: CatalogEntry, reference: RevisitReference): FiledEntry | undefined {
  const { id, url = entry.url, timestamp } = reference;
  const order = `ORDER BY method IS NOT NULL, refers IS NOT NULL, ${BY_PLACE}`;
  const named = id ? catalog.entries(`id = ? ${order}`, id)[0] : undefined;
  if (named) return named;
  if (timestamp)
    return catalog.entries(`key = ? AND timestamp = ? AND url = ? ${order}`, surtKey(url), timestamp, url)[0];
  return reference.notModified && !id ? unmodifiedSince(catalog, entry) : undefined;
}

/** A "not modified" response that names no record stands for the URL's previous page, unless their ETags differ. */
function unmodifiedSince(catalog: Catalog, { key, timestamp, url, etag }: CatalogEntry): FiledEntry | undefined {
  const clauses = `key = ?1 AND timestamp <= ?2 AND (timestamp < ?2 OR refers IS NULL) AND url = ?3
    AND method IS NULL AND status BETWEEN 200 AND 299 AND coalesce(etag = ?4, TRUE) ORDER BY timestamp DESC, ${BY_PLACE}`;
  return catalog.entries(clauses, key, timestamp, url, etag)[0];
}
