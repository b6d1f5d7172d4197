// Which files hold what was read with credentials. A WARC says so in its records, and a manifest in its entries. Any other
// file or folder has an empty file of its name in `.backtrawl/private/` beside it, which moves with their folder.
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { privateFilesIn } from "../formats/manifest.js";
import { namedLikeSavedPage } from "../formats/saved-files.js";
import { storing } from "../storage/errors.js";
import { realPathOf } from "../storage/paths.js";
import { STATE_FOLDER } from "./files.js";

const marksIn = (folder: string): string => join(folder, STATE_FOLDER, "private");
const markOf = (path: string): string => join(marksIn(dirname(path)), basename(path));

/** Call it before the file gets any private bytes. A folder's mark covers all that it will ever hold. */
export function markPrivate(path: string): void {
  const mark = markOf(resolve(path));
  if (existsSync(mark)) return;
  storing(path, () => {
    mkdirSync(dirname(mark), { recursive: true });
    writeFileSync(mark, "");
  });
}

/** For a file that has been replaced. */
export function unmarkPrivate(path: string): void {
  const mark = markOf(resolve(path));
  if (existsSync(mark)) storing(path, () => rmSync(mark));
}

/** Notes that some records in a collection are private, for the jobs that list them without reading them. */
export function markSomePrivate(collection: string): void {
  markPrivate(join(collection, "some records"));
}

/** Returns a test of whether a file, or a folder that it lies in, is marked. It looks into each folder once. */
export function markTest(): (path: string) => boolean {
  const marks = new Map<string, Set<string>>();
  function isMarked(path: string): boolean {
    const folder = dirname(path);
    if (folder === path) return false;
    const names = marks.get(folder) ?? new Set(existsSync(marksIn(folder)) ? readdirSync(marksIn(folder)) : []);
    marks.set(folder, names);
    return names.has(basename(path)) || isMarked(folder);
  }
  return (path) => isMarked(resolve(path)) || (existsSync(path) && isMarked(realPathOf(path)));
}

export const isMarkedPrivate = (path: string): boolean => markTest()(path);

/**
 * Whether all that is made of these files and folders is private. The records in a folder tell for themselves, unless they
 * are only listed: with `isListed`, anything private in a folder is enough.
 */
export function hasPrivateInput(paths: readonly string[], isListed = false): boolean {
  const isMarked = markTest();
  const seen = new Set<string>();
  const sealed = new Set<string>();
  return paths.some((given) => {
    if (!existsSync(given)) return false;
    const path = realPathOf(given);
    const isFolder = statSync(given).isDirectory();
    for (let folder = isFolder ? path : dirname(path); !seen.has(folder); folder = dirname(folder)) {
      seen.add(folder);
      for (const file of privateFilesIn(folder)) sealed.add(file);
    }
    if (isMarked(given) || sealed.has(path)) return true;
    const counts = (file: string): boolean => file.startsWith(path + sep) && (isListed || namedLikeSavedPage(file));
    const hasMarks = isListed && existsSync(marksIn(path)) && readdirSync(marksIn(path)).length > 0;
    return isFolder && (hasMarks || [...sealed].some(counts));
  });
}
