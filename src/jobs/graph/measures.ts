import { setImmediate } from "node:timers/promises";
import { literal, type ScratchDatabase } from "../link-counts/database.js";

const DAMPING = 0.85;
/** The change of all ranks together at which they count as settled. Each round shrinks it by `DAMPING` at least. */
const SETTLED = 1e-11;

/** Edges between numbered nodes, by column. */
interface NumberedEdges {
  sources: Uint32Array;
  targets: Uint32Array;
  weights: Float64Array;
}

/** PageRank by weight. A node that links nowhere spreads its rank over all. */
async function pageRank(size: number, edges: NumberedEdges, signal?: AbortSignal): Promise<Float64Array> {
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
    if (sources.length > 100_000) await setImmediate(undefined, { signal });
  }
  return ranks;
}

async function edgesIn(db: ScratchDatabase, period: string, size: number): Promise<NumberedEdges> {
  const edges = { sources: new Uint32Array(size), targets: new Uint32Array(size), weights: new Float64Array(size) };
  const numbered = `SELECT s.place AS source, t.place AS target, weight FROM pairs p
    JOIN degrees s ON s.id = p.source AND s.period = ${period} JOIN degrees t ON t.id = p.target AND t.period = ${period}
    WHERE p.period = ${period}`;
  let at = 0;
  // Sums of fractions depend on their order.
  for await (const rows of db.chunks<[number, number, number]>(numbered, "target, source")) {
    for (const [source, target, weight] of rows) {
      edges.sources[at] = source;
      edges.targets[at] = target;
      edges.weights[at++] = weight;
    }
  }
  return edges;
}

/**
 * Makes the table `measures` from `edges`: a row for each node in each period in which it has an edge. `always` is SQL
 * for the `period, id` of the nodes that have a row even without one.
 */
export async function measureNodes(
  db: ScratchDatabase,
  signal: AbortSignal | undefined,
  always?: string,
): Promise<void> {
  const unlinked = always ? `UNION ALL SELECT period, id, NULL, 0 FROM (${always})` : "";
  await db.run(`CREATE TABLE pairs AS SELECT period, source, target, sum(weight) AS weight FROM edges GROUP BY ALL;
    CREATE TABLE degrees AS SELECT period, id, coalesce(sum(inward), 0)::DOUBLE AS in_degree, coalesce(sum(1 - inward), 0)::DOUBLE AS out_degree,
      coalesce(sum(inward * weight), 0) AS in_weight, coalesce(sum((1 - inward) * weight), 0) AS out_weight,
      (row_number() OVER (PARTITION BY period ORDER BY id) - 1)::INT AS place
    FROM (SELECT period, unnest([source, target]) AS id, unnest([0, 1]) AS inward, weight FROM pairs ${unlinked})
    GROUP BY period, id;
    CREATE TABLE ranks (period TEXT, place INT, pagerank DOUBLE)`);
  const periods = await db.all<{ period: string; nodes: number; edges: number }>(
    "SELECT period, count(*)::DOUBLE AS nodes, sum(out_degree) AS edges FROM degrees GROUP BY period",
  );
  for (const { period, nodes, edges } of periods) {
    const ranks = await pageRank(nodes, await edgesIn(db, literal(period), edges), signal);
    await db.derive<[number]>("ranks", `SELECT range::INT FROM range(${nodes})`, ([place]) => [
      period,
      String(place),
      (ranks[place] as number).toPrecision(9),
    ]);
  }
  await db.run(`CREATE TABLE measures AS SELECT period, id, id AS label, in_degree, out_degree, in_weight, out_weight, pagerank
    FROM degrees JOIN ranks USING (period, place); DROP TABLE pairs; DROP TABLE degrees; DROP TABLE ranks`);
}
