import { createHash } from "node:crypto";
import { createReadStream, existsSync, mkdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isUnderSeal } from "../formats/manifest.js";
import { whySavedPageIsNoArchive } from "../formats/saved-files.js";
import { DAY } from "../model/dates.js";
import { codeOf, type Failure, StorageError, UsageError } from "../model/errors.js";
import { cacheFolder } from "../model/settings.js";
import { writeAtomically } from "../storage/atomic.js";
import { isFull, isWritable, storageError } from "../storage/errors.js";
import { lock } from "../storage/lock.js";
import { shownName } from "../storage/piped.js";
import { adoptState } from "./adopt.js";
import { BrokenCatalogError, CATALOG_VERSION, Catalog } from "./catalog.js";
import { filesUnder } from "./files.js";
import { type CatalogUpdate, damageIn, isOwnWarcName, stampOf, updateCatalog } from "./indexing.js";
import { archiveFolder, isCollection, isOwnState, namesIn, ownWarcs, stateFolder, unfinishedWarcs } from "./layout.js";
import { repairAbandoned } from "./repair.js";

export interface CatalogSource extends Omit<CatalogUpdate, "files" | "shared"> {
  /** The absolute path of the folder that holds the files; empty for files from anywhere. */
  base: string;
  /** What names the catalog in the cache folder, if it is not the catalog of all of `base`. */
  paths?: string[];
  files(): string[] | Promise<string[]>;
}

interface OpenCatalog {
  catalog: Catalog;
  /** The files that could not be opened. */
  unread: Failure[];
}

const ownCatalogPath = (collection: string): string => join(stateFolder(collection), `catalog-${CATALOG_VERSION}.db`);

export function isWritableCollection(folder: string): boolean {
  if (!isCollection(folder) || !isWritable(stateFolder(folder))) return false;
  return !existsSync(ownCatalogPath(folder)) || isWritable(ownCatalogPath(folder));
}

/**
 * Opens a catalog that is in line with its files: a collection's own, after repairs, or else one in the cache.
 * A sealed collection's own catalog lies in the cache too, since the seal doesn't cover one in the folder.
 */
export async function openCatalog(source: CatalogSource): Promise<OpenCatalog> {
  const { base, paths, signal } = source;
  const shared = !paths && isWritableCollection(base);
  const isInFolder = shared && !isUnderSeal(base);
  try {
    if (shared) await adoptState(base, signal).catch((error) => Promise.reject(storageError(base, error)));
    const path = isInFolder ? ownCatalogPath(base) : cachedCatalogPath(paths ?? [base]);
    const release = await lock(`${path}.lock`, signal);
    try {
      return await openUpdated(path, source, shared).catch((error) => {
        if (error instanceof BrokenCatalogError) return openUpdated(path, source, shared);
        throw error;
      });
    } finally {
      release();
    }
  } catch (error) {
    throw storageError(isInFolder ? base : cacheFolder(), error);
  }
}

async function openUpdated(path: string, source: CatalogSource, shared: boolean): Promise<OpenCatalog> {
  const catalog = new Catalog(path, source.base);
  try {
    if (shared) await repairAbandoned(catalog);
    const unread = await updateCatalog(catalog, { ...source, shared, files: await source.files() });
    return { catalog, unread };
  } catch (error) {
    catalog.close();
    throw error;
  }
}

/** Opens the catalog for backtrawl's own WARCs, and leaves any other files in the folder unread. */
export async function openOwnCatalog(folder: string): Promise<Catalog> {
  const { catalog } = await openCatalog({
    base: folder,
    files: () => ownWarcs(folder).map((name) => join(archiveFolder(folder), name)),
    covers: isOwnWarcName,
  });
  return catalog;
}

/**
 * Finishes the WARCs that killed writers left in a collection. Does nothing in any other folder or a read-only one.
 * Read files through `wholeVolumesOf` all the same, since a live writer's stays unfinished.
 */
export async function repairCollection(folder: string): Promise<void> {
  const given = resolve(folder);
  const path = basename(given) === "archive" && isCollection(dirname(given)) ? dirname(given) : given;
  if (!isWritableCollection(path) || unfinishedWarcs(path).length === 0) return;
  try {
    (await openOwnCatalog(path)).close();
  } catch (error) {
    if (!isFull(error)) throw error;
  }
}

/** A catalog of about 10,000 captures. A smaller one is built again in a moment. */
const WORTH_COPYING = 4 * 1024 * 1024;

/** Copies the catalog of a large collection that is about to be sealed into the cache, to spare indexing it again. */
export async function copyCatalogToCache(folder: string): Promise<void> {
  const base = resolve(folder);
  const size = statSync(ownCatalogPath(base), { throwIfNoEntry: false })?.size ?? 0;
  if (size < WORTH_COPYING || isUnderSeal(base) || !isWritableCollection(base) || !isOwnState(base)) return;
  const catalog = await openOwnCatalog(base);
  try {
    const copy = cachedCatalogPath([base]);
    const urls = namesIn(stateFolder(base)).filter((name) => /^urls-\d+\.bin$/.test(name));
    rmSync(`${copy}-journal`, { force: true });
    // No other process can write to the catalog meanwhile.
    catalog.exec("BEGIN IMMEDIATE");
    for (const name of [basename(copy), ...urls]) {
      await writeAtomically(join(dirname(copy), name), createReadStream(join(stateFolder(base), name)), {
        flush: true,
      });
    }
  } catch (error) {
    // Without the copy, the next reader builds the catalog.
    if (!(storageError(cacheFolder(), error) instanceof StorageError)) throw error;
  } finally {
    catalog.close();
  }
}

