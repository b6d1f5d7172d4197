import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { Catalog } from "../../collection/catalog-db.js";
import { filesUnder, namedLikeArchive } from "../../collection/files.js";
import { damageIn } from "../../collection/indexing.js";
import { type CatalogSource, openCatalog } from "../../collection/open-catalog.js";
import { unfinishedWarcs } from "../../collection/unfinished.js";
import { openUrlIndex, type UrlIndex } from "../../collection/url-index.js";
import { namesFolder, requireArchiveFiles } from "../../collection/watch-catalog.js";
import { type Failure, UsageError } from "../../model/errors.js";
import type { JobOptions } from "../../run/options.js";
import { storageError } from "../../storage/errors.js";
import { type SelectorThreads, selectorThreads } from "./selector-threads.js";

const NOTICE_EVERY = 5000;

export interface Source {
  /** As the user gave it. */
  name: string;
  path: string;
  isFolder: boolean;
  /** Whether it holds a manifest, which may or may not verify. */
  sealed: boolean;
}

/** Some folders and files, indexed as they were when opened. The other jobs in this folder read from it. */
export interface Holdings {
  sources: Source[];
  /** The absolute paths of the archive files. */
  files: string[];
  /** Damaged records and unreadable files. */
  failures: Failure[];
  catalog: Catalog;
  urls: UrlIndex;
  selectors: SelectorThreads;
  close(): void;
}

async function sourcesOf(names: readonly string[]): Promise<Source[]> {
  const sources = new Map<string, Source>();
  for (const name of names) {
    if (/^https?:\/\//i.test(name)) {
      throw new UsageError(
        `${name} is no folder or file. Keep its pages first, with crawl -d DIR or --collection DIR.`,
      );
    }
    const path = resolve(name);
    const isFolder = await namesFolder(name);
    sources.set(path, { name, path, isFolder, sealed: isFolder && existsSync(join(path, "manifest.json")) });
  }
  if (sources.size === 0) throw new UsageError("Name a collection, a folder or a WARC, ARC or WACZ file.");
  return [...sources.values()];
}

/** One catalog for all, so that a revisit or an image is found whichever source holds it. */
function catalogSource(sources: Source[], files: string[]): CatalogSource {
  const [only] = sources;
  if (!only || sources.length > 1) {
    return { base: "", paths: ["originals", ...sources.map(({ path }) => path).sort()], files: () => files };
  }
  if (!only.isFolder) return { base: dirname(only.path), paths: [only.path], files: () => files };
  // A collection's own catalog would first repair unfinished files, which a seal may cover as they are.
  const untouchable = only.sealed && unfinishedWarcs(only.path).length > 0;
  return { base: only.path, paths: untouchable ? [only.path] : undefined, files: () => files };
}

/** Indexes what is new. The index goes into a collection's working state, and for anything else into the cache. */
export async function openHoldings(names: readonly string[], options: JobOptions = {}): Promise<Holdings> {
  const { signal, onNotice, onFailure } = options;
  const sources = await sourcesOf(names);
  const listed = await Promise.all(sources.map(({ path, isFolder }) => (isFolder ? filesUnder(path) : [path])));
  const files = [...new Set(listed.flat())];
  let told = performance.now() - NOTICE_EVERY;
  function tell(text: string): void {
    if (performance.now() - told < NOTICE_EVERY) return;
    told = performance.now();
    onNotice?.(text);
  }
  const named = files.filter(namedLikeArchive);
  function onRead(path: string): void {
    if (namedLikeArchive(path)) tell(`Indexing ${path} (${named.indexOf(path) + 1} of ${named.length}).`);
  }
  const { catalog, unread } = await openCatalog({ ...catalogSource(sources, files), onRead, signal });
  try {
    const failures = [...unread, ...damageIn(catalog, (name) => catalog.pathOf(name))];
    requireArchiveFiles(catalog, names.join(", "), failures);
    const held = catalog.archiveFiles().map((name) => catalog.pathOf(name));
    for (const { name, path } of sources) {
      if (held.some((file) => !/^\.\.([/\\]|$)/.test(relative(path, file)))) continue;
      throw new UsageError(`${name} holds no WARC, ARC or WACZ data. Name a folder or file that does.`);
    }
    for (const failure of failures) onFailure?.(failure);
    const urls = await openUrlIndex(catalog, signal, () => tell("Indexing URLs."));
    const selectors = selectorThreads();
    const close = (): void => {
      selectors.close();
      urls.close();
      catalog.close();
    };
    return { sources, files: held, failures, catalog, urls, selectors, close };
  } catch (error) {
    catalog.close();
    throw storageError(dirname(catalog.path), error);
  }
}
