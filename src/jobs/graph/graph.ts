import { resolve } from "node:path";
import type { Writable } from "node:stream";
import {
  type EdgeRow,
  type Graph,
  gexf,
  graphml,
  MEASURES,
  type NodeAttributes,
  type NodeRow,
  type Spells,
} from "../../formats/graphs.js";
import { UsageError } from "../../model/errors.js";
import { type Batch, type Cell, type Column, rowsOf } from "../../model/rows.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { OutputOptions } from "../../run/options.js";
import { destinationOf, writeWhole } from "../../run/output/destination.js";
import { checkOutput, checkTableFormat, formatAmong, keepFailedList } from "../../run/output/summary.js";
import { formatOf, writeTable } from "../../run/output/write-table.js";
import { openReport, type Report } from "../../run/progress.js";
import type { Rows } from "../../run/rows.js";
import { oneOf, wholeNumber } from "../../run/settings.js";
import { literal, type ScratchDatabase } from "../link-counts/database.js";
import {
  countLinks,
  type LinkCountOptions,
  type LinkCounts,
  type NodeLevel,
  nodesAt,
} from "../link-counts/link-counts.js";
import { ONE_PERIOD } from "../link-counts/periods.js";
import { type Actors, NO_ACTOR, readActors } from "./actors.js";
import { measureNodes } from "./measures.js";

export interface GraphOptions extends LinkCountOptions {
  /** What a node is: a URL without its fragment, a host, or a registrable domain. Default: `domain`. */
  level?: NodeLevel;
  /**
   * A table with the columns `name` and `url`, whose rows are the nodes. A URL belongs to the actor with its longest
   * prefix, and links from or to no actor are left out. The table's other columns become the nodes' attributes.
   */
  actors?: string;
  /** Leaves out edges of fewer links than this, in each period and kind. Default: 1. */
  minWeight?: number;
  /** Keeps the links that stay inside one node. */
  selfLinks?: boolean;
  /** A file for a table of the nodes, with degrees and PageRank. */
  nodes?: string;
  /** Replaces that file if it exists. */
  force?: boolean;
}

interface GraphOutputOptions extends Omit<OutputOptions, "format"> {
  /** Default: by the file's extension, else `csv`. */
  format?: OutputOptions["format"] | "gexf" | "graphml";
}

export interface GraphRows extends Rows<EdgeRow> {
  /** Writes the edges as a table, or the whole graph as GEXF or GraphML. */
  writeTo(output: string | Writable, options?: GraphOutputOptions): Promise<void>;
}

export const EDGE_COLUMNS: Column[] = [
  ...["period", "source", "target", "kind"].map((name) => ({ name })),
  { name: "weight", type: "integer" },
];
export const NODE_COLUMNS: Column[] = [
  ...["period", "id", "label"].map((name) => ({ name })),
  ...MEASURES.map((name): Column => ({ name, type: name === "pagerank" ? "number" : "integer" })),
];

const NO_ATTRIBUTES: NodeAttributes = { columns: [], of: () => [] };

/** The edges, in the table `edges` of the counts' database. */
interface CountedGraph extends LinkCounts {
  attributes: NodeAttributes;
}

/** Each text costs a call into DuckDB, so an edge's four are sorted and fetched as one. None of them holds a tab. */
async function* edgeBatches(db: ScratchDatabase, report: Report, periodLast = false): AsyncGenerator<Batch> {
  const order = periodLast ? [1, 2, 3, 0] : [0, 1, 2, 3];
  const texts = order.map((at) => `coalesce(${EDGE_COLUMNS[at]?.name}, '')`);
  for await (const rows of db.sorted<[string, number]>("edges", `concat_ws(chr(9), ${texts}), weight`, "1")) {
    const cells: Cell[][] = EDGE_COLUMNS.map(() => []);
    for (const [joined, weight] of rows) {
      const parts = joined.split("\t");
      for (let at = 0; at < order.length; at++) cells[order[at] as number]?.push(parts[at] || null);
      cells[4]?.push(weight);
    }
    report.count({ rows: rows.length });
    yield { length: rows.length, cells };
  }
}

async function* nodeBatches(db: ScratchDatabase, order: string, attributes = NO_ATTRIBUTES): AsyncGenerator<Batch> {
  const columns = [...NODE_COLUMNS, ...attributes.columns];
  for await (const rows of db.sorted<[period: string, id: string, ...Cell[]]>("measures", "*", order)) {
    for (const row of rows) row.push(...attributes.of(row[1]));
    yield { length: rows.length, cells: columns.map((_, at) => rows.map((row) => row[at] ?? null)) };
  }
}

/** Joins neighbouring rows that differ in their period only. */
async function* spells<Row>(
  sorted: AsyncIterable<Batch>,
  columns: Column[],
  names: (keyof Row)[],
): AsyncGenerator<Spells<Row>[]> {
  const groups: Spells<Row>[] = [];
  for await (const batch of sorted) {
    for (const row of rowsOf(batch, columns) as Iterable<Row>) {
      const last = groups.at(-1);
      if (last && names.every((name) => last[0][name] === row[name])) last.push(row);
      else groups.push([row]);
    }
    yield groups.splice(0, groups.length - 1);
  }
  yield groups;
}