const MAX_IDLE = 30 * DAY;
/** Past either limit, catalogs are removed after only `MIN_IDLE`, which still spares those of a run in progress. */
const MAX_BYTES = 2 * 1000 ** 3;
const MAX_COUNT = 1000;
const MIN_IDLE = 7 * DAY;
const PRUNE_EVERY = 60_000;

let pruned = { folder: "", at: 0 };

/** Where the catalog of these absolute paths lies in the cache folder. Each has a folder, dated by its last use. */
export function cachedCatalogPath(paths: string[]): string {
  const all = join(cacheFolder(), "catalogs");
  const folder = join(all, createHash("sha256").update(JSON.stringify(paths)).digest("hex").slice(0, 32));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  utimesSync(folder, new Date(), new Date());
  if (pruned.folder !== all || Date.now() - pruned.at > PRUNE_EVERY) prune(all);
  return join(folder, `catalog-${CATALOG_VERSION}.db`);
}

function prune(all: string): void {
  pruned = { folder: all, at: Date.now() };
  const statOf = (path: string) => statSync(path, { throwIfNoEntry: false }) ?? { size: 0, mtimeMs: Date.now() };
  const folders = namesIn(all).map((name) => ({ path: join(all, name), used: statOf(join(all, name)).mtimeMs }));
  let bytes = 0;
  for (const [newer, { path, used }] of folders.sort((a, b) => b.used - a.used).entries()) {
    for (const name of namesIn(path)) bytes += statOf(join(path, name)).size;
    const allowed = bytes > MAX_BYTES || newer >= MAX_COUNT ? MIN_IDLE : MAX_IDLE;
    if (Date.now() - used > allowed) rmSync(path, { recursive: true, force: true });
  }
}

/** A folder is checked for changes again after this many times as long as the last check took. */
const CHECK_INTERVAL_FACTOR = 50;
/** A small folder is checked on each of its first few uses, which costs little in all. */
const EAGER_USES = 20;
const EAGER_FILES = 200;

/**
 * Indexes a folder or file, and returns a function that gives its catalog, updated if the files have changed.
 * Each damaged record and unreadable file is reported once, whenever it was found.
 * `only` chooses among a folder's files, and may choose none.
 */
export async function watchCatalog(
  path: string,
  onFailure: (failure: Failure) => void,
  only?: () => string[],
): Promise<() => Promise<Catalog>> {
  const absolute = resolve(path);
  const isFolder = await namesFolder(path);
  const base = isFolder ? absolute : dirname(absolute);
  const files = async (): Promise<string[]> =>
    only?.() ?? (isFolder ? filesUnder(absolute, { listClosed: true }) : [absolute]);
  const shown = (name: string): string => (isFolder ? join(path, name) : shownName(path));
  const reported = new Set<string>();
  let [state, due, uses] = ["", 0, 0];

  async function refresh(known?: Catalog): Promise<Catalog> {
    const started = performance.now();
    const listed = await files();
    const now = listed
      .reduce((hash, file) => hash.update(`${file} ${stampOf(file)}\n`), createHash("sha1"))
      .digest("hex");
    const eager = ++uses < EAGER_USES && listed.length < EAGER_FILES;
    due = eager ? 0 : performance.now() + (performance.now() - started) * CHECK_INTERVAL_FACTOR;
    if (known && now === state) return known;
    // A file has one catalog, however it was chosen.
    const paths = isFolder && !only ? undefined : listed.length === 1 ? listed : ["some files", absolute];
    const { catalog, unread } = await openCatalog({ base, files, paths });
    const unopened = unread.map(({ input, error }) => ({ input: shown(relative(base, input)), error }));
    const failures = [...unopened, ...damageIn(catalog, shown)];
    if (!known && !only) await requireArchiveFiles(catalog, path, failures);
    for (const failure of failures) if (!reported.has(failure.error.message)) onFailure(failure);
    for (const { error } of failures) reported.add(error.message);
    state = now;
    return catalog;
  }

  if (isFolder) await repairCollection(absolute);
  let catalog = await refresh();
  let refreshing: Promise<Catalog> | undefined;
  return async () => {
    if (!refreshing && performance.now() < due) return catalog;
    refreshing ??= refresh(catalog).finally(() => {
      refreshing = undefined;
    });
    catalog = await refreshing;
    return catalog;
  };
}

/** Whether the path names a folder, and not a file. Refuses one that names neither. */
export async function namesFolder(path: string): Promise<boolean> {
  try {
    return (await stat(resolve(path))).isDirectory();
  } catch (error) {
    throw new UsageError(`The archive ${path} ${codeOf(error) === "ENOENT" ? "does not exist" : "can't be read"}.`);
  }
}

export async function requireArchiveFiles(catalog: Catalog, path: string, failures: Failure[]): Promise<void> {
  if (catalog.archiveFiles().length > 0) return;
  const savedPage = await whySavedPageIsNoArchive(path);
  if (savedPage) throw new UsageError(`${path} ${savedPage}.`);
  const why = failures[0] ? ` ${failures[0].error.message}` : "";
  throw new UsageError(`${path} holds no WARC, ARC or WACZ data.${why} Name a folder or file that does.`);
}
