import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type Database from "libsql";
import { sqliteFile } from "../formats/sqlite.js";
import { BacktrawlError, codeOf, messageOf, UsageError } from "../model/errors.js";
import { sleep } from "./waiting.js";

const FORMAT = 1;
/** Far longer than any live process holds the lock. */
const LOCKED_TOO_LONG = 30_000;

/** A stretch in which a lane or a host is closed: `ms` from `start`, by the wall clock, which processes share. */
export interface Span {
  key: string;
  start: number;
  ms: number;
}

export interface Page {
  /** The spans that have not ended yet, by key. */
  spans: Map<string, Span>;
  now: number;
  write(span: Span): void;
}

/** The spans of all of one user's processes. */
export interface Ledger {
  exists(): boolean;
  /** Runs `work` while no other process can. The lock dies with its process. */
  update<T>(work: (page: Page) => T): Promise<T>;
}

interface Connection {
  db: Database.Database;
  update<T>(work: (page: Page) => T): T;
}

/** Ended spans stay this long, so that a lane's next turn can be counted from its last. */
const KEPT = 1000;

function prepare(db: Database.Database, file: string): Connection {
  // Nothing here is worth a flush: after a power cut, a damaged file is simply replaced.
  db.exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE");
  const [{ user_version: format }] = db.pragma("user_version") as [{ user_version: number }];
  if (format > FORMAT) throw new UsageError(`${file} is from a newer backtrawl. Upgrade, or delete the file.`);
  if (format < FORMAT) {
    db.exec(`CREATE TABLE IF NOT EXISTS spans (key TEXT PRIMARY KEY, start REAL, ms REAL) WITHOUT ROWID;
      PRAGMA user_version = ${FORMAT}`);
  }
  const select = db.prepare(
    "SELECT json_group_array(json_object('key', key, 'start', start, 'ms', ms)) AS list FROM spans",
  );
  const replace = db.prepare("REPLACE INTO spans VALUES (?, ?, ?)");
  const remove = db.prepare("DELETE FROM spans WHERE key = ?");
  const write = ({ key, start, ms }: Span): void => void replace.run(key, start, ms);

  function read(): Page {
    const now = Date.now();
    const spans = new Map<string, Span>();
    for (const span of JSON.parse((select.get() as { list: string }).list) as Span[]) {
      // A start in the future means that the clock was set back.
      if (span.start > now) write(Object.assign(span, { start: now }));
      if (span.start + span.ms + KEPT < now) remove.run(span.key);
      else spans.set(span.key, span);
    }
    return { spans, now, write };
  }

  return {
    db,
    update(work) {
      // Exclusive from the start, so that only this statement can find the file busy.
      db.exec("BEGIN EXCLUSIVE");
      const result = work(read());
      db.exec("COMMIT");
      return result;
    },
  };
}

export function ledgerIn(folder: string): Ledger {
  const file = join(folder, "pace.sqlite");
  let connection: Connection | undefined;

  function connect(): Connection {
    mkdirSync(folder, { recursive: true });
    const db = sqliteFile(file);
    try {
      return prepare(db, file);
    } catch (error) {
      db.close();
      throw error;
    }
  }

  function disconnect(): void {
    if (connection?.db.inTransaction) connection.db.exec("ROLLBACK");
    connection?.db.close();
    connection = undefined;
  }

  async function update<T>(work: (page: Page) => T): Promise<T> {
    const deadline = performance.now() + LOCKED_TOO_LONG;
    for (let reopened = false; ; ) {
      try {
        connection ??= connect();
        return connection.update(work);
      } catch (error) {
        if (error instanceof BacktrawlError) throw error;
        const code = codeOf(error) ?? "";
        if (code.startsWith("SQLITE_BUSY")) {
          if (performance.now() > deadline) {
            throw new UsageError(`${file} stays locked. Continue or end the backtrawl process that is suspended.`);
          }
          await sleep(1 + Math.random() * 3);
          continue;
        }
        // The cache folder may be emptied at any time, so the file gets one fresh start.
        disconnect();
        if (reopened) {
          throw new UsageError(
            `The rate limit that your processes share can't be kept in ${file}: ${messageOf(error)}. ` +
              "Set BACKTRAWL_CACHE to a folder that you can write to.",
          );
        }
        if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) rmSync(file, { force: true });
        reopened = true;
      }
    }
  }

  return { exists: () => existsSync(file), update };
}
