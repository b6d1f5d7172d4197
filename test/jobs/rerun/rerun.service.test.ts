import { expect, test } from "vitest";
import { scrape } from "../../../dist/index.js";
import { shell } from "../../support/command.js";
import { redisServer, startWorker } from "../../support/redis.js";
import { site } from "../../support/server.js";
import { allSame, desk, handOver, harvest, stepAt, textOf, verdicts } from "../../support/study.js";

test("steps that ran on a queue hold nothing of it, and are repeated without it", async () => {
  const [sh, redis] = [shell(), await redisServer({ password: "s3cret" })];
  const live = await site({ "/": '<h1>Today</h1><a href="/gone">x</a>' });
  const queue = redis.url.replace("//", "//:s3cret@");
  await startWorker(sh, queue);
  sh.write("a.warc.gz", harvest());
  sh.write("b.warc.gz", harvest("b"));
  const queued = ["--queue", queue, "--collection", "study"];
  await sh.run(["links", "a.warc.gz", live.url, ...queued, "-o", "study/links.parquet"]);
  await sh.run(["scrape", "study/links.parquet", "-f", "t=h1", ...queued, "-o", "study/t.csv"]);
  await sh.run(["crawl", live.url, ...queued, "-d", "study/site"]);
  expect(sh.read("study/t.csv").toString()).toContain("b two");
  for (const number of [1, 2, 3])
    expect(sh.read(`study/steps/00${number}.json`).toString()).not.toMatch(/s3cret|redis/);
  const asked = live.requests.length;
  const inputs = [sh.path("a.warc.gz"), sh.path("b.warc.gz")];
  expect(await verdicts(sh.path("study"), { inputs })).toEqual(allSame(3));
  expect(live.requests).toHaveLength(asked);
});

test("a page that was read in a browser is drawn again from what was kept", async () => {
  const { kept } = await desk();
  const live = await site({
    "/": '<h1></h1><script>fetch("/data").then((r) => r.text()).then((t) => (document.querySelector("h1").textContent = t))</script>',
    "/data": { headers: { "content-type": "text/plain" }, body: "Drawn" },
  });
  await scrape(live.url, { ...kept, render: true, timeout: 90, fields: { t: "h1" } }).writeTo("study/t.csv");
  expect(textOf("study/t.csv")).toContain("Drawn");
  expect(stepAt(1).options).toMatchObject({ render: true, timeout: 90 });
  const asked = live.requests.length;
  expect(await verdicts(handOver())).toEqual(["same"]);
  expect(live.requests).toHaveLength(asked);
});
