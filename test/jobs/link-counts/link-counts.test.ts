import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openTable } from "../../../dist/formats/tables/read.js";
import { graph, links } from "../../../dist/index.js";
import { shell } from "../../support/command.js";
import { csvOf, lines, link, saved } from "../../support/links.js";
import { all, times } from "../../support/lists.js";
import { warcGz } from "../../support/warc.js";

const edges = async (inputs, options = {}) => lines(await all(graph(inputs, options)));
const ONE = link("http://a.nl/", "http://b.nl/");
const PAGE = { url: "http://a.nl/", date: "2010-10-02T10:00:00Z", body: '<a href="http://b.nl/">b</a>' };
/** Enough to put what follows beyond the lines that tell whether a table is clean. */
const CLEAN = csvOf(times(150, () => link("http://a.nl/", `http://b.nl/${"x".repeat(4000)}`)));

test("shards in any format, files, harvests and rows are one input", async () => {
  const { path, write } = shell();
  write("a.warc.gz", warcGz([PAGE]));
  write("harvests.csv", "Harvest_Start;WARC\n30 Sep 2010 23:00;a.warc.gz\n");
  const shards = ["1.parquet", "2.csv", "3.tsv.gz", "4.jsonl"].map((name) => path(name));
  for (const shard of shards) await links(path("harvests.csv")).writeTo(shard);
  const file = path("a.warc.gz");
  const inputs = [...shards, file, path("harvests.csv"), links(file), ONE, [ONE], saved("", "empty.jsonl")];
  expect(await edges(inputs, { by: "month" })).toEqual(["2010-09 a.nl b.nl anchor 7", "2010-10 a.nl b.nl anchor 2"]);
});

test("harvest_start is known under the names that a spreadsheet gives it", async () => {
  const file = () => saved(warcGz([PAGE]), "a.warc.gz");
  const inputs = [
    saved(`warc,Harvest Start\n${file()},2010-08-01\n`),
    saved(`warc,harvest_start\n${file()},2010-08-01\n`),
    saved(csvOf([{ ...ONE, "harvest-start": "2010-08-01" }])),
    { ...ONE, harvestStart: "2010-08-01" },
  ];
  expect(await edges(inputs, { by: "month" })).toEqual(["2010-08 a.nl b.nl anchor 4"]);
});

test("links, harvests and archives can come through a pipe", async () => {
  const { rows, write } = shell();
  write("a.warc.gz", warcGz([PAGE]));
  const cases = [
    [csvOf([ONE]), "2010-09"],
    ["warc,harvest_start\na.warc.gz,2010-08-01\n", "2010-08"],
    [warcGz([PAGE]), "2010-10"],
  ];
  for (const [input, period] of cases) {
    expect(lines(await rows(["graph", "-", "--by", "month"], { input }))).toEqual([`${period} a.nl b.nl anchor 1`]);
  }
});

test("a file's name is no pattern, and its folder no column", async () => {
  const { path, write } = shell();
  mkdirSync(path("kind=embed"));
  write("kind=embed/it's [1].csv", csvOf([ONE]));
  write("kind=embed/it's 1.csv", csvOf([ONE, ONE]));
  expect(await edges(path("kind=embed/it's [1].csv"))).toEqual(["all a.nl b.nl anchor 1"]);
});

test("whatever follows a clean start, a file gives what the table reader's rows give", async () => {
  const cell = (...texts) => fc.oneof({ weight: 6, arbitrary: fc.constant(texts[0]) }, fc.constantFrom(...texts));
  const url = cell(
    ...[
      "https://c.nl/x",
      " http://c.nl/ ",
      "http://C.nl",
      "HTTP://c.nl:80/a/../b#c",
      "http://u:p@c.nl./?a=/b'",
      "c.nl",
      "",
    ],
    ...[
      '"http://c.nl/a,b"',
      ' "http://c.nl/a,b"',
      'http://c.nl/"a"',
      '"http://c.nl/a\nb"',
      '"http://c.nl/" x',
      "http://é.nl/é",
    ],
    ...[
      "http://c.nl/a #b",
      "http://c.nl\u00a0",
      "http://c.nl/a\u00a0",
      "http:///c.nl",
      "mailto:a@c.nl",
      "http://c.nl?u=http://d.nl/",
    ],
  );
  const date = cell(
    ...["2013-01-01T00:00:00Z", "2013-01-01T00:00:00+01:00", "2013-1-1", " 2013-01-01T00:00:00Z", "01/02/2013", ""],
    ...["2013-02-30T00:00:00Z", "13-01-01T00:00:00Z", "2013-01-31T24:00:00Z", "infinity", "epoch"],
  );
  const row = fc.tuple(date, url, url, cell("embed", "Anchor", "", "link")).map(String);
  const other = fc.constantFrom(
    "",
    ",,,",
    "# note",
    "date,source,target,kind",
    "2013,http://c.nl/",
    `${Object.values(ONE)},x`,
  );
  const tail = fc.array(fc.tuple(fc.oneof({ weight: 4, arbitrary: row }, other), cell("\n", "\r\n")), {
    maxLength: 2,
    minLength: 1,
  });
  async function* read(path) {
    for await (const { cells } of (await openTable(path, { name: path, knownColumns: ["source"] })).rows) yield cells;
  }
  const outcome = (inputs, level) =>
    edges(inputs, { by: "month", level, selfLinks: true }).catch((error) => error.name);
  await fc.assert(
    fc.asyncProperty(tail, fc.constantFrom("page", "host"), async (rows, level) => {
      const path = saved(CLEAN + rows.flat().join(""));
      expect(await outcome(path, level)).toEqual(await outcome(read(path), level));
    }),
    { seed: 4, numRuns: 25 },
  );
});

