export type EdgeRow = {
  /** `2010`, `2010-09`, `2010-09-03`, or `all` when time is not divided. */
  period: string;
  source: string;
  target: string;
  /** Null for links from a table that has no kinds. */
  kind: "anchor" | "embed" | null;
  /** The number of links. */
  weight: number;
};

export type NodeRow = {
  period: string;
  id: string;
  label: string;
  /** How many nodes link to this one, and how many it links to. */
  in_degree: number;
  out_degree: number;
  /** The same, counted in links. */
  in_weight: number;
  out_weight: number;
  /** A period's ranks add up to 1. */
  pagerank: number;
};

export const MEASURES = ["in_degree", "out_degree", "in_weight", "out_weight", "pagerank"] as const;

/** A graph to be written. Each of its nodes and edges comes with its rows, one for each period and in their order. */
export interface Graph {
  /** Whether time is divided. */
  timed: boolean;
  nodes: AsyncIterable<Spells<NodeRow>[]>;
  edges: AsyncIterable<Spells<EdgeRow>[]>;
}

export type Spells<Row> = [Row, ...Row[]];
