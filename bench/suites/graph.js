// `graph` over a Parquet file of links, beside a hand-written DuckDB query, and its memory as the graph grows.
// BENCH_LINKS sets the number of rows.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { DuckDBInstance } from "@duckdb/node-api";
import { BIN, guarded, measure, race } from "../measure.js";

const LINKS = Number(process.env.BENCH_LINKS ?? 50_000_000);
const QUERY = fileURLToPath(new URL("../graph/query.js", import.meta.url));

/**
 * Harvests of 50 pages with 50 links each, of the same sites in four years. Seven links in ten stay on their site. The
 * others lead to 200 domains that the site has picked from 300,000, of which a few are picked by many.
 */
async function writeLinks(path, count) {
  const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
  const connection = await database.connect();
  await connection.run(`
    CREATE MACRO chance(n) AS hash(n) % 1000000 / 1e6;
    CREATE MACRO domain(n) AS 'site-' || n || ['.nl', '.com', '.org', '.co.uk'][n % 4 + 1];
    COPY (
      SELECT 'store/' || harvest || '/1/harvest.warc.gz' AS read_from,
        strftime(start + to_seconds(page % 50 * 600), '%Y-%m-%dT%H:%M:%SZ') AS date,
        'http://www.' || domain(site) || '/section/page-' || page || '.html' AS source,
        CASE WHEN chance(i) < 0.7 THEN 'http://www.' || domain(site)
          ELSE 'https://' || ['', 'www.', 'cdn.'][other % 3 + 1] || domain(other) END || '/story/' || hash(i) % 100000 AS target,
        CASE WHEN i % 5 = 0 THEN 'embed' ELSE 'anchor' END AS kind, CASE WHEN i % 5 = 0 THEN 'img' ELSE 'a' END AS tag,
        NULL::VARCHAR AS memento, site::VARCHAR AS wct_target_id, harvest::VARCHAR AS wct_instance_id,
        strftime(start, '%Y-%m-%dT%H:%M:%S+02:00') AS harvest_start
      FROM (
        SELECT range AS i, i // 50 AS page, page // 50 AS harvest, harvest // 4 AS site,
          make_timestamp(2010 + harvest % 4 * 3, 9, 1, 0, 0, 0) + to_seconds(site * 499 % 2500000) AS start,
          (pow(chance(site * 200 + (pow(chance(-i), 3) * 200)::BIGINT), 3) * 300000)::BIGINT AS other
        FROM range(${count})
      )
    ) TO '${path}'`);
  connection.closeSync();
  database.closeSync();
}

/** At `--level page` nearly every link is an edge. Even the smaller graph is enough to fill DuckDB's memory. */
async function memoryByPage(folder) {
  const [links, edges] = ["pages.parquet", "pages.csv"].map((name) => join(folder, name));
  const figures = [];
  for (const count of [3_000_000, 30_000_000]) {
    await writeLinks(links, count);
    const command = [process.execPath, BIN, "graph", links, "--level", "page", "-o", edges, "--force"];
    const { megabytes } = await measure(command, { env: guarded(folder) });
    figures.push({ what: `--level page, ${count / 1e6} million links`, value: megabytes, unit: "MB", most: 2000 });
  }
  const growth = figures[1].value / figures[0].value;
  return [...figures, { what: "its memory at ten times the input", value: growth, unit: "×", most: 1.5 }];
}

export default async function graph(folder) {
  const [links, ours, theirs] = ["links.parquet", "ours.csv", "theirs.csv"].map((name) => join(folder, name));
  await writeLinks(links, LINKS);
  const run = (...args) => measure([process.execPath, ...args], { env: guarded(folder) });
  const { backtrawl, duckdb } = await race({
    backtrawl: () => run(BIN, "graph", links, "--by", "year", "-o", ours, "--force"),
    duckdb: () => run(QUERY, links, theirs),
  });
  const edges = readFileSync(ours, "latin1");
  if (edges !== readFileSync(theirs, "latin1")) throw new Error("graph and the query give different edges.");
  return [
    { what: "links", value: LINKS / 1e6, unit: "million" },
    { what: "edges", value: (edges.match(/\n/g).length - 1) / 1e6, unit: "million" },
    { what: "graph --by year", value: backtrawl.seconds, unit: "s" },
    { what: "hand-written DuckDB query", value: duckdb.seconds, unit: "s" },
    { what: "graph's time over the query's", value: backtrawl.seconds / duckdb.seconds, unit: "×", most: 2 },
    { what: "the same in CPU time", value: backtrawl.cpu / duckdb.cpu, unit: "×" },
    { what: "graph's peak memory", value: backtrawl.megabytes, unit: "MB", most: 2000 },
    { what: "the query's peak memory", value: duckdb.megabytes, unit: "MB" },
    ...(await memoryByPage(folder)),
  ];
}
