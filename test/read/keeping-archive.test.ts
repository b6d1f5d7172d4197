import { expect, test, vi } from "vitest";
import { createWaybackFetch } from "../../dist/index.js";
import { parsePeriod } from "../../dist/model/dates.js";
import { ArchiveDownError, NotArchivedError } from "../../dist/model/errors.js";
import { Archives } from "../../dist/read/archives.js";
import { responsesIn } from "../collection/kept.js";
import { IMPATIENT, textOf } from "../support/archives.js";
import { GUARD, pick, shell } from "../support/command.js";
import { commonCrawl } from "../support/commoncrawl.js";
import { scratchFolder } from "../support/folder.js";
import { pywb } from "../support/pywb.js";
import { wayback } from "../support/wayback.js";

const HOME = "http://a.example/";
const JANUARY = { url: HOME, timestamp: "20200101000000", body: "<h1>January</h1>" };
const JUNE = { url: HOME, timestamp: "20200603000000", body: "<h1>June</h1>" };
const near = (date) => ({ url: HOME, at: parsePeriod(date) });

/** One run, which opens the store afresh. */
async function read({ address }, query, collection?) {
  const archives = new Archives({ archives: [address], collection, ...IMPATIENT });
  return textOf(archives.find(query)).finally(() => archives.close());
}

test.each([
  ["the cache", wayback, () => undefined],
  ["a collection", wayback, scratchFolder],
  ["a collection from pywb", pywb, scratchFolder],
])("%s hides no capture that the archive has gained", async (_, serveArchive, folderOf) => {
  const captures = [];
  const [archive, folder] = [await serveArchive(captures), folderOf()];
  const queries = [near("2020-06"), { url: HOME }, { url: HOME, memento: { archive: archive.address, ...JUNE } }];
  for (const query of queries) await expect(read(archive, query, folder)).rejects.toThrow(NotArchivedError);
  captures.push(JANUARY);
  for (const query of queries) expect(await read(archive, query, folder)).toBe(JANUARY.body);
  captures.push(JUNE);
  for (const query of [...queries, ...queries]) expect(await read(archive, query, folder)).toBe(JUNE.body);
  if (folder) expect(pick(await responsesIn(folder), "body").map(String)).toEqual([JANUARY.body, JUNE.body]);
});

test("a kept capture is downloaded once, whichever date leads to it, and its own second costs no request", async () => {
  const archive = await wayback([JUNE]);
  for (const date of ["2020-06-01", "2020-06-01", "2020-06-02", JUNE.timestamp]) await read(archive, near(date));
  expect(archive.requests.map(({ path }) => path.slice(5, 13))).toEqual([
    ...["20200601", "20200603"],
    ...["20200601", "20200602"],
  ]);
});

test("Common Crawl's index is asked again, but a kept record is not", async () => {
  const archive = await commonCrawl([JUNE]);
  for (const [name, value] of Object.entries(archive.env)) vi.stubEnv(name, value);
  await read(archive, near("2020-06-01"));
  archive.requests.length = 0;
  expect(await read(archive, near("2020-06-01"))).toBe(JUNE.body);
  expect(pick(archive.requests, "path").join()).toContain("-index");
  expect(pick(archive.requests, "path").join()).not.toContain("crawl-data");
});

test("while the archive is down, only a final answer is given, and the collection can be read in its place", async () => {
  let isDown = false;
  const archive = await wayback([JUNE], { intercept: (_, response) => isDown && response.writeHead(503).end() });
  const folder = scratchFolder();
  await read(archive, near("2020-06-01"), folder);
  isDown = true;
  await expect(read(archive, near("2020-06-01"), folder)).rejects.toThrow(ArchiveDownError);
  expect(await read(archive, near(JUNE.timestamp), folder)).toBe(JUNE.body);
  const rows = await shell().rows(["scrape", HOME, "--at", "2020-06-01", "--archive", folder, "-f", "title=h1"]);
  expect(pick(rows, "title")).toEqual(["June"]);
});

test("get, waybackFetch and a new crawl in a collection's folder see the gained capture too", async () => {
  const captures = [{ ...JANUARY, timestamp: "20200520000000" }];
  const archive = await wayback(captures);
  const { run, table, path, write } = shell(archive.env);
  const fetch = createWaybackFetch({ archive: archive.address, mode: "archive-only" });
  const get = async () => (await run(["get", HOME, "--at", "2020-06-01", "--collection", "kept"])).stdout;
  expect(await get()).toBe(JANUARY.body);
  expect(await (await fetch(HOME)).text()).toBe(JANUARY.body);
  captures.push(JUNE);
  // A crawl's start is noted in whole seconds.
  write("later.cjs", "const now = Date.now; Date.now = () => now() + 1000;");
  const env = { NODE_OPTIONS: `--require "${GUARD}" --require "${path("later.cjs")}"` };
  await run(["crawl", HOME, "--at", "2020-06-01", "-d", "kept", "-f", "title=h1"], { env });
  expect(pick(table("kept/extracted.csv"), "title")).toEqual(["June"]);
  expect(await get()).toBe(JUNE.body);
  expect(await (await fetch(HOME)).text()).toBe(JUNE.body);
});
