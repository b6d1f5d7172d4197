import { resolve } from "node:path";
import type { Writable } from "node:stream";
import type { EdgeRow } from "../../formats/graphs.js";
import { gexf, graphml } from "../../formats/graphs.js";
import { UsageError } from "../../model/errors.js";
import { rowsOf } from "../../model/rows.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { OutputOptions } from "../../run/options.js";
import { destinationOf, writeWhole } from "../../run/output/destination.js";
import { formatOf, writeTable } from "../../run/output/write-table.js";
import { openReport } from "../../run/report.js";
import type { Rows } from "../../run/rows.js";
import { oneOf, wholeNumber } from "../../run/settings.js";
import type { Level } from "../tally/nodes.js";
import { checkOutput, checkTableFormat, formatAmong, keepFailedList } from "../tally/outputs.js";
import { openTally, type Tally, type TallyOptions } from "../tally/tally.js";
import { measureNodes } from "./measures.js";
import { EDGE_COLUMNS, edgeBatches, NODE_COLUMNS, nodeBatches, wholeGraph } from "./results.js";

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

const WRITERS = { gexf, graphml };

export function graph(inputs: Inputs, options: GraphOptions = {}): GraphRows {
  const report = openReport(options);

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
      if (nodes) await writeTable(NODE_COLUMNS, nodeBatches(db, "period, id"), nodes, { force, exact });
      return tally;
    } catch (error) {
      await tally.close();
      throw error;
    }
  }

  async function* rows(): AsyncGenerator<EdgeRow, void, undefined> {
    const tally = await counted({}, false);
    try {
      for await (const batch of edgeBatches(tally.db, report)) yield* rowsOf(batch, EDGE_COLUMNS) as Iterable<EdgeRow>;
    } finally {
      await tally.close();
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
    checkOutput(output, inputs, how.force);
    const tally = await counted(how, Boolean(name));
    try {
      if (name) {
        const text = WRITERS[name](wholeGraph(tally, report));
        await writeWhole(destinationOf(output, { force: how.force, whole: true }), text);
      } else {
        await writeTable(EDGE_COLUMNS, edgeBatches(tally.db, report), output, how as OutputOptions);
      }
      keepFailedList(tally.failed, output);
    } finally {
      await tally.close();
    }
    report.finish();
  }

  return Object.assign(rows(), { writeTo });
}
