import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { BacktrawlError, codeOf, messageOf, UsageError } from "../model/errors.js";
import { Database } from "../storage/sqlite.js";
import { sleep } from "./waiting.js";

const FORMAT = 1;
/** Far longer than any live process holds the lock. */
const LOCKED_TOO_LONG = 30_000;

/** A stretch in which a bucket or a host is closed: `ms` from `start`, by the wall clock, which processes share. */
interface Closure {
  key: string;
  start: number;
  ms: number;
}

export interface RateState {
  /** The closures that have not ended yet, by key. */
  closures: Map<string, Closure>;
  now: number;
  write(closure: Closure): void;
}

/** The closures of all of one user's processes. */
export interface RateStore {
  exists(): boolean;
  /** Runs `work` while no other process can. The lock dies with its process. */
  update<T>(work: (state: RateState) => T): Promise<T>;
}

/** Ended closures stay this long, so that a bucket's next turn can be counted from its last. */
const KEPT = 1000;

function connect(file: string): Database {
  mkdirSync(dirname(file), { recursive: true });
  // Nothing here is worth a flush: after a power cut, a damaged file is simply replaced.
  const database = new Database(file, "PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE");
  try {
    const format = database.all<{ user_version: number }>("PRAGMA user_version")[0]?.user_version ?? 0;
    if (format > FORMAT) throw new UsageError(`${file} is from a newer backtrawl. Upgrade, or delete the file.`);
    if (format < FORMAT) {
      database.exec(`CREATE TABLE IF NOT EXISTS spans (key TEXT PRIMARY KEY, start REAL, ms REAL) WITHOUT ROWID;
        PRAGMA user_version = ${FORMAT}`);
    }
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function read(database: Database): RateState {
  const now = Date.now();
  const closures = new Map<string, Closure>();
  const write = ({ key, start, ms }: Closure): void =>
    void database.run("REPLACE INTO spans VALUES (?, ?, ?)", key, start, ms);
  const all = database.one<{ list: string }>(
    "SELECT json_group_array(json_object('key', key, 'start', start, 'ms', ms)) AS list FROM spans",
  );
  for (const closure of JSON.parse(all?.list ?? "[]") as Closure[]) {
    // A start in the future means that the clock was set back.
    if (closure.start > now) write(Object.assign(closure, { start: now }));
    if (closure.start + closure.ms + KEPT < now) database.run("DELETE FROM spans WHERE key = ?", closure.key);
    else closures.set(closure.key, closure);
  }
  return { closures, now, write };
}

export function rateStoreIn(folder: string): RateStore {
  const file = join(folder, "pace.sqlite");
  let connection: Database | undefined;

  async function update<T>(work: (state: RateState) => T): Promise<T> {
    const deadline = performance.now() + LOCKED_TOO_LONG;
    for (let reopened = false; ; ) {
      try {
        connection ??= connect(file);
        const database = connection;
        return database.transaction(() => work(read(database)), "EXCLUSIVE");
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
        connection?.close();
        connection = undefined;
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
