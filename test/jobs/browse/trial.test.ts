import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { scrape } from "../../../dist/index.js";
import { BIN, csv, GUARD, pick, shell } from "../../support/command.js";
import { fileOf, sample, served } from "../../view/served.js";

const AT = { url: "https://a.example/", at: "2016" };

/** What is suggested for the element that has the attribute `data-pick`. */
async function suggested(body, more = {}) {
  const { api, get } = await served(fileOf([{ url: AT.url, body }]));
  const [, element] = /data-backtrawl="(\d+)"[^>]*data-pick/.exec((await get("/archived/page", AT)).body);
  return pick(await api("suggest", { ...AT, element, ...more }), "selector");
}

describe("a suggested selector", () => {
  test.each([
    ["names what the element is for", '<b class="x" itemprop="author" data-pick>A</b>', '[itemprop="author"]'],
    [
      "passes over made-up and cosmetic names",
      '<p>A<p id="post-4711" class="css-1x2y3z bold byline" data-pick>B',
      ".byline",
    ],
    [
      "leans on what encloses it",
      '<div class="ad"><h2>A</h2></div><div class="story"><div><h2 data-pick>B</h2></div></div>',
      ".story h2",
    ],
    ["takes every paragraph of a text", "<article><p>A<p data-pick>B</article><p>C", "article p"],
    [
      "counts places only as a last resort",
      '<table class="facts"><tr><td>A<td data-pick>B</table>',
      ".facts > tbody > tr > td:nth-of-type(2)",
    ],
    ["takes an image's address", '<img class="lead" src="a.png" data-pick>', ".lead::attr(src)"],
    ["holds no name that would need escaping", `<p>A</p><h1 class="a'b md:x $(y)" data-pick>B</h1>`, "h1"],
  ])("%s", async (_, body, best) => expect((await suggested(body))[0]).toBe(best));

  test("is for all cards when it makes the rows, and then for the inside of one", async () => {
    const cards = (first, second) =>
      `<h2>Top</h2><div class="card" ${first}><h2 ${second}>A</h2></div><div class="card"><h2>B</h2></div>`;
    expect((await suggested(cards("data-pick", ""), { container: 1 }))[0]).toBe(".card");
    expect((await suggested(cards("", "data-pick"), { each: ".card" }))[0]).toBe("h2");
    await expect(suggested("<p data-pick>A</p><div class=card></div>", { each: ".card" })).rejects.toThrow(/outside/);
  });
});

test("the preview has the values that scrape gives", async () => {
  const folder = sample();
  const fields = { title: "//h1", author: [".byline", "address"], day: "time::attr(datetime)", old: ".byline" };
  const field = Object.entries(fields).flatMap(([name, list]) => [list].flat().map((one) => `${name}=${one}`));
  const { pages } = await (await served(folder)).api("trial", {
    field,
    scope: "prefix",
    url: "https://gazette.example/2020/",
  });
  const scraped = [];
  for await (const row of scrape(folder, { fields, keepGoing: true, threads: 1 }))
    if (row.url.includes("/2020/")) scraped.push(row);
  expect(pages).toHaveLength(41);
  expect(pages.map(({ url, date, rows }) => [url, date, ...rows[0]])).toEqual(
    pick(scraped, "url", "date", ...Object.keys(fields)),
  );
  expect(pages.find(({ matched }) => !matched[3]).date).toMatch(/^2020-11-18/);
});

test("of many captures, a sample from the first day to the last is tried", async () => {
  const { total, pages } = await (await served(sample())).api("trial", { field: "title=h1" });
  expect(total).toBe(297);
  expect(pages).toHaveLength(200);
  expect([pages[0].date, pages[199].date].map((date) => date.slice(0, 10))).toEqual(["2020-09-01", "2020-12-31"]);
});

test("the command goes through a shell unchanged, whatever the path and the selectors hold", async () => {
  const { api } = await served(sample("it's $(touch a) `touch b`; *"));
  const field = ["-t=h1", `note=concat("it's $HOME ", '\\ "!" ', "\`touch c\`; ", //h1)`];
  for (const [scope, rows] of [
    ["exact", 256],
    ["prefix", 297],
    ["all", 297],
  ]) {
    const { command } = await api("trial", { field, scope, url: "https://gazette.example/" });
    const { folder, table } = shell();
    const script = `backtrawl() { "$NODE" --require "$GUARD" "$BIN" "$@"; }; ${command}`;
    execFileSync("sh", ["-c", script], {
      cwd: folder,
      env: { ...process.env, NODE: process.execPath, BIN, GUARD },
      stdio: "pipe",
    });
    expect(readdirSync(folder).filter((name) => /^[abc]$/.test(name))).toEqual([]);
    expect(table("scraped.csv")).toHaveLength(rows);
    expect(pick(table("scraped.csv"), "note")).toContain('it\'s $HOME \\ "!" `touch c`; Today');
  }
});

test("a field that scrape would refuse is refused in its words", async () => {
  const { api } = await served(fileOf([{ url: AT.url }]));
  await expect(api("trial", { field: "title=h1[" })).rejects.toThrow(/"title" has the selector h1\[/);
  await expect(api("trial", { field: "date=time" })).rejects.toThrow(/built-in column/);
});

test("a downloaded value is no formula for a spreadsheet", async () => {
  const { get } = await served(fileOf([{ url: AT.url, body: "<h1>=1+1</h1>" }]));
  expect(pick(csv((await get("/tables/preview.csv", { field: "title=h1" })).body), "title")).toEqual(["'=1+1"]);
});
