import { type Database, literal } from "../tally/database.js";
import { type Edges, pageRank } from "./pagerank.js";

async function edgesIn(db: Database, period: string, size: number): Promise<Edges> {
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

/** Makes the table `measures` from `edges`: a row for each node in each period in which it has an edge. */
export async function measureNodes(db: Database, signal: AbortSignal | undefined): Promise<void> {
  await db.run(`CREATE TABLE pairs AS SELECT period, source, target, sum(weight) AS weight FROM edges GROUP BY ALL;
    CREATE TABLE degrees AS SELECT period, id, sum(inward)::DOUBLE AS in_degree, sum(1 - inward)::DOUBLE AS out_degree,
      sum(inward * weight) AS in_weight, sum((1 - inward) * weight) AS out_weight,
      (row_number() OVER (PARTITION BY period ORDER BY id) - 1)::INT AS place
    FROM (SELECT period, unnest([source, target]) AS id, unnest([0, 1]) AS inward, weight FROM pairs) GROUP BY period, id;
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
