import type { Client } from "pg";
import { BacktrawlError, codeOf, messageOf, UnavailableError, UsageError } from "../../model/errors.js";

const CONNECT_SECONDS = 30;
const URL_FORM = "Write it as postgres://user@host:5432/Dwct, with the password in PGPASSWORD.";

export type Query = <Row>(sql: string, values?: unknown[]) => Promise<Row[]>;

export interface Connection {
  /** Default: as the `PG*` variables say. */
  db: string | undefined;
  schema: string;
  signal: AbortSignal | undefined;
}

/** No message quotes the address, since a password may lie anywhere in one that is badly written. */
function connectionStringOf(db: string | undefined): string | undefined {
  if (db === undefined) {
    if (process.env.PGHOST || process.env.PGDATABASE) return undefined;
    throw new UsageError(`Name the Web Curator Tool's database with --db. ${URL_FORM}`);
  }
  const text = db.trim().replace(/^jdbc:/, "");
  if (!/^postgres(ql)?:\/\//.test(text) || !URL.canParse(text.replace("@/", "@localhost/"))) {
    throw new UsageError(`--db is no PostgreSQL address. ${URL_FORM}`);
  }
  if (/^[^/]*\/\/[^/?#]*(?:[?#]|\/[^?]*)[^=]*@/.test(text)) {
    throw new UsageError(`--db seems to hold a password with /, ? or # in it. ${URL_FORM}`);
  }
  return text;
}

function explained(error: unknown, { host, port, database, user }: Client, schema: string): BacktrawlError {
  const [code = "", problem] = [codeOf(error), messageOf(error)];
  const place = `${host}:${port}/${database}`;
  if (code.startsWith("28") || /password must be/.test(problem)) {
    const why = code ? problem : "it asks for a password";
    return new BacktrawlError(`${place} doesn't let ${user} in (${why}). Check the user, and set PGPASSWORD.`);
  }
  if (code === "3D000") return new BacktrawlError(`${place}: ${problem}. The tool's own is Dwct, with a capital.`);
  if (code === "42501") {
    return new BacktrawlError(`${place}: ${problem}. Ask for USAGE on ${schema} and SELECT on its tables for ${user}.`);
  }
  if (/^(42P01|42703|3F000)$/.test(code)) {
    return new BacktrawlError(`${place} has no Web Curator Tool tables (${problem}). Name their schema with --schema.`);
  }
  return new UnavailableError(
    `${place} can't be read (${problem || code}). Check the address, and that it is running.`,
  );
}

/** Runs queries on one snapshot of the database, in a transaction that can't write. */
export async function reading<T>({ db, schema, signal }: Connection, read: (query: Query) => Promise<T>): Promise<T> {
  const { default: pg } = await import("pg");
  const connectionString = connectionStringOf(db);
  const client = new pg.Client({
    connectionString,
    application_name: "backtrawl",
    connectionTimeoutMillis: CONNECT_SECONDS * 1000,
  });
  // A lost connection fails the query too, and with no listener the event would end the process.
  client.on("error", () => {});
  const stop = (): void => void client.connection.stream.destroy();
  signal?.throwIfAborted();
  signal?.addEventListener("abort", stop);
  const fail = (error: unknown): never => {
    signal?.throwIfAborted();
    throw explained(error, client, schema);
  };
  const query: Query = async (sql, values) => (await client.query(sql, values).catch(fail)).rows;
  try {
    await client.connect().catch(fail);
    await query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    return await read(query);
  } finally {
    signal?.removeEventListener("abort", stop);
    await client.end();
  }
}

/** The schema in SQL. A plain name is folded to lower case, as in the tool's own scripts. */
export const schemaSql = (schema: string): string =>
  `"${/^\w+$/.test(schema) ? schema.toLowerCase() : schema.replaceAll('"', '""')}"`;
