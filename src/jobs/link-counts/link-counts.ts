import { hasPrivateInput } from "../../collection/private-marks.js";
import { isoDate, type Period } from "../../model/dates.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import { BY_CHOICES, type By } from "../../model/periods.js";
import { siteOfHost } from "../../model/sites.js";
import { webUrl, withoutFragment } from "../../model/urls.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { ReadOptions } from "../../run/options.js";
import type { Report } from "../../run/progress.js";
import { oneOf, settingsOf, withArchivesUnsigned } from "../../run/settings.js";
import { NOT_PICKED, REPEATS } from "../../run/unit.js";
import { openScratchDatabase, type ScratchDatabase } from "./database.js";
import { classifyInputs } from "./link-inputs.js";
import { KINDS, plainUrl, tidyLinks } from "./link-rows.js";
import { harvestPeriod, ONE_PERIOD } from "./periods.js";
import { CAPTURE_COLUMNS, pickCaptures } from "./picks.js";
import { directScan, pagesScan, rowsScan } from "./scans.js";

export type NodeLevel = "page" | "host" | "domain";

export interface LinkCountOptions extends Omit<ReadOptions, "carry" | "shard"> {
  /** Divides time, by `harvest_start` where a link has one, else by `date`. Default: one period, `all`. */
  by?: By;
  /** Counts only anchors, or only embeds. Default: both. */
  kind?: "anchor" | "embed";
}

/** All inputs' links, in a database. */
export interface LinkCounts {
  db: ScratchDatabase;
  by: By | undefined;
  /** SQL that is true for the links of the kind that was asked for. */
  wanted: string;
  /** SQL for `period, source, target, kind, weight` between nodes. The same edge may come in several rows. */
  edges: string;
  /** SQL for `period, source, target, kind` of every link, in parts. */
  links: string[];
  /** Where the inputs that failed are listed, if any did. */
  failed: string | undefined;
  close(): Promise<void>;
}

/**
 * SQL for the part of a URL that decides its node. It is cheap, since it runs on every link, and `nodeOf` then runs
 * once for each different key. A cell that is no plain http(s) URL fails the query.
 */
export function keySql(column: string, level: NodeLevel): string {
  const key = level === "page" ? `split_part(${column}, '#', 1)` : `split_part(${column}, '/', 3)`;
  return `CASE WHEN ${column} ^@ 'http://' OR ${column} ^@ 'https://' THEN ${key} ELSE error('no URL') END`;
}

const SERIALIZED = String.raw`https?://([a-z0-9-]+\.)*[a-z]+/[\w.~!$&()*+,;=:@%/?-]*`;

/** SQL that is true only for keys that are their own node, so that `nodeOf` needn't see them. */
export function isNodeSql(key: string, level: NodeLevel): string {
  if (level !== "page") return "false";
  return String.raw`(regexp_full_match(${key}, '${SERIALIZED}') AND NOT regexp_matches(${key}, '/\.|/%2[eE]|xn--'))`;
}

/** The node that a key stands for. Null if it comes from no URL. */
export function nodeOf(key: string, level: NodeLevel): string | null {
  // Tables are read without the padding around their cells, but here it can't be told from a URL's own space.
  const url = key === key.trim() ? webUrl(level === "page" ? key : `http://${key}/`) : undefined;
  if (!url) return null;
  if (level === "page") return withoutFragment(plainUrl(url));
  return (level === "host" ? url.hostname.replace(/\.$/, "") : siteOfHost(url.hostname)) || url.hostname;
}

/** What a node is. The three functions above say what each part does. */
export interface NodeRule {
  /** Makes the tables that its SQL needs. */
  prepare?(db: ScratchDatabase): Promise<void>;
  keySql(column: string): string;
  isNodeSql(key: string): string;
  nodeOf(key: string): string | null;
}

export const nodesAt = (level: NodeLevel): NodeRule => ({
  keySql: (column) => keySql(column, level),
  isNodeSql: (key) => isNodeSql(key, level),
  nodeOf: (key) => nodeOf(key, level),
});

// strptime takes more than its pattern says, such as a year of two digits or the word "epoch".
const DATE = `coalesce(CASE WHEN strlen(date) = 20 AND date >= '1' THEN try_strptime(date, '%Y-%m-%dT%H:%M:%SZ') END,
  error('a date is not in ISO 8601'))`;

