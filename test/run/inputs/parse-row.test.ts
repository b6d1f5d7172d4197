import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { links, scrape, UsageError } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { filed, folderOfWarcs, held, ORG, scraped } from "../../support/history.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import { wayback } from "../../support/wayback.js";

const LINK = '<a href="/a">a</a>';
const years = ["2012", "2013", "2021"].flatMap((year) => [held(year, "", { body: LINK }), held(`${year}0105`, "a")]);

test("a scraped link is read at its page's date, in its page's archive", async () => {
  const [own, usual] = [await wayback(years), await wayback([held("20120106", "a")])];
  const pages = scrape(ORG, { archive: own.address, to: 2013, fields: { link: "a::attr(href)" } });
  expect((await scraped(pages, { column: "link", archive: usual.address })).texts).toEqual(["20120105", "20130105"]);
});

test("a link's error page at the page's own second gives way to a good capture, as for --at", async () => {
  const { address } = await wayback([...years, held("2012", "a", { status: 503 })]);
  expect((await scraped(links(ORG, { archive: address, at: "2012-01" }))).texts).toEqual(["20120105"]);
});

test.each([
  [{ at: "2021-01" }, ["20210105"]],
  [{ from: 2013 }, ["20130105", "20210105"]],
])("%o asks for something else than a link's memento", async (options, expected) => {
  const { address } = await wayback(years);
  const found = links(ORG, { archive: address, at: "2012-01" });
  expect((await scraped(found, { archive: address, ...options })).texts).toEqual(expected);
});

test("so does --mode live-only, and nothing else reaches the site", async () => {
  const live = await site({ "/a": "<h1>today</h1>" });
  const { address } = await wayback([held("2012", `${live.url}/`, { body: LINK })]);
  const found = await all(links(`${live.url}/`, { archive: address, at: 2012 }));
  expect((await scraped(found, { archive: address })).texts).toEqual([null]);
  expect(live.requests).toEqual([]);
  expect((await scraped(found, { mode: "live-only" })).texts).toEqual(["today"]);
});

test("a link from a file is looked for in it, right beside it, and then in the archive", async () => {
  const page = (name, day) => filed(`2012-01-0${day}`, ORG + name, `<h1>${name} ${day}</h1>`);
  const body = ["own", "beside", "below", "far"].map((name) => `<a href="/${name}">x</a>`).join("");
  const folder = folderOfWarcs({
    "1.warc.gz": [filed("2012-01-01", ORG, body), page("own", 9), filed("2019-01-01", `${ORG}far`)],
    "2.warc.gz": [page("own", 2), page("beside", 2)],
    "more/3.warc.gz": [page("below", 3)],
  });
  const { address } = await wayback([held("20120104", "below")]);
  const { rows, failures } = await scraped(links(join(folder, "1.warc.gz")), { archive: address });
  expect(pick(rows, "t")).toEqual(["own 9", "beside 2", "20120104", null]);
  expect(rows[1].read_from).toMatch(/^file:.*\/2\.warc\.gz\/20120102000000\//);
  expect(failures).toEqual([expect.stringContaining("2019-01-01")]);
});

test("a link from a file that is gone is read from the archive, at its date", async () => {
  const folder = folderOfWarcs({ "1.warc.gz": [filed("2013-01-01", ORG, LINK)] });
  const found = await all(links(folder));
  rmSync(join(folder, "1.warc.gz"));
  expect((await scraped(found, { archive: (await wayback(years)).address })).texts).toEqual(["20130105"]);
});

test("a link whose page's date a spreadsheet made ambiguous is a failure, and is not read live", async () => {
  const row = { read_from: "a.warc", date: "03/04/2012", source: ORG, target: `${ORG}a` };
  expect((await scraped(row)).failures).toEqual([expect.stringContaining("ambiguous")]);
});

test("the list of failures keeps a link's date and places", async () => {
  const folder = folderOfWarcs({ "1.warc.gz": [filed("2013-01-01", ORG, LINK)] });
  const { run, rows } = shell((await wayback([])).env);
  const input = (await run(["links", folder])).stdout;
  expect((await run(["scrape", "-", "-f", "t=h1", "-o", "out.csv"], { input })).code).toBe(3);
  const again = await rows(["scrape", "out.csv.failed.csv", "-f", "t=h1", "--archive", (await wayback(years)).address]);
  expect(pick(again, "t")).toEqual(["20130105"]);
});

test("--at-column takes dates as people write them, and names a row that has none", async () => {
  const { address } = await wayback(years);
  const dates = ["2012", "25/01/2013", "Tue, 5 Jan 2021 10:00:00 GMT", "", "soon", "43831"];
  const table = dates.map((Cited) => ({ url: `${ORG}a`, Cited }));
  const { texts, failures } = await scraped(table, { archive: address, atColumn: "cited" });
  expect(texts).toEqual(["20120105", "20130105", "20210105"]);
  expect(failures).toEqual(
    [/Input 4: its cited is empty/, /"soon" is not a date/, /"43831"/].map((text) => expect.stringMatching(text)),
  );
});

test.each([
  [ORG, {}, "takes its dates from a table"],
  [{ url: ORG, day: "2012" }, {}, "no such column. It has: url, day"],
  [{ url: ORG, cited: "2012" }, { from: 2012 }, "Leave out --at, --from, --to"],
])("--at-column with %o and %o is wrong usage", async (input, options, message) => {
  const error = await scraped(input, { atColumn: "cited", ...options }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
});

test("whatever a page put in a link, it is read at the page's date, and names no file", async () => {
  const file = join(folderOfWarcs({ "mine.warc.gz": [filed("2020-01-01")] }), "mine.warc.gz");
  const paths = ["privacy.html", "index.php?id=7", "faq.pl", "news/x"];
  const archive = await wayback([...paths.map((path) => held("2012", path)), held("2012", "http://other.example/")]);
  const rows = [...paths, "other.example", file].map((link) => ({
    url: ORG,
    read_from: archive.memento("2012", ORG),
    link,
  }));
  const found = await scraped(rows, { column: "link", archive: archive.address });
  expect(pick(found.rows, "url", "t")).toEqual([
    ...paths.map((path) => [ORG + path, "2012"]),
    ["http://other.example/", "2012"],
    [new URL(file, ORG).href, null],
  ]);
});

test.each([{ to: 2012 }, { per: "year" }])("with %o, an address of 2012 gives no row of 2013", async (options) => {
  const archive = await wayback([held("20130102")]);
  const { texts, failures } = await scraped(archive.memento("20121230000000", ORG), {
    archive: archive.address,
    ...options,
  });
  expect(texts).toEqual([null]);
  expect(failures).toEqual([expect.stringContaining("2013-01-02")]);
});
