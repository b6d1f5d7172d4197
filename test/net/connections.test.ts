import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { readBody } from "../../dist/model/capture.js";
import { ArchiveDownError } from "../../dist/model/errors.js";
import { sharedLimiter } from "../../dist/net/rate-limiter.js";
import { archiveFetcher, liveFetcher } from "../../dist/net/stack.js";
import { scratchFolder } from "../support/folder.js";
import { times } from "../support/lists.js";
import { deadAddress, listen, serve, site } from "../support/server.js";

/** Its address counts as public, whatever URL is asked for. */
const PUBLIC = "https://archive.example/web";

const fetcherOf = (limiter, bucket = "memento", options = {}) => {
  const fetch = archiveFetcher(PUBLIC, bucket, { limiter, ...options }, async () => "final");
  return async (url) => String(await readBody(await fetch({ url })));
};

async function countingServer(headers = {}) {
  const server = createServer((_, response) => response.writeHead(200, headers).end("ok"));
  const seen = { connections: 0 };
  server.on("connection", () => seen.connections++);
  const port = await listen(server);
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${port}/`, seen, stop };
}

/** Gives so many turns for connections and then none, and every other turn at once. */
function limiterWith(connections) {
  const pauses = [];
  return {
    pauses,
    turn: (key) => (key.endsWith(" connections") && connections-- <= 0 ? new Promise(() => {}) : Promise.resolve()),
    pause: async (_, ms) => void pauses.push(ms),
  };
}

test("no connection is opened without a turn, and the index and replay share those that are open", async () => {
  const { url, seen } = await countingServer();
  const limiter = limiterWith(2);
  const fetchers = [fetcherOf(limiter), fetcherOf(limiter, "index")];
  expect(await Promise.all(times(40, (n) => fetchers[n % 2](url)))).toEqual(times(40, () => "ok"));
  expect(seen.connections).toBe(2);
});

test("a server that ends every connection is not slowed down", async () => {
  const { url, seen } = await countingServer({ connection: "close" });
  const fetch = fetcherOf(limiterWith(1));
  await Promise.all(times(10, () => fetch(url)));
  expect(seen.connections).toBe(10);
});

test("a connection through a proxy is reused too", async () => {
  const proxy = await countingServer();
  process.env.HTTP_PROXY = proxy.url;
  const fetch = fetcherOf(limiterWith(1));
  await Promise.all(times(5, () => fetch("http://proxied.example/")));
  expect(proxy.seen.connections).toBe(1);
});

test("limiters on one store share six connections at once, and the next has to wait", async () => {
  const [folder, first] = [process.env.BACKTRAWL_CACHE, sharedLimiter()];
  process.env.BACKTRAWL_CACHE = scratchFolder();
  sharedLimiter();
  process.env.BACKTRAWL_CACHE = folder;
  const limiters = [first, sharedLimiter()];
  for (let n = 0; n < 6; n++) await limiters[n % 2].turn("host connections", 0.01);
  for (const limiter of limiters) {
    await expect(limiter.turn("host connections", 0.01, AbortSignal.timeout(100))).rejects.toThrow(/timeout/);
  }
});

test("a refusal by an archive that has answered pauses its host like a 429, in whichever bucket", async () => {
  const { url, stop } = await countingServer({ connection: "close" });
  const limiter = limiterWith(1);
  await fetcherOf(limiter, "index")(url);
  stop();
  const error = await fetcherOf(limiter)(url).catch((error) => error);
  expect(limiter.pauses[0]).toBe(60_000);
  expect(error).toBeInstanceOf(ArchiveDownError);
  expect(error.message).toMatch(/refused the connection.* blocks you for a while/);
});

test("an archive that never answered gets the usual waits, once for all requests", async () => {
  const url = await deadAddress();
  const pauses = [];
  const shared = sharedLimiter();
  const limiter = { turn: shared.turn, pause: (key, ms) => shared.pause(key, pauses[pauses.push(ms) - 1]) };
  const fetch = fetcherOf(limiter, "memento", { waits: [10, 20, 40], rate: 60_000 });
  const errors = await Promise.all(times(16, () => fetch(url).catch((error) => error.message)));
  expect(errors).toEqual(times(16, () => expect.stringMatching(/refused.* Check the archive's address/)));
  expect(pauses.filter(Number.isInteger)).toEqual([10, 20, 40]);
});

test("a proxy that is set after the first request takes the next ones", async () => {
  const [direct, proxy] = [await site({ "/": "direct" }), await serve((_, response) => response.end("proxied"))];
  const live = async (url) => String(await readBody(await liveFetcher({})({ url })));
  const both = async () => [await live(direct.url), await fetcherOf(sharedLimiter())(direct.url)];
  expect(await both()).toEqual(["direct", "direct"]);
  process.env.HTTP_PROXY = proxy.url;
  expect(await both()).toEqual(["proxied", "proxied"]);
});
