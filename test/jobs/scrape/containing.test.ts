import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { crawl, scrape } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import { scratchFile, warc } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";

const fields = { title: "h1" };
const page = (name: string, body: string, more = {}) => ({ url: `http://a.example/${name}`, body, ...more });

test("only pages with a term give rows, the others cause no break-off, and a flawed one keeps its row", async () => {
  const pages = [
    page("a", "<h1>A</h1>The Fl<i>oo</i>d"),
    page("b", "<script>flood</script>floods"),
    page("c", "<h1>C</h1>The flo", { fields: { "WARC-Truncated": "length" } }),
    page("d", "<h1>D</h1>storms"),
  ];
  const options = { fields, containing: ["flood", "storm*"], maxEmpty: 1, threads: 1 };
  const rows = await all(scrape(scratchFile("in.warc", warc(pages)), options));
  expect(pick(rows, "title", "error")).toEqual([
    ["A", null],
    [null, expect.stringMatching(/no term of --containing.*cut short/)],
    ["D", null],
  ]);
});

test("a recipe may name the terms, and a resumed run must have the same", async () => {
  const sh = shell();
  sh.write("in.warc", warc([page("a", "<h1>flood</h1>"), page("b", "<h1>dry</h1>")]));
  sh.write("r.json", JSON.stringify({ fields, containing: "flood" }));
  await scrape(sh.path("in.warc"), { recipe: sh.path("r.json"), threads: 1 }).writeTo(sh.path("o.csv"));
  expect(pick(sh.table("o.csv"), "title")).toEqual(["flood"]);
  const resumed = scrape(sh.path("in.warc"), { fields }).writeTo(sh.path("o.csv"), { resume: true });
  await expect(resumed).rejects.toThrow("for containing");
});

test("a panel keeps the row of a page without a term", async () => {
  const captures = ["dry", "flood"].map((word, index) => ({
    url: "http://a.example/",
    timestamp: `201${index}0601000000`,
    body: `<h1>${word}</h1>`,
  }));
  const archive = (await wayback(captures)).env.BACKTRAWL_ARCHIVE;
  const options = { archive, fields, containing: "flood", panel: true, from: "2010", to: "2011", threads: 1 };
  expect(pick(await all(scrape("a.example", { ...options, per: "year" })), "period", "title", "error")).toEqual([
    ["2010", null, "It shows no term of --containing."],
    ["2011", "flood", null],
  ]);
});

test("a crawl follows pages without a term, and keeps rows for those with one and those that fail", async () => {
  const { url } = await site({ "/": '<h1>Home</h1><a href="/a">a</a><a href="/gone">b</a>', "/a": "<h1>Flood</h1>" });
  const sh = shell();
  const options = { dir: sh.path("out"), fields, htmlFiles: true };
  const rows = await all(crawl(url, { ...options, containing: "flood" }));
  expect(pick(rows, "url", "status")).toEqual([
    [`${url}/a`, 200],
    [`${url}/gone`, 404],
  ]);
  expect(pick(sh.table("out/extracted.csv"), "title")).toEqual(["Flood"]);
  const files = readdirSync(sh.path("out/html"), { recursive: true }).map(String);
  expect(files.filter((name) => name.endsWith(".html"))).toHaveLength(1);
  await expect(all(crawl(url, options))).rejects.toThrow("other settings: --containing");
});
