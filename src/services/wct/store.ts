import { existsSync } from "node:fs";
import { basename, join, relative, sep } from "node:path";
import { filesUnder, namedLikeArchive } from "../../collection/files.js";
import { unpackedName } from "../../formats/compression/endings.js";
import { BacktrawlError, messageOf } from "../../model/errors.js";
import type { TargetInstance } from "./database.js";

const ARCHIVED = "archived";

/** The archive files in an instance's folder, by the copy that they belong to: a harvest number, or `ARCHIVED`. */
async function copiesIn(folder: string): Promise<Map<string, string[]>> {
  const copies = new Map<string, Map<string, string>>();
  for (const file of existsSync(folder) ? await filesUnder(folder) : []) {
    if (!namedLikeArchive(file.replace(/\.open$/, "")) || basename(file).startsWith("._")) continue;
    const [top = "", below] = relative(folder, file).split(sep);
    const copy = below && /^\d/.test(top) ? top : ARCHIVED;
    // A file that was unpacked or moved may have been left behind as well.
    const name = unpackedName(basename(file).replace(/\.open$/i, ""));
    const files = copies.get(copy) ?? new Map<string, string>();
    copies.set(copy, files.has(name) ? files : files.set(name, file));
  }
  return new Map([...copies].map(([copy, files]) => [copy, [...files.values()]]));
}

/**
 * The files of one copy of the harvest. Later numbers are pruned or patched copies of the first, and what was archived
 * is the endorsed one. Another copy never stands in for one that is missing, since its pages differ.
 */
export async function filesOf({ id, endorsed, first }: TargetInstance, stores: string[]): Promise<string[]> {
  const folders = stores.map((store) => join(store, id));
  const found = await Promise.all(folders.map(copiesIn)).catch((cause: unknown) => {
    throw new BacktrawlError(`its folder can't be read (${messageOf(cause)}). Check the permissions.`, { cause });
  });
  const numbers = found.flatMap((copies) => [...copies.keys()].filter((copy) => /^\d+$/.test(copy)).map(Number));
  const number = endorsed ?? first ?? Math.min(...numbers);
  for (const copy of endorsed === null ? [ARCHIVED, number] : [number, ARCHIVED]) {
    const files = found.find((copies) => copies.has(String(copy)))?.get(String(copy));
    if (files) return files;
  }
  const which = numbers.length > 0 ? ` of its ${endorsed === null ? "first" : "endorsed"} copy, number ${number},` : "";
  throw new BacktrawlError(
    `no WARC or ARC file${which} lies in ${folders.join(" or ")}. Restore the files, or add their folder with --store.`,
  );
}
