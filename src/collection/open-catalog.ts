import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Failure } from "../model/errors.js";
import { cacheFolder } from "../model/settings.js";
import { isFull, isWritable, storageError } from "../storage/errors.js";
import { lock } from "../storage/lock.js";
import { cachedCatalogPath } from "./catalog-cache.js";
import { BrokenCatalogError, CATALOG_VERSION, Catalog } from "./catalog-db.js";
import { type Update, updateCatalog } from "./indexing.js";
import { archiveFolder, isCollection, isOwnWarc, ownWarcs, stateFolder } from "./layout.js";
import { repairAbandoned } from "./repair.js";
import { unfinishedWarcs } from "./unfinished.js";

export interface CatalogSource extends Omit<Update, "files" | "shared"> {
  /** The absolute path of the folder that holds the files; empty for files from anywhere. */
  base: string;
  /** What names the catalog in the cache folder, if it is not the catalog of all of `base`. */
  paths?: string[];
  files(): string[] | Promise<string[]>;
}

export interface OpenCatalog {
  catalog: Catalog;
  /** The files that could not be opened. */
  unread: Failure[];
}

const ownCatalogPath = (collection: string): string => join(stateFolder(collection), `catalog-${CATALOG_VERSION}.db`);

export function isWritableCollection(folder: string): boolean {
  if (!isCollection(folder) || !isWritable(stateFolder(folder))) return false;
  return !existsSync(ownCatalogPath(folder)) || isWritable(ownCatalogPath(folder));
}

/** Opens a catalog that is in line with its files: a collection's own, after repairs, or else one in the cache. */
export async function openCatalog(source: CatalogSource): Promise<OpenCatalog> {
  const { base, paths, signal } = source;
  const shared = !paths && isWritableCollection(base);
  try {
    const path = shared ? ownCatalogPath(base) : cachedCatalogPath(paths ?? [base]);
    const release = await lock(`${path}.lock`, signal);
    try {
      return await updated(path, source, shared).catch((error) => {
        if (error instanceof BrokenCatalogError) return updated(path, source, shared);
        throw error;
      });
    } finally {
      release();
    }
  } catch (error) {
    throw storageError(shared ? base : cacheFolder(), error);
  }
}

async function updated(path: string, source: CatalogSource, shared: boolean): Promise<OpenCatalog> {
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
    covers: (name) => name === `archive/${basename(name)}` && isOwnWarc(basename(name)),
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
