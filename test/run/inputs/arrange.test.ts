import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { links, mementos } from "../../../dist/index.js";
import { csv, pick, shell } from "../../support/command.js";
import { filed, folderOfWarcs, held, ORG, scraped } from "../../support/history.js";
import { all, times } from "../../support/lists.js";
import { response, revisit, wacz, warc, warcGz } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";

const mixed = () =>
  folderOfWarcs({
    "a.warc.gz": [filed("2013-12-01"), filed("2012-07-01"), { ...filed("2012-01-01"), status: 404 }],
    "b.warc.gz": [filed("2012-02-01", "https://www.org.example/"), filed("2012-11-01"), filed("2012-03-01", `${ORG}b`)],
  });

test.each([
  ["first", ["2013-12-01", "2012-02-01", "2012-03-01"]],
  ["middle", ["2013-12-01", "2012-07-01", "2012-03-01"]],
  ["last", ["2013-12-01", "2012-11-01", "2012-03-01"]],
])(
  "--per year --pick %s takes one page of each URL and year from all files, in their order",
  async (rule, expected) => {
    const { texts, skipped } = await scraped(mixed(), { per: "year", pick: rule });
    expect(texts).toEqual(expected);
    expect(skipped).toEqual({ "not 2xx": 1, "other captures of their period": 2 });
  },
);

test("the pick is among the captures inside the range", async () => {
  expect((await scraped(mixed(), { per: "year", from: "2012-06", to: 2012 })).texts).toEqual(["2012-07-01"]);
});

test("without --per, files give every capture, several of one day too", async () => {
  const folder = folderOfWarcs({
    "a.warc.gz": [filed("2012-01-01"), { ...filed("2012-01-01"), date: "2012-01-01T05:00:00Z" }],
  });
  expect((await scraped(folder)).rows).toHaveLength(2);
  expect((await scraped(folder, { per: "day" })).rows).toHaveLength(1);
});

test("--per thins a table of captures too", async () => {
  const { address } = await wayback(["201201", "201206", "201301"].map((date) => held(date)));
  const { texts, skipped } = await scraped(mementos(ORG, { archive: address }), { per: "year", pick: "last" });
  expect(texts).toEqual(["201206", "201301"]);
  expect(skipped).toEqual({ "other captures of their period": 1 });
});

test("the picks of a large file are the same in any number of threads, and in shards", async () => {
  const padding = `<!--${"x".repeat(100_000)}-->`;
  const page = (n) => filed(`20${10 + (n % 3)}-01-${10 + (n % 19)}`, ORG + (n % 7), `<a href=/${n}>x</a>${padding}`);
  const folder = folderOfWarcs({});
  writeFileSync(join(folder, "a.warc"), warc(times(130, page)));
  const found = (options) => all(links(folder, { per: "year", pick: "last", ...options }));
  const whole = await found({ threads: 1 });
  expect(new Set(whole.map(({ source, date }) => source + date.slice(0, 4))).size).toBe(21);
  expect(whole).toHaveLength(21);
  expect(await found({ threads: 3 })).toEqual(whole);
  expect([...(await found({ shard: "1/2" })), ...(await found({ shard: "2/2" }))]).toEqual(whole);
});

test("a run with --per that is resumed with more files makes its picks anew", async () => {
  const folder = mixed();
  const { run, table, rows } = shell();
  const command = (...names) => [
    "scrape",
    ...names.map((name) => join(folder, name)),
    "-f",
    "t=h1",
    "--per",
    "year",
    "-o",
    "o.csv",
    "--resume",
  ];
  await run(command("a.warc.gz"));
  expect((await run(command("a.warc.gz"))).code).toBe(0);
  expect(pick(table("o.csv"), "t")).toEqual(["2013-12-01", "2012-07-01"]);
  const both = command("a.warc.gz", "b.warc.gz");
  expect((await run(both)).code).toBe(0);
  expect(pick(table("o.csv"), "t")).toEqual(["2013-12-01", "2012-02-01", "2012-03-01"]);
  expect(table("o.csv")).toEqual(await rows(both.slice(0, -3)));
});

const version = (date, text, url = ORG) => filed(date, url, `<h1>${text}</h1>`);

