import { existsSync, readdirSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { expectSameBytes } from "../support/bytes.js";
import { csv, GUARD, pick, shell } from "../support/command.js";
import { redisServer, startWorker } from "../support/redis.js";
import { site } from "../support/server.js";
import { until } from "../support/time.js";
import { warc } from "../support/warc.js";
import { wayback } from "../support/wayback.js";
import { bulk, daily, page, smallFiles, writeFiles } from "./inputs.js";

const DAYS = 60;
const COMMAND = ["scrape", "example.org", "--from", "2020", "-f", "day=h1", "--connections", "4"];

/** A run whose thirtieth page gets no answer until `release`, so that a fault can strike in the middle of a job. */
async function heldRun(settings = {}) {
  let [reached, held] = [false, true];
  const archive = await wayback(daily(DAYS), {
    async intercept(_, __, { path }) {
      if (!path.includes("20200130")) return;
      reached = true;
      await until(() => !held);
    },
  });
  const [sh, redis] = [shell(archive.env), await redisServer(settings)];
  const first = await startWorker(sh, redis.url);
  const run = () => sh.start([...COMMAND, "--queue", redis.url, "-o", "out.csv", "--resume"]);
  const running = run();
  await until(() => reached && existsSync(sh.path("out.csv")) && statSync(sh.path("out.csv")).size > 1000);
  return {
    sh,
    redis,
    first,
    run,
    running,
    release: () => {
      held = false;
    },
    async expectWhole(ending) {
      const { code, stderr } = await ending;
      expect(code, stderr).toBe(0);
      expect(sh.table("out.csv")).toHaveLength(DAYS);
      expect(sh.read("out.csv").toString()).toBe((await sh.run(COMMAND)).stdout);
      expect(await redis.permanentKeys()).toEqual([]);
      expect(readdirSync(sh.path(".backtrawl/queue"))).toEqual(["1.lock"]);
    },
  };
}

test("a killed worker's job is taken over within a minute", { timeout: 60_000 }, async () => {
  const { sh, redis, first, running, release, expectWhole } = await heldRun();
  first.child.kill("SIGKILL");
  await first.ended;
  release();
  await startWorker(sh, redis.url);
  await expectWhole(running);
});

test("a worker that is told to stop hands its job back", async () => {
  const { sh, redis, first, running, release, expectWhole } = await heldRun();
  first.child.kill("SIGTERM");
  expect((await first.ended).code).toBe(143);
  expect(await redis.client.keys("*:active")).toEqual([]);
  release();
  await startWorker(sh, redis.url);
  await expectWhole(running);
});

test.each(["SIGKILL", "SIGINT"] as const)("a coordinator that got %s resumes", async (signal) => {
  const { redis, run, running, release, expectWhole } = await heldRun();
  running.child.kill(signal);
  expect((await running).code).toBe(signal === "SIGINT" ? 130 : null);
  if (signal === "SIGINT") expect(await redis.permanentKeys()).toEqual([]);
  const connections = async () => /total_connections_received:(\d+)/.exec(await redis.client.info("stats"))[1];
  const before = await connections();
  const resumed = run();
  await until(async () => (await connections()) !== before && (await redis.client.keys("*:active")).length > 0);
  release();
  await expectWhole(resumed);
});

test.each([
  ["nothing", []],
  ["its jobs", ["--appendonly", "yes", "--appendfsync", "always"]],
])("a run outlasts a restart of a Redis that remembers %s", async (_, more) => {
  const { redis, running, release, expectWhole } = await heldRun({ more });
  await redis.kill();
  release();
  await running.says(/Lost Redis/);
  await redis.start();
  await expectWhole(running);
  expect((await running).stderr).toMatch(/Lost Redis.*is back/s);
});

test("Ctrl-C ends a coordinator and a worker while Redis is away", async () => {
  const { redis, first, running } = await heldRun();
  await redis.kill();
  await Promise.all([first, running].map(({ says }) => says(/Lost Redis/)));
  for (const { child } of [first, running]) child.kill("SIGINT");
  expect([(await running).code, (await first.ended).code]).toEqual([130, 130]);
});

const POISON = "<h1>poison</h1>";
const poisoned = (reach = "process") => ({
  NODE_OPTIONS: `--require "${GUARD}" --require "${fileURLToPath(new URL("poison.cjs", import.meta.url))}"`,
  POISON_KILLS: reach,
});
const SCRAPE = ["scrape", "-f", "title=h1"];

test("a file that crashes every process that reads it is named, and all else is read once", async () => {
  const [sh, redis] = [shell(poisoned()), await redisServer()];
  const big = (body) => warc([...bulk("x", 5), page("bad", { body }), ...bulk("y", 5)]);
  const files = writeFiles(sh, {
    ...smallFiles(150),
    "a.warc": warc([page("a")]),
    "big.warc": big(POISON),
    "z.warc": warc([page("z")]),
  });
  expect((await sh.run([...SCRAPE, ...files, "--threads", "1"])).code).toBe(null);
  await Promise.all([startWorker(sh, redis.url), startWorker(sh, redis.url)]);
  const { code, stderr } = await sh.run([...SCRAPE, ...files, "--queue", redis.url, "-o", "out.csv"]);
  expect([code, stderr]).toEqual([
    3,
    expect.stringMatching(/big.warc: the stretch from byte 4\d{6} to 8388608 crashed/),
  ]);
  expect(pick(sh.table("out.csv.failed.csv"), "url")).toEqual(["big.warc"]);

  const bytes = sh.read("big.warc");
  const outside = (name) => Math.floor(bytes.indexOf(`<h1>${name}<`) / 2 ** 22) !== 1;
  const kept = ["x", "y"].flatMap((name) => Array.from({ length: 20 }, (_, n) => `${name}-${n}`)).filter(outside);
  expect(pick(sh.table("out.csv"), "title").slice(150)).toEqual(["a", ...kept, "z"]);

  // As if the coordinator had been killed just after the lost stretch.
  const [whole, journal] = [sh.read("out.csv"), sh.read(".backtrawl/out.csv.journal").toString()];
  sh.write(".backtrawl/out.csv.journal", journal.slice(0, journal.indexOf("\n", journal.indexOf("crashed")) + 1));
  const resumed = await sh.run([...SCRAPE, ...files, "--queue", redis.url, "-o", "out.csv", "--resume"]);
  expect(resumed.code).toBe(3);
  expectSameBytes(sh.read("out.csv"), whole);
  expect(resumed.stderr).toMatch(/1 failed/);
  expect(await redis.permanentKeys()).toEqual([]);
});

test("a file that takes whole workers down is given up at the third", async () => {
  const [sh, redis] = [shell(poisoned("worker")), await redisServer()];
  const files = writeFiles(sh, { "bad.warc": warc([page("bad", { body: POISON })]), "z.warc": warc([page("z")]) });
  const workers = await Promise.all([1, 2, 3, 4].map(() => startWorker(sh, redis.url)));
  const { code, stdout, stderr } = await sh.run([...SCRAPE, ...files, "--queue", redis.url]);
  expect([code, pick(csv(stdout), "title"), stderr]).toEqual([3, ["z"], expect.stringMatching(/bad.warc: .*crashed/)]);
  expect(workers.filter(({ child }) => child.signalCode)).toHaveLength(3);
});

test("a page that crashes workers costs no other page of its job", async () => {
  const [sh, redis] = [shell(poisoned()), await redisServer()];
  const { url } = await site({ "/a": "<h1>a</h1>", "/bad": POISON, "/z": "<h1>z</h1>" });
  await startWorker(sh, redis.url);
  const rows = await sh.rows([...SCRAPE, `${url}/a`, `${url}/bad`, `${url}/z`, "--queue", redis.url], { code: 3 });
  expect(pick(rows, "title", "error")).toEqual([
    ["a", ""],
    ["", expect.stringContaining("crashed every worker")],
    ["z", ""],
  ]);
});

test("a worker that is killed while its child process starts leaves nothing behind", async () => {
  const preload = fileURLToPath(new URL("kill-at-fork.cjs", import.meta.url));
  const [sh, redis] = [shell(), await redisServer()];
  const files = writeFiles(sh, smallFiles(1));
  const env = { NODE_OPTIONS: `--require "${GUARD}" --require "${preload}"` };
  await startWorker(sh, redis.url, [], env);
  sh.run([...SCRAPE, ...files, "--queue", redis.url]);
  await until(() => existsSync(sh.path("child.pid")));
  const pid = Number(sh.read("child.pid"));
  onTestFinished(() => void (existsSync(sh.path("child.ended")) || process.kill(pid, "SIGKILL")));
  await expect.poll(() => existsSync(sh.path("child.ended")), { timeout: 30_000 }).toBe(true);
});
