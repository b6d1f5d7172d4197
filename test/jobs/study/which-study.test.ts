import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { crawl, download, graph, links, scrape } from "../../../dist/index.js";
import { all } from "../../support/lists.js";
import { desk, HOME, harvest, stepAt, write } from "../../support/study.js";

const steps = (study = "study") => (existsSync(`${study}/steps`) ? readdirSync(`${study}/steps`) : []);

test("a command is a step when its output lies in its collection, however the two are spelled", async () => {
  const { folder, quiet } = await desk();
  const run = (collection, output) => links(HOME, { ...quiet, from: "2020", collection }).writeTo(output);
  await run("study", "elsewhere.csv");
  await run("study", "study-2/links.csv");
  await all(links(HOME, { ...quiet, from: "2020", collection: "study" }));
  expect(steps()).toEqual([]);

  symlinkSync("study", "link");
  await run("./study/", `${folder}/study/a.csv`);
  await run("link", "study/tables/b.csv");
  await run(`${folder}/study`, "link/../link/c.csv");
  process.chdir("study/tables");
  await run("..", "d.csv");
  process.chdir(folder);
  expect([1, 2, 3, 4].map((number) => stepAt(number).output)).toEqual([
    "a.csv",
    "tables/b.csv",
    "c.csv",
    "tables/d.csv",
  ]);

  mkdirSync("outside");
  symlinkSync("../outside", "study/out");
  await run("study", "study/out/e.csv");
  expect(steps()).toHaveLength(4);
});

test("in a study, a command that reads and writes only inside it is a step, and any other is told that it is none", async () => {
  const { quiet, kept, notices } = await desk();
  write("study/a.warc.gz", harvest());
  write("actors.csv", "name,url\nA,a.example\n");
  await links("study", quiet).writeTo("study/before.csv");
  expect([steps(), notices]).toEqual([[], []]);

  await links("study", kept).writeTo("study/links.csv");
  await graph("study/links.csv", quiet).writeTo("study/graph.csv");
  expect(steps()).toEqual(["001.json", "002.json"]);

  notices.length = 0;
  await graph("study/links.csv", { ...quiet, actors: "actors.csv" }).writeTo("study/b.csv");
  await graph("study/links.csv", { ...quiet, nodes: "nodes.csv" }).writeTo("study/c.csv");
  await links(HOME, { ...quiet, from: "2020" }).writeTo("study/d.csv");
  await links("study/a.warc.gz", { ...quiet, collection: "other" }).writeTo("study/e.csv");
  expect(steps()).toHaveLength(2);
  expect(notices).toEqual(Array(4).fill(expect.stringMatching(/not a step.*--collection study\.$/)));
});

test("a crawl or download is a step when its folder lies in a study, even if its rows are only read", async () => {
  const { quiet } = await desk();
  await all(download(HOME, { ...quiet, at: "2020-10", dir: "study/before" }));
  expect(steps()).toEqual([]);
  mkdirSync("study/steps");
  await all(crawl(HOME, { ...quiet, at: "2020-10", dir: "study/site" }));
  await all(download(HOME, { ...quiet, at: "2020-10", dir: "study/files" }));
  expect(stepAt(1).wrote.map(({ file }) => file)).toEqual(["site/pages.csv", "site/skipped.csv"]);
  expect(stepAt(2).wrote.map(({ file }) => file)).toEqual(["files/news.example/index.html"]);
});

test("a recipe may name the collection, and another tool's folder of steps makes no study", async () => {
  const { quiet } = await desk();
  write("recipe.json", '{"collection": "study", "fields": {"t": "h1"}}');
  await scrape(HOME, { ...quiet, at: "2020-10", recipe: "recipe.json" }).writeTo("study/t.csv");
  expect(stepAt(1).options).toEqual({ fields: { t: "h1" }, at: "2020-10" });

  write("features/steps/login.py", "");
  write("features/a.warc.gz", harvest());
  await links("features/a.warc.gz", quiet).writeTo("features/links.csv");
  expect(steps("features")).toEqual(["login.py"]);
});

test("a step holds the pages that its recipe names", async () => {
  const { quiet } = await desk();
  write(
    "recipe.json",
    JSON.stringify({ fields: { t: "h1" }, pages: { inputs: [HOME], at: "2020-10", collection: "study" } }),
  );
  await scrape([], { ...quiet, recipe: "recipe.json" }).writeTo("study/t.csv");
  expect(stepAt(1)).toMatchObject({ inputs: [HOME], options: { fields: { t: "h1" }, at: "2020-10" } });
});
