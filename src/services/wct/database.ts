// Finds harvests in the Web Curator Tool's PostgreSQL database, which it only reads.

import type { Client } from "pg";
import { isoDate, type Period } from "../../model/dates.js";
import { BacktrawlError, codeOf, messageOf, UnavailableError, UsageError } from "../../model/errors.js";
import { onAbort } from "../../net/waiting.js";

const CONNECT_SECONDS = 30;
const URL_FORM = "Write it as postgres://user@host:5432/Dwct, with the password in PGPASSWORD.";

type SqlQuery = <Row>(sql: string, values?: unknown[]) => Promise<Row[]>;

interface WctDatabase {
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
    throw new UsageError(`--db is not a PostgreSQL address. ${URL_FORM}`);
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
async function withSnapshot<T>({ db, schema, signal }: WctDatabase, read: (query: SqlQuery) => Promise<T>): Promise<T> {
  const { default: pg } = await import("pg");
  const connectionString = connectionStringOf(db);
  const client = new pg.Client({
    connectionString,
    application_name: "backtrawl",
    connectionTimeoutMillis: CONNECT_SECONDS * 1000,
  });
  // A lost connection fails the query too, and with no listener the event would end the process.
  client.on("error", () => {});
  const stopListening = onAbort(signal, () => client.connection.stream.destroy());
  const fail = (error: unknown): never => {
    signal?.throwIfAborted();
    throw explained(error, client, schema);
  };
  const query: SqlQuery = async (sql, values) => (await client.query(sql, values).catch(fail)).rows;
  try {
    await client.connect().catch(fail);
    await query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    return await read(query);
  } finally {
    stopListening();
    await client.end();
  }
}

/** The schema in SQL. A plain name is folded to lower case, as in the tool's own scripts. */
const schemaSql = (schema: string): string =>
  `"${/^\w+$/.test(schema) ? schema.toLowerCase() : schema.replaceAll('"', '""')}"`;

/** The states in which a harvest is finished and was not thrown away. */
export const WITH_CONTENT = ["Harvested", "Patching", "Endorsed", "Archiving", "Archived"];
export const STATES = [...WITH_CONTENT, "Rejected", "Aborted", "Scheduled", "Queued", "Running", "Paused", "Stopping"];

/** One harvest of one target. */
export interface TargetInstance {
  id: string;
  target: string | null;
  name: string | null;
  /** By the library's wall clock, with no zone. Null before it starts. */
  start: string | null;
  /** The numbers of its copies: the endorsed one, and the first that was not rejected. */
  endorsed: number | null;
  first: number | null;
}

/** Within each list, one match is enough. An empty list rules nothing out. */
export interface HarvestFilter {
  /** On the wall clock, read as if it were UTC. */
  started: Period[];
  tags: string[];
  /** IDs or whole names. */
  targets: string[];
  states: string[];
}

// The server's own idea of letter case depends on its locale, and may stop at ASCII.
const folded = (text: string): string => text.normalize("NFKC").toUpperCase().replace(/\s+/g, " ").trim();

/** Annotations share one table with those of sites and permissions, whose IDs may be the same. */
const labelsSql = (wct: string): string => `
  WITH RECURSIVE within (target, parent) AS (
    SELECT at_oid, at_oid FROM ${wct}.abstract_target
    UNION SELECT target, gm_parent_id FROM within JOIN ${wct}.group_member ON gm_child_id = parent
  )
  SELECT text, array_agg(owner) AS owners FROM (
    SELECT an_note AS text, CASE WHEN an_obj_type LIKE '%Instance' THEN 'instance ' ELSE 'target ' END || an_obj_oid AS owner
      FROM ${wct}.annotations WHERE an_obj_type ~ '[.](Target|TargetGroup|AbstractTarget|TargetInstance)$'
    UNION ALL SELECT dc_subject, 'target ' || t.at_oid
      FROM ${wct}.abstract_target t JOIN ${wct}.dublin_core ON dc_oid = at_dublin_core_oid
    UNION ALL SELECT at_name, 'target ' || target
      FROM within JOIN ${wct}.abstract_target ON at_oid = parent WHERE at_object_type = 0
  ) labels WHERE text IS NOT NULL GROUP BY text`;

async function tagged(
  query: SqlQuery,
  wct: string,
  tags: string[],
  notice: (text: string) => void,
): Promise<Set<string>> {
  const labels = await query<{ text: string; owners: string[] }>(labelsSql(wct));
  return new Set(
    tags.flatMap((tag) => {
      const found = labels.filter(({ text }) => folded(text).includes(folded(tag)));
      if (found.length === 0) notice(`No annotation, subject or group name holds "${tag}".`);
      return found.flatMap(({ owners }) => owners);
    }),
  );
}

async function targetIds(query: SqlQuery, wct: string, targets: string[]): Promise<string[]> {
  const all = await query<{ id: string; name: string }>(
    `SELECT at_oid::text AS id, coalesce(at_name, '') AS name FROM ${wct}.abstract_target`,
  );
  const named = (text: string): typeof all =>
    all.filter(({ id, name }) => id === text || folded(name) === folded(text));
  return targets.flatMap((given) => {
    // A name may hold a comma, so only IDs come in lists.
    const texts = /^[\d\s,]+$/.test(given) && named(given).length === 0 ? (given.match(/\d+/g) ?? [given]) : [given];
    return texts.flatMap((text) => {
      const found = named(text);
      if (found.length === 0) throw new UsageError(`--target "${text}": no target has that ID or that whole name.`);
      return found.map(({ id }) => id);
    });
  });
}

const instancesSql = (wct: string): string => `
  SELECT ti_oid::text AS id, ti_target_id::text AS target, at_name AS name, endorsed, first,
    to_char(ti_start_time, 'YYYY-MM-DD"T"HH24:MI:SS') AS start
  FROM ${wct}.target_instance LEFT JOIN ${wct}.abstract_target ON at_oid = ti_target_id LEFT JOIN (
    SELECT hr_target_instance_id, max(hr_harvest_no) FILTER (WHERE hr_state = 1) AS endorsed,
      coalesce(min(hr_harvest_no) FILTER (WHERE hr_state IS DISTINCT FROM 2), min(hr_harvest_no)) AS first
    FROM ${wct}.harvest_result GROUP BY hr_target_instance_id
  ) results ON hr_target_instance_id = ti_oid
  WHERE lower(ti_state) = ANY ($1) AND (cardinality($2::int8[]) = 0 OR ti_target_id = ANY ($2))
    AND (cardinality($3::timestamp[]) = 0 OR ti_start_time IS NULL OR EXISTS (
      SELECT FROM unnest($3, $4::timestamp[]) AS period (since, until) WHERE ti_start_time >= since AND ti_start_time < until
    ))
  ORDER BY ti_start_time, ti_oid`;

const timestamp = (ms: number): string => (Number.isFinite(ms) ? isoDate(ms).slice(0, -1) : String(ms));

/** The chosen harvests, in the order in which they started. */
export function findInstances(
  database: WctDatabase,
  { started, tags, targets, states }: HarvestFilter,
  notice: (text: string) => void,
): Promise<TargetInstance[]> {
  const wct = schemaSql(database.schema);
  return withSnapshot(database, async (query) => {
    const owners = tags.length > 0 ? await tagged(query, wct, tags, notice) : undefined;
    const instances = await query<TargetInstance>(instancesSql(wct), [
      states.map((state) => state.toLowerCase()),
      targets.length > 0 ? await targetIds(query, wct, targets) : [],
      started.map(({ start }) => timestamp(start)),
      started.map(({ end }) => timestamp(end + 1000)),
    ]);
    const chosen = instances.filter(
      ({ id, target }) => !owners || owners.has(`target ${target}`) || owners.has(`instance ${id}`),
    );
    const dated = started.length > 0 ? chosen.filter(({ start }) => start) : chosen;
    if (dated.length < chosen.length) notice(`Left out for having no start time: ${chosen.length - dated.length}.`);
    return dated;
  });
}
