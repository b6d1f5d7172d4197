import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { links, worker } from "../../dist/index.js";
import { expectSameBytes } from "../support/bytes.js";
import { csv, pick, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { filed, held, moved, ORG } from "../support/history.js";
import { lines, pdf } from "../support/pdf.js";
import { redisServer, startWorker } from "../support/redis.js";
import { deadAddress, site } from "../support/server.js";
import { until } from "../support/time.js";
import { warc } from "../support/warc.js";
import { wayback } from "../support/wayback.js";
import { awkwardFiles, daily, page, smallFiles, writeFiles } from "./inputs.js";

const failuresIn = ({ stderr }) => stderr.split("\n").filter((line) => line && !/worker/i.test(line));

test("the output and the failures are the local run's, and nothing is left behind", async () => {
  const [sh, redis] = [shell(), await redisServer()];
  // After so many small files, a job holds several ranges.
  const files = writeFiles(sh, { ...smallFiles(151), ...awkwardFiles() });
  await Promise.all([startWorker(sh, redis.url), startWorker(sh, redis.url)]);
  for (const [name, ...command] of [
    ["links.csv", "links"],
    ["links.parquet", "links", "--text"],
    ["unique.jsonl.gz", "links", "--unique"],
    ["pages.csv", "scrape", "-f", "title=h1"],
  ]) {
    const local = await sh.run([...command, ...files, "-q", "-o", `local-${name}`]);
    const queued = await sh.run([...command, ...files, "-q", "-o", name, "--queue", redis.url]);
    expect([queued.code, queued.stderr]).toEqual([3, local.stderr]);
    expectSameBytes(sh.read(name), sh.read(`local-${name}`));
  }
  const table = (n) => ({ url: `http://a.example/${n}`, body: `<table><tr><th>N<tr><td>${n}</table>` });
  sh.write("tables.warc", warc([page("none"), table(1), table(2)]));
  const tables = await sh.run(["scrape", "tables.warc", "--table", "table", "--queue", redis.url]);
  expect(pick(csv(tables.stdout), "N")).toEqual(["", "1", "2"]);
  expect(pick(sh.table("pages.csv"), "title").filter((title) => title === "kept")).toHaveLength(3);
  expect(await redis.permanentKeys()).toEqual([]);
  expect(readdirSync(sh.path(".backtrawl/queue"))).toEqual(["1.lock"]);
});

test("workers read saved pages and PDFs, and only under their roots", async () => {
  const [sh, other, redis] = [shell(), shell(), await redisServer()];
  mkdirSync(sh.path("saved"));
  sh.write("saved/a.html", "<p>A page</p>");
  sh.write("saved/b.pdf", pdf([lines(["A report"])]));
  other.write("c.html", "<p>Elsewhere</p>");
  await startWorker(sh, redis.url);
  const queued = ["--article", "--queue", redis.url];
  expect(await sh.rows(["scrape", "saved", ...queued])).toEqual(await sh.rows(["scrape", "saved", "--article"]));
  const refused = await sh.run(["scrape", other.path("c.html"), ...queued]);
  expect(refused.stdout).not.toContain("Elsewhere");
  expect(refused.stderr).toContain("--root");
});

test("workers in another folder read relative paths, piped tables, single records and local archives", async () => {
  const [sh, redis] = [shell(), await redisServer()];
  const files = writeFiles(sh, awkwardFiles());
  await startWorker(shell(), redis.url, ["--root", sh.folder]);
  const input = (await sh.run(["scrape", ...files, "-f", "title=h1"])).stdout;
  for (const command of [
    ["links", "-", "--carry", "title"],
    ["links", "c.warc", "c.warc"],
    ["links", "example.org/before", "example.org/after", "--at", "2016-09", "--archive", "c.warc"],
  ]) {
    const local = await sh.run([...command, "-q"], { input });
    const queued = await sh.run([...command, "-q", "--queue", redis.url], { input });
    expect(csv(local.stdout).length).toBeGreaterThan(3);
    expect([queued.code, queued.stdout, failuresIn(queued)]).toEqual([local.code, local.stdout, failuresIn(local)]);
  }
  const piped = await sh.run(["links", "-", "--queue", redis.url], { input: warc([page("a")]) });
  expect([piped.code, piped.stderr]).toEqual([2, expect.stringContaining("through a pipe")]);
});

test("workers on different machines and the coordinator keep to one rate, and to one pause", async () => {
  let paused = 0;
  const archive = await wayback(daily(40), {
    intercept: (_, response, { path, at }) => {
      if (paused || !path.includes("20200110")) return false;
      paused = at;
      return response.writeHead(429, { "retry-after": "2" }).end();
    },
  });
  const [sh, redis] = [shell(archive.env), await redisServer()];
  await Promise.all([1, 2, 3].map(() => startWorker(sh, redis.url, [], { BACKTRAWL_CACHE: scratchFolder() })));
  const command = ["scrape", "example.org", "--from", "2020", "-f", "day=h1"];
  const queued = await sh.run([...command, "--queue", redis.url, "--rate", "600", "--connections", "4"]);
  const times = archive.replays().map(({ at }) => at);
  expect(times).toHaveLength(41);
  expect(times.at(-1) - times[0]).toBeGreaterThan(39 * 100 + 1500);
  expect(times.filter((at) => at > paused + 700 && at < paused + 1900)).toEqual([]);
  expect(queued.stderr).toMatch(/on 3 workers/);
  expect(queued.stdout).toBe((await sh.run(command)).stdout);
});

test("a coordinator says that there are no workers, and goes on when one comes", async () => {
  const [sh, redis] = [shell(), await redisServer()];
  sh.write("a.warc", warc([page("a")]));
  const running = sh.start(["links", "a.warc", "--queue", redis.url]);
  await running.says(/No workers/);
  await startWorker(sh, redis.url);
  expect(csv((await running).stdout)).toHaveLength(2);
});

test("a worker of another version takes no job, and the coordinator says why", async () => {
  const [sh, redis, copy] = [shell(), await redisServer(), scratchFolder()];
  const source = fileURLToPath(new URL("../..", import.meta.url));
  cpSync(join(source, "dist"), join(copy, "dist"), { recursive: true });
  symlinkSync(join(source, "node_modules"), join(copy, "node_modules"));
  writeFileSync(join(copy, "package.json"), JSON.stringify({ type: "module", version: "0.0.1" }));
  const older = await import(pathToFileURL(join(copy, "dist/cluster/worker.js")).href);
  const stop = new AbortController();
  const working = older.worker({ queue: redis.url, root: sh.folder, signal: stop.signal });
  sh.write("a.warc", warc([page("a")]));
  const { code, stdout, stderr } = await sh.run(["links", "a.warc", "--queue", redis.url]);
  stop.abort();
  await working;
  expect([code, csv(stdout), stderr]).toEqual([2, [], expect.stringContaining("version 0.0.1 refuse")]);
});

test("a worker refuses every path that leads outside its root", async () => {
  const [sh, redis, outside] = [shell(), await redisServer(), scratchFolder()];
  const live = await site({ "/": "<a href=/a>a</a>" });
  mkdirSync(join(outside, "deep"));
  writeFileSync(join(outside, "secret.warc"), warc([page("secret")]));
  sh.write("secret.warc", warc([page("secret")]));
  sh.write("rows.csv", `url,date,read_from\nhttps://example.org/secret,2016-09-06T09:24:50Z,link.warc\n`);
  symlinkSync(join(outside, "secret.warc"), sh.path("link.warc"));
  symlinkSync(join(outside, "deep"), sh.path("deep"));
  symlinkSync(join(outside, "unmade"), sh.path("dangling"));
  mkdirSync(sh.path("folder"));
  symlinkSync(join(outside, "secret.warc"), sh.path("folder/link.warc"));
  await startWorker(sh, redis.url);
  for (const args of [
    [join(outside, "secret.warc")],
    [`../${outside.split("/").at(-1)}/secret.warc`],
    ["link.warc"],
    ["deep/../secret.warc"],
    ["rows.csv"],
    ["example.org/secret", "--at", "2016", "--archive", outside],
    ["example.org/secret", "--from", "2016", "--archive", "folder"],
    [`${pathToFileURL(outside)}/20160906092450/https://example.org/secret`],
    ["secret.warc", "--originals", "folder"],
    [live.url, "--collection", join(outside, "kept")],
    [live.url, "--collection", "dangling"],
    ["secret.warc", "--queue-folder", join(outside, "deep")],
  ]) {
    const { code, stdout, stderr } = await sh.run(["links", ...args, "--queue", redis.url]);
    expect([args, code, csv(stdout), stderr]).toEqual([args, 2, [], expect.stringContaining("outside its --root")]);
  }
  expect(readdirSync(outside).sort()).toEqual(["deep", "secret.warc"]);
  expect(await sh.rows(["links", "secret.warc", "--queue", redis.url])).toHaveLength(2);
});

test("no password reaches Redis, a file or a message", async () => {
  const [sh, redis] = [shell(), await redisServer({ password: "r3dis/secret" })];
  const live = await site({ "/": "<h1>Open</h1>", "/closed": "<h1>Closed</h1>" });
  const address = redis.url.replace("//", "//:r3dis%2Fsecret@");
  const monitor = await redis.client.monitor();
  onTestFinished(() => monitor.disconnect());
  const seen = [];
  monitor.on("monitor", (_, words) => seen.push(words.join(" ")));
  const closed = `${live.url.replace("//", "//ann:pagesecret@")}/closed`;
  const running = sh.start(["scrape", closed, live.url, "-f", "title=h1", "--queue", address, "-o", "out.csv"]);
  await until(() => redis.client.keys("*:wait").then((keys) => keys[0]));
  for (const entry of readdirSync(sh.folder, { recursive: true, withFileTypes: true })) {
    if (entry.isFile()) seen.push(readFileSync(join(entry.parentPath, entry.name), "latin1"));
  }
  const { child, ended } = await startWorker(sh, redis.url, [], { BACKTRAWL_QUEUE_PASSWORD: "r3dis/secret" });
  seen.push((await running).stderr);
  child.kill("SIGTERM");
  seen.push((await ended).stderr);
  for (const wrong of ["//:wrongsecret@", "//:bad/secret@"]) {
    const { code, stderr } = await sh.run(["links", live.url, "--queue", redis.url.replace("//", wrong)]);
    expect(code).toBeGreaterThan(0);
    expect(stderr).toEqual(expect.stringContaining("BACKTRAWL_QUEUE_PASSWORD"));
    seen.push(stderr);
  }
  expect(pick(sh.table("out.csv"), "title")).toEqual(["Closed", "Open"]);
  expect(live.requests.find(({ path }) => path === "/closed").headers.authorization).toMatch(/^Basic/);
  expect(seen.filter((text) => /secret/.test(text))).toEqual([]);
});

test("a closed pipe ends a run quietly, and calls off its jobs", async () => {
  const [sh, redis] = [shell(), await redisServer()];
  const files = writeFiles(sh, smallFiles(500));
  await startWorker(sh, redis.url);
  const running = sh.start(["links", ...files, "--queue", redis.url]);
  running.child.stdout.on("data", (text) => /small-5\b/.test(text) && running.child.stdout.destroy());
  const { code, stderr } = await running;
  expect([code, stderr, await redis.permanentKeys()]).toEqual([0, "", []]);
  expect(readdirSync(sh.path(".backtrawl/queue"))).toEqual(["1.lock"]);
});

test("a Redis that isn't there is named before any output is made", async () => {
  const [sh, queue] = [shell(), (await deadAddress()).replace("http", "redis")];
  sh.write("a.warc", warc([page("a")]));
  for (const command of [["links", "a.warc", "-o", "out.csv"], ["worker"]]) {
    const { code, stderr } = await sh.run([...command, "--queue", queue]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^Redis at 127.0.0.1:\d+ can't be used.*\n$/)]);
  }
  expect(readdirSync(sh.folder)).toEqual(["a.warc"]);
});

test("the library takes a queue by its address, and two runs share the workers and the folder", async () => {
  const [sh, redis] = [shell(), await redisServer()];
  sh.write("a.warc", warc([page("a"), page("b")]));
  const stop = new AbortController();
  const working = worker({ queue: redis.url, root: sh.folder, threads: 1, signal: stop.signal });
  async function targets(options) {
    const found = [];
    for await (const { target } of links(sh.path("a.warc"), options)) found.push(target);
    return found;
  }
  const options = { queue: redis.url, queueFolder: sh.folder };
  const both = await Promise.all([targets(options), targets(options)]);
  stop.abort();
  await working;
  expect(both).toEqual([await targets({}), await targets({})]);
  expect((await redis.client.keys("*")).filter((key) => !key.endsWith(":stalled-check"))).toEqual([]);
});

test("a collection that workers fill is whole when the run ends", async () => {
  const archive = await wayback(daily(20));
  const [sh, redis] = [shell(archive.env), await redisServer()];
  await Promise.all([startWorker(sh, redis.url), startWorker(sh, redis.url)]);
  const more = ["--collection", "kept", "--connections", "2", "--queue", redis.url];
  await sh.rows(["links", "example.org", "--from", "2020", ...more]);
  expect(readdirSync(sh.path("kept/archive")).join(" ")).toMatch(/^(\S+\.warc\.gz ?)+$/);
  expect(await sh.rows(["mementos", "example.org", "--archive", "kept"])).toHaveLength(20);
});

test("a file that a worker can't open stops the run, which then resumes", async () => {
  const [sh, redis] = [shell(), await redisServer()];
  sh.write("a.warc", warc([page("a")]));
  const run = () => sh.run(["links", "a.warc", "--queue", redis.url, "-o", "out.csv", "--resume"]);
  const running = run();
  await until(() => redis.client.keys("*:wait").then((keys) => keys[0]));
  renameSync(sh.path("a.warc"), sh.path("away"));
  await startWorker(sh, redis.url);
  const { code, stderr } = await running;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/can't use a file.*a.warc/)]);
  renameSync(sh.path("away"), sh.path("a.warc"));
  expect([(await run()).code, sh.table("out.csv").length]).toEqual([0, 2]);
});

test("workers keep to dates as a local run does: panels, links from files, periods and changes", async () => {
  const policy = '<a href="/p">Policy</a>';
  const archive = await wayback([
    held("2012", "", { body: policy }),
    held("201206", "p"),
    moved("2014", "", "/en/"),
    held("2014", "en/", { body: policy }),
    held("2014", "p"),
    moved("2015", "", "/gone"),
  ]);
  const [sh, redis] = [shell(archive.env), await redisServer()];
  sh.write("1.warc", warc([filed("2013-05-01", ORG, policy), filed("2012-05-01", ORG, policy), filed("2012-01-01")]));
  sh.write("2.warc", warc([filed("2013-05-02", `${ORG}p`)]));
  sh.write("links.csv", (await sh.run(["links", "1.warc"])).stdout);
  await startWorker(shell(), redis.url, ["--root", sh.folder]);
  const yearly = ["--from", "2012", "--to", "2015", "--per", "year"];
  for (const [expected, ...command] of [
    [["201206", "", "2014", ""], ORG, ...yearly, "--panel", "--via", "policy"],
    [["201206", "2014"], ORG, ...yearly, "--via", "policy"],
    [["2013-05-02", ""], "links.csv"],
    [["", "2012-01-01"], "1.warc", "--per", "year"],
    [["2012-01-01", ""], "1.warc", "--changes"],
  ]) {
    const whole = ["scrape", ...command, "-f", "t=h1", "-q"];
    const [local, queued] = [await sh.run(whole), await sh.run([...whole, "--queue", redis.url])];
    expect(pick(csv(queued.stdout), "t")).toEqual(expected);
    expect([queued.code, queued.stdout]).toEqual([local.code, local.stdout]);
  }
});
