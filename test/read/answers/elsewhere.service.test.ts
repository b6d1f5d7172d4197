// Answers that workers and browsers got.
import { expect, test } from "vitest";
import { scrape } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { times } from "../../support/lists.js";
import { redisServer, startWorker } from "../../support/redis.js";
import { site } from "../../support/server.js";
import { app } from "../render/drawn.js";
import { counter, handedOver, newCollection, outcomeOf } from "./replay.js";

test("what workers read comes back offline, with the queue and without", { timeout: 120_000 }, async () => {
  const live = await site({ "/": counter() });
  const [sh, redis] = [shell(), await redisServer()];
  await startWorker(sh, redis.url);
  const inputs = [...times(5, () => live.url), `${live.url}/missing`];
  const command = ["scrape", ...inputs, "-f", "t=h1", "--mode", "live-only", "--collection", "kept"];
  const online = await sh.rows([...command, "--queue", redis.url], { code: 3 });
  const asked = live.requests.length;
  expect(await sh.rows([...command, "--offline"], { code: 3 })).toEqual(online);
  expect(await sh.rows([...command, "--offline", "--queue", redis.url], { code: 3 })).toEqual(online);
  expect(live.requests).toHaveLength(asked);
});

test("a drawn page gets the answers that it got, to repeated, posted and cache-busted requests", {
  timeout: 120_000,
}, async () => {
  const code = `show(await get("/count")); show(await get("/count"));
    show(await get("/count", { method: "POST", body: "a" })); show(await get("/now?_=" + Date.now()));`;
  const live = await site(
    new Proxy(
      { "/a": app(code), "/b": app(code), "/count": counter() },
      {
        get: (pages, path: string) => pages[path.startsWith("/now") ? "/count" : path],
      },
    ),
  );
  const run = (more) => scrape([`${live.url}/a`, `${live.url}/b`], { fields: { t: "output" }, render: true, ...more });
  const collection = newCollection();
  const online = await outcomeOf(run, { collection });
  expect(new Set(pick(online.rows, "t").join(" ").match(/>\d</g)).size).toBe(8);
  const asked = live.requests.length;
  expect(await outcomeOf(run, { collection: handedOver(collection), offline: true })).toEqual(online);
  expect(live.requests).toHaveLength(asked);
});
