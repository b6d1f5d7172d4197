import { closeSync, existsSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";
import type Libsql from "libsql";
import { temporaryPath } from "./temporary.js";

export type SqlValue = string | number | null;

/** For a file that several processes share. The write-ahead log needs shared memory, which network disks lack. */
export const SHARED_FILE = "PRAGMA busy_timeout = 60000; PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL";

const QUERIES_PER_TURN = 20;

function connect(path: string): Libsql.Database {
  // The library is native, and loads only when a run needs it.
  const Connection: typeof Libsql = createRequire(import.meta.url)("libsql");
  try {
    return new Connection(path);
  } catch (error) {
    // libsql doesn't say why a file won't open, and the file system does.
    if (!existsSync(path)) closeSync(openSync(path, "a"));
    throw Object.assign(error as Error, { code: "SQLITE_CANTOPEN" });
  }
}

/** A connection to a SQLite file, which is made if it isn't there. */
export class Database {
  readonly #connection: Libsql.Database;
  /** libsql frees a statement only when it is collected, so each is prepared once. */
  readonly #statements = new Map<string, Libsql.Statement>();
  #queries = 0;

  /** `setUp` is SQL that runs first, such as pragmas and the schema. If it fails, the file is closed again. */
  constructor(
    readonly path: string,
    setUp: string,
  ) {
    this.#connection = connect(path);
    try {
      this.exec(setUp);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  exec(sql: string): void {
    this.#attempt(() => this.#connection.exec(sql));
  }

  /** Returns how many rows it changed. */
  run(sql: string, ...values: SqlValue[]): number {
    return this.#attempt(() => this.#statement(sql).run(values).changes);
  }

  one<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.#attempt(() => this.#statement(sql).get(values) as Row | undefined);
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    this.#queries++;
    return this.#attempt(() => this.#statement(sql).all(values) as Row[]);
  }

  /** Call it in every long loop over `all`: libsql frees a query's rows only when the event loop has a turn. */
  async giveWay(): Promise<void> {
    if (this.#queries < QUERIES_PER_TURN) return;
    this.#queries = 0;
    await setImmediate();
  }

  /** Does all of the work or none. `EXCLUSIVE` keeps out readers too, so that only the start can find the file busy. */
  transaction<Result>(work: () => Result, kind: "IMMEDIATE" | "EXCLUSIVE" = "IMMEDIATE"): Result {
    this.exec(`BEGIN ${kind}`);
    try {
      const result = work();
      this.exec("COMMIT");
      return result;
    } finally {
      this.#rollBack();
    }
  }

  /** Takes back a transaction that is still open. */
  close(): void {
    if (!this.#connection.open) return;
    this.#rollBack();
    this.#statements.clear();
    this.#connection.close();
  }

  /** What to throw when a statement has failed with this error. */
  protected failure(error: unknown): unknown {
    return error;
  }

  #attempt<Result>(statement: () => Result): Result {
    try {
      return statement();
    } catch (error) {
      throw this.failure(error);
    }
  }

  #rollBack(): void {
    if (this.#connection.inTransaction) this.exec("ROLLBACK");
  }

  #statement(sql: string): Libsql.Statement {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

/** A database for what one run can't hold in memory. Closing it removes its file. */
export class TemporaryDatabase extends Database {
  readonly #remove: () => void;

  constructor(schema: string) {
    const { path, remove } = temporaryPath();
    super(path, `PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536; ${schema}; BEGIN`);
    this.#remove = remove;
    // With no name, its room is freed however the process ends. Windows removes no file that is open.
    if (process.platform !== "win32") remove();
  }

  override close(): void {
    super.close();
    this.#remove();
  }
}
