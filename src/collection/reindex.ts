import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, join, posix, relative, resolve } from "node:path";
import { volumesOf } from "../formats/warc/volumes.js";
import { BacktrawlError, FailedInputsError, type Failure, UsageError } from "../model/errors.js";
import { writeAtomicallySync } from "../storage/atomic.js";
import { isWritable, storageError } from "../storage/errors.js";
import type { Catalog } from "./catalog.js";
import { writeCdxj } from "./cdxj-index.js";
import { filesUnder } from "./files.js";
import { damageIn } from "./indexing.js";
import { archiveFolder, indexFolder, isCollection, isOwnWarc, makeCollection, namesIn, stateFolder } from "./layout.js";
import { isWritableCollection, openCatalog } from "./open-catalog.js";
import { openUrlIndex } from "./url-index.js";

interface ReindexOptions {
  signal?: AbortSignal;
  /** Called for each damaged record and unreadable file. Without it, they are thrown after the last file. */
  onFailure?: (failure: Failure) => void;
}

interface IndexedFile {
  file: string;
  captures: number;
  index: string;
}

/** Reads every archive file under the folder afresh, whoever wrote it, and writes its index into `indexes/`. */
export async function* reindex(folder: string, options: ReindexOptions = {}): AsyncGenerator<IndexedFile> {
  const failures: Failure[] = [];
  const { signal, onFailure = (failure) => failures.push(failure) } = options;
  const base = resolve(folder);
  const files = (): Promise<string[]> => filesUnder(base, { listClosed: true });
  await requireIndexable(folder, base);
  try {
    makeCollection(base);
    const { catalog, unread } = await openCatalog({ base, files, again: true, signal });
    // Whoever has a folder indexed expects it to open at once afterwards, in `view` too.
    (await openUrlIndex(catalog, signal)).close();
    for (const { input, error } of unread) onFailure({ input: join(folder, relative(base, input)), error });
    for (const failure of damageIn(catalog, (name) => join(folder, name))) onFailure(failure);
    yield* writeIndexes(catalog, folder, { signal, onFailure });
  } catch (error) {
    throw storageError(folder, error);
  }
  if (failures.length > 0) throw new FailedInputsError(failures, failures.length);
}

async function requireIndexable(folder: string, base: string): Promise<void> {
  if (!statSync(base, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`${folder} is not a folder. Name the folder that holds the files.`);
  }
  const writable = isCollection(base) ? isWritableCollection(base) : isWritable(base);
  if (!writable || !isWritable(existsSync(indexFolder(base)) ? indexFolder(base) : base)) {
    throw new UsageError(
      `${folder} is read-only, so no index can be written there. --archive reads it as it is, and keeps its index in the cache folder.`,
    );
  }
  for (const file of await filesUnder(base, { listClosed: true })) if (await volumesOf(file).catch(() => true)) return;
  throw new UsageError(`${folder} holds no WARC, ARC or WACZ files. Name a folder that does.`);
}

async function* writeIndexes(catalog: Catalog, folder: string, options: ReindexOptions): AsyncGenerator<IndexedFile> {
  const { base } = catalog;
  // pywb looks for a line's file under `archive/`. A plain folder of files is its own archive.
  const root = existsSync(archiveFolder(base)) ? "/archive" : "/";
  const written = new Set<string>();
  for (const name of catalog.archiveFiles()) {
    options.signal?.throwIfAborted();
    const file = join(folder, name);
    const { index, captures, unreachable } = await writeCdxj(catalog, name, posix.relative(root, `/${name}`));
    written.add(basename(index));
    if (unreachable > 0) {
      const message =
        `${file}: ${unreachable} captures are not compressed one by one, so CDXJ can't point at them and pywb can't ` +
        "serve them. backtrawl reads them as they are. For pywb, unpack the file or run `warcio recompress`.";
      options.onFailure?.({ input: file, error: new BacktrawlError(message) });
    }
    yield { file, captures, index: join(folder, relative(base, index)) };
  }
  removeStale(base, written);
}

/** Removes the indexes that backtrawl wrote for files that are gone, and leaves other tools' alone. */
function removeStale(collection: string, written: Set<string>): void {
  const list = join(stateFolder(collection), "indexes.txt");
  const earlier = new Set(existsSync(list) ? readFileSync(list, "utf8").split("\n") : []);
  for (const name of namesIn(indexFolder(collection))) {
    const warc = basename(name, ".cdxj");
    const stale = isOwnWarc(warc) ? !existsSync(join(archiveFolder(collection), warc)) : earlier.has(name);
    if (stale && name.endsWith(".cdxj") && !written.has(name))
      rmSync(join(indexFolder(collection), name), { force: true });
  }
  writeAtomicallySync(list, [...written].join("\n"));
}
