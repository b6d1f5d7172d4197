import { realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** As `realpath`, for a file that may not exist yet, or is a shell's pipe. */
export function realPathOf(given: string): string {
  const path = resolve(given);
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (dirname(path) === path) throw error;
    return join(realPathOf(dirname(path)), basename(path));
  }
}

/** The way from the folder to the path, with `/` between its parts. Undefined if it lies outside. Links are not followed. */
export function pathBelow(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner.split(sep)[0] === ".." || isAbsolute(inner) ? undefined : inner.replaceAll(sep, "/");
}

/** What a manifest of the folder would call the path, once links are followed. Undefined if it lies outside. */
export const pathInFolder = (folder: string, path: string): string | undefined =>
  pathBelow(realPathOf(folder), realPathOf(path));
