import { mkdirSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { links } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import { stories, storyUrl } from "../../support/stories.js";
import { revisit, scratchFile, wacz, warc, warcGz } from "../../support/warc.js";

const TITLE = ["-f", "title=h1"];
const page = (n, date?) => ({ url: `http://a.example/${n}`, date, body: `<h1>P${n}</h1><a href=/to/${n}>x</a>` });

test("inputs of every kind mix, and keep their order", async () => {
  const { rows, write, addresses } = await stories(["<h1>archived</h1>"]);
  const live = await site({ "/": "<h1>live</h1>" });
  write("misnamed.csv", warcGz([page(1)]));
  const found = await rows(["scrape", live.url, "misnamed.csv", "-", addresses[0], ...TITLE], {
    input: warc([page(2)]),
  });
  expect(pick(found, "title", "read_from")).toEqual([
    ["live", "live"],
    ["P1", "misnamed.csv"],
    ["P2", "-"],
    ["archived", addresses[0]],
  ]);
});

test.each([
  ["gzipped whole", gzipSync(warc([page(1), page(2)]))],
  ["a WACZ", wacz({ "a.warc.gz": warcGz([page(1), page(2)]) })],
])("stdin may be %s", async (_, input) => {
  expect(pick(await shell().rows(["scrape", "-", ...TITLE], { input }), "title")).toEqual(["P1", "P2"]);
});

test("a scraped row is read from its archive or file again, never from today's web", async () => {
  const live = await site({ "/": "<h1>today</h1>" });
  const { run, rows, write } = await stories([{ url: `${live.url}/`, body: "<h1>then</h1>" }]);
  const url = `${live.url}/`;
  const fields = { "WARC-Payload-Digest": "sha1:AAAA" };
  write(
    "a.warc",
    warc([
      { url, date: "2010-01-01T00:00:00Z", body: "<h1>2010</h1>", fields },
      { url, date: "2011-01-01T00:00:00Z", body: "<h1>2011</h1>" },
      revisit({ url, date: "2012-01-01T00:00:00Z", fields }),
    ]),
  );
  const first = await run(["scrape", "list.txt", "a.warc", ...TITLE]);
  const again = await run(["scrape", "-", ...TITLE], { input: first.stdout });
  expect(again.stdout).toBe(first.stdout);
  expect(pick(await rows(["scrape", "-", ...TITLE], { input: again.stdout }), "title")).toEqual([
    "then",
    "2010",
    "2011",
    "2010",
  ]);
  expect(live.requests).toEqual([]);
});

test("a target is a link from its source: never a file, and never from a public page to a private address", async () => {
  const live = await site({ "/": "<h1>intranet</h1>" });
  const { run, write } = shell();
  write("a.warc", warc([page(1)]));
  write("links.csv", `source,target\nhttps://public.example/,${live.url}/\nhttps://public.example/,file:///a.warc\n`);
  write("scraped.csv", `url,read_from,link\nhttps://public.example/,live,${live.url}/\n`);
  const links = await run(["scrape", "links.csv", ...TITLE, "-o", "out.csv"]);
  const retried = await run(["scrape", "out.csv.failed.csv", ...TITLE]);
  const scraped = await run(["scrape", "scraped.csv", "--column", "link", ...TITLE]);
  for (const { code, stderr } of [links, retried, scraped])
    expect([code, stderr]).toEqual([3, expect.stringMatching(/private/)]);
  expect(live.requests).toEqual([]);
});

test("a row that names nothing usable is a named failure, and the others are read", async () => {
  const { run, write, addresses } = await stories(["<h1>A</h1>"]);
  write("t.csv", `name,URL\nblank,\nwords,see the website\ngood,${addresses[0]}\n`);
  const { code, stdout, stderr } = await run(["scrape", "t.csv", ...TITLE, "--carry", "name"]);
  expect(code).toBe(3);
  expect(stderr).toMatch(/t\.csv, line 2[\s\S]*see the website.*line 3/);
  expect(stdout).toMatch(/,A,,good\n$/);
});

test("a carried column that has a built-in name becomes input_NAME", async () => {
  const { rows, write } = await stories([{ status: 301, location: storyUrl(1) }, "<h1>B</h1>"]);
  write("t.csv", `url\n${storyUrl(0)}\n`);
  const found = await rows(["scrape", "t.csv", "--at", "2020-10", "--carry", "url", ...TITLE]);
  expect(pick(found, "url", "input_url")).toEqual([[storyUrl(1), storyUrl(0)]]);
});

test("a harvest's columns come along however they are spelled", async () => {
  const { rows, write } = shell();
  write("a.warc", warc([page(1)]));
  write("t.csv", "WCT Target ID;Harvest-Start;WARC\n7;2010-09-03;a.warc\n");
  expect(pick(await rows(["links", "t.csv"]), "wct_target_id", "harvest_start")).toEqual([["7", "2010-09-03"]]);
});

test("dates rule out a memento from another time", async () => {
  const { run, addresses, archive } = await stories(["<h1>A</h1>"]);
  const ranged = await run(["scrape", addresses[0], "--from", "2021", ...TITLE]);
  expect([ranged.code, ranged.stderr]).toEqual([0, expect.stringContaining("outside the dates: 1")]);
  const far = await run(["scrape", addresses[0], "--at", "2015", ...TITLE]);
  expect([far.code, far.stderr]).toEqual([3, expect.stringContaining("2020-10-01")]);
  expect(archive.requests).toEqual([]);
});

test("a folder's stray files are counted, but one that is named as an archive is missed aloud", async () => {
  const { run, write, path } = shell();
  mkdirSync(path("harvest"));
  write("harvest/a.warc.gz", warcGz([page(1, "2010-01-01T00:00:00Z"), page(2, "2012-12-31T23:59:59.5Z"), page(3)]));
  write("harvest/b.warc.gz", "<html>Access denied</html>");
  write("harvest/crawl.log", "done");
  const { code, stdout, stderr } = await run(["links", "harvest", "--from", "2011", "--to", "2012"]);
  expect([code, stdout.match(/to\/\d/g)]).toEqual([3, ["to/2"]]);
  expect(stderr).toMatch(/harvest\/b\.warc\.gz.*no WARC[\s\S]*outside the dates: 2; files that are not archives: 1/);
});

const UNREADABLE = {
  "empty.warc.gz": ["", "is empty"],
  "packed.warc.lz4": ["\x04\x22\x4d\x18\x64\x40", "is compressed with lz4"],
  "packed.warc.xz": ["\xfd7zXZ\0", "is compressed with xz"],
  "words.warc": ["These are some words.\nAnd some more.\n", "is no WARC"],
};

test.each([
  ["links", ["harvest"]],
  ["mementos", ["harvest"]],
  ["links", [...Object.keys(UNREADABLE), "z.warc.gz"].map((name) => `harvest/${name}`)],
])("%s %j names each file that can't be read, and reads the others", async (job, inputs) => {
  const { run, write, path } = shell();
  mkdirSync(path("harvest"));
  write("harvest/z.warc.gz", warcGz([page(1)]));
  for (const [name, [bytes]] of Object.entries(UNREADABLE)) write(`harvest/${name}`, Buffer.from(bytes, "latin1"));
  const { code, stdout, stderr } = await run([job, ...inputs]);
  expect(code, stderr).toBe(3);
  expect(stdout.trim().split("\n")).toHaveLength(2);
  for (const [name, [, problem]] of Object.entries(UNREADABLE)) expect(stderr).toMatch(RegExp(`${name}.* ${problem}`));
});

test.each([
  [["mementos", "page.html"], /page\.html is a saved web page, not a WARC.*scrape, search, links and check/],
  [["links", "http://a.example/", "--at", "2020", "--archive", "paper.pdf"], /paper\.pdf is a PDF file, not a WARC/],
  [["links", "paper.warc"], /paper\.warc is a PDF file, not a WARC.*scrape --article, search and check/],
  [["scrape", "-", "--article"], /stdin is a saved web page, not a table.*ends in \.html/],
])("%j hears what the file is, and which commands read it", async (args, message) => {
  const { run, write } = shell();
  write("page.html", "<!doctype html><h1>Hello</h1>");
  for (const name of ["paper.pdf", "paper.warc"]) write(name, "%PDF-1.7\n");
  const { code, stderr } = await run(args, { input: "<!doctype html><h1>Hello</h1>" });
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test("a compressed table that is all the input is refused, and told to be unpacked", async () => {
  const { run, write } = shell();
  write("urls.csv.bz2", "BZh91AY&SY");
  const { code, stderr } = await run(["links", "urls.csv.bz2"]);
  expect(code).toBe(2);
  expect(stderr).toMatch(/urls\.csv\.bz2 is compressed with bzip2.*Unpack/);
});

test.each([
  [["nothing.csv"], /nothing\.csv: there is no such file/],
  [["urls.md"], /urls\.md: there is no such file.*write https/],
  [["sites.csv"], /no column.*--column: name, website/],
  [["list.txt", "--carry", "party"], /--carry party/],
  [["list.txt", "--at", "2020", "--from", "2020"], /--at for one date/],
  [["list.txt", "--archive", "nowhere"], /--archive "nowhere"/],
  [["list.txt", "--within", "soon"], /--within/],
  [["list.txt", "--threads", "0"], /--threads/],
  [["list.txt", "--resume"], /Name one with -o/],
  [["list.txt", "-o", "out.doc"], /out\.doc/],
  [["list.txt", "-o", "list.txt", "--format", "csv", "--force"], /is an input/],
])("%j is refused before any request", async (args, message) => {
  const { run, write, archive, addresses } = await stories(["<h1>A</h1>"]);
  write("sites.csv", "name,website\nA,a.example\n");
  const { code, stdout, stderr } = await run(["scrape", addresses[0], ...args, ...TITLE]);
  expect([code, stdout, stderr, archive.requests]).toEqual([2, "", expect.stringMatching(message), []]);
});

test("a carried cell loses its password, and a column spelled as asked goes before its twin", async () => {
  const { rows, write } = await stories(["<h1>T</h1>"]);
  write("t.csv", `url,case id,case_id\n${storyUrl(0).replace("//", "//ann:secret@")},1,2\n`);
  const found = await rows(["mementos", "t.csv", "--carry", "url,case id"]);
  expect(pick(found, "input_url", "case id")).toEqual([[storyUrl(0), "1"]]);
});

test("invisible marks around a copied address are no part of it", async () => {
  const { rows, write } = await stories(["<h1>T</h1>"]);
  write("t.csv", `url\n\u200e${storyUrl(0)}\u200b\n`);
  expect(pick(await rows(["mementos", "t.csv"]), "url")).toEqual([storyUrl(0)]);
});

test.each(["--scope=domain", "--per=month"])("%s with no range of dates is refused, not ignored", async (flag) => {
  const { run, archive } = await stories(["<h1>T</h1>"]);
  const { code, stderr } = await run(["scrape", storyUrl(0), "--at", "2020", flag, ...TITLE]);
  expect([code, stderr, archive.requests]).toEqual([2, expect.stringMatching(/--from or --to/), []]);
});

test("a URL that has no capture in the range is named", async () => {
  const { run } = await stories(["<h1>T</h1>"]);
  const { code, stderr } = await run(["scrape", storyUrl(0), storyUrl(7), "--from", "2020", ...TITLE]);
  expect([code, stderr.match(/\S+(?=: the archive lists no capture)/g)]).toEqual([0, [storyUrl(7)]]);
});

test("a signal ends a job whose first input never comes", async () => {
  const silent = { [Symbol.asyncIterator]: () => ({ next: () => new Promise<never>(() => {}) }) };
  await expect(links(silent, { signal: AbortSignal.timeout(20) }).next()).rejects.toThrow(/timeout/);
});

test("an empty input lacks no column that --carry and --at-column name", async () => {
  const empty = scratchFile("empty.csv", "");
  for (const input of [empty, [].values()]) {
    expect(await all(links(input, { carry: "label", atColumn: "cited" }))).toEqual([]);
  }
});
