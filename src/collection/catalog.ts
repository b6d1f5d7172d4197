import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { surtKey } from "../formats/cdxj.js";
import type { ArchiveRecord } from "../formats/warc/record.js";
import { isHtml, isSuccess } from "../model/capture.js";
import { toTimestamp } from "../model/dates.js";
import { Catalog } from "./catalog-db.js";
import { type Entry, entryOf } from "./entry.js";
import { filesUnder } from "./files.js";
import { stampOf } from "./indexing.js";
import { openCatalog } from "./open-catalog.js";
import { originalOf } from "./revisits.js";

const MAX_OPEN = 32;

/** The catalogs in use, the longest idle first. One that drops out closes when it is collected. */
const open = new Map<string, Promise<Catalog>>();

function reused(key: string, opening: () => Promise<Catalog>): Promise<Catalog> {
  const catalog =
    open.get(key) ??
    opening().catch((error) => {
      open.delete(key);
      throw error;
    });
  open.delete(key);
  open.set(key, catalog);
  if (open.size > MAX_OPEN) open.delete(open.keys().next().value ?? "");
  return catalog;
}

/** Indexes archive files and folders of them, unless that was done before, and returns a handle for `findOriginal`. */
export async function openOriginals(paths: string[], signal?: AbortSignal): Promise<string> {
  const named = [...new Set(paths.map((path) => resolve(path)))].sort();
  const files = new Set<string>();
  for (const path of named) {
    const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
    for (const file of isFolder ? await filesUnder(path, { listClosed: true }) : [path]) files.add(file);
  }
  const { catalog } = await openCatalog({ base: "", paths: ["originals", ...named], files: () => [...files], signal });
  catalog.close();
  open.delete(catalog.path);
  return catalog.path;
}

export const catalogOfOriginals = (handle: string): Promise<Catalog> =>
  reused(handle, async () => new Catalog(handle, ""));

/** The record that holds a revisit's payload. Any thread or process may ask, given the handle. */
export async function findOriginal(handle: string, revisit: ArchiveRecord): Promise<ArchiveRecord | undefined> {
  const catalog = await catalogOfOriginals(handle);
  await catalog.giveWay();
  const original = originalOf(catalog, entryOf(revisit));
  return original && catalog.read(original);
}

/** A good status counts most. Then comes HTML, and then a capture with no type, which may be HTML. */
const rank = ({ status, mime }: Entry): number =>
  (isSuccess(status ?? 200) ? 4 : 0) + (isHtml(mime) ? 2 : mime ? 0 : 1);

/** The response, resource or revisit record with exactly this URL and second in the file; a page before any other. */
export async function findCapture(path: string, url: string, date: Date): Promise<ArchiveRecord | undefined> {
  const file = resolve(path);
  const catalog = await reused(`${stampOf(file)} ${file}`, async () => {
    const { catalog, unread } = await openCatalog({ base: "", paths: ["originals", file], files: () => [file] });
    if (unread[0]) throw unread[0].error;
    return catalog;
  });
  await catalog.giveWay();
  const clauses = "key = ? AND timestamp = ? AND url = ? ORDER BY volume, offset, skip";
  const [entry] = catalog.entries(clauses, surtKey(url), toTimestamp(date), url).sort((a, b) => rank(b) - rank(a));
  return entry && catalog.read(entry);
}
