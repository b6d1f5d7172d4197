import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type Database from "libsql";
import { stateFolder } from "../../collection/layout.js";
import { openDatabase } from "../../collection/sqlite.js";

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

type Value = string | number | null;

/** One site's SQLite file. Changes gather in a transaction, and count from the next `save`. */
export interface SiteState {
  run(sql: string, ...values: Value[]): number;
  one<Row>(sql: string, ...values: Value[]): Row | undefined;
  /** libsql frees the rows only when the event loop has a turn, so a long loop must give it one. */
  all<Row>(sql: string, ...values: Value[]): Row[];
  clear(): void;
  save(): void;
  /** Takes back what wasn't saved. */
  close(): void;
}

export const crawlStateFolder = (folder: string): string => join(stateFolder(folder), "crawl");

export function siteStatePath(folder: string, site: string): string {
  return join(crawlStateFolder(folder), `${createHash("sha256").update(site).digest("hex").slice(0, 24)}.db`);
}

export async function openSiteState(path: string): Promise<SiteState> {
  mkdirSync(dirname(path), { recursive: true });
  const database = await openDatabase(path);
  // libsql frees a statement only when it is collected, so each is prepared once.
  const statements = new Map<string, Database.Statement>();
  function prepared(sql: string): Database.Statement {
    const statement = statements.get(sql) ?? database.prepare(sql);
    statements.set(sql, statement);
    return statement;
  }
  // Not the write-ahead log, which needs shared memory and so breaks on the network disks of a cluster.
  database.exec("PRAGMA busy_timeout = 60000; PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL");
  database.exec(`PRAGMA cache_size = -12000; BEGIN; ${SCHEMA}; COMMIT; BEGIN`);
  return {
    run: (sql, ...values) => prepared(sql).run(values).changes,
    one: <Row>(sql: string, ...values: Value[]) => prepared(sql).get(values) as Row | undefined,
    all: <Row>(sql: string, ...values: Value[]) => prepared(sql).all(values) as Row[],
    clear: () => void database.exec(TABLES.map((table) => `DELETE FROM ${table};`).join("")),
    save: () => void database.exec("COMMIT; BEGIN"),
    close() {
      if (database.inTransaction) database.exec("ROLLBACK");
      statements.clear();
      database.close();
    },
  };
}

export const noteOf = (state: SiteState, name: string): string | undefined =>
  state.one<{ value: string }>("SELECT value FROM notes WHERE name = ?", name)?.value;

export function setNote(state: SiteState, name: string, value: string): void {
  state.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, value);
}
