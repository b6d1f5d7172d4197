// Reads the tables `edges` and `measures` out of the database, in the orders that the outputs need.
import { type EdgeRow, type Graph, MEASURES, type NodeRow, type Spells } from "../../formats/graphs.js";
import { type Batch, type Cell, type Column, rowsOf } from "../../model/rows.js";
import type { Report } from "../../run/report.js";
import type { Database } from "../tally/database.js";
import type { Tally } from "../tally/tally.js";

export const EDGE_COLUMNS: Column[] = [
  ...["period", "source", "target", "kind"].map((name) => ({ name })),
  { name: "weight", type: "integer" },
];
export const NODE_COLUMNS: Column[] = [
  ...["period", "id", "label"].map((name) => ({ name })),
  ...MEASURES.map((name): Column => ({ name, type: name === "pagerank" ? "number" : "integer" })),
];

/** Each text costs a call into DuckDB, so an edge's four are sorted and fetched as one. None of them holds a space. */
export async function* edgeBatches(db: Database, report: Report, periodLast = false): AsyncGenerator<Batch> {
  const order = periodLast ? [1, 2, 3, 0] : [0, 1, 2, 3];
  const texts = order.map((at) => `coalesce(${EDGE_COLUMNS[at]?.name}, '')`);
  for await (const rows of db.sorted<[string, number]>("edges", `concat_ws(' ', ${texts}), weight`, "1")) {
    const cells: Cell[][] = EDGE_COLUMNS.map(() => []);
    for (const [joined, weight] of rows) {
      const parts = joined.split(" ");
      for (let at = 0; at < order.length; at++) cells[order[at] as number]?.push(parts[at] || null);
      cells[4]?.push(weight);
    }
    report.count({ rows: rows.length });
    yield { length: rows.length, cells };
  }
}

export async function* nodeBatches(db: Database, order: string): AsyncGenerator<Batch> {
  for await (const rows of db.sorted("measures", "*", order)) {
    yield { length: rows.length, cells: NODE_COLUMNS.map((_, at) => rows.map((row) => row[at] ?? null)) };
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

export function wholeGraph({ db, by }: Tally, report: Report): Graph {
  return {
    timed: Boolean(by),
    nodes: spells<NodeRow>(nodeBatches(db, "id, period"), NODE_COLUMNS, ["id"]),
    edges: spells<EdgeRow>(edgeBatches(db, report, true), EDGE_COLUMNS, ["source", "target", "kind"]),
  };
}
