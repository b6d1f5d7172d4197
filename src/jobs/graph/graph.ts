import { resolve } from "node:path";
import type { Writable } from "node:stream";
import { gexf } from "../../formats/graphs/gexf.js";
import { type EdgeRow, type Graph, MEASURES, type NodeRow, type Spells } from "../../formats/graphs/graph.js";
import { graphml } from "../../formats/graphs/graphml.js";
import { messageOf, UsageError } from "../../model/errors.js";
import { type Batch, type Cell, type Column, rowsOf } from "../../model/rows.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { OutputOptions } from "../../run/options.js";
import { destinationOf, writeWhole } from "../../run/output/destination.js";
import { formatOf, writeTable } from "../../run/output/write-table.js";
import { openReport, type Report } from "../../run/report.js";
import type { Rows } from "../../run/rows.js";
import { oneOf, wholeNumber } from "../../run/settings.js";
import type { Database } from "../tally/database.js";
import type { Level } from "../tally/nodes.js";
import { checkOutput, keepFailedList } from "../tally/outputs.js";
import { openTally, type Tally, type TallyOptions } from "../tally/tally.js";
import { measureNodes } from "./measures.js";

export interface GraphOptions extends TallyOptions {
  /** What a node is: a URL without its fragment, a host, or a registrable domain. Default: `domain`. */
  level?: Level;
  /** Leaves out edges of fewer links than this, in each period and kind. Default: 1. */
  minWeight?: number;
  /** Keeps the links that stay inside one node. */
  selfLinks?: boolean;
  /** A file for a table of the nodes, with degrees and PageRank. */
  nodes?: string;
  /** Replaces that file if it exists. */
  force?: boolean;
}

export interface GraphOutputOptions extends Omit<OutputOptions, "format"> {
  /** Default: by the file's extension, else `csv`. */
  format?: OutputOptions["format"] | "gexf" | "graphml";
}

export interface GraphRows extends Rows<EdgeRow> {
  /** Writes the edges as a table, or the whole graph as GEXF or GraphML. */
  writeTo(output: string | Writable, options?: GraphOutputOptions): Promise<void>;
}

const EDGE_COLUMNS: Column[] = [
  ...["period", "source", "target", "kind"].map((name) => ({ name })),
  { name: "weight", type: "integer" },
];
const NODE_COLUMNS: Column[] = [
  ...["period", "id", "label"].map((name) => ({ name })),
  ...MEASURES.map((name): Column => ({ name, type: name === "pagerank" ? "number" : "integer" })),
];
const WRITERS = { gexf, graphml };

function checkTableFormat(output: string | Writable, how: GraphOutputOptions): void {
  try {
    formatOf(output, how as OutputOptions);
  } catch (cause) {
    throw new UsageError(`${messageOf(cause)} A graph can also be written as .gexf or .graphml.`, { cause });
  }
}

async function* batches(db: Database, table: string, order: string, report?: Report): AsyncGenerator<Batch> {
  for await (const rows of db.chunks(table, order)) {
    report?.count({ rows: rows.length });
    yield { length: rows.length, cells: (rows[0] as Cell[]).map((_, at) => rows.map((row) => row[at] ?? null)) };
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

function wholeGraph({ db, by }: Tally, report: Report): Graph {
  const edges = batches(db, "edges", "source, target, kind, period", report);
  return {
    timed: Boolean(by),
    nodes: spells<NodeRow>(batches(db, "measures", "id, period"), NODE_COLUMNS, ["id"]),
    edges: spells<EdgeRow>(edges, EDGE_COLUMNS, ["source", "target", "kind"]),
  };
}

/** Counts the links between pages, hosts or domains. Takes links tables, and any input that `links` takes. */
export function graph(inputs: Inputs, options: GraphOptions = {}): GraphRows {
  const report = openReport(options);
  const edges = ({ db }: Tally): AsyncGenerator<Batch> => batches(db, "edges", "period, source, target, kind", report);

  /** Makes the table `edges`, and `measures` where it is needed, and writes the nodes' file. */
  async function counted({ force = options.force, exact }: GraphOutputOptions, measured: boolean): Promise<Tally> {
    const { nodes, selfLinks, signal } = options;
    const level = oneOf("--level", options.level ?? "domain", ["page", "host", "domain"] as const);
    const minWeight = wholeNumber("--min-weight", options.minWeight ?? 1, 0);
    if (nodes !== undefined) {
      formatOf(nodes, {});
      checkOutput(nodes, inputs, force);
    }
    const tally = await openTally(inputs, options, level, report);
    try {
      const { db, counts, wanted } = tally;
      await db.run(`CREATE TABLE edges AS SELECT period, source, target, kind, sum(weight)::DOUBLE AS weight FROM (${counts})
        WHERE ${wanted} AND ${selfLinks ? "true" : "source != target"} GROUP BY ALL HAVING sum(weight) >= ${minWeight};
        DROP TABLE keyed; DROP TABLE nodes`);
      if (measured || nodes) await measureNodes(db, signal);
      if (nodes) await writeTable(NODE_COLUMNS, batches(db, "measures", "period, id"), nodes, { force, exact });
      return tally;
    } catch (error) {
      await tally.close();
      throw error;
    }
  }

  async function* rows(): AsyncGenerator<EdgeRow, void, undefined> {
    const tally = await counted({}, false);
    try {
      for await (const batch of edges(tally)) yield* rowsOf(batch, EDGE_COLUMNS) as Iterable<EdgeRow>;
    } finally {
      await tally.close();
    }
    report.finish();
  }

  async function writeTo(output: string | Writable, how: GraphOutputOptions = {}): Promise<void> {
    const path = typeof output === "string" ? output : undefined;
    const name = /(?:^|\.)(gexf|graphml)$/.exec((how.format ?? path ?? "").toLowerCase())?.[1];
    const write = name ? WRITERS[name as keyof typeof WRITERS] : undefined;
    if (!write) checkTableFormat(output, how);
    if (path && options.nodes && resolve(path) === resolve(options.nodes)) {
      throw new UsageError("--nodes and -o name the same file. Give each its own.");
    }
    checkOutput(output, inputs, how.force);
    const tally = await counted(how, Boolean(write));
    try {
      if (write)
        await writeWhole(destinationOf(output, { force: how.force, whole: true }), write(wholeGraph(tally, report)));
      else await writeTable(EDGE_COLUMNS, edges(tally), output, how as OutputOptions);
      keepFailedList(tally.failed, output);
    } finally {
      await tally.close();
    }
    report.finish();
  }

  return Object.assign(rows(), { writeTo });
}
