// The graph between domains as the app shows it. Every figure is taken from all rows of the `graph` job's tables, and
// only what is drawn is limited.

import { domainToUnicode } from "node:url";
import type { EdgeRow, NodeRow } from "../../formats/graphs.js";
import type { Cell, Column } from "../../model/rows.js";
import { siteOfHost } from "../../model/sites.js";
import { webUrl } from "../../model/urls.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { EDGE_COLUMNS, NODE_COLUMNS } from "../graph/graph.js";
import { literal, openScratchDatabase, type ScratchDatabase } from "../link-counts/database.js";
import type { LinkCountOptions } from "../link-counts/link-counts.js";
import { ONE_PERIOD } from "../link-counts/periods.js";
import { fileSql } from "../link-counts/scans.js";
import { type Paging, pagingOf } from "./paging.js";

/** What a browser can lay out and draw of one period. */
const [MAX_DOMAINS, MAX_EDGES] = [20_000, 200_000];
const LISTED = 100;
const THREADS = 2;

/** A part of one of the `graph` job's tables. */
export interface GraphChoice extends Pick<LinkCountOptions, "kind" | "signal"> {
  /** The Parquet file that holds the table. */
  table: string;
  /** One period, or `all` for their sum. Default: every period by itself. */
  period?: string;
  /** What the user typed to find a domain. */
  domain?: string;
}

interface GraphTotals {
  domains: number;
  /** An edge is a source and a target, whatever the kinds of its links. */
  edges: number;
  links: number;
}

export interface DrawnGraph {
  period: string;
  /** The heaviest first. `label` is the name in its own script. */
  domains: [name: string, label: string, linksIn: number, linksOut: number][];
  /** The heaviest first, between indexes into `domains`. */
  edges: [source: number, target: number, links: number][];
  totals: GraphTotals;
}

export interface EdgeList extends Omit<GraphTotals, "domains">, Paging {
  /** Between labels. */
  rows: [source: string, target: string, links: number][];
}

type ListedEdges =
  { selected: string; label: string; in: EdgeList; out: EdgeList } | { selected?: undefined; matching: EdgeList };

const labelOf = (name: string): string => (name.includes("xn--") && domainToUnicode(name)) || name;

export const tableSql = (table: string): string => `read_parquet(${fileSql(table)})`;

/** Each request has a database of its own, so that it stops when the browser no longer waits. */
async function withDatabase<T>(signal: AbortSignal | undefined, use: (db: ScratchDatabase) => Promise<T>): Promise<T> {
  const db = await openScratchDatabase(THREADS, signal);
  return use(db).finally(db.close);
}

async function rowsIn<Row extends Cell[]>(chunks: AsyncIterable<Row[]>): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const chunk of chunks) rows.push(...chunk);
  return rows;
}

/** The rows that `graph` would give with these choices. */
function chosenSql({ table, period, kind }: GraphChoice): string {
  const isSum = period === ONE_PERIOD;
  const tests = [kind && `kind = ${literal(kind)}`, period && !isSum && `period = ${literal(period)}`];
  return `SELECT ${isSum ? literal(period) : "period"} AS period, source, target, kind, sum(weight)::DOUBLE AS weight
    FROM ${tableSql(table)} WHERE ${tests.filter(Boolean).join(" AND ") || "true"} GROUP BY ALL`;
}

const pairsSql = (choice: GraphChoice): string =>
  `SELECT source, target, sum(weight) AS links FROM (${chosenSql(choice)}) GROUP BY ALL`;

/** The heaviest edges of one period, or of all time, and the totals of all its edges. */
export function drawnGraph(choice: GraphChoice & { period: string }): Promise<DrawnGraph> {
  return withDatabase(choice.signal, async (db) => {
    // Among equal edges the name mustn't decide, or the end of the alphabet would always be left out.
    await db.run(`CREATE TABLE pairs AS SELECT *, row_number() OVER (ORDER BY links DESC, hash(source, target)) AS place
        FROM (${pairsSql(choice)});
      CREATE TABLE domains AS SELECT name, sum(inward * links) AS links_in, sum((1 - inward) * links) AS links_out, min(place) AS place
        FROM (SELECT unnest([source, target]) AS name, unnest([0, 1]) AS inward, links, place FROM pairs) GROUP BY name;
      CREATE TABLE drawn AS SELECT *, (row_number() OVER (ORDER BY links_in + links_out DESC, name) - 1)::INT AS id
        FROM (FROM domains ORDER BY place, name LIMIT ${MAX_DOMAINS})`);
    const [totals] = await db.all<GraphTotals>(`SELECT (SELECT count(*)::DOUBLE FROM domains) AS domains,
      count(*)::DOUBLE AS edges, coalesce(sum(links), 0) AS links FROM pairs`);
    const domains = await rowsIn(db.sorted<[string, number, number]>("drawn", "name, links_in, links_out", "id"));
    const edges = `SELECT s.id AS source, t.id AS target, links FROM pairs p
      JOIN drawn s ON s.name = p.source JOIN drawn t ON t.name = p.target ORDER BY p.place LIMIT ${MAX_EDGES}`;
    return {
      period: choice.period,
      domains: domains.map(([name, linksIn, linksOut]) => [name, labelOf(name), linksIn, linksOut]),
      edges: await rowsIn(db.chunks<DrawnGraph["edges"][number]>(edges, "links DESC, source, target")),
      totals: totals as GraphTotals,
    };
  });
}

