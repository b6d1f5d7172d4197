// The captures that this run has given rows for. Assets, local links and the WACZ are all made from them.
import { hash } from "node:crypto";
import { surtKey } from "../../formats/cdxj.js";
import { MAX_PAGE_BYTES, readBody, tooLarge } from "../../model/capture.js";
import { BacktrawlError, messageOf } from "../../model/errors.js";
import type { Cell } from "../../model/rows.js";
import { chunksOfFile, type DownloadFolder, type FileAtDate, type SavedFile } from "./folder.js";
import type { Fetched } from "./state.js";

/** What a page hands down to its assets, and they to theirs. */
export interface PageContext {
  /** The page's date. */
  instant: number;
  /** The address of its archive or file. Absent for a live page. */
  archive: string | undefined;
  isDated: boolean;
  /** Whether it belongs to one copy of a site, in which each URL is one file. */
  isOneCopy: boolean;
  carried: Cell[] | undefined;
  /** How many frames and style sheets lie between the page and this file. */
  depth: number;
}

export interface GivenCapture {
  number: number;
  fetched: Fetched;
  file: SavedFile;
  page: PageContext;
  /** Whether no earlier one has the same file. */
  isFirst: boolean;
}

const SCHEMA = `DROP TABLE IF EXISTS temp.given;
  CREATE TEMP TABLE given (number INTEGER PRIMARY KEY, file INTEGER, instant INTEGER, key TEXT, first INTEGER,
    parsed INTEGER, page TEXT, UNIQUE (file, instant))`;
const ROWS_PER_QUERY = 200;

export const changedError = (): BacktrawlError =>
  new BacktrawlError("It has changed since it was downloaded. Remove it and run again, to download it anew.");

export class GivenCaptures {
  constructor(readonly folder: DownloadFolder) {
    folder.state.exec(SCHEMA);
  }

  /** Returns whether its file is new to the run. */
  add(fetched: Fetched, file: SavedFile, page: PageContext): boolean {
    const { state } = this.folder;
    const isNew = !state.one("SELECT 1 FROM given WHERE file = ?", file.id);
    const insert = "INSERT OR IGNORE INTO given VALUES (NULL, ?, ?, ?, ?, ?, ?)";
    const parsed = fetched.format ? 1 : 0;
    state.run(insert, file.id, fetched.instant, fetched.key, isNew ? 1 : 0, parsed, JSON.stringify(page));
    return isNew;
  }

  /** Whether the run has a file for this URL, from the live web or from an archive. */
  has(url: string, isLive: boolean): boolean {
    const query = `SELECT 1 FROM addresses JOIN given USING (file) WHERE surt = ? AND live = ? AND (NOT live OR url = ?)`;
    return Boolean(this.folder.state.one(query, surtKey(url), isLive ? 1 : 0, url));
  }

  /** The run's archived file for this URL that is nearest the instant, and at most `within` milliseconds from it. */
  nearest(url: string, instant: number, within: number): FileAtDate | undefined {
    const query = `SELECT file, instant, live FROM addresses JOIN given USING (file, instant)
      WHERE surt = ?1 AND instant BETWEEN ?2 - ?3 AND ?2 + ?3 AND NOT live ORDER BY abs(instant - ?2), url != ?4 LIMIT 1`;
    return this.folder.state.one<FileAtDate>(query, surtKey(url), instant, within, url);
  }

  /** What the run has of this very capture. */
  find(url: string, instant: number): { fetched: Fetched; file: number } | undefined {
    const query = `SELECT given.file, fetched FROM addresses JOIN given USING (file, instant) JOIN requests USING (key)
      WHERE surt = ? AND instant = ? AND fetched ->> 'url' = ? AND NOT live`;
    const row = this.folder.state.one<{ file: number; fetched: string }>(query, surtKey(url), instant, url);
    return row && { file: row.file, fetched: JSON.parse(row.fetched) };
  }

  /** The capture's own URL, and those that redirect to it. */
  addressesOf({ id }: SavedFile, instant: number): string[] {
    const query = "SELECT json_group_array(url) AS urls FROM addresses WHERE file = ? AND instant = ?";
    return JSON.parse(this.folder.state.one<{ urls: string }>(query, id, instant)?.urls ?? "[]");
  }

  /** In the order of their rows, from after the number `after`. `onlyParsed` leaves out what can hold no address. */
  async *all({ after = 0, onlyParsed = false } = {}): AsyncGenerator<GivenCapture> {
    type Joined = SavedFile & { number: number; first: number; page: string; fetched: string };
    const { state } = this.folder;
    const query = `SELECT number, first, page, fetched, files.* FROM given JOIN requests USING (key)
      JOIN files ON files.id = given.file WHERE number > ? AND parsed >= ? ORDER BY number LIMIT ${ROWS_PER_QUERY}`;
    for (let last: number | undefined = after; last !== undefined; await state.giveWay()) {
      const rows: Joined[] = state.all(query, last, onlyParsed ? 1 : 0);
      for (const { number, first, page, fetched, ...file } of rows) {
        yield { number, file, isFirst: first === 1, page: JSON.parse(page), fetched: JSON.parse(fetched) };
      }
      last = rows[ROWS_PER_QUERY - 1]?.number;
    }
  }

  /** A page or style sheet as it was captured. */
  async read(file: SavedFile): Promise<Buffer> {
    if (file.bytes > MAX_PAGE_BYTES) throw tooLarge(MAX_PAGE_BYTES);
    const bytes = await readBody({ body: () => chunksOfFile(this.folder.originalOf(file)) }).catch((cause: unknown) => {
      throw new BacktrawlError(`It can't be read (${messageOf(cause)}).`, { cause });
    });
    if (hash("sha256", bytes) !== file.sha256) throw changedError();
    return bytes;
  }
}