/** Leaves out no link, but has each date checked. */
const ALL_DATES: Period = { start: -Infinity, end: Infinity };

/** Adds what decides a link's period. Only dates as `links` writes them are read here: others fail the query. */
function timedSql(scan: string, by: By | undefined, range: Period | undefined, picks: boolean): string {
  const start = by ? "nullif(harvest_start, '')" : "NULL::VARCHAR";
  const day = by ? `CASE WHEN ${start} IS NULL THEN date_trunc('${by}', ${DATE}) END` : "NULL";
  const edge = (ms: number): string => `TIMESTAMP '${Number.isFinite(ms) ? isoDate(ms) : ms}'`;
  const chosen = range ? `WHERE ${DATE} BETWEEN ${edge(range.start)} AND ${edge(range.end)}` : "";
  return `SELECT source, target, kind, ${start} AS start, (${day})::DATE AS day${picks ? `, ${CAPTURE_COLUMNS}` : ""}
    FROM (${scan}) ${chosen}`;
}

/** SQL for the label that `periodOf` gives, from a period's first day. */
const LABEL_SQL: Record<By, string> = {
  day: "day::VARCHAR",
  week: "strftime(day, '%G-W%V')",
  month: "left(day::VARCHAR, 7)",
  quarter: "left(day::VARCHAR, 4) || '-Q' || quarter(day)",
  year: "left(day::VARCHAR, 4)",
};

