// `links` on the same records as .warc.zst and as .warc.gz, with one thread. BENCH_HTML_MB shrinks the files.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { DICTIONARY, dictionaryFrame, zstd } from "../../fuzz/records/zstd.js";
import { harvestRounds } from "../links/harvest.js";
import { BIN, guarded, measure, race } from "../measure.js";

const HTML_BYTES = Number(process.env.BENCH_HTML_MB ?? 500) * 1e6;

const PACKINGS = {
  gzip: { pack: (record) => gzipSync(record) },
  zstd: { pack: (record) => zstd(record) },
  "zstd with a dictionary": {
    start: dictionaryFrame(DICTIONARY),
    pack: (record) => zstd(record, { dictionary: DICTIONARY }),
  },
};

export default async function zstdFiles(folder) {
  const names = Object.keys(PACKINGS);
  // A row names its file, so all have one name, each in a folder of its own.
  const pathOf = (name, file = "harvest.warc") => join(folder, name, file);
  for (const [name, { start = "", pack }] of Object.entries(PACKINGS)) {
    mkdirSync(join(folder, name));
    appendFileSync(pathOf(name), start);
    for (const { records } of harvestRounds(HTML_BYTES))
      appendFileSync(pathOf(name), Buffer.concat(await Promise.all(records.map(pack))));
  }
  const command = [process.execPath, BIN, "links", "harvest.warc", "--threads", "1", "-o", "links.csv", "--force"];
  const contender = (name) => [name, () => measure(command, { cwd: join(folder, name), env: guarded(folder) })];
  const runs = await race(Object.fromEntries(names.map(contender)));

  const tableOf = (name) => readFileSync(pathOf(name, "links.csv"));
  for (const name of names.slice(1))
    assert.ok(tableOf(name).equals(tableOf("gzip")), `${name} gave other rows than gzip.`);

  return [
    ...names.flatMap((name) => [
      { what: name, value: runs[name].seconds, unit: "s" },
      { what: "  CPU", value: runs[name].cpu, unit: "s" },
      { what: "  file", value: statSync(pathOf(name)).size / 1e6, unit: "MB" },
      { what: "  peak memory", value: runs[name].megabytes, unit: "MB", most: 400 },
    ]),
    ...names.slice(1).map((name) => ({
      what: `time of ${name} over gzip's`,
      value: runs[name].seconds / runs.gzip.seconds,
      unit: "×",
    })),
  ];
}
