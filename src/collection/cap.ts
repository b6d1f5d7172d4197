import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../model/errors.js";
import type { Catalog } from "./catalog-db.js";
import { indexPath } from "./cdxj-index.js";
import { archiveFolder, ownWarcs } from "./layout.js";
import { unfinishedWarcs } from "./unfinished.js";

/** A capture takes about three times as much room in the catalog as in its CDXJ index. */
const INDEX_WEIGHT = 4;

/** `BACKTRAWL_CACHE_SIZE` in bytes. */
export function cacheCap(): number {
  const setting = process.env.BACKTRAWL_CACHE_SIZE?.trim() || "5 GB";
  const [, amount, unit = "", binary] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i)?)?b?$/i.exec(setting) ?? [];
  if (!amount) throw new UsageError(`BACKTRAWL_CACHE_SIZE "${setting}" is not a size. Write 500MB, 20GB or 0.`);
  return Number(amount) * (binary ? 1024 : 1000) ** (unit ? "kmgt".indexOf(unit.toLowerCase()) + 1 : 0);
}

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Removes the oldest finished WARCs until the collection fits in `room` bytes, and returns their names. */
export function evict(catalog: Catalog, room: number): string[] {
  const files = ownWarcs(catalog.base).map((name) => {
    const [warc, index] = [join(archiveFolder(catalog.base), name), indexPath(catalog.base, name)];
    return { name, warc, index, size: sizeOf(warc) + INDEX_WEIGHT * sizeOf(index) };
  });
  // Listed second: a WARC's note is there before the WARC is.
  const unfinished = new Set(unfinishedWarcs(catalog.base));
  let total = files.reduce((sum, { size }) => sum + size, 0);
  const evicted: string[] = [];
  for (const { name, warc, index, size } of files) {
    if (total <= room) break;
    if (unfinished.has(name)) continue;
    rmSync(index, { force: true });
    rmSync(warc, { force: true });
    catalog.transaction(() => catalog.removeFile(`archive/${name}`));
    total -= size;
    evicted.push(name);
  }
  return evicted;
}
