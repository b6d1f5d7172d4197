import { isoDate, type Period } from "../../model/dates.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { ReadOptions } from "../../run/options.js";
import type { Report } from "../../run/report.js";
import { oneOf, settingsOf } from "../../run/settings.js";
import { type Database, openDatabase } from "./database.js";
import { sortInputs } from "./link-inputs.js";
import { KINDS, tidyLinks } from "./link-rows.js";
import { isNodeSql, keySql, type Level, nodeOf } from "./nodes.js";
import { type By, harvestPeriod, ONE_PERIOD, PERIOD_LENGTH } from "./periods.js";
import { directScan, pagesScan, rowsScan } from "./scans.js";

export interface TallyOptions extends Omit<ReadOptions, "carry" | "shard"> {
  /** Divides time, by `harvest_start` where a link has one, else by `date`. Default: one period, `all`. */
  by?: By;
  /** Counts only anchors, or only embeds. Default: both. */
  kind?: "anchor" | "embed";
}

/** All inputs' links, in a database. */
export interface Tally {
  db: Database;
  by: By | undefined;
  /** SQL that is true for the links of the kind that was asked for. */
  wanted: string;
  /** SQL for `period, source, target, kind, weight` between nodes. The same edge may come in several rows. */
  counts: string;
  /** SQL for `period, source, target, kind` of every link, in parts. */
  links: string[];
  /** Where the inputs that failed are listed, if any did. */
  failed: string | undefined;
  close(): Promise<void>;
}

// strptime takes more than its pattern says, such as a year of two digits or the word "epoch".
const DATE = `coalesce(CASE WHEN strlen(date) = 20 AND date >= '1' THEN try_strptime(date, '%Y-%m-%dT%H:%M:%SZ') END,
  error('a date is not in ISO 8601'))`;

/** Adds what decides a link's period. Only dates as `links` writes them are read here: others fail the query. */
function timedSql(scan: string, by: By | undefined, range: Period | undefined): string {
  const start = by ? "nullif(harvest_start, '')" : "NULL::VARCHAR";
  const day = by ? `CASE WHEN ${start} IS NULL THEN date_trunc('${by}', ${DATE}) END` : "NULL";
  const edge = (ms: number): string => `TIMESTAMP '${Number.isFinite(ms) ? isoDate(ms) : ms}'`;
  const chosen = range ? `WHERE ${DATE} BETWEEN ${edge(range.start)} AND ${edge(range.end)}` : "";
  return `SELECT source, target, kind, ${start} AS start, (${day})::DATE AS day FROM (${scan}) ${chosen}`;
}

function withPeriod(sql: string, by: By | undefined): string {
  const period = by ? `coalesce(starts.period, left(day::VARCHAR, ${PERIOD_LENGTH[by]}))` : `'${ONE_PERIOD}'`;
  return `SELECT timed.* EXCLUDE (start, day), ${period} AS period FROM (${sql}) timed LEFT JOIN starts USING (start)`;
}

function periodOrNull(start: string, by: By): string | null {
  try {
    return harvestPeriod(start, by);
  } catch (error) {
    if (error instanceof UsageError) return null;
    throw error;
  }
}

const countSql = (part: number, timed: string, level: Level): string => `INSERT INTO keyed
  SELECT ${part}, start, day, ${keySql("source", level)}, ${keySql("target", level)}, kind, count(*) FROM (${timed}) GROUP BY ALL`;

/** Whether it is the file that DuckDB or zlib could not take, as against a full disk or an interrupt. */
const isRefusal = (error: unknown): boolean =>
  error instanceof Error && !(error instanceof BacktrawlError) && error.name !== "AbortError";

/** Gives new keys their nodes and periods, and finds the parts that hold a cell which has none. */
async function oddParts(db: Database, level: Level, by: By | undefined, needsKind: boolean): Promise<number[]> {
  const keys = `SELECT DISTINCT key FROM (SELECT unnest([source, target]) AS key FROM keyed) ANTI JOIN nodes USING (key)`;
  await db.derive<[string]>("nodes", `FROM (${keys}) WHERE NOT ${isNodeSql("key", level)}`, ([key]) => [
    key,
    nodeOf(key, level),
  ]);
  const starts = "SELECT DISTINCT start FROM keyed ANTI JOIN starts USING (start) WHERE start IS NOT NULL";
  if (by) await db.derive<[string]>("starts", starts, ([start]) => [start, periodOrNull(start, by)]);
  const none = "(SELECT key FROM nodes WHERE node IS NULL)";
  const odd = await db.all<{ part: number }>(`SELECT DISTINCT part FROM keyed
    WHERE source IN ${none} OR target IN ${none} OR start IN (SELECT start FROM starts WHERE period IS NULL)
    OR coalesce(kind NOT IN ('anchor', 'embed'), ${needsKind})`);
  return odd.map(({ part }) => part);
}

