import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { links, mementos } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import { warcGz } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";
import { crawled, page } from "./sites.js";

const title = { fields: { title: "h1" } };
const titles = ({ table }) => pick(table("extracted.csv"), "title");
const held = (url, day, body) => ({ url, timestamp: `${day}000000`, body });
const YEARS = [2005, 2010].flatMap((year) =>
  ["a.example", "b.example", "news.a.example"].flatMap((host) => [
    held(`http://${host}/`, `${year}0601`, page(`${host} ${year}`, "/more")),
    held(`http://${host}/more`, `${year}0602`, page(`more ${year}`)),
  ]),
);
const ROWS = [
  { url: "a.example", day: "2005-06-01" },
  { url: "b.example", day: "2010-06" },
];
const BOTH = ["a.example 2005", "more 2005", "b.example 2010", "more 2010"];
const byDay = (archive) => ({ ...title, atColumn: "day", archive: archive.address });

test("each row's site is crawled at its own date, and a row without one fails by name", async () => {
  const archive = await wayback(YEARS);
  const sh = shell(archive.env);
  sh.write("sites.csv", "url;Election Day\na.example;1 June 2005\nb.example;2010-06\nc.example;\n");
  const flags = ["--at-column", "election day", "-f", "title=h1"];
  const { code, stderr } = await sh.run(["crawl", "sites.csv", "-d", "out", ...flags]);
  expect(code, stderr).toBe(3);
  expect(stderr).toMatch(/line 4: its election day is empty/);
  expect(pick(sh.table("out/extracted.csv"), "title")).toEqual(BOTH);
  expect(pick(await sh.rows(["scrape", "out", "-f", "title=h1"]), "title").sort()).toEqual(BOTH.toSorted());
});

test("shards, recipes and sitemaps keep each row's date", async () => {
  const map = (path) => `<urlset><url><loc>http://b.example/${path}</loc></url></urlset>`;
  const archive = await wayback([
    ...YEARS,
    held("http://b.example/sitemap.xml", "20050601", map("old")),
    held("http://b.example/sitemap.xml", "20100601", map("new")),
    held("http://b.example/new", "20100601", page("New")),
  ]);
  const { path, write } = shell();
  write("recipe.json", JSON.stringify(byDay(archive)));
  const options = { recipe: path("recipe.json"), sitemap: true };
  expect(titles(await crawled(ROWS, { ...options, shard: "1/2" }))).toEqual(BOTH.slice(0, 2));
  expect(titles(await crawled(ROWS, { ...options, shard: "2/2" }))).toEqual(["b.example 2010", "New", "more 2010"]);
  write("range.json", JSON.stringify({ ...title, from: 2005 }));
  await expect(crawled(ROWS, { recipe: path("range.json") })).rejects.toThrow(/no "from" or "to".*--at/);
});

test("a stopped crawl goes on at the same dates, and at no others", async () => {
  const stop = new AbortController();
  const intercept = (_, __, { path }) => void (path.includes("b.example/more") && stop.abort());
  const archive = await wayback(YEARS, { intercept });
  const options = { ...byDay(archive), dir: shell().path("out") };
  await expect(crawled(ROWS, { ...options, signal: stop.signal })).rejects.toThrow();
  await expect(crawled([ROWS[0], { ...ROWS[1], day: "2005" }], options)).rejects.toThrow("the starts' own dates");
  expect(titles(await crawled(ROWS.toReversed(), options))).toEqual(BOTH);
});

test("two dates for the same pages are refused before any work, but not for two parts of a domain", async () => {
  const archive = await wayback(YEARS);
  const options = { ...byDay(archive), dir: shell().path("out") };
  const parts = [ROWS[0], { url: "news.a.example", day: "2010-06-01" }];
  await expect(crawled([...ROWS, { url: "www.a.example", day: "2010" }], options)).rejects.toThrow(
    /a\.example\/ at 2005-06-01 and .*a\.example\/ at 2010 share pages.*folder of its own/,
  );
  await expect(crawled(parts, { ...options, scope: "domain" })).rejects.toThrow("share pages");
  await expect(crawled("a.example", options)).rejects.toThrow("takes its dates from a table");
  await expect(crawled(ROWS, { ...options, at: "2005" })).rejects.toThrow("Leave out --at");
  expect(archive.requests).toEqual([]);
  expect(existsSync(options.dir)).toBe(false);
  expect(titles(await crawled(parts, options))).toEqual([...BOTH.slice(0, 2), "news.a.example 2010", "more 2010"]);
});

