import { expect, test } from "vitest";
import { graph, links, platforms } from "../../../dist/index.js";
import { shell } from "../../support/command.js";
import { csvOf, lines, link, saved } from "../../support/links.js";
import { all } from "../../support/lists.js";
import { warcGz } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";

const edges = async (inputs, options = {}) => lines(await all(graph(inputs, options)));
const body = (name) => `<a href="http://${name}.nl/">x</a><a href="http://facebook.com/${name}">y</a>`;
const captured = (url, day, name) => ({ url, date: `${day}T10:00:00Z`, body: body(name) });
const PAGES = [
  captured("http://a.nl/story", "2010-12-01", "last"),
  captured("https://www.a.nl/Story/", "2010-07-01", "middle"),
  captured("http://a.nl/story", "2011-03-01", "next"),
  captured("http://a.nl/story", "2010-01-03", "first"),
  captured("http://b.nl/", "2010-05-01", "other"),
];

function harvested() {
  const sh = shell();
  sh.write("1.warc.gz", warcGz(PAGES.slice(0, 4)));
  sh.write("2.warc.gz", warcGz(PAGES.slice(3)));
  sh.write("harvests.csv", "harvest_start,warc\n2010-01-01,1.warc.gz\n2010-01-01,2.warc.gz\n");
  return { ...sh, files: [sh.path("1.warc.gz"), sh.path("2.warc.gz")] };
}

test.each(["first", "middle", "last"])("--pick %s counts one capture of a page in each period", async (pick) => {
  const { files, path } = harvested();
  const expected = [
    "2010 a.nl facebook.com anchor 1",
    `2010 a.nl ${pick}.nl anchor 1`,
    "2010 b.nl facebook.com anchor 1",
    "2010 b.nl other.nl anchor 1",
    "2011 a.nl facebook.com anchor 1",
    "2011 a.nl next.nl anchor 1",
  ];
  await links(files[0]).writeTo(path("1.csv"));
  await links(files[1]).writeTo(path("2.parquet"));
  const inputs = {
    files,
    folder: path(""),
    tables: [path("1.csv"), path("2.parquet")],
    rows: links(files),
    mixed: [files[0], path("2.parquet")],
  };
  for (const [name, input] of Object.entries(inputs)) {
    expect(await edges(input, { per: "year", pick, by: "year" }), name).toEqual(expected);
  }
});

test.each([
  { per: "week" },
  { per: "quarter", by: "month", pick: "last" },
  { per: "year", from: "2010-02", level: "page" },
  { per: "year", kind: "anchor", accounts: true },
  { per: "all" },
])("a links table counts as the harvests that it came from, with %o", async (options) => {
  const { path } = harvested();
  await links(path("harvests.csv")).writeTo(path("links.csv"));
  for (const job of [graph, platforms]) {
    const direct = await all(job(path("harvests.csv"), options));
    expect(direct).not.toEqual([]);
    expect(await all(job(path("links.csv"), options))).toEqual(direct);
  }
});

test("a table of URLs is counted by period, or at each row's date", async () => {
  const archive = await wayback(PAGES.map(({ date, ...page }) => ({ ...page, timestamp: date.replace(/\D/g, "") })));
  const table = saved("url,day\nhttp://a.nl/story,2011-03-01\nhttp://b.nl/,2010-05\n");
  const targets = async (options) =>
    (await edges(table, { ...options, by: "year", archive: archive.address })).filter((edge) => !/facebook/.test(edge));
  const both = ["2010 b.nl other.nl anchor 1", "2011 a.nl next.nl anchor 1"];
  expect(await targets({ atColumn: "day" })).toEqual(both);
  expect(await targets({ from: "2010", per: "year", pick: "last" })).toEqual(["2010 a.nl last.nl anchor 1", ...both]);
});

test("--per needs each link's date and source URL, and --at-column is not for links", async () => {
  const one = link("http://a.nl/", "http://b.nl/");
  const per = (rows) => edges(saved(csvOf(rows)), { per: "month" });
  await expect(per([{ source: one.source, target: one.target }])).rejects.toThrow(/line 2.*no date, which --per/);
  await expect(per([one, { ...one, date: "" }])).rejects.toThrow(/line 3.*no date, which --per/);
  await expect(per([{ ...one, date: "2010" }])).rejects.toThrow(/doesn't tell the month.*longer --per/);
  await expect(per([{ ...one, source: "a.nl" }])).rejects.toThrow('source "a.nl" is not an http(s) URL');
  expect(await per([one, { ...one, date: "25/09/2010 10:00" }])).toEqual(["all a.nl b.nl anchor 1"]);
  await expect(edges([one], { atColumn: "date" })).rejects.toThrow("--at-column picks a capture of a URL");
});

test("--at-column is refused for a table of files, as --at is", async () => {
  const harvests = harvested().path("harvests.csv");
  await expect(edges(harvests, { atColumn: "harvest_start" })).rejects.toThrow(
    /line 2: --at-column.*--archive 1\.warc/,
  );
});
