import type { Inputs } from "../../run/inputs/inputs.js";
import { describeJob, writeRows } from "../entry.js";
import { INPUTS, LINK_COUNTS, OUTPUT, READING } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { GraphOptions, GraphRows } from "./graph.js";

export type { EdgeRow } from "../../formats/graphs.js";
export type { GraphOptions };

/** Counts the links between pages, hosts, domains or actors. Takes links tables, and any input that `links` takes. */
export function graph(inputs: Inputs, options: GraphOptions = {}): GraphRows {
  return stepRows("graph", inputs, options, async () => (await import("./graph.js")).graph);
}

describeJob({
  name: "graph",
  group: "Extract",
  summary: "count the links between pages, hosts, domains or actors",
  description: "Gives period, source, target, kind, weight. -o with .gexf or .graphml writes the graph for Gephi.",
  argument: ["<inputs...>", `links tables, or what links reads: ${INPUTS}`],
  flags: {
    Options: [
      ["--level <level>", "what a node is: page, host or domain (default)"],
      ["--actors <table>", "nodes are this table's rows (name, url, and any attributes), by the longest URL prefix"],
      ...LINK_COUNTS,
      ["--min-weight <n>", "leave out edges of fewer links", "number"],
      ["--self-links", "keep links that stay inside one node"],
      ["--nodes <file>", "also write the nodes, with degrees and PageRank"],
    ],
  },
  sharedFlags: [...READING.filter((name) => name !== "carry"), ...OUTPUT, "restart"],
  examples: [
    "graph links.parquet --by year --min-weight 3 -o web.gexf",
    "graph harvests/ --level host --kind anchor -o edges.csv --nodes nodes.csv",
    "graph links.parquet --actors parties.csv --by quarter -o parties.gexf",
  ],
  row: "edge",
  resumeHint: "",
  step: { job: graph, writes: ["nodes"] },
  run: writeRows(graph),
});
