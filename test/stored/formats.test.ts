// What a release stored must open in every later one. Each folder in test/fixtures/stored was written by the first test
// below, with KEEP_STORED_AS naming it, and must never change.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { authority } from "../support/authority.js";
import { pick } from "../support/command.js";
import { readTable } from "../support/stories.js";
import { crawl, download, madeUpWeb, memento, OUTPUTS, PAGES, SITE, scrape, step } from "./made-up-web.js";

const FIXTURES = "test/fixtures/stored";
const BEFORE_DOWNLOAD = ["0.1.0", "0.2.0"];
const BEFORE_STUDIES = [...BEFORE_DOWNLOAD, "0.3.0"];
const TITLES = PAGES.map((page) => `Page ${page}`);

/**
 * Leaves a collection, a crawl that was interrupted, tables and a download with a passing failure, a folder sealed twice,
 * and a sealed study with one more step that has a passing failure.
 */
async function store() {
  const { run, start, write, folder, requests, trouble } = await madeUpWeb();
  write("recipe.json", '{ "version": 1, "fields": { "title": ["h2", "h1"] } }\n');
  trouble.down.add("1");
  for (const output of OUTPUTS) expect((await run(scrape(output, PAGES.slice(0, 4)))).code).toBe(3);
  expect((await run(download(PAGES.slice(0, 4)))).code).toBe(3);
  write("sites.csv", `url\n${SITE}\n`);
  expect((await run(step("listed.csv", "sites.csv", "--from", "2020"))).code).toBe(0);
  expect((await run(step("live.csv", `${SITE}2`, `${SITE}gone`, "--mode", "live-only"))).code).toBe(3);
  expect((await run(["seal", "study", "--tsa", "none"])).code).toBe(0);
  expect((await run(step("later.csv", memento("0"), memento("1")))).code).toBe(3);
  trouble.down.clear();

  const tsa = await authority();
  write("root.pem", readFileSync(tsa.ca));
  for (const page of ["0", "1"]) {
    expect((await run(["capture", SITE + page, "-d", "sealed", "--tsa", tsa.url, "--ca", "root.pem"])).code).toBe(0);
  }

  trouble.silent.add("3");
  const stopped = await start(crawl).stopWhen(() => requests.some(({ path }) => path === `${SITE}3`), "SIGINT");
  expect(stopped.code).toBe(130);
  return folder;
}

async function copyOf(stored) {
  const web = await madeUpWeb();
  cpSync(stored, web.folder, { recursive: true });
  return web;
}

async function expectToOpen(stored) {
  const { run, rows, table, path, requests } = await copyOf(stored);
  const kept = await rows([
    "scrape",
    SITE,
    "--scope",
    "prefix",
    "--from",
    "2020",
    "--archive",
    "collection",
    "-f",
    "title=h1",
  ]);
  expect(pick(kept, "title")).toEqual(["Page 0", "Page 2", "Page 3"]);
  expect(requests).toEqual([]);

  for (const output of OUTPUTS) {
    expect((await run(scrape(output))).code).toBe(0);
    expect(pick(await readTable(path("tables", output)), "title")).toEqual(TITLES);
  }
  expect(
    requests
      .splice(0)
      .map(({ path }) => path.at(-1))
      .sort(),
  ).toEqual(["1", "4", "5"]);

  expect((await run(crawl)).code).toBe(0);
  expect(pick(table("crawl/extracted.csv"), "title")).toEqual(TITLES);
  expect(pick(requests, "path")).not.toContain(`${SITE}1`);

  const [earlier] = readdirSync(path("sealed/proofs"));
  for (const folder of ["sealed", `sealed/proofs/${earlier}`]) {
    expect((await run(["verify", folder, "--ca", "root.pem"])).code).toBe(0);
  }
}

async function expectDownloadToGoOn(stored) {
  const { rows, read, requests } = await copyOf(stored);
  expect(pick(await rows(download()), "file")).toEqual(PAGES.map((page) => `site.example/${page}.html`));
  expect(requests.map(({ path }) => path.at(-1)).sort()).toEqual(["1", "4", "5"]);
  expect(read("download/site.example/0.html").toString()).toBe('<h1>Page 0</h1><a href="1.html">next</a>');
}

async function expectStudyToRerunAndGrow(stored) {
  const { run, rows, table, requests } = await copyOf(stored);
  const results = async () => pick(await rows(["rerun", "study"]), "result");
  expect(await results()).toEqual(["same", "same", "same"]);
  expect(requests).toEqual([]);
  expect((await run(step("later.csv", memento("0"), memento("1")))).code).toBe(0);
  expect(pick(table("study/later.csv"), "title")).toEqual(TITLES.slice(0, 2));
  expect(await results()).toEqual(["same", "same", "same"]);
  expect((await run(["seal", "study", "--tsa", "none"])).code).toBe(0);
  expect((await run(["verify", "study", "--digests-only"])).code).toBe(0);
}

test("what this release stores opens", async () => {
  const stored = await store();
  const { KEEP_STORED_AS } = process.env;
  if (KEEP_STORED_AS)
    cpSync(stored, join(FIXTURES, KEEP_STORED_AS), { recursive: true, errorOnExist: true, force: false });
  await expectToOpen(stored);
  await expectDownloadToGoOn(stored);
  await expectStudyToRerunAndGrow(stored);
});

test.each(readdirSync(FIXTURES))("what release %s stored opens", async (release) => {
  await expectToOpen(join(FIXTURES, release));
  if (!BEFORE_DOWNLOAD.includes(release)) await expectDownloadToGoOn(join(FIXTURES, release));
  if (!BEFORE_STUDIES.includes(release)) await expectStudyToRerunAndGrow(join(FIXTURES, release));
});

test("a journal from a newer release is refused, and its output left as it is", async () => {
  const { run, read, write } = await copyOf(join(FIXTURES, "0.1.0"));
  const journal = "tables/.backtrawl/out.csv.journal";
  write(journal, read(journal).toString().replace('"format":1', '"format":3'));
  const before = read("tables/out.csv");
  const { code, stderr } = await run(scrape("out.csv"));
  expect(code).toBe(2);
  expect(stderr).toContain("newer backtrawl");
  expect(read("tables/out.csv")).toEqual(before);
});
