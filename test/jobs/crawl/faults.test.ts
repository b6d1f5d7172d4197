import { execFile } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scrape, seal, verify } from "../../../dist/index.js";
import { BIN, GUARD, pick, shell } from "../../support/command.js";
import { all } from "../../support/lists.js";
import { deadAddress, site } from "../../support/server.js";
import { crawled, page, pathOf, snapshot, tree, treeTitles } from "./sites.js";

const crawl = (url, ...flags) => ["crawl", url, "-d", "out", "-f", "title=h1", ...flags];

async function expectWhole(sh, command, size) {
  const { code, stderr } = await sh.run(command);
  expect(code, stderr).toBe(0);
  expect(sh.table("out/pages.csv")).toHaveLength(size);
  expect(pick(sh.table("out/extracted.csv"), "title")).toEqual(treeTitles(size));
  expect(pick(await all(scrape(sh.path("out"), { fields: { title: "h1" }, threads: 1 })), "title").sort()).toEqual(
    treeTitles(size).sort(),
  );
}

test("after kills and Ctrl-C, each page is once in the tables and the collection", async () => {
  // The site falls silent at each limit, so the crawl can't end before it is stopped.
  let limit = 0;
  const isSilent = () => live.requests.length > limit;
  const [sh, live] = [shell(), await tree(400, isSilent)];
  const command = crawl(live.url, "--connections", "4");
  for (limit of [60, 150]) await sh.start(command).stopWhen(isSilent);
  limit = 250;
  const stopped = await sh.start(command).stopWhen(isSilent, "SIGINT");
  limit = Infinity;
  expect([stopped.code, stopped.stderr]).toEqual([130, expect.stringMatching(/not fetched yet.*same command/s)]);
  const titles = pick(sh.table("out/extracted.csv"), "title");
  expect(titles.length).toBeGreaterThan(150);
  expect(titles).toEqual(treeTitles(titles.length));
  await expectWhole(sh, command, 400);
  expect(live.requests.length).toBeLessThan(480);
});

test("a full disk is named, and the same command then ends with each page once", async () => {
  const [sh, live] = [shell(), await tree(600)];
  const command = crawl(live.url);
  for (const blocks of [8, 120, 400]) {
    const limited = ["-c", `ulimit -f ${blocks}; exec "$@"`, "sh", process.execPath, "-r", GUARD, BIN, ...command];
    const { code, stderr } = await promisify(execFile)("sh", limited, { cwd: sh.folder }).catch((error) => error);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/Can't write.*run again\.\n$/)]);
  }
  await expectWhole(sh, command, 600);
});

test("a second crawl in the folder is refused while the first runs", async () => {
  const events = new EventEmitter();
  const live = await tree(3, async (number) => {
    if (number > 0) return;
    events.emit("begun");
    await once(events, "refused");
  });
  const sh = shell();
  const first = crawled(live.url, { dir: sh.path("out"), fields: { title: ["h1"] } });
  await once(events, "begun");
  expect(await sh.start(crawl(live.url))).toMatchObject({ code: 2, stderr: expect.stringMatching(/Another crawl/) });
  events.emit("refused");
  expect((await first).rows).toHaveLength(3);
});

test("a site that goes down breaks the crawl off with no page written off", async () => {
  let [served, down] = [0, true];
  const live = await tree(80, (_, response) => down && ++served > 20 && response.writeHead(500).end());
  const sh = shell();
  expect(await sh.run(crawl(live.url))).toMatchObject({ code: 4, stderr: expect.stringMatching(/no longer responds/) });
  expect(pick(sh.table("out/pages.csv"), "error").filter(Boolean)).toEqual([]);
  down = false;
  await expectWhole(sh, crawl(live.url), 80);
});

test("many broken pages on a working site are rows, and each is named", async () => {
  const live = await tree(21, (number, response) => number > 4 && response.writeHead(500).end());
  const sh = shell();
  const { code, stderr } = await sh.run(crawl(live.url));
  expect(code).toBe(3);
  expect(stderr.match(/\d: The site answered with status 500/g)).toHaveLength(16);
  expect(pick(sh.table("out/pages.csv"), "status").filter((status) => status === "500")).toHaveLength(16);
});

