import { existsSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { NeededQuery } from "../model/archive.js";
import { type Capture, type CaptureHead, isHtml } from "../model/capture.js";
import { StorageError, UsageError } from "../model/errors.js";
import { cacheFolder } from "../model/settings.js";
import type { Store } from "../model/store.js";
import { withoutCredentials } from "../model/urls.js";
import { isWritable } from "../storage/errors.js";
import { checked, type MeasuredBody, spool } from "../storage/spool.js";
import type { Catalog } from "./catalog.js";
import { indexPath } from "./cdxj-index.js";
import { CollectionFolder, type KeptRole, withBody } from "./collection-folder.js";
import type { RecordOptions } from "./kept-record.js";
import { archiveFolder, isCollection, ownWarcs, stateFolder, unfinishedWarcs } from "./layout.js";
import { isWritableCollection, repairCollection } from "./open-catalog.js";
import { markSomePrivate } from "./private-marks.js";
import { RUN_FIELD, type RunNote } from "./run-notes.js";

const MB = 1024 * 1024;
const ROLL_AT = 500 * MB;
/** What `keep` reads of a body before it refuses it. HTML gets less, since a page that large is a bomb or a trap. */
const MAX_KEPT_BYTES = 8192 * MB;
const MAX_KEPT_PAGE_BYTES = 128 * MB;

export interface Collection extends Store {
  /**
   * The newest capture of exactly this URL that was kept as a page, as a part of a drawn page, or as either. A crawl
   * that resumes takes it in place of fetching it again. Default: `page`.
   */
  newest(url: string, role?: KeptRole): Promise<Capture | undefined>;
  /** What the site answered when this capture of a drawn page made the request. */
  answerTo(query: NeededQuery): Promise<Capture | undefined>;
  /** What this archive last gave as the URL's newest capture. */
  recallNewest(archive: string, url: string): Promise<Capture | undefined>;
  /** Writes a record that is no capture, as one gzip member. False if the folder is read-only. */
  addRecord(member: Buffer): Promise<boolean>;
  /** Writes a capture whose body is already on disk, whatever its size, and returns the path of its WARC. */
  add(capture: CaptureHead, body: MeasuredBody, options?: RecordOptions): Promise<string>;
  /** Finishes the open WARC and writes its index. Call it once every `keep` has settled. */
  close(): Promise<void>;
}

/** `onStorageError` gets each error of reading or writing the folder, and throws if that should end the call. */
function collectionIn(
  folder: CollectionFolder,
  spoolFolder: string,
  onStorageError: (error: unknown) => undefined,
): Collection {
  return {
    recall: (requested, filter) => folder.recall(withoutCredentials(requested), filter).catch(onStorageError),
    copyOf: (archive, timestamp, url) =>
      folder.copyOf(archive, timestamp, withoutCredentials(url)).catch(onStorageError),
    newest: (url, role) => folder.newest(url, role).catch(onStorageError),
    answerTo: (query) => folder.answerTo(query).catch(onStorageError),
    recallNewest: (archive, url) => folder.recallNewest(archive, url).catch(onStorageError),
    addRecord: (member) => folder.addRecord(member),
    async keep(capture, requested) {
      const limit = isHtml(capture.headers["content-type"]) ? MAX_KEPT_PAGE_BYTES : MAX_KEPT_BYTES;
      const body = await spool(capture.body(), spoolFolder, limit);
      try {
        await folder
          .write(capture, body, { requested: requested && withoutCredentials(requested) })
          .catch(onStorageError);
        return withBody(capture, body);
      } catch (error) {
        body.release();
        throw error;
      }
    },
    add: (capture, body, options = {}) => folder.write(capture, checked(body), options),
    close: () => folder.close().catch(onStorageError),
  };
}

/** The collection in a folder, which is made when the first capture is kept. Several processes may share it. */
export async function openCollection(folder: string, run?: RunNote): Promise<Collection> {
  const path = resolve(folder);
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  if (isFolder === false) throw new UsageError(`${folder} is a file, and a collection is a folder. Name a folder.`);
  const readOnly = isCollection(path) ? !isWritableCollection(path) : isFolder && !isWritable(path);
  const spoolFolder = readOnly ? tmpdir() : stateFolder(path);
  const info = run && { [RUN_FIELD]: JSON.stringify(run) };
  const collection = collectionIn(
    new CollectionFolder(path, { rollAt: ROLL_AT, spoolFolder, info }),
    spoolFolder,
    rethrow,
  );
  await repairCollection(path);
  const address = pathToFileURL(path).href;
  return {
    ...collection,
    async keep(capture, requested) {
      if (capture.archive === address) return capture;
      if (capture.isPrivate) markSomePrivate(path);
      return collection.keep(capture, requested);
    },
  };
}

function rethrow(error: unknown): never {
  throw error;
}

/** The capped collection in the user's cache folder. It keeps mementos only, and a run goes on if it can't. */
export async function openCache(onNotice?: (text: string) => void): Promise<Collection> {
  const path = resolve(cacheFolder(), "mementos");
  const cap = cacheCap();
  const rollAt = Math.min(ROLL_AT, cap / 10);
  const used = new Set<string>();
  const notified = new Set<string>();
  const notifyOnce = (text: string): void => {
    if (!notified.has(text)) onNotice?.(text);
    notified.add(text);
  };
  const spoolFolder = cacheSpoolFolder(path);
  // Refuses a newer format before anything is fetched.
  isCollection(path);
  const folder = new CollectionFolder(path, {
    rollAt,
    spoolFolder,
    onUse: (name) => used.add(name),
    onGrowth(catalog, closing) {
      if (!evict(catalog, closing ? cap : cap - rollAt).some((name) => used.has(name))) return;
      notifyOnce(
        `This run has outgrown the cache of ${Number((cap / 1e6).toPrecision(3))} MB, so the next will fetch some mementos again. ` +
          "Pass --collection DIR to keep them all, or raise BACKTRAWL_CACHE_SIZE.",
      );
    },
  });
  const cache = collectionIn(folder, spoolFolder, (error) => {
    if (!(error instanceof StorageError)) throw error;
    notifyOnce(`${error.message} Until then, mementos are not cached.`);
  });
  return {
    ...cache,
    keep: async (capture, requested) =>
      requested && cap > 0 && !capture.isPrivate ? cache.keep(capture, requested) : capture,
  };
}

/** The cache's own disk where it can be written to, since the system's temporary folder may lie in memory. */
function cacheSpoolFolder(cache: string): string {
  let existing = cache;
  while (!existsSync(existing) && dirname(existing) !== existing) existing = dirname(existing);
  return isWritable(existing) && statSync(existing).isDirectory() ? stateFolder(cache) : tmpdir();
}

/** A capture takes about three times as much room in the catalog as in its CDXJ index. */
const INDEX_WEIGHT = 4;

/** `BACKTRAWL_CACHE_SIZE` in bytes. */
function cacheCap(): number {
  const setting = process.env.BACKTRAWL_CACHE_SIZE?.trim() || "5 GB";
  const [, amount, unit = "", binary] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i)?)?b?$/i.exec(setting) ?? [];
  if (!amount) throw new UsageError(`BACKTRAWL_CACHE_SIZE "${setting}" is not a size. Write 500MB, 20GB or 0.`);
  return Number(amount) * (binary ? 1024 : 1000) ** (unit ? "kmgt".indexOf(unit.toLowerCase()) + 1 : 0);
}

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Removes the oldest finished WARCs until the collection fits in `room` bytes, and returns their names. */
function evict(catalog: Catalog, room: number): string[] {
  const files = ownWarcs(catalog.base).map((name) => {
    const [warc, index] = [join(archiveFolder(catalog.base), name), indexPath(catalog.base, name)];
    return { name, warc, index, size: sizeOf(warc) + INDEX_WEIGHT * sizeOf(index) };
  });
  // Listed after the WARCs, since a new WARC's size note is made before the WARC is.
  const unfinished = new Set(unfinishedWarcs(catalog.base));
  let total = files.reduce((sum, { size }) => sum + size, 0);
  const evicted: string[] = [];
  for (const { name, warc, index, size } of files) {
    if (total <= room) break;
    if (unfinished.has(name)) continue;
    rmSync(index, { force: true });
    rmSync(warc, { force: true });
    catalog.transaction(() => catalog.removeFile(`archive/${name}`));
    total -= size;
    evicted.push(name);
  }
  return evicted;
}
