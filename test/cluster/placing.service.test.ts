import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { expectSameBytes } from "../support/bytes.js";
import { GUARD, shell } from "../support/command.js";
import { redisServer, startWorker } from "../support/redis.js";
import { until } from "../support/time.js";
import { warc } from "../support/warc.js";
import { noise, page, writeFiles } from "./inputs.js";

const PAGE = 65_536;
const watched = (WATCH_AS, WRITES = "") => ({
  NODE_OPTIONS: `--require "${GUARD}" --require "${fileURLToPath(new URL("output-writes.cjs", import.meta.url))}"`,
  WATCH_AS,
  WRITES,
});

/** A file whose links make a block that is large in every format. */
function manyLinks(name, count = 11_000) {
  const targets = noise(count * 48, name)
    .toString("hex")
    .match(/.{96}/g);
  return warc([page(name, { body: targets.map((target) => `<a href=/${target}></a>`).join("") })]);
}

async function cluster(fault = "") {
  const [sh, redis] = [shell(), await redisServer()];
  const files = writeFiles(sh, {
    "a.warc": manyLinks("a"),
    "few.warc": manyLinks("few", 3),
    "b.warc": manyLinks("b"),
    "c.warc": manyLinks("c"),
  });
  await startWorker(sh, redis.url, [], watched("worker", fault));
  const queue = ["--queue", redis.url];
  return {
    sh,
    redis,
    files,
    queue,
    has: (name) => existsSync(sh.path(name)),
    async expectLocal(output, inputs = files) {
      await sh.run(["links", ...inputs, "-o", `local-${output}`, "--force"]);
      expectSameBytes(sh.read(output), sh.read(`local-${output}`));
    },
  };
}

test("workers write the output in whole pages, and the coordinator only the pages between them", async () => {
  const { sh, files, queue, expectLocal } = await cluster();
  for (const output of ["out.csv", "out.jsonl.gz", "out.parquet"]) {
    const { code, stderr } = await sh.run(["links", ...files, ...queue, "-q", "-o", output], { env: watched("own") });
    expect([code, stderr]).toEqual([0, ""]);
    await expectLocal(output);
    expectSameBytes(sh.read(`.backtrawl/${output}.journal`), sh.read(`.backtrawl/local-${output}.journal`));
    const [theirs, own] = ["worker", "own"].map((who) => {
      const lines = String(sh.read(`writes.${who}`))
        .trim()
        .split("\n");
      rmSync(sh.path(`writes.${who}`));
      return lines.map((line) => line.split(" ").map(Number));
    });
    expect(theirs.flat().filter((offset) => offset % PAGE !== 0)).toEqual([]);
    expect(theirs.reduce((sum, [from, to]) => sum + to - from, 0)).toBeGreaterThan(1e6);
    expect(own.filter(([from, to]) => theirs.some(([start, end]) => from < end && start < to))).toEqual([]);
    expect(statSync(sh.path(output)).nlink).toBe(1);
  }
  expectSameBytes((await sh.run(["links", ...files, ...queue])).bytes, sh.read("out.csv"));
  expect(readdirSync(sh.path(".backtrawl")).filter((name) => !/journal|lock/.test(name))).toEqual(["queue"]);
  expect(readdirSync(sh.path(".backtrawl/queue"))).toEqual(["1.lock"]);
});

test.each([
  ["resumed", "out.csv", ["a.warc", "few.warc", "b.warc", "c.warc"], "--resume", true],
  ["resumed on the queue", "out.parquet", ["a.warc", "few.warc", "b.warc", "c.warc", "d.warc"], "--resume", true],
  ["resumed with other inputs", "out.csv", ["a.warc", "few.warc", "d.warc", "c.warc"], "--resume", false],
  ["resumed with fewer inputs", "out.parquet", ["a.warc"], "--resume", false],
  ["replaced", "out.csv", ["d.warc"], "--force", false],
])("a worker that wakes after its killed run was %s does no harm", async (how, output, inputs, flag, isSameFile) => {
  const { sh, redis, files, queue, has, expectLocal } = await cluster("stall");
  sh.write("d.warc", manyLinks("d"));
  await sh.start(["links", ...files, ...queue, "-o", output]).stopWhen(() => has("stalled"));
  const { ino } = statSync(sh.path(output));

  // The file has its full length, and a gap.
  const graph = await sh.run(["graph", output]);
  expect([graph.code, graph.stderr]).toEqual([3, expect.stringContaining("unfinished")]);

  const isQueued = how.includes("queue");
  if (isQueued) await startWorker(sh, redis.url);
  const { code, stderr } = await sh.run(["links", ...inputs, ...(isQueued ? queue : []), "-o", output, flag]);
  expect(code, stderr).toBe(0);
  sh.write("wake", "");
  await until(() => has("woke"));
  await expectLocal(output, inputs);
  expect([statSync(sh.path(output)).ino === ino, has(`.backtrawl/${output}.reserved`)]).toEqual([isSameFile, false]);
});

test("Ctrl-C leaves a whole table though a worker is stalled in it", async () => {
  const { sh, files, queue, has, expectLocal } = await cluster("stall");
  const command = ["links", ...files, "-o", "out.parquet", "--resume"];
  await sh.start([...command, ...queue]).stopWhen(() => has("stalled"), "SIGINT");
  expect(String(sh.read("out.parquet").subarray(-4))).toBe("PAR1");
  expect((await sh.run(command)).code).toBe(0);
  sh.write("wake", "");
  await until(() => has("woke"));
  await expectLocal("out.parquet");
});

test("a stretch whose writer crashed is written again", async () => {
  const { sh, files, queue, has, expectLocal } = await cluster("crash");
  const { code, stderr } = await sh.run(["links", ...files, ...queue, "-q", "-o", "out.csv"]);
  expect([code, stderr, has("crashed")]).toEqual([0, "", true]);
  await expectLocal("out.csv");
});

test("the coordinator writes what workers can't, and a full disk leaves a run that resumes", async () => {
  const { sh, files, queue, expectLocal } = await cluster("fill");
  const command = ["links", ...files, ...queue, "--resume", "-o"];
  const helped = await sh.run([...command, "out.csv"]);
  expect([helped.code, helped.stderr]).toEqual([0, expect.stringContaining("The workers can't write to out.csv")]);
  await expectLocal("out.csv");

  const full = await sh.run([...command, "full.csv"], { env: watched("own", "fill") });
  expect([full.code, full.stderr]).toEqual([1, expect.stringContaining("the disk is full")]);
  expect((await sh.run(["graph", "full.csv"])).stderr).toContain("unfinished");
  expect((await sh.run([...command, "full.csv"])).code).toBe(0);
  expectSameBytes(sh.read("full.csv"), sh.read("out.csv"));
});
