import { setImmediate as breathe } from "node:timers/promises";

const DAMPING = 0.85;
/** The change of all ranks together at which they count as settled. Each round shrinks it by `DAMPING` at least. */
const SETTLED = 1e-11;

/** Edges between numbered nodes, by column. */
export interface Edges {
  sources: Uint32Array;
  targets: Uint32Array;
  weights: Float64Array;
}

/** PageRank by weight. A node that links nowhere spreads its rank over all. */
export async function pageRank(size: number, edges: Edges, signal?: AbortSignal): Promise<Float64Array> {
  const { sources, targets, weights } = edges;
  const out = new Float64Array(size);
  for (const [at, source] of sources.entries()) out[source] = (out[source] as number) + (weights[at] as number);
  let ranks = new Float64Array(size).fill(1 / size);
  let next = new Float64Array(size);
  for (let change = 1; change > SETTLED; [ranks, next] = [next, ranks]) {
    let stranded = 0;
    for (let node = 0; node < size; node++) if (out[node] === 0) stranded += ranks[node] as number;
    next.fill((1 - DAMPING + DAMPING * stranded) / size);
    for (let at = 0; at < sources.length; at++) {
      const source = sources[at] as number;
      const target = targets[at] as number;
      const passed = (DAMPING * (ranks[source] as number) * (weights[at] as number)) / (out[source] as number);
      next[target] = (next[target] as number) + passed;
    }
    change = 0;
    for (let node = 0; node < size; node++) change += Math.abs((next[node] as number) - (ranks[node] as number));
    if (sources.length > 100_000) await breathe(undefined, { signal });
  }
  return ranks;
}