test("the same crawl again fetches only what failed and what lies behind it, and mends the depths", async () => {
  const pages = {
    "/": page("Home", "/flaky", "/a", "/dead"),
    "/flaky": { status: 500 },
    "/a": page("A", "/b"),
    "/b": page("B", "/goal"),
    "/goal": page("Goal"),
  };
  const live = await site(pages);
  const { dir, byPath, notices } = await crawled(live.url);
  expect([byPath["/goal"].depth, notices.at(-1)]).toEqual([3, expect.stringMatching(/same command tries/)]);
  pages["/flaky"] = page("Flaky", "/goal");
  live.requests.length = 0;
  const again = await crawled(live.url, { dir });
  expect([again.byPath["/goal"].depth, again.rows.length]).toEqual([2, 6]);
  expect(pick(live.requests, "path")).toEqual(["/robots.txt", "/flaky"]);
});

test("a start that fails is named, with exit code 3, and the other starts are crawled", async () => {
  const [sh, live, dead] = [shell(), await tree(2), await deadAddress()];
  sh.write("starts.csv", `Site;URL\nDead;${dead}\nLive;${live.url}\n`);
  expect(await sh.run(crawl("starts.csv"))).toMatchObject({ code: 3, stderr: expect.stringContaining(`${dead}/: `) });
  expect(sh.table("out/pages.csv").map(({ url, status }) => pathOf(url) + status)).toEqual(["/200", "/", "/1200"]);
});

test("a table of the user's is never replaced, a removed one is written again, and a newer format is refused", async () => {
  const [sh, live] = [shell(), await tree(2)];
  mkdirSync(sh.path("out"));
  sh.write("out/pages.csv", "mine");
  await expect(crawled(live.url, { dir: sh.path("out") })).rejects.toThrow(/pages\.csv exists/);
  const { dir, table } = await crawled(live.url);
  const before = table("pages.csv");
  rmSync(`${dir}/pages.csv`);
  expect((await crawled(live.url, { dir })).table("pages.csv")).toEqual(before);
  const record = `${dir}/.backtrawl/crawl/crawl.json`;
  writeFileSync(record, JSON.stringify({ ...JSON.parse(readFileSync(record, "utf8")), version: 99 }));
  await expect(crawled(live.url, { dir })).rejects.toThrow(/newer backtrawl/);
});

test("--retry on a sealed crawl is refused before anything changes", async () => {
  const pages = { "/": page("Home", "/flaky"), "/flaky": { status: 500 } };
  const live = await site(pages);
  const { dir } = await crawled(live.url);
  await seal(dir, { tsa: "none" });
  const before = snapshot(dir);
  pages["/flaky"] = page("Flaky");
  await expect(crawled(live.url, { dir, retry: true })).rejects.toThrow(/pages\.csv is sealed/);
  expect((await crawled(live.url, { dir })).paths).toEqual(["/", "/flaky"]);
  expect(snapshot(dir)).toEqual(before);
});

test("a crawl that was killed and then sealed does not write its HTML files again", async () => {
  const [sh, live] = [shell(), await tree(2, (number) => number === 1)];
  const command = crawl(live.url, "--html-files");
  await sh.start(command).stopWhen(() => live.requests.length >= 3);
  await seal(sh.path("out"), { tsa: "none" });
  expect(await sh.run(command)).toMatchObject({ code: 2, stderr: expect.stringMatching(/\.html is sealed/) });
  expect(await verify(sh.path("out"), { digestsOnly: true })).toMatchObject({ ok: true });
});

test("a crawl that was killed and then sealed does not go on from state that the seal doesn't cover", async () => {
  const [sh, live] = [shell(), await tree(2, (number) => number === 1)];
  await sh.start(crawl(live.url)).stopWhen(() => live.requests.length >= 3);
  await seal(sh.path("out"), { tsa: "none" });
  expect(await sh.run(crawl(live.url))).toMatchObject({ code: 2, stderr: expect.stringMatching(/\.gz is sealed/) });
});

test.each([
  ["no fields", {}],
  ["a field", { fields: { t: "h1" } }],
  ["a --match that it fails", { fields: { t: "h1" }, match: "/news/" }],
])("a script shell is named with --render, in a crawl with %s", async (_, options) => {
  const live = await site({ "/": '<div id="app"></div><script src="/app.js"></script>' });
  const { failures } = await crawled(live.url, options);
  expect(failures.map(({ error }) => error.message)).toEqual([expect.stringContaining("--render")]);
});
