// Which files hold what was read with credentials. A WARC says so in its records, and a manifest in its entries. Any other
// file or folder has an empty file of its name in `.backtrawl/private/` beside it, which moves with their folder.
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { sealedEntries } from "../formats/manifest.js";
import { storing } from "../storage/errors.js";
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

/** Whether the file, or a folder that it lies in, is marked. */
export function isMarkedPrivate(path: string): boolean {
  const isMarked = (own: string): boolean =>
    dirname(own) !== own && (existsSync(markOf(own)) || isMarked(dirname(own)));
  return isMarked(resolve(path)) || (existsSync(path) && isMarked(realpathSync.native(path)));
}

/** Whether all that is made of this input is private. With `isListed`, one private capture in a folder is enough. */
export function isPrivateInput(path: string, isListed = false): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) {
    return isMarkedPrivate(path) || sealedEntries(path).some((entry) => entry?.visibility === "private");
  }
  if (!stats?.isDirectory()) return false;
  return isMarkedPrivate(path) || (isListed && existsSync(marksIn(path)) && readdirSync(marksIn(path)).length > 0);
}
