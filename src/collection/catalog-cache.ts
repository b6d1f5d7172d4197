import { createHash } from "node:crypto";
import { mkdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { DAY } from "../model/dates.js";
import { cacheFolder } from "../model/settings.js";
import { CATALOG_VERSION } from "./catalog-db.js";
import { namesIn } from "./layout.js";

const MAX_IDLE = 30 * DAY;
/** Past either, catalogs go that have been idle for `MIN_IDLE`, which spares those of a run in progress. */
const MAX_BYTES = 2 * 1000 ** 3;
const MAX_COUNT = 1000;
const MIN_IDLE = 7 * DAY;
const PRUNE_EVERY = 60_000;

let pruned = { folder: "", at: 0 };

/** Where the catalog of these absolute paths lies in the cache folder. Each has a folder, dated by its last use. */
export function cachedCatalogPath(paths: string[]): string {
  const all = join(cacheFolder(), "catalogs");
  const folder = join(all, createHash("sha256").update(JSON.stringify(paths)).digest("hex").slice(0, 32));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  utimesSync(folder, new Date(), new Date());
  if (pruned.folder !== all || Date.now() - pruned.at > PRUNE_EVERY) prune(all);
  return join(folder, `catalog-${CATALOG_VERSION}.db`);
}

function prune(all: string): void {
  pruned = { folder: all, at: Date.now() };
  const statOf = (path: string) => statSync(path, { throwIfNoEntry: false }) ?? { size: 0, mtimeMs: Date.now() };
  const folders = namesIn(all).map((name) => ({ path: join(all, name), used: statOf(join(all, name)).mtimeMs }));
  let bytes = 0;
  for (const [newer, { path, used }] of folders.sort((a, b) => b.used - a.used).entries()) {
    for (const name of namesIn(path)) bytes += statOf(join(path, name)).size;
    const allowed = bytes > MAX_BYTES || newer >= MAX_COUNT ? MIN_IDLE : MAX_IDLE;
    if (Date.now() - used > allowed) rmSync(path, { recursive: true, force: true });
  }
}