function withPeriod(sql: string, by: By | undefined): string {
  const period = by ? `coalesce(starts.period, ${LABEL_SQL[by]})` : `'${ONE_PERIOD}'`;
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

const countSql = (part: number, timed: string, rule: NodeRule): string => `INSERT INTO keyed
  SELECT ${part}, start, day, ${rule.keySql("source")}, ${rule.keySql("target")}, kind, count(*) FROM (${timed}) GROUP BY ALL`;

/** Whether DuckDB or zlib rejected the file itself. A full disk or an interrupt is another matter. */
const isUnreadableFile = (error: unknown): boolean =>
  error instanceof Error && !(error instanceof BacktrawlError) && error.name !== "AbortError";

/** Works out the node of each new key and the period of each new start. Returns the parts in which any has none. */
async function invalidParts(
  db: ScratchDatabase,
  rule: NodeRule,
  by: By | undefined,
  needsKind: boolean,
): Promise<number[]> {
  const keys = `SELECT DISTINCT key FROM (SELECT unnest([source, target]) AS key FROM keyed) ANTI JOIN nodes USING (key)`;
  await db.derive<[string]>("nodes", `FROM (${keys}) WHERE NOT ${rule.isNodeSql("key")}`, ([key]) => [
    key,
    rule.nodeOf(key),
  ]);
  const starts = "SELECT DISTINCT start FROM keyed ANTI JOIN starts USING (start) WHERE start IS NOT NULL";
  if (by) await db.derive<[string]>("starts", starts, ([start]) => [start, periodOrNull(start, by)]);
  const none = "(SELECT key FROM nodes WHERE node IS NULL)";
  const invalid = await db.all<{ part: number }>(`SELECT DISTINCT part FROM keyed
    WHERE source IN ${none} OR target IN ${none} OR start IN (SELECT start FROM starts WHERE period IS NULL)
    OR coalesce(kind NOT IN ('anchor', 'embed'), ${needsKind})`);
  return invalid.map(({ part }) => part);
}

async function linksIn(db: ScratchDatabase): Promise<number> {
  const [found] = await db.all<{ links: bigint | null }>("SELECT sum(weight) AS links FROM keyed");
  return Number(found?.links ?? 0);
}

/** Warns if only some links have a `harvest_start`, since the others may land in a later period than their harvest. */
async function noteMixedDates(db: ScratchDatabase, onNotice: LinkCountOptions["onNotice"]): Promise<void> {
  const [found] = await db.all<{ links: bigint }>(`SELECT sum(weight) FILTER (start IS NULL) AS links FROM keyed
    HAVING count(start) BETWEEN 1 AND count(*) - 1`);
  if (found) onNotice?.(`Links with no harvest_start, whose period comes from their own date: ${found.links}.`);
}

/**
 * Counts the inputs' links between nodes. DuckDB reads a clean file itself. A file in which it finds anything that
 * `links` would not have written is read again by the forgiving reader, which mends the row or names it.
 */
export async function countLinks(
  inputs: Inputs,
  options: LinkCountOptions,
  rule: NodeRule,
  report: Report,
): Promise<LinkCounts> {
  const { signal, column, onNotice } = options;
  const { range, at, sample, threads } = settingsOf(withArchivesUnsigned(options));
  const by = options.by === undefined ? undefined : oneOf("--by", options.by, BY_CHOICES);
  const kind = options.kind === undefined ? undefined : oneOf("--kind", options.kind, KINDS);
  const needs = { by, per: sample?.per, date: Boolean(range), kind: Boolean(kind) };
  const closers: (() => unknown)[] = [];
  const close = async (): Promise<void> => void (await Promise.all(closers.splice(0).map((end) => end())));
  try {
    const classified = await classifyInputs(inputs, {
      column,
      by,
      signal,
      watcher: options.watcher,
      onUnfinished: report.fail,
      onRepeat: () => report.count({ skipped: { [REPEATS]: 1 } }),
      atEnd: (end) => closers.push(end),
    });
    const { tables, pages } = classified;
    if (hasPrivateInput([inputs].flat().filter((input) => typeof input === "string"))) {
      report.count({ isPrivate: true });
    }
    if (at && tables.length > 0) throw new UsageError("--at picks a capture of a URL. For links, use --from and --to.");
    if (options.atColumn !== undefined && tables.length > 0) {
      throw new UsageError(
        "--at-column picks a capture of a URL. For links, use --from and --to. To read their targets, add --column target.",
      );
    }
    // Captures of pages are picked as they are read, so only tables need it done here.
    const picks = sample !== undefined && tables.length > 0;
    const dates = range ?? (picks ? ALL_DATES : undefined);
    if (range && classified.harvested) {
      onNotice?.(
        "--from and --to go by each record's date, and may cut a harvest short. harvests --started keeps it whole.",
      );
    }
    const db = await openScratchDatabase(threads, signal);
    closers.push(db.close);
    await db.run(`CREATE TABLE keyed (part INT, start TEXT, day DATE, source TEXT, target TEXT, kind TEXT, weight BIGINT);
      CREATE TABLE nodes (key TEXT, node TEXT); CREATE TABLE starts (start TEXT, period TEXT)`);
    await rule.prepare?.(db);

    const parts = new Map<number, string>();
    async function count(part: number, timed: string): Promise<void> {
      await db.run(countSql(part, timed, rule));
      parts.set(part, timed);
    }
    for (const [part, table] of tables.entries()) {
      try {
        const scan = await directScan(db, table, signal);
        if (scan) await count(part, timedSql(scan, by, dates, picks));
      } catch (error) {
        if (!isUnreadableFile(error)) throw error;
      }
    }
    const invalid = await invalidParts(db, rule, by, needs.kind);
    if (invalid.length > 0) await db.run(`DELETE FROM keyed WHERE part IN (${invalid})`);
    for (const part of invalid) parts.delete(part);

    const direct = parts.size;
    for (const [part, table] of tables.entries()) {
      if (parts.has(part)) continue;
      await count(part, timedSql(await rowsScan(db, tidyLinks(table.rows(), needs, report, signal)), by, dates, picks));
    }
    const found = pages.length > 0 ? await pagesScan(db, classified, options, by, report) : undefined;
    if (found) await count(tables.length, timedSql(found.scan, by, undefined, picks));
    if (parts.size > direct && (await invalidParts(db, rule, by, needs.kind)).length > 0) {
      throw new BacktrawlError(
        "Some links can't be counted. To see which, first write them to a table with backtrawl links.",
      );
    }
    if (picks) {
      const narrowed = await pickCaptures(db, [...parts.values()], sample);
      const before = await linksIn(db);
      await db.run("DELETE FROM keyed");
      for (const [part, timed] of [...parts]) await count(part, narrowed(timed));
      const others = before - (await linksIn(db));
      if (others > 0) report.count({ skipped: { [`links in ${NOT_PICKED}`]: others } });
    }
    await noteMixedDates(db, onNotice);

    return {
      db,
      by,
      wanted: kind ? `kind = '${kind}'` : "true",
      edges: `SELECT period, coalesce(s.node, k.source) AS source, coalesce(t.node, k.target) AS target, kind, weight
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
