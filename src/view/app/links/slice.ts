import type { ApiResponses } from "../server-types.js";

export type Edge = [source: number, target: number, weight: number];

/** The part of the graph in one period, or in all. */
export interface Slice {
  /** The heaviest first, as `nodes` is. */
  edges: Edge[];
  nodes: number[];
  /** For every node of the whole graph, its links in and out. */
  weights: Float64Array;
}

export function sliceOf({ nodes, edges }: ApiResponses["graph"], period: number | undefined, kind: string): Slice {
  const merged = new Map<number, Edge>();
  const weights = new Float64Array(nodes.length);
  for (const [own, source, target, isEmbed, weight] of edges) {
    if ((period !== undefined && own !== period) || kind === (isEmbed ? "anchor" : "embed")) continue;
    const edge = merged.get(source * nodes.length + target) ?? [source, target, 0];
    merged.set(source * nodes.length + target, edge);
    edge[2] += weight;
    for (const node of [source, target]) weights[node] = (weights[node] ?? 0) + weight;
  }
  return {
    edges: [...merged.values()].sort((a, b) => b[2] - a[2]),
    nodes: [...weights.keys()].filter((node) => weights[node]).sort((a, b) => (weights[b] ?? 0) - (weights[a] ?? 0)),
    weights,
  };
}
