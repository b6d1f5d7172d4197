import { rmSync } from "node:fs";
import { join } from "node:path";
import type { ArchiveRecord, Volume } from "../formats/warc/record.js";
import { readRecordAt } from "../formats/warc/record-at.js";
import { codeOf, DamagedFileError, StorageError } from "../model/errors.js";
import { Database, SHARED_FILE, type SqlValue } from "../storage/sqlite.js";
import { type CatalogEntry, recordId } from "./entry.js";

/** Part of every catalog's file name. A catalog can be rebuilt, so a release with another schema makes its own. */
export const CATALOG_VERSION = 1;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS files (
    file INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, stamp TEXT, volumes TEXT NOT NULL DEFAULT '[]');
  CREATE TABLE IF NOT EXISTS captures (
    file INTEGER, volume INTEGER, offset INTEGER, skip INTEGER, length INTEGER,
    key TEXT, timestamp TEXT, url TEXT, status INTEGER, mime TEXT, digest TEXT,
    id TEXT, location TEXT, etag TEXT, refers TEXT, source TEXT, method TEXT, loose TEXT, needer TEXT);
  CREATE INDEX IF NOT EXISTS captures_by_file ON captures (file);
  CREATE TABLE IF NOT EXISTS addresses (file INTEGER, asked TEXT, id TEXT);
  CREATE INDEX IF NOT EXISTS addresses_by_file ON addresses (file);
  CREATE TABLE IF NOT EXISTS damage (file INTEGER, offset INTEGER, message TEXT);
  CREATE INDEX IF NOT EXISTS damage_by_file ON damage (file);`;

const LOOKUPS = `
  CREATE INDEX IF NOT EXISTS captures_by_key ON captures (key, timestamp);
  CREATE INDEX IF NOT EXISTS captures_by_id ON captures (id) WHERE id IS NOT NULL;
  CREATE INDEX IF NOT EXISTS captures_by_digest ON captures (digest, key, timestamp) WHERE refers IS NULL;
  CREATE INDEX IF NOT EXISTS captures_by_loose ON captures (loose, timestamp) WHERE loose IS NOT NULL;
  CREATE INDEX IF NOT EXISTS captures_by_needer ON captures (needer, timestamp) WHERE needer IS NOT NULL;
  CREATE INDEX IF NOT EXISTS addresses_by_asked ON addresses (asked);`;

const COLUMNS = [
  ...["volume", "offset", "skip", "length", "key", "timestamp", "url", "status", "mime", "digest"],
  ...["id", "location", "etag", "refers", "source", "method", "loose", "needer"],
] as (keyof CatalogEntry)[];

const INSERT = `INSERT INTO captures (file, ${COLUMNS.join(", ")}) VALUES (?${", ?".repeat(COLUMNS.length)})`;

const PAGE = 500;

/** The catalog was damaged and has been removed, so opening it again rebuilds it. */
export class BrokenCatalogError extends StorageError {}

/** An entry, and the file that it lies in. */
export interface FiledEntry extends CatalogEntry {
  row: number;
  file: number;
  /** Relative to the catalog's `base`. */
  name: string;
}

/** The index of some archive files, in SQLite. Many processes and threads may have it open. */
export class Catalog extends Database {
  constructor(
    path: string,
    /** The folder that its file names start from; empty if they are absolute. */
    readonly base: string,
  ) {
    super(path, `${SHARED_FILE}; PRAGMA cache_size = -16000; PRAGMA temp_store = FILE; ${SCHEMA}`);
    // The catalogs of earlier releases lack these columns.
    for (const column of ["method", "loose", "needer"]) {
      const lacks = (): boolean => !this.one("SELECT 1 FROM pragma_table_info('captures') WHERE name = ?", column);
      if (lacks()) this.transaction(() => lacks() && this.exec(`ALTER TABLE captures ADD COLUMN ${column} TEXT`));
    }
  }

  /** Call it after the first filling, since sorting once is far quicker than inserting into indexes in random order. */
  prepareLookups(): void {
    this.exec(LOOKUPS);
  }

  /** `clauses` is what follows `WHERE`. */
  entries(clauses: string, ...values: SqlValue[]): FiledEntry[] {
    const columns = "captures.rowid AS row, captures.*, name";
    return this.all(`SELECT ${columns} FROM captures CROSS JOIN files USING (file) WHERE ${clauses}`, ...values);
  }

  /** The entries with keys from `low` up to but not `high`, by key and time. Holds no lock between pages. */
  *range(low: string, high: string, from = "", to = "~"): Generator<FiledEntry> {
    const order = `ORDER BY key, timestamp, captures.rowid LIMIT ${PAGE}`;
    const clauses = `(key, timestamp) >= (?1, ?2) AND NOT (key = ?1 AND timestamp = ?2 AND captures.rowid <= ?3)
      AND key < ?4 AND +timestamp BETWEEN ?5 AND ?6 ${order}`;
    let last: Pick<FiledEntry, "key" | "timestamp" | "row"> | undefined = { key: low, timestamp: from, row: 0 };
    while (last) {
      const page: FiledEntry[] = this.entries(clauses, last.key, last.timestamp, last.row, high, from, to);
      yield* page;
      last = page[PAGE - 1];
    }
  }

  /** The entries of one key, by time in either direction. */
  *history(key: string, from: string, to: string, newestFirst: boolean): Generator<FiledEntry> {
    const direction = newestFirst ? "DESC" : "ASC";
    const next = `SELECT timestamp FROM captures WHERE key = ?1 AND timestamp BETWEEN ?2 AND ?3 AND timestamp <> ?4
      ORDER BY timestamp ${direction} LIMIT 1`;
    for (let last: string | undefined = ""; last !== undefined; ) {
      const [start, end]: string[] = newestFirst ? [from, last || to] : [last || from, to];
      const second: FiledEntry[] = this.entries(
        `key = ?1 AND timestamp = (${next})`,
        key,
        start ?? "",
        end ?? "",
        last,
      );
      yield* second;
      last = second[0]?.timestamp;
    }
  }

  /** Enters a file with no records, in place of what was known of it, and returns its number. */
  beginFile(name: string): number {
    this.removeFile(name);
    return this.all<{ file: number }>("INSERT INTO files (name) VALUES (?) RETURNING file", name)[0]?.file ?? 0;
  }

  /** `stamp` is for noticing when the file changes. It is null until all of the file has been entered. */
  describeFile(file: number, volumes: Volume[], stamp: string | null): void {
    const withoutPaths = JSON.stringify(volumes.map((volume) => ({ ...volume, path: undefined })));
    this.run("UPDATE files SET volumes = ?, stamp = ? WHERE file = ?", withoutPaths, stamp, file);
  }

  removeFile(name: string): void {
    for (const table of ["captures", "addresses", "damage", "files"]) {
      this.run(`DELETE FROM ${table} WHERE file = (SELECT file FROM files WHERE name = ?)`, name);
    }
  }

  add(file: number, entry: CatalogEntry): void {
    this.run(INSERT, file, ...COLUMNS.map((column) => entry[column]));
  }

  /** For a catalog that lists more than captures: the change that enters another record. */
  entering?(record: ArchiveRecord): ((file: number) => void) | undefined;

  /** Notes that a request for the address led to the record with this id. */
  addAddress(file: number, requested: string, id: string): void {
    this.run("INSERT INTO addresses (file, asked, id) VALUES (?, ?, ?)", file, requested, id);
  }

  /** The names of the files that hold WARC, ARC or WACZ data, in order. */
  archiveFiles(): string[] {
    return this.all<{ name: string }>("SELECT name FROM files WHERE volumes <> '[]' ORDER BY name").map(
      ({ name }) => name,
    );
  }

  pathOf(name: string): string {
    return this.base ? join(this.base, name) : name;
  }

  volumes(name: string): Volume[] {
    const [file] = this.all<{ volumes: string }>("SELECT volumes FROM files WHERE name = ?", name);
    return JSON.parse(file?.volumes ?? "[]").map((volume: Volume) => ({ ...volume, path: this.pathOf(name) }));
  }

  /** Throws a `DamagedFileError` if the file no longer holds that record there. */
  async read({ name, volume, offset, skip, id, url }: FiledEntry): Promise<ArchiveRecord> {
    const holder = this.volumes(name)[volume];
    const record = holder && (await readRecordAt(holder, { offset, skip }).catch(unlessGone));
    if (record?.url === url && recordId(record.fields["warc-record-id"]) === id) return record;
    throw new DamagedFileError(this.pathOf(name), offset, "has changed or gone since it was indexed");
  }

  /** Removes the file, so that the next use builds it again. */
  discard(): StorageError {
    for (const path of [this.path, `${this.path}-journal`]) rmSync(path, { force: true });
    return new BrokenCatalogError(
      `The catalog ${this.path} was damaged and has been removed. Run again to rebuild it.`,
    );
  }

  protected override failure(error: unknown): unknown {
    return /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error) ?? "") ? this.discard() : error;
  }
}

function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}
