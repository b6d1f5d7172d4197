// Every link in a WARC file, beside warcio.js with htmlparser2 and `gzip -t`. BENCH_HTML_MB shrinks the file.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { DuckDBInstance } from "@duckdb/node-api";
import { writeHarvest } from "../links/harvest.js";
import { BIN, guarded, measure, race } from "../measure.js";

const HTML_BYTES = Number(process.env.BENCH_HTML_MB ?? 500) * 1e6;
const LIBRARY = fileURLToPath(new URL("../library.js", import.meta.url));
const PEER = fileURLToPath(new URL("../links/peer.js", import.meta.url));
/** htmlparser2 sees no tags inside `iframe` or `noframes`, and departs from the standard on a few broken ones. */
const MOST_DISAGREEMENT = 0.005;

/** Checks that all contenders wrote the same table, and gives its number of rows. */
async function checkedRows(folder) {
  const bytesOf = (name) => readFileSync(join(folder, name));
  assert.ok(bytesOf("1.csv").equals(bytesOf("2.csv")), "One thread and two wrote different bytes.");
  assert.ok(bytesOf("1.csv").equals(bytesOf("library.csv")), "The library and the command wrote different bytes.");
  const database = await (await DuckDBInstance.create()).connect();
  const count = async (rows) =>
    Number((await database.runAndReadAll(`SELECT count(*) FROM (${rows})`)).getRows()[0][0]);
  const csv = (name) => `FROM read_csv('${join(folder, name)}', all_varchar = true, quote = '"')`;
  const differences = (a, b) => count(`(${a} EXCEPT ALL ${b}) UNION ALL (${b} EXCEPT ALL ${a})`);
  const rows = await count(csv("1.csv"));
  assert.equal(await differences(csv("1.csv"), `FROM '${join(folder, "1.parquet")}'`), 0, "Parquet and CSV differ.");
  const apart = await differences(csv("1.csv"), csv("peer.csv"));
  assert.ok(apart < rows * MOST_DISAGREEMENT, `The peer differs in ${apart} of ${rows} rows.`);
  return rows;
}

export default async function links(folder) {
  const html = writeHarvest(join(folder, "harvest.warc.gz"), HTML_BYTES);
  const run = (output, command) => {
    rmSync(join(folder, output), { force: true });
    return measure(command, { cwd: folder, env: guarded(folder) });
  };
  const ours = (threads, output, input = "harvest.warc.gz") =>
    run(output, [process.execPath, BIN, "links", input, "--threads", String(threads), "-o", output, "--force"]);

  const { peer, gzip, one, library, two, parquet } = await race({
    peer: () => run("peer.csv", [process.execPath, PEER, "harvest.warc.gz", "peer.csv"]),
    gzip: () => measure(["gzip", "-t", "harvest.warc.gz"], { cwd: folder }),
    one: () => ours(1, "1.csv"),
    library: () =>
      run("library.csv", [process.execPath, LIBRARY, "links", "harvest.warc.gz", '{"threads":1}', "library.csv"]),
    two: () => ours(2, "2.csv"),
    parquet: () => ours(1, "1.parquet"),
  });
  const rows = await checkedRows(folder);

  const harvest = readFileSync(join(folder, "harvest.warc.gz"));
  const withFiveMore = () => {
    for (let copy = 0; copy < 5; copy++) appendFileSync(join(folder, "tenfold.warc.gz"), harvest);
    return ours(2, "tenfold.csv", "tenfold.warc.gz");
  };
  const [fivefold, tenfold] = [await withFiveMore(), await withFiveMore()];
  const lines = Number.parseInt(execFileSync("wc", ["-l", "tenfold.csv"], { cwd: folder }), 10);
  assert.equal(lines - 1, 10 * rows, "Ten times the input gave another number of rows.");

  const timed = (what, { seconds, cpu }) => [
    { what, value: seconds, unit: "s" },
    { what: "  CPU", value: cpu, unit: "s" },
  ];
  return [
    { what: "HTML", value: html / 1e6, unit: "MB" },
    { what: "links", value: rows },
    ...timed("warcio.js with htmlparser2", peer),
    ...timed("gzip -t", gzip),
    ...timed("backtrawl, one thread", one),
    ...timed("backtrawl as a library, one thread", library),
    ...timed("backtrawl, two threads", two),
    ...timed("backtrawl, one thread, to Parquet", parquet),
    { what: "one thread, over the time of gzip -t", value: one.seconds / gzip.seconds, unit: "×", most: 1 },
    { what: "  by CPU", value: one.cpu / gzip.cpu, unit: "×" },
    { what: "the library's time over the command's", value: library.seconds / one.seconds, unit: "×", most: 1.1 },
    { what: "gzip -t, against the peer", value: peer.seconds / gzip.seconds, unit: "×" },
    { what: "one thread, against the peer", value: peer.seconds / one.seconds, unit: "×", least: 4.5 },
    { what: "two threads, against the peer", value: peer.seconds / two.seconds, unit: "×", least: 7.5 },
    { what: "two threads, against gzip -t", value: gzip.seconds / two.seconds, unit: "×", least: 1 },
    { what: "Parquet's time over CSV's, one thread", value: parquet.seconds / one.seconds, unit: "×", most: 2 },
    { what: "peak memory, two threads", value: two.megabytes, unit: "MB", most: 400 },
    { what: "peak memory, two threads, ten times the input", value: tenfold.megabytes, unit: "MB", most: 400 },
    // V8's heaps take several seconds to reach their working size, which is longer than the first run lasts.
    { what: "growth of memory from one to ten times the input", value: tenfold.megabytes / two.megabytes, unit: "×" },
    { what: "growth from five to ten times", value: tenfold.megabytes / fivefold.megabytes, unit: "×", most: 1.1 },
  ];
}
