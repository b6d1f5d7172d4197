import { createHash } from "node:crypto";
import { EventEmitter, getEventListeners, once } from "node:events";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { readBody } from "../../dist/model/capture.js";
import { LimitError, RefusedError, UnavailableError, UsageError } from "../../dist/model/errors.js";
import { liveFetcher } from "../../dist/net/stack.js";
import { times } from "../support/lists.js";
import { deadAddress, serve, site } from "../support/server.js";
import { stopClock, turns, until } from "../support/time.js";

const live = (options = {}) => liveFetcher({ waits: [5, 5], ...options });
const text = async (reply) => String(await readBody(await reply));
const to = (location, status = 302) => ({ status, headers: { location } });
const cut = (headers) => (_, response) => response.writeHead(200, headers).write("<h1>Cu", () => response.destroy());
const endless = (_, response) =>
  Readable.from(
    (function* () {
      for (;;) yield Buffer.alloc(65536);
    })(),
  ).pipe(response);

test("a page comes back as a live capture, asked for under an honest name and by its serialized URL", async () => {
  const headers = { "set-cookie": ["a=1", "b=2"], vary: ["a", "b"] };
  const { url, requests } = await site({ "//a%20b/%C3%A9?": { headers, body: "hello" } });
  const reply = await live()({ url: `${url}//a b/x/../é?#top` });
  expect(reply).toMatchObject({ url: `${url}//a%20b/%C3%A9?`, status: 200, readFrom: "live" });
  expect(reply.headers).toMatchObject({ "set-cookie": "a=1\nb=2", vary: "a, b" });
  expect(await text(reply)).toBe("hello");
  expect(requests[0].headers["user-agent"]).toMatch(/^backtrawl\/\d+\.\d+\.\d+ \(research/);
});

test("body() is inflated and raw() is as sent", async () => {
  const body = gzipSync("hello");
  const { url } = await site({ "/": { headers: { "content-encoding": "gzip" }, body } });
  expect(await text(live()({ url }))).toBe("hello");
  expect(await buffer((await live()({ url })).raw())).toEqual(body);
});

test("an error page is returned at once, not thrown or retried", async () => {
  const { url, requests } = await site({});
  expect((await live()({ url })).status).toBe(404);
  expect(requests).toHaveLength(1);
});

test("network faults name their cause", async () => {
  const { url } = await serve((request) => request.socket.end("this is not HTTP\r\n\r\n"));
  for (const [address, cause] of [
    [await deadAddress(), /refused the connection/],
    ["http://nowhere.example/", /nowhere\.example is an unknown host/],
    [url.replace("http", "https"), /secure connection/],
    [url, /can't be read as HTTP: it has no status line/],
  ]) {
    const error = await live()({ url: address }).catch((error) => error);
    expect(error).toBeInstanceOf(UnavailableError);
    expect(error.message).toMatch(cause);
  }
});

test("wrong options, addresses and headers are wrong usage", async () => {
  const wrong = [{ timeout: 0 }, { timeout: NaN }, { connections: 0 }, { delay: -1 }, { userAgent: "a\r\nb: c" }];
  for (const options of wrong) expect(() => live(options)).toThrow(UsageError);
  await expect(live()({ url: "ftp://me:hush@example.org/" })).rejects.toThrow('"ftp://example.org/" is not');
  await expect(live()({ url: "http://me:hu/sh@example.org/" })).rejects.toThrow('"http://example.org/" is not');
  const { url, requests } = await site({});
  await expect(live()({ url, headers: { note: "a\r\nb: c" } })).rejects.toThrow(UsageError);
  expect(requests).toEqual([]);
});

test.each([
  ["a reset", (_, response) => response.destroy()],
  ["a 503", (_, response) => response.writeHead(503).end()],
  ["a body short of its length", cut({ "content-length": 99 })],
  ["a short body on a closing connection", cut({ "content-length": 99, connection: "close" })],
  ["a cut chunked body", cut({})],
  ["a cut chunked body on a closing connection", cut({ connection: "close" })],
])("%s is retried", async (_, fault) => {
  const { url, requests } = await serve((request, response) =>
    requests.length === 1 ? fault(request, response) : response.end("whole"),
  );
  expect(await text(live()({ url }))).toBe("whole");
});

test("retries end, and a POST is never repeated", async () => {
  const { url, requests } = await site({ "/busy": { status: 503, body: "busy" }, "/cut": cut({}) });
  expect(await text(live()({ url: `${url}/busy` }))).toBe("busy");
  await expect(live()({ url: `${url}/cut` })).rejects.toThrow(/cut the connection/);
  await live()({ url: `${url}/busy`, method: "POST", body: "x" });
  expect(requests.map(({ method }) => method)).toEqual([...times(6, () => "GET"), "POST"]);
});

test("Retry-After pauses every request to that host, and no other host", async () => {
  const { url, requests } = await serve((_, response) =>
    requests.length === 1 ? response.writeHead(429, { "retry-after": "1" }).end() : response.end(),
  );
  const other = await site({});
  stopClock();
  const fetch = live({ connections: 1 });
  const both = Promise.all([fetch({ url: `${url}/a` }), fetch({ url: `${url}/b` })]);
  while (requests.length === 0) await turns(1);
  await turns(100);
  await fetch({ url: other.url });
  expect(requests).toHaveLength(1);
  while (requests.length < 3) await vi.advanceTimersByTimeAsync(50).then(() => turns(20));
  await both;
  expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(990);
});

test("a Retry-After of a day costs that page alone", async () => {
  const { url, requests } = await site({ "/": { status: 503, headers: { "retry-after": "86400" } }, "/b": "b" });
  const fetch = live();
  expect((await fetch({ url })).status).toBe(503);
  expect(await text(fetch({ url: `${url}/b` }))).toBe("b");
  expect(requests).toHaveLength(2);
});

test("the timeout covers the headers and the body", async () => {
  const { url } = await site({ "/mute": () => {}, "/stall": (_, response) => response.write("<h1>") });
  for (const path of ["/mute", "/stall"]) {
    await expect(live({ timeout: 0.05 })({ url: url + path })).rejects.toThrow(/timed out after 0.05 s/);
  }
});

test("a host gets only so many requests at a time, and waiting in line is not timed", async () => {
  const open = [];
  const arrivals = new EventEmitter();
  const { url, requests } = await serve((_, response) => void arrivals.emit("request", open.push(response)));
  stopClock();
  const fetch = live({ connections: 2, timeout: 1 });
  const bodies = Promise.all(times(8, () => text(fetch({ url }))));
  for (const sent of [2, 4, 6, 8]) {
    while (open.length < 2) await once(arrivals, "request");
    await vi.advanceTimersByTimeAsync(400);
    expect(requests).toHaveLength(sent);
    for (const response of open.splice(0)) response.end("a");
  }
  expect(await bodies).toEqual(times(8, () => "a"));
});

test("requests to a host start a delay apart", async () => {
  const { url } = await site({});
  const fetch = live({ delay: 0.1 });
  const start = performance.now();
  await Promise.all(times(4, () => fetch({ url })));
  expect(performance.now() - start).toBeGreaterThanOrEqual(295);
});

test("a large body that is dropped, or never read, frees its connection", async () => {
  const { url } = await site({ "/big": endless, "/": "small" });
  const fetch = live({ connections: 1, timeout: 1.5 });
  (await fetch({ url: `${url}/big` })).discard();
  await fetch({ url: `${url}/big` });
  expect(await text(fetch({ url }))).toBe("small");
});

test("a HEAD of a large file, or a redirect that isn't followed, needs no reading to free its connection", async () => {
  const { url } = await site({ "/big": { headers: { "content-length": "999999999" } }, "/moved": to("/") });
  const fetch = live({ connections: 1, timeout: 600 });
  await fetch({ url: `${url}/big`, method: "HEAD" });
  (await fetch({ url: `${url}/moved`, redirect: "manual" })).discard();
  expect((await fetch({ url, signal: AbortSignal.timeout(20_000) })).status).toBe(404);
});

test("an abort throws its reason, in flight and in line, and listeners don't pile up", async () => {
  const { url, requests } = await site({ "/": "ok", "/mute": () => {} });
  const controller = new AbortController();
  const { signal } = controller;
  const fetch = live({ connections: 1 });
  await Promise.all(times(20, () => fetch({ url, signal })));
  await until(() => getEventListeners(signal, "abort").length === 0);
  const waiting = times(3, () => fetch({ url: `${url}/mute`, signal }).catch((reason) => reason));
  await until(() => requests.length === 21);
  controller.abort("enough");
  expect(await Promise.all(waiting)).toEqual(["enough", "enough", "enough"]);
  await expect(fetch({ url, signal })).rejects.toBe("enough");
  expect(await text(fetch({ url }))).toBe("ok");
});

test("redirects are followed, up to a limit and to the web only", async () => {
  const { url, requests } = await site({
    "/a": to("b/", 301),
    "/b/": to(Buffer.from("/é").toString("latin1")),
    "/%C3%A9": "there",
    "/loop": to("/loop"),
    "/file": to("file:///notes.txt"),
  });
  await expect(live()({ url: `${url}/loop` })).rejects.toThrow(LimitError);
  expect(requests).toHaveLength(21);
  expect(await live()({ url: `${url}/a` })).toMatchObject({ url: `${url}/%C3%A9`, status: 200 });
  expect(await live()({ url: `${url}/a`, redirect: "manual" })).toMatchObject({ status: 301 });
  await expect(live()({ url: `${url}/file` })).rejects.toThrow(RefusedError);
});

test("a POST stays one through a 307, and becomes a GET through a 303", async () => {
  const { url, requests } = await site({ "/a": to("/b", 307), "/b": to("/c", 303), "/c": "" });
  await live()({ url: `${url}/a`, method: "POST", headers: { "Content-Type": "text/plain" }, body: "x" });
  expect(requests.map(({ method, body, headers }) => [method, String(body), headers["content-type"]])).toEqual([
    ["POST", "x", "text/plain"],
    ["POST", "x", "text/plain"],
    ["GET", "", undefined],
  ]);
});

test("credentials reach their own origin only, and no reply or error", async () => {
  const other = await site({ "/": "there" });
  const { url, requests } = await site({ "/a": to("/b"), "/b": to(other.url.replace("//", "//you:hush@")) });
  const secret = (address) => address.replace("//", "//me:hush%40%@");
  const headers = { Cookie: "id=hush", "X-Api-Key": "hush", "Accept-Language": "de" };
  const reply = await live()({ url: secret(`${url}/a`), headers });
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(times(2, () => `Basic ${btoa("me:hush@%")}`));
  expect(other.requests[0].headers).toMatchObject({ "accept-language": "de" });
  expect(other.requests[0].headers.authorization).toBeUndefined();
  const hop = await live()({ url: secret(`${url}/b`), redirect: "manual" });
  const error = await live()({ url: secret(await deadAddress()) }).catch((error) => error);
  expect(inspect([reply, hop, error, other.requests], { depth: 9 })).not.toContain("hush");
});

test("headers and bodies past their limits are refused, also while inflating", async () => {
  const { url } = await site({
    "/headers": { headers: { filler: "x".repeat(300_000) } },
    "/endless": endless,
    "/announced": (_, response) => response.writeHead(200, { "content-length": 1e12 }).write("x"),
    "/bomb": { headers: { "content-encoding": "gzip" }, body: gzipSync(Buffer.alloc(1e6)) },
    "/fits": "x".repeat(100_000),
  });
  const fetch = (request) => live()({ ...request, maxBytes: 100_000 });
  for (const path of ["/headers", "/endless", "/announced", "/bomb"]) {
    await expect(text(fetch({ url: url + path }))).rejects.toThrow(LimitError);
  }
  expect(await text(fetch({ url: `${url}/fits` }))).toHaveLength(100_000);
});

test.each([{}, { connection: "close" }])(
  "large bodies stream both ways, to a slow reader too (%j)",
  async (headers) => {
    const { url } = await serve((_, response, { body }) => response.writeHead(200, headers).end(body));
    const parts = times(100, (n) => Buffer.alloc(65536, n));
    async function* body() {
      yield* parts;
    }
    const reply = await live()({ url, method: "PUT", headers: { "content-length": "6553600" }, body });
    const hash = createHash("md5");
    for await (const chunk of reply.body()) hash.update(await setImmediate(chunk));
    expect(hash.digest("hex")).toBe(createHash("md5").update(Buffer.concat(parts)).digest("hex"));
  },
);

test("a store gets each hop of a GET, and nothing of a HEAD", async () => {
  const kept = [];
  const store = {
    async keep(capture) {
      const body = await readBody(capture);
      kept.push([capture.status, String(body)]);
      return { ...capture, body: () => Readable.from([body]) };
    },
  };
  const { url } = await site({
    "/a": to("/b"),
    "/b": { headers: { "content-encoding": "gzip" }, body: gzipSync("b") },
  });
  expect(await text(live({ store })({ url: `${url}/a` }))).toBe("b");
  expect(await text(live({ store })({ url: `${url}/a`, method: "HEAD" }))).toBe("");
  expect(kept).toEqual([
    [302, ""],
    [200, "b"],
  ]);
});
