import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { stateFolder } from "../../collection/layout.js";
import { Database, SHARED_FILE } from "../../storage/sqlite.js";

/** Its version is the one in `crawl.json`. */
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
  -- Every URL seen, in the order of discovery, which is the order of fetching. Without a fate, it waits.
  CREATE TABLE IF NOT EXISTS urls (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, url TEXT NOT NULL, depth INTEGER, source INTEGER,
    fate TEXT, target INTEGER, detail TEXT);
  CREATE INDEX IF NOT EXISTS waiting ON urls (id) WHERE fate IS NULL;
  CREATE TABLE IF NOT EXISTS pages (
    number INTEGER PRIMARY KEY, id INTEGER, depth INTEGER, listed INTEGER, passing INTEGER,
    url TEXT, status INTEGER, content_type TEXT, encoding TEXT, duplicate_of TEXT, date TEXT, read_from TEXT,
    error TEXT, html_file TEXT, links TEXT);
  CREATE TABLE IF NOT EXISTS extracted (number INTEGER PRIMARY KEY, batch TEXT);
  CREATE TABLE IF NOT EXISTS texts (number INTEGER PRIMARY KEY, url TEXT, shingles TEXT, identity TEXT);
  CREATE TABLE IF NOT EXISTS bands (band INTEGER, number INTEGER, simhash TEXT, PRIMARY KEY (band, number)) WITHOUT ROWID;`;

const TABLES = ["notes", "urls", "pages", "extracted", "texts", "bands"];

/** One site's SQLite file. Changes gather in a transaction, and count from the next `save`. */
export class SiteState extends Database {
  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true });
    super(path, `${SHARED_FILE}; PRAGMA cache_size = -12000; BEGIN; ${SCHEMA}; COMMIT; BEGIN`);
  }

  clear(): void {
    this.exec(TABLES.map((table) => `DELETE FROM ${table};`).join(""));
  }

  save(): void {
    this.exec("COMMIT; BEGIN");
  }
}

export const crawlStateFolder = (folder: string): string => join(stateFolder(folder), "crawl");

export function siteStatePath(folder: string, site: string): string {
  return join(crawlStateFolder(folder), `${createHash("sha256").update(site).digest("hex").slice(0, 24)}.db`);
}

export const noteOf = (state: SiteState, name: string): string | undefined =>
  state.one<{ value: string }>("SELECT value FROM notes WHERE name = ?", name)?.value;

export function setNote(state: SiteState, name: string, value: string): void {
  state.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, value);
}
