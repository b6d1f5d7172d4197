import { hash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { stateFolder } from "../../collection/layout.js";
import { hasPrivateInput, markPrivate } from "../../collection/private-marks.js";
import { Database, SHARED_FILE } from "../../storage/sqlite.js";
import type { PackedLink, Reason } from "./rules.js";

/** Its version is the one in `crawl.json`. */
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
  -- Every URL seen, in the order of discovery, which is the order of fetching. Its state, in fate, is null while it waits.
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

/** Made only in a crawl with `--assets`, since the state of any other may be read-only. */
const ASSETS_SCHEMA = `
  -- In the order of discovery. Its fate is null while it waits, then 'kept' or the reason why it wasn't.
  CREATE TABLE IF NOT EXISTS assets (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, kind TEXT, linked_from TEXT, at INTEGER, nesting INTEGER,
    fate TEXT, detail TEXT, passing INTEGER);
  CREATE INDEX IF NOT EXISTS waiting_assets ON assets (id) WHERE fate IS NULL`;

/** One site's SQLite file. Changes gather in a transaction, and count from the next `save`. */
export class SiteState extends Database {
  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true });
    super(path, `${SHARED_FILE}; PRAGMA cache_size = -12000; BEGIN; ${SCHEMA}; COMMIT; BEGIN`);
  }

  get hasAssets(): boolean {
    return this.one("SELECT 1 FROM sqlite_master WHERE name = 'assets'") !== undefined;
  }

  /** Makes the table of assets, and says whether it is new. */
  beginAssets(): boolean {
    const isNew = !this.hasAssets;
    this.exec(ASSETS_SCHEMA);
    return isNew;
  }

  clear(): void {
    const tables = this.all<{ name: string }>("SELECT name FROM sqlite_master WHERE type = 'table'");
    this.exec(tables.map(({ name }) => `DELETE FROM ${name};`).join(""));
  }

  save(): void {
    this.exec("COMMIT; BEGIN");
  }
}

export const crawlStateFolder = (folder: string): string => join(stateFolder(folder), "crawl");

export const TABLE_FILES = ["pages.csv", "skipped.csv", "extracted.csv"] as const;

/** Marks all that a crawl writes beside its WARCs, whose records have their own marks. */
export function markCrawlPrivate(folder: string): void {
  for (const name of [...TABLE_FILES, "html"]) markPrivate(join(folder, name));
}

export const isCrawlPrivate = (folder: string): boolean => hasPrivateInput([join(folder, "pages.csv")]);

export function siteStatePath(folder: string, site: string): string {
  return join(crawlStateFolder(folder), `${hash("sha256", site).slice(0, 24)}.db`);
}

/** What the column `passing` of `pages` holds. Any but `none` is named as a failure. */
export const TROUBLE = { none: 0, transient: 1, standIn: 2, flaw: 3 } as const;

/** Begins the name of a note for each link that is called "log out", so that a resumed crawl knows it. */
export const LOGOUT = "logout ";

export const noteOf = (state: SiteState, name: string): string | undefined =>
  state.one<{ value: string }>("SELECT value FROM notes WHERE name = ?", name)?.value;

export function setNote(state: SiteState, name: string, value: string): void {
  state.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", name, value);
}

/** A URL that is due to be fetched. */
export interface WaitingUrl {
  id: number;
  key: string;
  url: string;
  depth: number;
  /** The id and the URL of the page that first linked to it. */
  source: number | null;
  linkedFrom: string | null;
}

export interface SeenUrl {
  id: number;
  /** A `moved` row stands for the one that its `target` names. */
  state: Reason | "page" | "moved" | null;
  /** Where its redirects end. */
  target: number | null;
}

/** Whether it has been asked for. One that is merely too deep may still be reached by a redirect. */
export const isSettled = (seen: SeenUrl | undefined): boolean => /^(page|redirect|robots)$/.test(seen?.state ?? "");

export const seenAs = (state: SiteState, key: string): SeenUrl | undefined =>
  state.one("SELECT id, fate AS state, target FROM urls WHERE key = ?", key);

export const nextWaiting = (state: SiteState, after: number): WaitingUrl | undefined =>
  state.one(
    `SELECT id, key, url, depth, source, (SELECT url FROM urls AS page WHERE page.id = urls.source) AS linkedFrom
     FROM urls WHERE fate IS NULL AND id > ? ORDER BY id LIMIT 1`,
    after,
  );

export const lastId = (state: SiteState): number =>
  state.one<{ id: number | null }>("SELECT max(id) AS id FROM urls")?.id ?? 0;

/** Of the URLs past an id: how many wait, and the last one's id. */
export const addedAfter = (state: SiteState, after: number): { waiting: number; last: number } =>
  state.one(
    "SELECT count(*) - count(fate) AS waiting, coalesce(max(id), ?1) AS last FROM urls WHERE id > ?1",
    after,
  ) ?? { waiting: 0, last: after };

/** Enters the links that are new, and counts them. `urlState` goes to those that have no reason. */
export function addLinks(
  state: SiteState,
  links: PackedLink[],
  depth: number,
  source: number | null,
  urlState?: Reason | null,
): number {
  if (links.length === 0) return 0;
  return state.run(
    `INSERT OR IGNORE INTO urls (key, url, depth, source, fate)
     SELECT value ->> 0, value ->> 1, ?, ?, coalesce(value ->> 2, ?) FROM json_each(?)`,
    depth,
    source,
    urlState ?? null,
    JSON.stringify(links),
  );
}

const RECENT_CHARACTERS = 2_000_000;

/** Leaves out the links that it has lately let through. A site's pages share most links, and SQLite needs each once. */
export function recentLinkFilter(): (links: PackedLink[]) => PackedLink[] {
  const keys = new Set<string>();
  let characters = 0;
  return (links) => {
    if (characters > RECENT_CHARACTERS) {
      keys.clear();
      characters = 0;
    }
    const others = links.filter(([key]) => keys.size < keys.add(key).size);
    for (const [key] of others) characters += key.length;
    return others;
  };
}

export function setUrlState(
  state: SiteState,
  id: number,
  urlState: SeenUrl["state"],
  target: number | null = null,
): void {
  state.run("UPDATE urls SET fate = ?, target = ? WHERE id = ?", urlState, target, id);
}
