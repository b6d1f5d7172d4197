import { readdir, readlink, realpath } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { codeOf, UsageError } from "../model/errors.js";
import { pathBelow } from "../storage/paths.js";

/** A folder is searched for links again after this long. */
const SEARCH_LASTS = 60_000;

const below = (folder: string, path: string): string => (isAbsolute(path) ? path : folder + sep + path);

/** Where the path leads, or would once it is made. */
async function destination(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (!["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "") || dirname(path) === path) throw error;
    const parent = await destination(dirname(path));
    const target = await readlink(path).catch(() => undefined);
    return target === undefined ? join(parent, basename(path)) : destination(below(parent, target));
  }
}

/** Where the path leads. Throws unless that is under one of the roots, which are real paths. */
export async function confined(roots: string[], path: string): Promise<string> {
  const real = await destination(path);
  if (roots.some((root) => pathBelow(root, real) !== undefined)) return real;
  throw new UsageError(
    `The worker on ${hostname()} refuses ${path}, which ${real === resolve(path) ? "lies" : "leads"} outside its ` +
      `--root (${roots.join(", ")}). Start the workers with a --root that holds it.`,
  );
}

/** Gives what refuses paths that lead outside the roots, and folders with a link in them that does. */
export function rootGuard(roots: string[], cwd: string): (paths: string[]) => Promise<void> {
  const searched = new Map<string, number>();

  async function search(folder: string, seen: Set<string>): Promise<void> {
    if (seen.has(folder)) return;
    seen.add(folder);
    const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
      if (["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "")) return [];
      throw error;
    });
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) await search(await confined(roots, path), seen);
      else if (entry.isDirectory()) await search(path, seen);
    }
  }

  return async (paths) => {
    // The system follows a link before the `..` after it, and `resolve` does the opposite. Readers use both.
    for (const path of new Set(paths.flatMap((given) => [below(cwd, given), resolve(cwd, given)]))) {
      const real = await confined(roots, path);
      if (performance.now() < (searched.get(real) ?? 0)) continue;
      await search(real, new Set());
      if (searched.size > 1000) searched.clear();
      searched.set(real, performance.now() + SEARCH_LASTS);
    }
  };
}
