import { dirname, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Catalog } from "../collection/catalog.js";
import { captureIn, mementosIn, neededIn } from "../collection/catalog-archive.js";
import { archiveFilesIn, remoteName } from "../collection/files.js";
import { damageIn } from "../collection/indexing.js";
import { watchCatalog } from "../collection/open-catalog.js";
import { catalogOfOriginals, openOriginals } from "../collection/originals.js";
import type { Archive } from "../model/archive.js";
import { FailedInputsError, type Failure } from "../model/errors.js";
import { absolutePath, isRemote } from "../storage/paths.js";
import { PIPE_ADDRESS, shownAddress } from "../storage/piped.js";
import { withoutStage } from "../storage/stage.js";

export interface LocalArchiveOptions {
  /** Told of each damaged record and unreadable file. Without it, a listing throws them after its last memento. */
  onFailure?: (failure: Failure) => void;
  /** Files and folders that may hold the originals of its revisits. */
  originals?: string[];
  /** Gives the paths by which these are read, since a file on a server has to be opened first. */
  pathsOf?(given: readonly string[]): Promise<string[]>;
  /** Whether a memento that backtrawl copied has the address and digest that it had in its archive. */
  spellsAsCopied?: boolean;
}

/** A collection, a folder of any tool's WARC, ARC and WACZ files, or one such file, as an archive. */
export async function localArchive(path: string, options: LocalArchiveOptions = {}): Promise<Archive> {
  return archiveOfFiles(path, pathToFileURL(resolve(path)).href.replace(/\/$/, ""), options);
}

/** The archive files right in a folder, as one archive. Each capture's address is the one that it has in its own file. */
export async function filesInFolder(address: string, options: LocalArchiveOptions): Promise<Archive> {
  const folder = dirname(fileURLToPath(address));
  return archiveOfFiles(folder, address, options, () => archiveFilesIn(folder));
}

/** A file on a server, by its address or its path, as an archive. */
export async function remoteArchive(given: string, options: LocalArchiveOptions): Promise<Archive> {
  const [path = given] = (await options.pathsOf?.([given])) ?? [];
  return archiveOfFiles(path, remoteName(path), options);
}

/** As `watchCatalog`. A remote file's path names one version of it, so there is nothing to watch. */
async function remoteCatalog(path: string, onFailure: (failure: Failure) => void): Promise<() => Promise<Catalog>> {
  const catalog = await catalogOfOriginals(await openOriginals([path]));
  for (const failure of damageIn(catalog, remoteName)) onFailure(failure);
  return async () => catalog;
}

async function archiveOfFiles(
  path: string,
  address: string,
  options: LocalArchiveOptions,
  only?: () => string[],
): Promise<Archive> {
  const failures: Failure[] = [];
  const { originals = [], spellsAsCopied, onFailure = (failure) => void failures.push(failure) } = options;
  const current = await (isRemote(path) ? remoteCatalog(path, onFailure) : watchCatalog(path, onFailure, only));
  const name = isRemote(path) ? address : path;
  const shownName = shownAddress(address) === PIPE_ADDRESS ? "The pipe" : withoutStage(name);
  const hasRevisits = async (): Promise<boolean> => (await current()).entries("refers IS NOT NULL LIMIT 1").length > 0;
  const looksElsewhere = originals.some((other) => absolutePath(other) !== absolutePath(name)) && (await hasRevisits());
  const others = looksElsewhere
    ? await catalogOfOriginals(await openOriginals((await options.pathsOf?.(originals)) ?? originals))
    : undefined;
  return {
    address,
    async *list(query) {
      yield* mementosIn(await current(), address, query, others, spellsAsCopied);
      if (failures.length > 0) throw new FailedInputsError(failures, failures.length);
    },
    async open(url, timestamp, signal) {
      signal?.throwIfAborted();
      return captureIn(await current(), only ? undefined : address, shownName, url, timestamp, others, spellsAsCopied);
    },
    needed: async (query, which) => neededIn(await current(), only ? undefined : address, query, which, others),
  };
}
