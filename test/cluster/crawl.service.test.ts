import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { responsesIn } from "../collection/kept.js";
import { page } from "../jobs/crawl/sites.js";
import { GUARD, pick, shell } from "../support/command.js";
import { redisServer, startWorker } from "../support/redis.js";
import { until } from "../support/time.js";
import { wayback } from "../support/wayback.js";

const SITES = ["a.example", "b.example", "c.example"];
const PAGES = 10;
const CAPTURES = SITES.flatMap((site) =>
  Array.from({ length: PAGES }, (_, number) => ({
    url: `http://${site}/${number || ""}`,
    timestamp: "20050601000000",
    body: page(`${site} ${number}`, "/", `/${(number + 1) % PAGES || ""}`),
  })),
);
const crawl = (dir, ...flags) => ["crawl", ...SITES, "-d", dir, "--at", "2005-06-01", "-f", "title=h1", ...flags];

async function expectLocalResult(sh, ending) {
  const { code, stderr } = await ending;
  expect(code, stderr).toBe(0);
  await sh.run(crawl("local"));
  expect(sh.table("out/extracted.csv")).toHaveLength(CAPTURES.length);
  for (const name of ["pages.csv", "extracted.csv", "skipped.csv"]) {
    expect(String(sh.read(`out/${name}`))).toBe(String(sh.read(`local/${name}`)));
  }
  const kept = pick(await sh.rows(["scrape", "out", "-f", "title=h1"]), "title");
  expect(kept.sort()).toEqual(pick(sh.table("out/extracted.csv"), "title").sort());
  expect(readdirSync(sh.path("out/indexes"))).toHaveLength(readdirSync(sh.path("out/archive")).length);
}

test("workers crawl a site each, into the tables of a local crawl", { timeout: 60_000 }, async () => {
  const [archive, redis] = [await wayback(CAPTURES), await redisServer()];
  const sh = shell(archive.env);
  await Promise.all([startWorker(sh, redis.url), startWorker(sh, redis.url)]);
  await expectLocalResult(sh, sh.run(crawl("out", "--queue", redis.url)));
  expect(await redis.permanentKeys()).toEqual([]);
});

test("a site is taken up where its killed worker and coordinator left it", { timeout: 120_000 }, async () => {
  let [reached, held] = [false, true];
  async function intercept(_, __, { path }) {
    if (!path.endsWith("b.example/6")) return;
    reached = true;
    await until(() => !held);
  }
  const [archive, redis] = [await wayback(CAPTURES, { intercept }), await redisServer()];
  const sh = shell(archive.env);
  const first = await startWorker(sh, redis.url);
  await sh.start(crawl("out", "--queue", redis.url)).stopWhen(() => reached);
  first.child.kill("SIGKILL");
  await first.ended;
  held = false;
  await startWorker(sh, redis.url);
  await expectLocalResult(sh, sh.run(crawl("out", "--queue", redis.url)));
});

test("workers keep the assets that their sites share once", { timeout: 60_000 }, async () => {
  const images = Array.from({ length: 20 }, (_, number) => `http://cdn.example/${number}.png`);
  const body = [...images, "lost.png"].map((url) => `<img src="${url}">`).join("");
  const archive = await wayback([
    ...SITES.map((site) => ({ url: `http://${site}/`, timestamp: "20050601000000", body })),
    ...images.map((url) => ({ url, timestamp: "20050602000000", type: "image/png", body: "PNG" })),
  ]);
  const [redis, sh] = [await redisServer(), shell(archive.env)];
  await Promise.all([startWorker(sh, redis.url), startWorker(sh, redis.url)]);
  const { code, stderr } = await sh.run(crawl("out", "--assets", "--queue", redis.url));
  expect(code, stderr).toBe(0);
  const kept = pick(await responsesIn(sh.path("out")), "url");
  expect(kept.filter((url) => url.endsWith(".png")).sort()).toEqual(images.sort());
  expect(pick(sh.table("out/skipped.csv"), "url")).toEqual(SITES.map((site) => `http://${site}/lost.png`));
});

test("a worker refuses a folder outside its root", async () => {
  const [archive, redis] = [await wayback(CAPTURES), await redisServer()];
  await startWorker(shell(), redis.url);
  const result = await shell(archive.env).run(crawl("out", "--queue", redis.url));
  expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/outside its --root/) });
});

test("a site that crashes every worker is named, the others are crawled, and it can be taken up again", async () => {
  const poisoned = CAPTURES.map((one) =>
    one.url.endsWith("b.example/3") ? { ...one, body: `<h1>poison</h1>${one.body}` } : one,
  );
  const [archive, redis] = [await wayback(poisoned), await redisServer()];
  const sh = shell(archive.env);
  const poison = fileURLToPath(new URL("poison.cjs", import.meta.url));
  const sick = await startWorker(sh, redis.url, [], { NODE_OPTIONS: `--require "${GUARD}" --require "${poison}"` });
  const command = crawl("out", "--queue", redis.url);
  expect(await sh.run(command)).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/b\.example\/: Its crawl crashed every worker/),
  });
  const others = (urls) => urls.filter((url) => !url.includes("b.example"));
  expect(others(pick(sh.table("out/extracted.csv"), "url"))).toEqual(others(pick(CAPTURES, "url")));
  expect(pick(sh.table("out/skipped.csv"), "reason")).toEqual(["not fetched yet"]);
  expect(await redis.permanentKeys()).toEqual([]);

  sick.child.kill("SIGTERM");
  await sick.ended;
  await startWorker(sh, redis.url);
  await expectLocalResult(sh, sh.run(command));
}, 120_000);

test("workers crawl each row's site at its own date", { timeout: 60_000 }, async () => {
  const captures = ["a", "b"].flatMap((name) =>
    [2005, 2010].flatMap((year) =>
      ["", "more"].map((path) => ({
        url: `http://${name}.example/${path}`,
        timestamp: `${year}0601000000`,
        body: `<h1>${name}/${path} ${year}</h1><a href="/more">more</a>`,
      })),
    ),
  );
  const [archive, redis] = [await wayback(captures), await redisServer()];
  const sh = shell(archive.env);
  sh.write("sites.csv", "url,year\na.example,2005\nb.example,2010\n");
  await startWorker(sh, redis.url);
  const flags = ["--at-column", "year", "-f", "title=h1", "--queue", redis.url];
  const { code, stderr } = await sh.run(["crawl", "sites.csv", "-d", "out", ...flags]);
  expect(code, stderr).toBe(0);
  expect(pick(sh.table("out/extracted.csv"), "title")).toEqual(["a/ 2005", "a/more 2005", "b/ 2010", "b/more 2010"]);
});