/**
 * The domain of a URL or a host, if the graph has it in any period, or else all whose names hold the text. Gives SQL
 * that is true for their edges, and the domain if there is just one.
 */
async function findDomains(
  db: ScratchDatabase,
  { table, domain = "" }: GraphChoice,
): Promise<{ touching: string; only?: string }> {
  const typed = domain.trim().normalize().toLowerCase();
  if (!typed) return { touching: "true" };
  const host = (typed.includes("://") ? webUrl(typed) : webUrl(`http://${typed.replace(/^\*?\./, "")}`))?.hostname;
  const site = host && siteOfHost(host);
  const part = (host && typed.includes("/") ? labelOf(host) : typed).replace(/^www\.(?=.)/, "");
  await db.run(`CREATE TABLE found (name TEXT);
    CREATE TABLE names AS SELECT DISTINCT unnest([source, target]) AS name FROM ${tableSql(table)}`);
  await db.derive<[string]>("found", "FROM names WHERE contains(name, 'xn--')", ([name]) =>
    (part.includes("xn--") ? name : labelOf(name)).includes(part) ? [name] : null,
  );
  // SQL's text can't hold a NUL, and no name has one.
  await db.run(
    `INSERT INTO found FROM names WHERE NOT contains(name, 'xn--') AND contains(name, ${literal(part.replaceAll("\0", " "))})`,
  );
  const exact = site ? await db.all<{ name: string }>(`FROM names WHERE name = ${literal(site)}`) : [];
  const [first, second] = exact.length > 0 ? exact : await db.all<{ name: string }>("FROM found LIMIT 2");
  if (!first || second) return { touching: "(source IN (FROM found) OR target IN (FROM found))" };
  return { touching: `${literal(first.name)} IN (source, target)`, only: first.name };
}

async function edgeList(db: ScratchDatabase, test: string, wanted: number): Promise<EdgeList> {
  const [totals] = await db.all<Pick<EdgeList, "edges" | "links">>(
    `SELECT count(*)::DOUBLE AS edges, coalesce(sum(links), 0) AS links FROM pairs WHERE ${test}`,
  );
  const { edges = 0, links = 0 } = totals ?? {};
  const paging = pagingOf(wanted, LISTED, edges);
  const rows = await db.all<{ source: string; target: string; links: number }>(
    `FROM pairs WHERE ${test} ORDER BY links DESC, source, target LIMIT ${LISTED} OFFSET ${paging.skip}`,
  );
  return { edges, links, ...paging, rows: rows.map((row) => [labelOf(row.source), labelOf(row.target), row.links]) };
}

/** A page of the edges that match, or of one domain's edges in and out. Drawn or not makes no difference. */
export function listedEdges(
  choice: GraphChoice,
  skip: Record<"matching" | "in" | "out", number>,
): Promise<ListedEdges> {
  return withDatabase(choice.signal, async (db) => {
    const { touching, only } = await findDomains(db, choice);
    await db.run(`CREATE TABLE pairs AS FROM (${pairsSql(choice)}) WHERE ${touching}`);
    if (!only) return { matching: await edgeList(db, "true", skip.matching) };
    return {
      selected: only,
      label: labelOf(only),
      in: await edgeList(db, `target = ${literal(only)}`, skip.in),
      out: await edgeList(db, `source = ${literal(only)}`, skip.out),
    };
  });
}

/** A domain's PageRank in a table of nodes, and how many domains of the period rank higher. */
export function pageRankOf(
  choice: Required<Omit<GraphChoice, "kind">>,
): Promise<{ value: number; higher: number } | null> {
  const nodes = `${tableSql(choice.table)} WHERE period = ${literal(choice.period)}`;
  return withDatabase(choice.signal, async (db) => {
    const [rank] = await db.all<{ value: number; higher: number }>(`SELECT own.pagerank AS value,
      (SELECT count(*)::DOUBLE FROM ${nodes} AND pagerank > own.pagerank) AS higher
      FROM (FROM ${nodes} AND id = ${literal(choice.domain)}) own`);
    return rank ?? null;
  });
}

function sortedRows<Row extends object>(
  columns: Column[],
  order: string,
  signal: AbortSignal | undefined,
  sqlOf: (db: ScratchDatabase) => Promise<string>,
): Rows<Row> {
  return summaryRows(columns, { signal }, async function* () {
    const db = await openScratchDatabase(THREADS, signal);
    try {
      for await (const rows of db.chunks<Cell[]>(await sqlOf(db), order)) {
        for (const row of rows) yield Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])) as Row;
      }
    } finally {
      db.close();
    }
  });
}

/** All chosen edges, in the `graph` job's columns and order. */
export const edgeRows = (choice: GraphChoice): Rows<EdgeRow> =>
  sortedRows(EDGE_COLUMNS, "period, source, target, kind", choice.signal, async (db) => {
    return `FROM (${chosenSql(choice)}) WHERE ${(await findDomains(db, choice)).touching}`;
  });

/** One period of a table of nodes. */
export function nodeRows({ table, period = ONE_PERIOD, signal }: GraphChoice): Rows<NodeRow> {
  const cells = NODE_COLUMNS.map(({ name, type }) => (type ? `${name}::DOUBLE` : name));
  const sql = `SELECT ${cells} FROM ${tableSql(table)} WHERE period = ${literal(period)}`;
  return sortedRows(NODE_COLUMNS, "id", signal, async () => sql);
}
