import { statSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import type { Catalog } from "../../collection/catalog.js";
import { filesUnder, namedLikeArchive } from "../../collection/files.js";
import { damageIn } from "../../collection/indexing.js";
import { type CatalogSource, namesFolder, openCatalog, requireArchiveFiles } from "../../collection/open-catalog.js";
import { catalogOfOriginals, openOriginals } from "../../collection/originals.js";
import { type CaptureTotals, openUrlIndex, type UrlIndex } from "../../collection/url-index.js";
import { BacktrawlError, type Failure, UsageError } from "../../model/errors.js";
import type { JobOptions, ListOptions } from "../../run/options.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { oneOf, settingsOf } from "../../run/settings.js";
import { storageError } from "../../storage/errors.js";
import { isRemote } from "../../storage/paths.js";
import { type HarvestOptions, harvestedFiles } from "./harvested.js";

const NOTICE_EVERY = 5000;

const FAILURES_SHOWN = 20;

interface BrowsedPath {
  /** As the user gave it. */
  name: string;
  path: string;
  isFolder: boolean;
  /** For a table such as `harvests` writes: the archive files that it names. */
  harvested?: string[];
}

/** Some folders and files, indexed as they were when opened. The other jobs in this folder read from it. */
export interface OpenCollections {
  sources: BrowsedPath[];
  /** The absolute paths of the archive files. */
  files: string[];
  /** Those of them that have become shorter since. A job can't tell if one was cut between two records. */
  cutSince(): Failure[];
  /** Damaged records and unreadable files. */
  failures: Failure[];
  catalog: Catalog;
  /** The absolute paths that may hold the originals of revisits, and their catalog if there are any. */
  originals: string[];
  originalsCatalog: Catalog | undefined;
  urls: UrlIndex;
  close(): void;
}

async function sourcesOf(names: readonly string[], options: HarvestOptions): Promise<BrowsedPath[]> {
  const sources = new Map<string, BrowsedPath>();
  for (const name of names) {
    const path = resolve(name);
    const isFolder = await namesFolder(name);
    if (sources.has(path)) continue;
    const harvested = isFolder || namedLikeArchive(name) ? undefined : await harvestedFiles(name, options);
    sources.set(path, { name, path, isFolder, harvested });
  }
  return [...sources.values()];
}

/** One catalog for all, so that a revisit or an image is found whichever source holds it. */
function catalogSource(sources: BrowsedPath[], files: string[]): CatalogSource {
  const [only] = sources;
  if (!only || only.harvested || sources.length > 1) {
    return { base: "", paths: ["originals", ...sources.map(({ path }) => path).sort()], files: () => files };
  }
  if (!only.isFolder) return { base: dirname(only.path), paths: [only.path], files: () => files };
  return { base: only.path, files: () => files };
}

function cutWatcher(files: string[]): () => Failure[] {
  const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  const sizes = new Map(files.map((file) => [file, sizeOf(file)]));
  const error = new BacktrawlError(
    "It has been cut or removed since backtrawl view started. Restore it, or start again.",
  );
  return () => [...sizes].flatMap(([input, size]) => (sizeOf(input) < size ? { input, error } : []));
}

/** Indexes what is new. The index goes into a collection's working state if that may change, and else into the cache. */
export async function openForBrowsing(
  names: readonly string[],
  options: JobOptions & Pick<ListOptions, "originals"> = {},
): Promise<OpenCollections> {
  const { signal, onNotice, onFailure } = options;
  const missing: Failure[] = [];
  const sources = await sourcesOf(names, { signal, onFailure: (failure) => missing.push(failure) });
  const originals = settingsOf({ originals: options.originals, archive: "wayback" }).originals.map((path) => {
    if (isRemote(path))
      throw new UsageError(`--originals ${path}: view reads files on this machine. Download it first.`);
    return resolve(path);
  });
  const listed = await Promise.all(
    sources.map(({ path, isFolder, harvested }) => harvested ?? (isFolder ? filesUnder(path) : [path])),
  );
  const files = [...new Set(listed.flat())];
  let notifiedAt = performance.now() - NOTICE_EVERY;
  function notify(text: string): void {
    if (performance.now() - notifiedAt < NOTICE_EVERY) return;
    notifiedAt = performance.now();
    onNotice?.(text);
  }
  const named = files.filter(namedLikeArchive);
  function onRead(path: string): void {
    if (namedLikeArchive(path)) notify(`Indexing ${path} (${named.indexOf(path) + 1} of ${named.length}).`);
  }
  const { catalog, unread } = await openCatalog({ ...catalogSource(sources, files), onRead, signal });
  try {
    const failures = [...missing, ...unread, ...damageIn(catalog, (name) => catalog.pathOf(name))];
    await requireArchiveFiles(catalog, names.join(", "), failures);
    const archiveFiles = catalog.archiveFiles().map((name) => catalog.pathOf(name));
    for (const { name, path, harvested } of sources) {
      if (harvested || archiveFiles.some((file) => !/^\.\.([/\\]|$)/.test(relative(path, file)))) continue;
      throw new UsageError(`${name} holds no WARC, ARC or WACZ data. Name a folder or file that does.`);
    }
    for (const failure of failures) onFailure?.(failure);
    const originalsCatalog =
      originals.length > 0 ? await catalogOfOriginals(await openOriginals(originals, signal)) : undefined;
    const urls = await openUrlIndex(catalog, signal, () => notify("Indexing URLs."), originalsCatalog);
    const close = (): void => {
      urls.close();
      catalog.close();
    };
    return {
      sources,
      files: archiveFiles,
      cutSince: cutWatcher(archiveFiles),
      failures,
      catalog,
      originals,
      originalsCatalog,
      urls,
      close,
    };
  } catch (error) {
    catalog.close();
    throw storageError(dirname(catalog.path), error);
  }
}

export interface Overview extends CaptureTotals {
  sources: BrowsedPath[];
  files: number;
  damaged: number;
  /** The messages of the first damaged records. */
  damage: string[];
}

/** The totals of the collections. It reads no capture, so it is instant at any size. */
export function overview({ sources, files, failures, urls }: OpenCollections): Overview {
  const damage = failures.slice(0, FAILURES_SHOWN).map(({ error }) => error.message);
  return {
    ...urls.totals,
    sources: sources.map(({ harvested: _, ...source }) => source),
    files: files.length,
    damaged: failures.length,
    damage,
  };
}

/** One of the overview's counts as a table. */
export function captureCounts({ urls }: OpenCollections, by: string): Rows<Record<string, string | number>> {
  const name = oneOf("by", by, ["day", "host", "type", "status"]);
  return summaryRows([{ name }, { name: "captures", type: "integer" }], {}, async function* () {
    for (const [value, captures] of urls.totals.by[name]) yield { [name]: value, captures };
  });
}