test("a start that redirects to a site of another date fails, and the others are crawled", async () => {
  const alias = {
    url: "http://alias.example/",
    timestamp: "20050601000000",
    status: 301,
    location: "http://b.example/",
  };
  const archive = await wayback([...YEARS, alias]);
  const result = await crawled([{ url: "alias.example", day: "2005-06-01" }, ROWS[1]], byDay(archive));
  expect(titles(result)).toEqual(BOTH.slice(2));
  expect(pick(result.failures, "input")).toEqual(["http://alias.example/"]);
  expect(result.failures[0].error.message).toMatch(/leads to http:\/\/b\.example\/.*at 2010-06/);
});

test("mementos are crawled at their own dates, each in its own archive", async () => {
  const [first, second] = [await wayback(YEARS.slice(0, 2)), await wayback(YEARS.slice(8, 10))];
  const listed = [
    ...(await all(mementos("a.example", { archive: first.address }))),
    ...(await all(mementos("b.example", { archive: second.address }))),
  ];
  expect(titles(await crawled(listed, title))).toEqual(BOTH);
});

test("a link from an archive is crawled at its page's date, and live only when that is asked for", async () => {
  const live = await site({ "/": page("Today") });
  const archive = await wayback([
    ...YEARS,
    held(`${live.url}/hub`, "20050601", page("Hub", "http://a.example/", live.url)),
    held(`${live.url}/hub`, "20100601", page("Hub", "http://b.example/")),
    held(`${live.url}/`, "20050601", page("Then")),
  ]);
  const found = await all(links(`${live.url}/hub`, { from: "2005", archive: archive.address }));
  expect(titles(await crawled(found, title))).toEqual([...BOTH.slice(0, 2), "Then", ...BOTH.slice(2)]);
  const scraped = found.map(({ read_from, date, source, target }) => ({ read_from, date, url: source, href: target }));
  expect(titles(await crawled(scraped.slice(1), { ...title, column: "href" }))).toEqual(["Then", ...BOTH.slice(2)]);
  expect(titles(await crawled([found[1]], { ...title, mode: "live-only" }))).toEqual(["Today"]);
  expect(titles(await crawled([found[0], found[2]], { ...title, at: "2010-06" }))).toEqual([
    "a.example 2010",
    "more 2010",
    ...BOTH.slice(2),
  ]);
});

test("links from a file are crawled in it and beside it, and those of near dates make one crawl", async () => {
  const { path, write } = shell();
  const filed = (url, day, body) => ({ url, date: `2005-06-${day}T00:00:00Z`, body });
  write("1.warc.gz", warcGz([filed("http://hub.example/", "01", page("Hub", "http://a.example/"))]));
  write("2.warc.gz", warcGz([filed("http://hub.example/2", "20", page("Hub", "http://a.example/", "//a.example/b"))]));
  write(
    "3.warc.gz",
    warcGz(
      ["02", "21"].flatMap((day) => [
        filed("http://a.example/", day, page(`A ${day}`, "/b", "/c")),
        filed("http://a.example/b", day, page(`B ${day}`)),
        filed("http://a.example/c", day, page(`C ${day}`)),
      ]),
    ),
  );
  const found = await all(links([path("2.warc.gz"), path("1.warc.gz")]));
  const options = { ...title, archive: (await wayback([])).address };
  expect(titles(await crawled(found, options))).toEqual(["A 02", "B 21", "C 02"]);
  await expect(crawled(found, { ...options, within: "5d" })).rejects.toThrow(/share pages.*--at/);
});

test("a crawl of a memento that holds its date in the plan, as version 1 did, goes on", async () => {
  const archive = await wayback(YEARS);
  const options = { ...title, archive: archive.address, dir: shell().path("out") };
  await crawled("http://a.example/", { ...options, at: "20050601000000" });
  const record = `${options.dir}/.backtrawl/crawl/crawl.json`;
  const stored = { ...JSON.parse(readFileSync(record, "utf8")), version: 1, dates: undefined, totals: undefined };
  writeFileSync(record, JSON.stringify(stored));
  const from = (timestamp) => crawled(archive.memento(timestamp, "http://a.example/"), options);
  await expect(from("20100601000000")).rejects.toThrow("other settings");
  expect(titles(await from("20050601000000"))).toEqual(BOTH.slice(0, 2));
});