/** A row of a harvests table whose start was left empty would move links to a later period unseen. */
async function noteMixedDates(db: Database, onNotice: TallyOptions["onNotice"]): Promise<void> {
  const [found] = await db.all<{ links: bigint }>(`SELECT sum(weight) FILTER (start IS NULL) AS links FROM keyed
    HAVING count(start) BETWEEN 1 AND count(*) - 1`);
  if (found) onNotice?.(`Links with no harvest_start, whose period comes from their own date: ${found.links}.`);
}

/**
 * Counts the inputs' links between nodes. DuckDB reads a clean file itself. A file in which it finds anything that
 * `links` would not have written is read again by the forgiving reader, which mends the row or names it.
 */
export async function openTally(inputs: Inputs, options: TallyOptions, level: Level, report: Report): Promise<Tally> {
  const { signal, column, onNotice } = options;
  const { range, at, threads } = settingsOf(options);
  const by = options.by === undefined ? undefined : oneOf("--by", options.by, ["year", "month", "day"] as const);
  const kind = options.kind === undefined ? undefined : oneOf("--kind", options.kind, KINDS);
  const needs = { by, date: Boolean(range), kind: Boolean(kind) };
  const endings: (() => unknown)[] = [];
  const close = async (): Promise<void> => void (await Promise.all(endings.splice(0).map((end) => end())));
  try {
    const sorted = await sortInputs(inputs, { column, by, signal, atEnd: (end) => endings.push(end) });
    const { tables, pages } = sorted;
    if (at && tables.length > 0) throw new UsageError("--at picks a capture of a URL. For links, use --from and --to.");
    if (range && sorted.harvested) {
      onNotice?.(
        "--from and --to go by each record's date, and may cut a harvest short. harvests --started keeps it whole.",
      );
    }
    const db = await openDatabase(threads, signal);
    endings.push(db.close);
    await db.run(`CREATE TABLE keyed (part INT, start TEXT, day DATE, source TEXT, target TEXT, kind TEXT, weight BIGINT);
      CREATE TABLE nodes (key TEXT, node TEXT); CREATE TABLE starts (start TEXT, period TEXT)`);

    const parts = new Map<number, string>();
    async function count(part: number, timed: string): Promise<void> {
      await db.run(countSql(part, timed, level));
      parts.set(part, timed);
    }
    for (const [part, table] of tables.entries()) {
      try {
        const scan = await directScan(db, table, signal);
        if (scan) await count(part, timedSql(scan, by, range));
      } catch (error) {
        if (!isRefusal(error)) throw error;
      }
    }
    const odd = await oddParts(db, level, by, needs.kind);
    if (odd.length > 0) await db.run(`DELETE FROM keyed WHERE part IN (${odd})`);
    for (const part of odd) parts.delete(part);

    const direct = parts.size;
    for (const [part, table] of tables.entries()) {
      if (parts.has(part)) continue;
      await count(part, timedSql(await rowsScan(db, tidyLinks(table.rows(), needs, report, signal)), by, range));
    }
    const found = pages.length > 0 ? await pagesScan(db, sorted, options, report) : undefined;
    if (found) await count(tables.length, timedSql(found.scan, by, undefined));
    if (parts.size > direct && (await oddParts(db, level, by, needs.kind)).length > 0) {
      throw new BacktrawlError("Some links can't be counted. Write them to a table with links, to have them named.");
    }
    await noteMixedDates(db, onNotice);

    return {
      db,
      by,
      wanted: kind ? `kind = '${kind}'` : "true",
      counts: `SELECT period, coalesce(s.node, k.source) AS source, coalesce(t.node, k.target) AS target, kind, weight
        FROM (${withPeriod("FROM keyed", by)}) k LEFT JOIN nodes s ON s.key = k.source LEFT JOIN nodes t ON t.key = k.target`,
      links: [...parts.values()].map((timed) => withPeriod(timed, by)),
      failed: found?.failed,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
