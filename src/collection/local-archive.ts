import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Archive } from "../model/archive.js";
import { FailedInputsError, type Failure } from "../model/errors.js";
import { captureIn, mementosIn } from "./catalog-archive.js";
import { watchCatalog } from "./watch-catalog.js";

export interface LocalArchiveOptions {
  /** Told of each damaged record and unreadable file. Without it, a listing throws them after its last memento. */
  onFailure?: (failure: Failure) => void;
}

/** A collection, a folder of any tool's WARC, ARC and WACZ files, or one such file, as an archive. */
export async function localArchive(path: string, options: LocalArchiveOptions = {}): Promise<Archive> {
  const address = pathToFileURL(resolve(path)).href.replace(/\/$/, "");
  const failures: Failure[] = [];
  const current = await watchCatalog(path, options.onFailure ?? ((failure) => failures.push(failure)));
  return {
    address,
    async *list(query) {
      yield* mementosIn(await current(), address, query);
      if (failures.length > 0) throw new FailedInputsError(failures, failures.length);
    },
    async open(url, timestamp, signal) {
      signal?.throwIfAborted();
      return captureIn(await current(), address, path, url, timestamp);
    },
  };
}
