import { existsSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Capture, isHtml } from "../model/capture.js";
import { StorageError, UsageError } from "../model/errors.js";
import { cacheFolder } from "../model/settings.js";
import type { Store } from "../model/store.js";
import { withoutCredentials } from "../model/urls.js";
import { isWritable } from "../storage/errors.js";
import { checked, type MeasuredBody, spool } from "../storage/spool.js";
import { cacheCap, evict } from "./cap.js";
import { CollectionFolder, withBody } from "./collection-folder.js";
import type { CaptureHead, RecordOptions } from "./kept-record.js";
import { isCollection, stateFolder } from "./layout.js";
import { isWritableCollection, repairCollection } from "./open-catalog.js";

const MB = 1024 * 1024;
const ROLL_AT = 500 * MB;
/** What `keep` reads of a body before it refuses it. A page has less, since one that size is a bomb or a trap. */
const MAX_KEPT_BYTES = 8192 * MB;
const MAX_KEPT_PAGE_BYTES = 128 * MB;

export interface Collection extends Store {
  /** The newest capture of exactly this URL. A crawl that resumes takes it in place of fetching the page again. */
  newest(url: string): Promise<Capture | undefined>;
  /** Writes a capture whose body is already on disk, whatever its size, and returns the path of its WARC. */
  add(capture: CaptureHead, body: MeasuredBody, options?: RecordOptions): Promise<string>;
  /** Finishes the open WARC and writes its index. Call it once every `keep` has settled. */
  close(): Promise<void>;
}

/** `failed` hears of trouble with the disk, and throws if that should end the call. */
function collectionIn(
  folder: CollectionFolder,
  spoolFolder: string,
  failed: (error: unknown) => undefined,
): Collection {
  return {
    recall: (asked) => folder.recall(withoutCredentials(asked)).catch(failed),
    newest: (url) => folder.newest(url).catch(failed),
    async keep(capture, asked) {
      const limit = isHtml(capture.headers["content-type"]) ? MAX_KEPT_PAGE_BYTES : MAX_KEPT_BYTES;
      const body = await spool(capture.body(), spoolFolder, limit);
      try {
        await folder.write(capture, body, { asked: asked && withoutCredentials(asked) }).catch(failed);
        return withBody(capture, body);
      } catch (error) {
        body.release();
        throw error;
      }
    },
    add: (capture, body, options = {}) => folder.write(capture, checked(body), options),
    close: () => folder.close().catch(failed),
  };
}

/** The collection in a folder, which is made when the first capture is kept. Several processes may share it. */
export async function openCollection(folder: string): Promise<Collection> {
  const path = resolve(folder);
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  if (isFolder === false) throw new UsageError(`${folder} is a file, and a collection is a folder. Name a folder.`);
  const readOnly = isCollection(path) ? !isWritableCollection(path) : isFolder && !isWritable(path);
  const spoolFolder = readOnly ? tmpdir() : stateFolder(path);
  const collection = collectionIn(new CollectionFolder(path, { rollAt: ROLL_AT, spoolFolder }), spoolFolder, rethrow);
  await repairCollection(path);
  const address = pathToFileURL(path).href;
  return {
    ...collection,
    keep: async (capture, asked) => (capture.archive === address ? capture : collection.keep(capture, asked)),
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
  const told = new Set<string>();
  const tell = (text: string): void => {
    if (!told.has(text)) onNotice?.(text);
    told.add(text);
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
      tell(
        `This run has outgrown the cache of ${Number((cap / 1e6).toPrecision(3))} MB, so the next will fetch some mementos again. ` +
          "Pass --collection DIR to keep them all, or raise BACKTRAWL_CACHE_SIZE.",
      );
    },
  });
  const cache = collectionIn(folder, spoolFolder, (error) => {
    if (!(error instanceof StorageError)) throw error;
    tell(`${error.message} Until then, mementos are not cached.`);
  });
  return { ...cache, keep: async (capture, asked) => (asked && cap > 0 ? cache.keep(capture, asked) : capture) };
}

/** The cache's own disk where it can be written to, since the system's temporary folder may lie in memory. */
function cacheSpoolFolder(cache: string): string {
  let existing = cache;
  while (!existsSync(existing) && dirname(existing) !== existing) existing = dirname(existing);
  return isWritable(existing) && statSync(existing).isDirectory() ? stateFolder(cache) : tmpdir();
}