test("a gzip file that is cut short is refused", async () => {
  const whole = gzipSync(CLEAN + CLEAN.slice(CLEAN.indexOf("\n") + 1).repeat(10));
  await expect(edges(saved(whole.subarray(0, -8), "links.csv.gz"))).rejects.toThrow("cut short");
});

test.each([
  [{ harvest_start: "01/09/2010" }, 'line 3: harvest_start "01/09/2010" is ambiguous'],
  [{ date: "soon" }, 'line 3: date "soon" is not a date'],
  [{ date: "" }, "line 3: the link has no date"],
  [{ target: "/about" }, 'line 3: target "/about" is not an http(s) URL'],
])("a link with %o stops the count, and is named", async (odd, message) => {
  const good = { ...ONE, harvest_start: "" };
  await expect(edges(saved(csvOf([good, { ...good, ...odd }])), { by: "year" })).rejects.toThrow(message);
});

test("a harvest's unreadable start is named before any file is read", async () => {
  const path = saved("warc,harvest_start\nmissing.warc,2010-09-01\nmissing.warc,1/9/2010\n");
  const failures = [];
  await expect(edges(path, { by: "year", onFailure: (one) => failures.push(one) })).rejects.toThrow("line 3");
  expect(failures).toEqual([]);
});

test("from and to choose links by their own date", async () => {
  const path = saved(csvOf(["2010-08-31T23:59:59Z", "2010-09-30T23:59:59Z"].map((date) => ({ ...ONE, date }))));
  expect(await edges(path, { by: "month", from: "2010-09" })).toEqual(["2010-09 a.nl b.nl anchor 1"]);
  expect(await edges(path, { by: "month", to: "2010-08" })).toEqual(["2010-08 a.nl b.nl anchor 1"]);
});

test("where a record's date decides in place of its harvest's start, the user is told", async () => {
  const harvested = { ...ONE, harvest_start: "2010-08-01" };
  async function notices(rows, options) {
    const told = [];
    await edges(rows, { ...options, onNotice: (text) => told.push(text) });
    return told;
  }
  expect(await notices([harvested, ONE, ONE], { by: "year" })).toEqual([expect.stringContaining("own date: 2.")]);
  expect(await notices([harvested], { to: "2010-08" })).toEqual([expect.stringContaining("cut a harvest short")]);
  expect(await notices([harvested], { by: "year" })).toEqual([]);
  expect(await notices([ONE], { by: "year", to: "2020" })).toEqual([]);
});

test.each(["graph", "platforms"])("%s --resume starts a file, and leaves a finished one alone", async (command) => {
  const { run, write, table } = shell();
  write("links.csv", csvOf([link("http://a.nl/", "http://hyves.nl/")]));
  const args = [command, "links.csv", "-o", "out.csv", "--resume"];
  expect((await run(args)).code).toBe(0);
  write("links.csv", "source,target\n");
  expect(await run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("--force") });
  expect(table("out.csv")).toHaveLength(1);
});

test("a table of edges is not counted as links", async () => {
  await expect(edges(saved("source,target,weight\nhttp://a.nl/,http://b.nl/,5\n"))).rejects.toThrow("has weights");
});

test("an input that fails is named and listed, the rest is counted, and no temporary file stays", async () => {
  const { run, write, table, path } = shell();
  mkdirSync(path("tmp"));
  write("a.warc.gz", warcGz([PAGE]));
  write("harvests.csv", "warc\na.warc.gz\ngone.warc.gz\n");
  for (const [command, file] of [
    ["graph", "graph.csv"],
    ["platforms", "platforms.csv"],
    ["platforms", "chart.svg"],
  ]) {
    const { code, stderr } = await run([command, "harvests.csv", "-o", file], {
      env: { TMPDIR: path("tmp") },
    });
    expect(stderr).toContain("gone.warc.gz");
    expect(code).toBe(3);
    expect(readFileSync(path(`${file}.failed.csv`), "utf8")).toContain("gone.warc.gz");
  }
  expect(lines(table("graph.csv"))).toEqual(["all a.nl b.nl anchor 1"]);
  expect(readdirSync(path("tmp"))).toEqual([]);
});

test("a signal stops the count", async () => {
  const stop = new AbortController();
  function* endless() {
    for (let count = 0; ; count++) {
      if (count === 100) stop.abort(new Error("enough"));
      yield ONE;
    }
  }
  await expect(edges(endless(), { signal: stop.signal })).rejects.toThrow("enough");
});
