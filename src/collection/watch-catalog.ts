import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { codeOf, type Failure, UsageError } from "../model/errors.js";
import type { Catalog } from "./catalog-db.js";
import { filesUnder } from "./files.js";
import { damageIn, stampOf } from "./indexing.js";
import { openCatalog, repairCollection } from "./open-catalog.js";

/** A folder is looked over again after this many times as long as the last look took. */
const PATIENCE = 50;
/** Or at once, for the first few uses, which cost little in all. */
const EAGER_USES = 20;
const EAGER_FILES = 200;

/**
 * Indexes a folder or file, and returns what gives its catalog, brought up to date if the files have changed.
 * Each damaged record and unreadable file is reported once, whenever it was found.
 */
export async function watchCatalog(
  path: string,
  onFailure: (failure: Failure) => void,
): Promise<() => Promise<Catalog>> {
  const absolute = resolve(path);
  const isFolder = await namesFolder(path);
  const base = isFolder ? absolute : dirname(absolute);
  const files = async (): Promise<string[]> => (isFolder ? filesUnder(absolute, { listClosed: true }) : [absolute]);
  const shown = (name: string): string => (isFolder ? join(path, name) : path);
  const reported = new Set<string>();
  let [state, due, uses] = ["", 0, 0];

  async function look(known?: Catalog): Promise<Catalog> {
    const started = performance.now();
    const listed = await files();
    const now = listed
      .reduce((hash, file) => hash.update(`${file} ${stampOf(file)}\n`), createHash("sha1"))
      .digest("hex");
    const eager = ++uses < EAGER_USES && listed.length < EAGER_FILES;
    due = eager ? 0 : performance.now() + (performance.now() - started) * PATIENCE;
    if (known && now === state) return known;
    const { catalog, unread } = await openCatalog({ base, files, paths: isFolder ? undefined : [absolute] });
    const unopened = unread.map(({ input, error }) => ({ input: shown(relative(base, input)), error }));
    const failures = [...unopened, ...damageIn(catalog, shown)];
    if (!known) requireArchiveFiles(catalog, path, failures);
    for (const failure of failures) if (!reported.has(failure.error.message)) onFailure(failure);
    for (const { error } of failures) reported.add(error.message);
    state = now;
    return catalog;
  }

  if (isFolder) await repairCollection(absolute);
  let catalog = await look();
  let looking: Promise<Catalog> | undefined;
  return async () => {
    if (!looking && performance.now() < due) return catalog;
    looking ??= look(catalog).finally(() => {
      looking = undefined;
    });
    catalog = await looking;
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

export function requireArchiveFiles(catalog: Catalog, path: string, failures: Failure[]): void {
  if (catalog.archiveFiles().length > 0) return;
  const why = failures[0] ? ` ${failures[0].error.message}` : "";
  throw new UsageError(`${path} holds no WARC, ARC or WACZ data.${why} Name a folder or file that does.`);
}
