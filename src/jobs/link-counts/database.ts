import { mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LimitError, messageOf, StorageError } from "../../model/errors.js";
import type { Cell } from "../../model/rows.js";
import { storing } from "../../storage/errors.js";
import { temporaryPath } from "../../storage/temporary.js";

const MEMORY_MB = 1000;
/** Each thread holds blocks that can't spill, so more threads would not fit in that memory. */
const MOST_THREADS = 8;

/** A DuckDB database that lasts for one run, and spills to the temporary folder. */
export interface ScratchDatabase {
  run(sql: string): Promise<void>;
  /** For a result that is known to be small. */
  all<Row>(sql: string): Promise<Row[]>;
  /** A table of any size, some rows at a time. `cells` is a SELECT list, and `order` an ORDER BY list. */
  sorted<Row extends Cell[]>(table: string, cells: string, order: string): AsyncGenerator<Row[]>;
  /** The same for a query's result. */
  chunks<Row extends Cell[]>(sql: string, order?: string): AsyncGenerator<Row[]>;
  /** Adds to a table of text columns what `make` gives for each row of the query. */
  derive<Row extends Cell[]>(table: string, sql: string, make: (row: Row) => (string | null)[] | null): Promise<void>;
  /** Makes a table of one text column. */
  createList(table: string, column: string, texts: Iterable<string>): Promise<void>;
  /** A new name in the run's temporary folder. */
  scratchPath(): string;
  close(): void;
}

export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

function explained(cause: unknown): unknown {
  const [problem = ""] = messageOf(cause).split("\n");
  if (/Could not (write|truncate)|No space left|failed to offload|File too large/i.test(problem)) {
    const remedy = "Make room, or name another folder in TMPDIR.";
    return new StorageError(`The temporary folder ${tmpdir()} is full (${problem}). ${remedy}`, { cause });
  }
  if (!/^Out of Memory|could not allocate|failed to pin/i.test(problem)) return cause;
  return new LimitError(`Counting needs over ${MEMORY_MB} MB of memory. Lower --threads.`, { cause });
}

export async function openScratchDatabase(threads: number, signal: AbortSignal | undefined): Promise<ScratchDatabase> {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const folder = temporaryPath();
  storing(folder.path, () => mkdirSync(folder.path, { mode: 0o700 }));
  const instance = await DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    memory_limit: `${MEMORY_MB}MB`,
    temp_directory: join(folder.path, "spill"),
    threads: String(Math.min(threads, MOST_THREADS)),
    preserve_insertion_order: "false",
    enable_external_file_cache: "false",
  });
  const main = await instance.connect();
  // An interrupt that falls between the steps of a query is lost, so it is repeated.
  let interrupts: NodeJS.Timeout | undefined;
  const interrupt = (): void => {
    interrupts = setInterval(() => main.interrupt(), 20).unref();
  };
  signal?.addEventListener("abort", interrupt, { once: true });
  let names = 0;

  async function guarded<T>(step: () => Promise<T> | T): Promise<T> {
    signal?.throwIfAborted();
    try {
      return await step();
    } catch (error) {
      signal?.throwIfAborted();
      throw explained(error);
    }
  }
  const run = async (sql: string): Promise<void> => void (await guarded(() => main.run(sql)));
  const all = async <Row>(sql: string): Promise<Row[]> =>
    (await guarded(() => main.runAndReadAll(sql))).getRowObjects() as Row[];

  // A stream ends without an error when its query fails, so only stored rows are read, and they are counted.
  async function* sorted<Row extends Cell[]>(table: string, cells: string, order?: string): AsyncGenerator<Row[]> {
    let left = Number((await all<{ rows: bigint }>(`SELECT count(*) AS rows FROM ${table}`))[0]?.rows);
    const reader = await instance.connect();
    const stop = (): void => reader.interrupt();
    signal?.addEventListener("abort", stop);
    try {
      const result = await guarded(() =>
        reader.stream(`SELECT ${cells} FROM ${table} ${order ? `ORDER BY ${order}` : ""}`),
      );
      while (left > 0) {
        const [first, ...others] = (await guarded(() => result.fetchChunk()))?.getColumns() ?? [];
        signal?.throwIfAborted();
        if (!first?.length) throw new StorageError(`Counting broke off. Check that ${tmpdir()} has room.`);
        left -= first.length;
        yield first.map((cell, at) => {
          const row = [cell];
          for (const column of others) row.push(column[at] ?? null);
          return row as Row;
        });
      }
    } finally {
      signal?.removeEventListener("abort", stop);
      reader.closeSync();
    }
  }

  async function* chunks<Row extends Cell[]>(sql: string, order?: string): AsyncGenerator<Row[]> {
    const table = `result_${names++}`;
    await run(`CREATE TABLE ${table} AS ${sql}`);
    yield* sorted<Row>(table, "*", order);
    await run(`DROP TABLE ${table}`);
  }

  return {
    run,
    all,
    sorted,
    chunks,
    async derive<Row extends Cell[]>(table: string, sql: string, make: (row: Row) => (string | null)[] | null) {
      const appender = await main.createAppender(table);
      for await (const rows of chunks<Row>(sql)) {
        await guarded(() => {
          for (const cells of rows.map(make)) {
            if (!cells) continue;
            for (const cell of cells) cell === null ? appender.appendNull() : appender.appendVarchar(cell);
            appender.endRow();
          }
        });
      }
      await guarded(() => appender.closeSync());
    },
    async createList(table, column, texts) {
      await run(`CREATE TABLE ${table} (${column} TEXT)`);
      const appender = await main.createAppender(table);
      await guarded(() => {
        for (const text of texts) {
          appender.appendVarchar(text);
          appender.endRow();
        }
        appender.closeSync();
      });
    },
    scratchPath: () => join(folder.path, `part-${names++}`),
    close() {
      signal?.removeEventListener("abort", interrupt);
      clearInterval(interrupts);
      main.closeSync();
      instance.closeSync();
      folder.remove();
    },
  };
}