test("--changes goes by date across files, volumes and revisits", async () => {
  const digest = { "WARC-Payload-Digest": `sha1:${"A".repeat(32)}` };
  const folder = folderOfWarcs({
    "a.warc.gz": [revisit({ ...filed("2016-01-01"), fields: digest }), version("2014-01-01", "B")],
  });
  const volumes = {
    "1.warc.gz": warcGz([version("2015-01-01", "B")]),
    "2.warc.gz": warcGz([{ ...version("2012-01-01", "A"), fields: digest }]),
  };
  writeFileSync(join(folder, "b.wacz"), wacz(volumes));
  const { rows, failures } = await scraped(folder, { changes: true });
  expect(rows.map(({ date, t }) => `${date.slice(0, 4)} ${t}`)).toEqual(["2012 A", "2014 B", "2016 A"]);
  expect(rows[0].read_from).toBe(join(folder, "b.wacz"));
  expect(failures).toEqual([]);
});

test("files that are put in order of date still name their damage, and skip what is no page", async () => {
  const folder = folderOfWarcs({});
  const image = { ...filed("2013-01-01", `${ORG}i`), headers: { "Content-Type": "image/png" } };
  const cut = response(version("2015-01-01", "C")).subarray(0, -30);
  writeFileSync(join(folder, "a.warc"), warc([version("2014-01-01", "B"), image, version("2012-01-01", "A"), cut]));
  const { texts, failures, skipped } = await scraped(folder, { changes: true });
  expect(texts).toEqual(["A", "B"]);
  expect(failures).toEqual([expect.stringContaining("a.warc")]);
  expect(skipped).toEqual({ "not HTML": 1 });
});

test("--changes goes by date in a piped archive, and in a shuffled table", async () => {
  const texts = { 2014: "B", 2012: "A", 2015: "B", 2013: "A" };
  const order = [2014, 2012, 2015, 2013];
  const archive = await wayback(order.map((year) => held(`${year}`, "", { body: `<h1>${texts[year]}</h1>` })));
  const { rows } = shell(archive.env);
  const table = order.map((year) => archive.memento(`${year}0101120000`, ORG)).join("\n");
  for (const input of [table, warcGz(order.map((year) => version(`${year}-01-01`, texts[year])))]) {
    const found = await rows(["scrape", "-", "-f", "t=h1", "--changes"], { input });
    expect(found.map(({ date, t }) => date.slice(0, 4) + t)).toEqual(["2012A", "2014B"]);
  }
});

test("a run that was put in order of date resumes where it broke off", async () => {
  const folder = folderOfWarcs({
    "a.warc.gz": [
      filed("2015-01-01", ORG, "<h2>B</h2><p>."),
      version("2012-01-01", "A"),
      filed("2014-01-01", ORG, "<h2>A</h2>"),
    ],
  });
  const { run, path } = shell();
  const command = ["scrape", folder, "--changes", "--max-empty", "1", "-o", "o.csv", "--resume", "-f", "t=h1"];
  expect((await run(command)).code).toBe(4);
  expect((await run([...command, "-f", "t=h2"])).code).toBe(0);
  expect(pick(csv(readFileSync(path("o.csv"))), "t")).toEqual(["A", "B"]);
});

test("--per takes a table's good capture before its errors and redirects", async () => {
  const { address } = await wayback([
    held("201301", "", { status: 404 }),
    held("201306"),
    held("2014", "", { status: 404 }),
  ]);
  const table = mementos(ORG, { archive: address, per: "all", status: "any" });
  expect(pick((await scraped(table, { per: "year" })).rows, "status")).toEqual([200, 404]);
});

test("with --per, a link is read within its page's period", async () => {
  const home = (date) => held(date, "", { body: "<a href=/p>x</a>" });
  const { address } = await wayback([home("20121230"), home("20130102"), held("201203", "p"), held("20130103", "p")]);
  const found = links(ORG, { archive: address, from: 2012 });
  expect((await scraped(found, { archive: address, per: "year" })).texts).toEqual(["201203", "20130103"]);
});

test("--changes puts a file's captures between those of a listing, whatever their spelling", async () => {
  const { address } = await wayback(["2012", "2014", "2015"].map((year) => held(year, "a", { body: "<h1>A</h1>" })));
  const folder = folderOfWarcs({ "a.warc.gz": [version("2013-01-01", "B", `${ORG}A/`)] });
  const { rows } = await scraped([`${ORG}a`, folder], { archive: address, from: 2012, changes: true });
  expect(rows.map(({ date, t }) => date.slice(0, 4) + t)).toEqual(["2012A", "2013B", "2014A"]);
});
