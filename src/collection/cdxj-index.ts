import { createHash } from "node:crypto";
import { mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { formatCdxj } from "../formats/cdxj.js";
import { DAY } from "../model/dates.js";
import { draftTarget, openDraft } from "../storage/atomic.js";
import type { Catalog } from "./catalog.js";
import type { CatalogEntry } from "./entry.js";
import { indexFolder, namesIn, stateFolder } from "./layout.js";

const PAGE = 2000;

interface WrittenIndex {
  index: string;
  captures: number;
  /** Captures that have no line, since no offset in the file leads to them. */
  unreachable: number;
}

/** Where the index of a file lies. `filename` is the file's path from `archive/`. */
export function indexPath(collection: string, filename: string): string {
  const flat = filename.replaceAll("%", "%25").replaceAll("/", "%2F").replace(/^\./, "%2E");
  const name = Buffer.byteLength(flat) > 240 ? createHash("sha256").update(flat).digest("hex") : flat;
  return join(indexFolder(collection), `${name}.cdxj`);
}

/** Writes the sorted CDXJ index of one file of a collection's own catalog. It appears whole or not at all. */
export async function writeCdxj(catalog: Catalog, name: string, filename: string): Promise<WrittenIndex> {
  const written: WrittenIndex = { index: indexPath(catalog.base, filename), captures: 0, unreachable: 0 };
  const volumes = catalog.volumes(name);
  const draft = openDraft(written.index, { folder: stateFolder(catalog.base), flush: true });
  try {
    // SQLite sorts on disk, into a table of this connection alone, which is then read without holding up writers.
    catalog.exec("DROP TABLE IF EXISTS temp.sorted; CREATE TEMP TABLE sorted (capture INTEGER)");
    const source =
      "captures WHERE file = (SELECT file FROM files WHERE name = ?) AND method IS NULL ORDER BY key, timestamp";
    catalog.run(`INSERT INTO sorted SELECT rowid FROM ${source}`, name);
    const page = `SELECT sorted.rowid AS row, captures.* FROM sorted CROSS JOIN captures ON captures.rowid = capture
      WHERE sorted.rowid > ? ORDER BY sorted.rowid LIMIT ${PAGE}`;
    let lines: string[] = [];
    for (let after: number | undefined = 0; after !== undefined; await setImmediate()) {
      const entries: (CatalogEntry & { row: number })[] = catalog.all(page, after);
      for (const entry of entries) {
        const volume = volumes[entry.volume];
        if (!volume || volume.deflated || entry.length === null) written.unreachable++;
        else lines.push(`${cdxjLineOf(entry, filename, volume.start)}\n`);
      }
      const last = entries[PAGE - 1];
      after = last?.row;
      // Lines of one key and second are ordered by their JSON, so they wait for any on the next page.
      const waits = (line: string): boolean => !!last && line.startsWith(`${last.key} ${last.timestamp} `);
      const ready = lines.filter((line) => !waits(line)).sort();
      lines = lines.filter(waits);
      draft.write(ready.join(""));
      written.captures += ready.length;
    }
    mkdirSync(indexFolder(catalog.base), { recursive: true });
    draft.commit();
    return written;
  } finally {
    draft.close();
  }
}

/** Removes the half-written indexes of processes that were killed. */
export function removeOldDrafts(collection: string): void {
  for (const name of namesIn(stateFolder(collection)).filter(draftTarget)) {
    const path = join(stateFolder(collection), name);
    if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - DAY) rmSync(path, { force: true });
  }
}

/** `start` is where the entry's volume begins in the file. */
export function cdxjLineOf(entry: CatalogEntry, filename: string, start: number): string {
  const fields = {
    url: entry.url,
    mime: entry.mime || "unk",
    status: entry.status?.toString(),
    digest: entry.digest || undefined,
    length: String(entry.length),
    offset: String(start + entry.offset),
    filename,
  };
  return formatCdxj({ key: entry.key, timestamp: entry.timestamp, fields });
}
