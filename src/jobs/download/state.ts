// What a download's folder remembers: the outcome of each request, and the name of each file. It is a stored format.
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { STATE_FOLDER } from "../../collection/files.js";
import type { HeaderFields } from "../../model/capture.js";
import { codeOf, StorageError, UsageError } from "../../model/errors.js";
import { draftTarget } from "../../storage/atomic.js";
import { storageError, storing } from "../../storage/errors.js";
import { tryLock } from "../../storage/lock.js";
import { Database } from "../../storage/sqlite.js";

const DOWNLOAD_FORMAT = 1;

/** A capture that was read whole. The table `requests` holds it as JSON. */
export interface Fetched {
  /** A digest of the request that gave it. */
  key: string;
  url: string;
  /** The URL that was asked for, if that redirects here. */
  asked?: string;
  instant: number;
  readFrom: string;
  /** The address of the archive or file that it came from. Absent if it was read live. */
  archive?: string;
  status: number;
  headers: HeaderFields;
  sha256: string;
  bytes: number;
  /** The least `within`, in milliseconds, under which its request takes it. */
  away: number;
  /** Whether its file lies under its timestamp. */
  isDated: boolean;
  /** How its addresses are found, if it can have any. */
  format?: "html" | "css";
  /** The ending without which a browser wouldn't open it from the disk. */
  ending?: string;
  isPrivate?: true;
}

// `identity` is the same for captures that can share a file. `rewritten` holds the digests that the file may have since
// its links were made local, and `adopted` marks a file that was there before.
const SCHEMA = `
  CREATE TABLE requests (key TEXT PRIMARY KEY, file INTEGER, fetched TEXT);
  CREATE TABLE misses (key TEXT PRIMARY KEY, outcome TEXT) WITHOUT ROWID;
  CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, folded TEXT UNIQUE, identity TEXT UNIQUE,
    sha256 TEXT, bytes INTEGER, adopted INTEGER, rewritten TEXT);
  CREATE TABLE folders (folded TEXT PRIMARY KEY, name TEXT) WITHOUT ROWID;
  CREATE TABLE addresses (surt TEXT, instant INTEGER, url TEXT, file INTEGER, live INTEGER,
    PRIMARY KEY (surt, instant, url, file)) WITHOUT ROWID;
  CREATE INDEX of_file ON addresses (file, instant);
  CREATE TABLE outputs (path TEXT PRIMARY KEY, command TEXT, stamp TEXT);
  PRAGMA user_version = ${DOWNLOAD_FORMAT}`;

/** Each file is two commits, which only the write-ahead log makes without waiting for the disk. One process has the lock. */
const WHILE_OPEN = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL";

export class DownloadState extends Database {
  /** Where whole bodies wait for their names, and where pages are kept as captured once their links are local. */
  readonly waiting: string;
  readonly originals: string;
  /** Whether an earlier run left it. */
  isResumed = false;

  private constructor(
    own: string,
    private readonly release: () => void,
  ) {
    super(join(own, "state.db"), "PRAGMA busy_timeout = 60000");
    this.waiting = join(own, "waiting");
    this.originals = join(own, "originals");
  }

  /** Makes the folder this process's own, until it is closed. */
  static async open(folder: string): Promise<DownloadState> {
    if (storing(folder, () => statSync(folder, { throwIfNoEntry: false }))?.isDirectory() === false) {
      throw new UsageError(`${folder} is a file, and a download needs a folder. Name a folder.`);
    }
    const own = join(folder, STATE_FOLDER, "download");
    storing(folder, () => mkdirSync(join(own, "waiting"), { recursive: true }));
    const release = await tryLock(join(own, "lock")).catch((error) => Promise.reject(storageError(folder, error)));
    if (!release)
      throw new UsageError(`Another download is running in ${folder}. Wait for it, or name another folder.`);
    let state: DownloadState | undefined;
    try {
      state = new DownloadState(own, release);
      state.#prepare(folder);
      return state;
    } catch (error) {
      state?.close();
      release();
      throw storageError(folder, error);
    }
  }

  #prepare(folder: string): void {
    const format = this.one<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    if (format > DOWNLOAD_FORMAT) {
      throw new UsageError(
        `${folder} holds a download by a newer backtrawl (format ${format}; this one reads ${DOWNLOAD_FORMAT}). Upgrade backtrawl.`,
      );
    }
    this.isResumed = format > 0;
    if (!this.isResumed) this.transaction(() => this.exec(SCHEMA));
    this.exec(WHILE_OPEN);
    for (const name of readdirSync(this.waiting)) if (draftTarget(name)) rmSync(join(this.waiting, name));
  }

  /** Whether the command has ever had credentials here, this time included. */
  wasSignedIn(command: string, hasThem: boolean): boolean {
    this.exec("CREATE TABLE IF NOT EXISTS signed_in (command TEXT PRIMARY KEY) WITHOUT ROWID");
    if (hasThem) this.run("INSERT OR IGNORE INTO signed_in VALUES (?)", command);
    return this.one("SELECT 1 FROM signed_in WHERE command = ?", command) !== undefined;
  }

  protected override failure(error: unknown): unknown {
    if (!/^SQLITE_(NOTADB|CORRUPT)/.test(codeOf(error) ?? "")) return storageError(this.path, error);
    return new StorageError(`${this.path} is damaged, so the download can't go on. Name another folder.`, {
      cause: error,
    });
  }

  override close(): void {
    try {
      // The connection lasts until it is collected, and would leave its log behind.
      this.exec("PRAGMA journal_mode = DELETE");
    } catch {
      // The next run reads the log.
    }
    super.close();
    this.release();
  }
}
