import { dirname, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { captureIn, mementosIn, neededIn } from "../collection/catalog-archive.js";
import { archiveFilesIn } from "../collection/files.js";
import { watchCatalog } from "../collection/open-catalog.js";
import { catalogOfOriginals, openOriginals } from "../collection/originals.js";
import type { Archive } from "../model/archive.js";
import { FailedInputsError, type Failure } from "../model/errors.js";

export interface LocalArchiveOptions {
  /** Told of each damaged record and unreadable file. Without it, a listing throws them after its last memento. */
  onFailure?: (failure: Failure) => void;
  /** Files and folders that may hold the originals of its revisits. */
  originals?: string[];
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

async function archiveOfFiles(
  path: string,
  address: string,
  options: LocalArchiveOptions,
  only?: () => string[],
): Promise<Archive> {
  const failures: Failure[] = [];
  const current = await watchCatalog(path, options.onFailure ?? ((failure) => failures.push(failure)), only);
  const { originals = [], spellsAsCopied } = options;
  const hasRevisits = async (): Promise<boolean> => (await current()).entries("refers IS NOT NULL LIMIT 1").length > 0;
  const looksElsewhere = originals.some((other) => resolve(other) !== resolve(path)) && (await hasRevisits());
  const others = looksElsewhere ? await catalogOfOriginals(await openOriginals(originals)) : undefined;
  return {
    address,
    async *list(query) {
      yield* mementosIn(await current(), address, query, others, spellsAsCopied);
      if (failures.length > 0) throw new FailedInputsError(failures, failures.length);
    },
    async open(url, timestamp, signal) {
      signal?.throwIfAborted();
      return captureIn(await current(), only ? undefined : address, path, url, timestamp, others, spellsAsCopied);
    },
    needed: async (query, which) => neededIn(await current(), only ? undefined : address, query, which, others),
  };
}