function wholeGraph({ db, by, attributes }: CountedGraph, report: Report): Graph {
  return {
    attributes,
    timed: Boolean(by),
    nodes: spells<NodeRow>(nodeBatches(db, "id, period"), NODE_COLUMNS, ["id"]),
    edges: spells<EdgeRow>(edgeBatches(db, report, true), EDGE_COLUMNS, ["source", "target", "kind"]),
  };
}

async function actorsOf({ actors, level, watcher }: GraphOptions, report: Report): Promise<Actors | undefined> {
  if (actors === undefined) return undefined;
  if (level !== undefined) throw new UsageError("--actors and --level both say what a node is. Leave one of them out.");
  return readActors(
    actors,
    NODE_COLUMNS.map(({ name }) => name),
    report,
    watcher,
  );
}

/** Counts the links that lie outside the actors as skipped, and lists the input's periods in the table `periods`. */
async function surveyActors({ db, by, edges, wanted }: LinkCounts, report: Report): Promise<void> {
  const none = literal(NO_ACTOR);
  const [outside] = await db.all<{ sources: bigint | null; targets: bigint | null }>(`SELECT
    sum(weight) FILTER (source = ${none}) AS sources, sum(weight) FILTER (source != ${none} AND target = ${none}) AS targets
    FROM (${edges}) WHERE ${wanted}`);
  report.count({
    skipped: { "links from no actor": Number(outside?.sources), "links to no actor": Number(outside?.targets) },
  });
  const periods = by ? `SELECT DISTINCT period FROM (${edges})` : `SELECT ${literal(ONE_PERIOD)} AS period`;
  await db.run(`CREATE TABLE periods AS ${periods}`);
}

const WRITERS = { gexf, graphml };

export function graph(inputs: Inputs, options: GraphOptions = {}): GraphRows {
  const report = openReport(options);
  const inputsAndActors = [inputs, options.actors ?? []].flat();

  /** Makes the table `edges`, and `measures` where it is needed, and writes the nodes' file. */
  async function counted(
    { force = options.force, exact }: GraphOutputOptions,
    measured: boolean,
  ): Promise<CountedGraph> {
    const { nodes, selfLinks, signal } = options;
    const level = oneOf("--level", options.level ?? "domain", ["page", "host", "domain"] as const);
    const minWeight = wholeNumber("--min-weight", options.minWeight ?? 1, 0);
    if (nodes !== undefined) {
      formatOf(nodes, {});
      checkOutput(nodes, inputsAndActors, force);
    }
    const actors = await actorsOf(options, report);
    const attributes = actors?.attributes ?? NO_ATTRIBUTES;
    const counts = await countLinks(inputs, options, actors?.rule ?? nodesAt(level), report);
    try {
      const { db, edges, wanted } = counts;
      if (actors) await surveyActors(counts, report);
      const kept = [wanted, ...(selfLinks ? [] : ["source != target"])];
      if (actors) kept.push(`${literal(NO_ACTOR)} NOT IN (source, target)`);
      await db.run(`CREATE TABLE edges AS SELECT period, source, target, kind, sum(weight)::DOUBLE AS weight FROM (${edges})
        WHERE ${kept.join(" AND ")} GROUP BY ALL HAVING sum(weight) >= ${minWeight};
        DROP TABLE keyed; DROP TABLE nodes`);
      if (measured || nodes) await measureNodes(db, signal, actors && "FROM periods, actors");
      if (nodes) {
        const columns = [...NODE_COLUMNS, ...attributes.columns];
        await writeTable(columns, nodeBatches(db, "period, id", attributes), nodes, { force, exact }, report);
      }
      return { ...counts, attributes };
    } catch (error) {
      await counts.close();
      throw error;
    }
  }

  async function* rows(): AsyncGenerator<EdgeRow, void, undefined> {
    const counts = await counted({}, false);
    try {
      for await (const batch of edgeBatches(counts.db, report)) yield* rowsOf(batch, EDGE_COLUMNS) as Iterable<EdgeRow>;
    } finally {
      await counts.close();
    }
    report.finish();
  }

  async function writeTo(output: string | Writable, how: GraphOutputOptions = {}): Promise<void> {
    const path = typeof output === "string" ? output : undefined;
    const name = formatAmong(["gexf", "graphml"], output, how.format);
    if (!name) checkTableFormat(output, how, "A graph can also be written as .gexf or .graphml.");
    if (path && options.nodes && resolve(path) === resolve(options.nodes)) {
      throw new UsageError("--nodes and -o name the same file. Give each its own.");
    }
    checkOutput(output, inputsAndActors, how.force);
    const counts = await counted(how, Boolean(name));
    try {
      if (name) {
        const text = WRITERS[name](wholeGraph(counts, report));
        await writeWhole(destinationOf(output, { force: how.force, whole: true }), text, report);
      } else {
        await writeTable(EDGE_COLUMNS, edgeBatches(counts.db, report), output, how as OutputOptions, report);
      }
      keepFailedList(counts.failed, output);
    } finally {
      await counts.close();
    }
    report.finish();
  }

  return Object.assign(rows(), { writeTo });
}
