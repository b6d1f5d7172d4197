import type { EdgeRow } from "../../formats/graphs.js";
import type { By } from "../../model/periods.js";
import type { JobOptions } from "../../run/options.js";
import { graph } from "../graph/graph.js";
import type { OpenCollections } from "./open-collections.js";

/** What a browser can lay out and draw. The download has the whole graph. */
const [MAX_NODES, MAX_EDGES] = [20_000, 200_000];

export interface LinkGraph {
  by: By;
  periods: string[];
  nodes: string[];
  /** The heaviest first. All but the last are indexes into `periods` and `nodes`. */
  edges: [period: number, source: number, target: number, isEmbed: 0 | 1, weight: number][];
  /** How many lighter edges there was no room for. */
  leftOut: number;
}

/** The graph between domains, period by period, in a form that is small to send. */
export async function linkGraph(collections: OpenCollections, options: JobOptions & { by: By }): Promise<LinkGraph> {
  let [rows, total]: [EdgeRow[], number] = [[], 0];
  const periods = new Map<string, number>();
  const heaviest = (): EdgeRow[] => rows.sort((a, b) => b.weight - a.weight).slice(0, MAX_EDGES);
  for await (const row of graph(collections.files, { ...options, level: "domain" })) {
    total++;
    if (!periods.has(row.period)) periods.set(row.period, periods.size);
    if (rows.push(row) === 2 * MAX_EDGES) rows = heaviest();
  }
  const nodes = new Map<string, number>();
  const edges: LinkGraph["edges"] = [];
  const indexOf = (node: string): number => nodes.get(node) ?? nodes.set(node, nodes.size).size - 1;
  for (const { period, source, target, kind, weight } of heaviest()) {
    if (nodes.size + Number(!nodes.has(source)) + Number(!nodes.has(target)) > MAX_NODES) continue;
    edges.push([periods.get(period) ?? 0, indexOf(source), indexOf(target), kind === "embed" ? 1 : 0, weight]);
  }
  return {
    by: options.by,
    periods: [...periods.keys()],
    nodes: [...nodes.keys()],
    edges,
    leftOut: total - edges.length,
  };
}
