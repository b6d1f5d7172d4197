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

/** Whether the path is that of a file on a server. */
export const isRemote = (path: string): boolean => /^https?:\/\//i.test(path);

/** As `resolve`, for a file that may lie on a server. */
export const absolutePath = (path: string): string => (isRemote(path) ? path : resolve(path));

/**
 * The path of one version of the remote file with this name. The version stands where a user name would, so the path
 * ends as the file does, and what keeps passwords out of messages makes it the name again.
 */
export const versionedPath = (name: string, version: string): string => name.replace("://", `://version-${version}@`);

export const versionIn = (path: string): string | undefined => /^https?:\/\/version-([0-9a-f]{16})@/.exec(path)?.[1];

/** The text with the names of remote files in place of their paths. Real passwords stay. */
export const withoutVersions = (text: string): string => text.replace(/:\/\/version-[0-9a-f]{16}@/g, "://");
