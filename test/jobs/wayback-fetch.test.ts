import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import ky from "ky";
import { Agent, MockAgent } from "undici";
import { describe, expect, test } from "vitest";
import { createWaybackFetch, NotArchivedError, RefusedError, UsageError, waybackFetch } from "../../dist/index.js";
import { fadingWeb, program } from "../support/fallback.js";
import { scratchFolder } from "../support/folder.js";
import { serve, site } from "../support/server.js";
import { wayback } from "../support/wayback.js";

const redirect = (location, status = 302) => ({ status, headers: { location } });
const textOf = async (response) => (await response).text();

async function setUp(pages = {}, options = {}) {
  const web = await fadingWeb(pages, options);
  return { ...web, fetch: createWaybackFetch({ archive: web.archive.address }) };
}

describe("on a site that answers", () => {
  const echo = (_, response, { method, headers, body }) => response.end(JSON.stringify([method, headers, `${body}`]));
  const pages = {
    "/echo": echo,
    "/302": redirect("/echo"),
    "/307": redirect("/echo", 307),
    "/loop": redirect("/loop"),
    "/ftp": redirect("ftp://a.example/"),
    "/bad": redirect("http://["),
    "/empty": { status: 204 },
    "/zipped": { body: gzipSync("text"), headers: { "content-encoding": "gzip", "set-cookie": ["a=1", "b=2"] } },
  };
  const post = { method: "POST", body: "a=1" };

  test.each<[string, (at) => [unknown, unknown?]]>([
    ["a URL object with a fragment", (at) => [new URL(at("/echo#part"))]],
    [
      "headers as pairs",
      (at) => [
        at("/echo"),
        {
          headers: [
            ["x-a", "1"],
            ["x-a", "2"],
          ],
          mode: "cors",
        },
      ],
    ],
    ["a Request with a body", (at) => [new Request(at("/307"), { ...post, headers: { a: "1" } })]],
    ["a Request with other options", (at) => [new Request(at("/echo"), post), { method: "PUT" }]],
    ["a Request for the options", (at) => [at("/echo"), new Request(at("/"), { method: "DELETE" })]],
    ["a streamed body", (at) => [at("/echo"), { ...post, body: new Blob(["a"]).stream(), duplex: "half" }]],
    ["a POST that is redirected", (at) => [at("/302"), post]],
    ["a POST that fails", (at) => [at("/gone"), post]],
    ["a manual redirect", (at) => [at("/302"), { redirect: "manual" }]],
    ["a forbidden redirect", (at) => [at("/302"), { redirect: "error" }]],
    ["a loop", (at) => [at("/loop")]],
    ["a redirect to another scheme", (at) => [at("/ftp")]],
    ["a redirect to no URL", (at) => [at("/bad")]],
    ["a HEAD", (at) => [at("/both"), { method: "HEAD" }]],
    ["a 204", (at) => [at("/empty"), null]],
    ["compression and cookies", (at) => [at("/zipped")]],
    ["another digest", (at) => [at("/both"), { integrity: "sha256-AAAA" }]],
    ["a GET with a body", (at) => [at("/both"), { body: "a" }]],
    ["an aborted signal", (at) => [at("/both"), { signal: AbortSignal.abort() }]],
    ["a data: URL", () => ["data:,text"]],
    ["no URL", () => ["/relative"]],
  ])("%s gives what fetch gives", async (_, call) => {
    const { fetch, at, archive } = await setUp(pages);
    async function outcome(client) {
      const response = await client(...call(at)).catch((error) => error);
      if (!(response instanceof Response)) return [response.name, response.message];
      const { status, statusText, url, redirected, type, headers, body } = response;
      const fields = [...headers].filter(([name]) => name !== "date");
      return [status, statusText, url, redirected, type, fields, body === null, await response.clone().text()];
    }
    expect(await outcome(fetch)).toEqual(await outcome(globalThis.fetch));
    expect(archive.requests).toEqual([]);
  });

  // Not compared with `fetch`, which drops it in Node 24.
  test("a Request's referrer is sent", async () => {
    const { fetch, at } = await setUp(pages);
    const [, headers] = await (await fetch(new Request(at("/307"), { ...post, referrer: at("/from") }))).json();
    expect(headers.referer).toBe(at("/from"));
  });

  test("it resolves before the body ends, with any number of requests open", async () => {
    const { fetch, at } = await setUp({ "/feed": (_, response) => response.write("first") });
    const responses = await Promise.all(Array.from({ length: 40 }, () => fetch(at("/feed"))));
    expect(responses[0]).toMatchObject({ timestamp: undefined, readFrom: "live", originalResponse: undefined });
    await Promise.all(responses.map(({ body }) => body.cancel()));
  });

  test("it can take the place of the global fetch", async () => {
    const { at, archive } = await setUp();
    const source = `globalThis.fetch = (await import("backtrawl")).waybackFetch;
      console.log(await (await fetch("${at("/both")}")).text(), await (await fetch("${at("/gone")}")).text());`;
    expect(await program(source, archive.env)).toBe("<h1>live</h1> <h1>2015</h1>");
  });
});

test("the site is reached through HTTP_PROXY, or the program's global proxy", async () => {
  const proxy = await serve(({ url }, response) => response.end(url));
  const ask = `console.log(await (await (await import("backtrawl")).waybackFetch("http://a.example/")).text());`;
  const setGlobal = `const { ProxyAgent, setGlobalDispatcher } = await import("undici");
    setGlobalDispatcher(new ProxyAgent({ uri: "${proxy.url}", proxyTunnel: false }));`;
  expect(await Promise.all([program(ask, { HTTP_PROXY: proxy.url }), program(setGlobal + ask)])).toEqual([
    "http://a.example/",
    "http://a.example/",
  ]);
});

describe("on a site that fails", () => {
  test("the memento is a Response with the URL asked for, and so is its clone", async () => {
    const { fetch, at, archive } = await setUp();
    const response = await fetch(at("/gone#part"));
    const known = {
      url: at("/gone"),
      ok: true,
      timestamp: new Date("2015"),
      readFrom: archive.memento("20150101000000", at("/gone")),
    };
    for (const each of [response.clone().clone(), response]) {
      expect(each).toBeInstanceOf(Response);
      expect(each).toMatchObject(known);
      expect([await each.text(), await textOf(each.earlier())]).toEqual(["<h1>2015</h1>", "<h1>2010</h1>"]);
    }
    expect(response.originalResponse).toMatchObject({ status: 404, url: at("/gone") });
    expect(await response.originalResponse.text()).toBe("Gone now");
  });

  test("a memento's headers describe the body that it gives, and set no cookie", async () => {
    const { fetch, at, held } = await setUp();
    const headers = { "content-encoding": "gzip", "x-archive-orig-set-cookie": "a=1", "x-archive-orig-server": "Old" };
    held.push({ url: at("/a"), timestamp: "20100101000000", body: gzipSync("text"), type: "text/plain", headers });
    const response = await fetch(at("/a"));
    expect([await response.text(), Object.fromEntries(response.headers)]).toEqual([
      "text",
      { "content-type": "text/plain", server: "Old", "memento-datetime": "Fri, 01 Jan 2010 00:00:00 GMT" },
    ]);
  });

  test("a dead host, a silent one, one that speaks no HTTP and a HEAD fall back", async () => {
    const { fetch, at, dead } = await setUp({ "/noise": ({ socket }) => socket.end("noise\r\n\r\n") });
    expect(await textOf(fetch(at("/noise")))).toBe("<h1>2015</h1>");
    expect(await fetch(dead)).toMatchObject({
      status: 200,
      originalResponse: undefined,
      originalError: expect.any(TypeError),
    });
    expect(await textOf(fetch(at("/hangs"), { timeout: 0.3 }))).toBe("<h1>2015</h1>");
    expect(await fetch(new Request(at("/gone"), { method: "HEAD" }))).toMatchObject({ status: 200, body: null });
  });

  test("a passing failure is tried again before the archive is asked", async () => {
    const faults = [(response) => response.writeHead(503).end(), (response) => response.destroy()];
    const { fetch, at, archive } = await setUp({
      "/a": (_, response) => faults.shift()?.(response) ?? response.end("up"),
    });
    expect([await textOf(fetch(at("/a"))), archive.requests]).toEqual(["up", []]);
  });

  test("when the archive fails too, the caller gets the site's response or TypeError, and a notice", async () => {
    const { fetch, at, dead } = await setUp({}, { blocked: ["127.0.0.1"] });
    const notices = [];
    const response = await fetch(at("/gone"), { onNotice: (text) => notices.push(text) });
    expect([response.status, await response.text(), notices]).toEqual([
      404,
      "Gone now",
      [expect.stringContaining("blocked")],
    ]);
    await expect(fetch(dead)).rejects.toMatchObject({ name: "TypeError", cause: { code: "ECONNREFUSED" } });
  });

  test("an abort is never a failure, whether the site, the archive or the body is awaited", async () => {
    const { fetch, at, archive } = await setUp({}, { intercept: ({ url }) => url.endsWith("/never") });
    await expect(fetch(at("/hangs"), { signal: AbortSignal.timeout(100) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
    expect(archive.requests).toEqual([]);
    const request = new Request(at("/never"), { signal: AbortSignal.timeout(300) });
    await expect(fetch(request)).rejects.toMatchObject({ name: "TimeoutError" });
    const stop = new AbortController();
    const response = await fetch(at("/gone"), { signal: stop.signal });
    stop.abort();
    await expect(response.text()).rejects.toMatchObject({ name: "AbortError" });
  });

  test("a memento is held to the request's integrity", async () => {
    const { fetch, dead } = await setUp();
    const pinned = (body) => fetch(dead, { integrity: `sha256-${createHash("sha256").update(body).digest("base64")}` });
    expect(await textOf(pinned("<h1>2015</h1>"))).toBe("<h1>2015</h1>");
    await expect(pinned("other")).rejects.toThrow(TypeError);
  });

  test("a program ends by itself, with bodies unread and its collection indexed", async () => {
    const { at, archive } = await setUp({ "/a": (_, response) => response.writeHead(500).write("never ends") });
    const collection = scratchFolder();
    const source = `import { waybackFetch } from "backtrawl";
      console.log((await waybackFetch("${at("/a")}", { collection: ${JSON.stringify(collection)} })).status);`;
    expect(await program(source, archive.env)).toBe("200");
    expect(readdirSync(join(collection, "indexes"))).toHaveLength(1);
  });
});

describe("modes and dates", () => {
  test("a request's own mode and date go before the factory's", async () => {
    const { at, archive, live } = await setUp();
    const fetch = createWaybackFetch({ archive: archive.address, mode: "archive-only" });
    expect(await textOf(fetch(at("/both")))).toBe("<h1>2015</h1>");
    expect(await textOf(fetch(at("/both"), { at: "2010", mode: "fallback" }))).toBe("<h1>2010</h1>");
    await expect(fetch(at("/both"), { at: "2012" })).rejects.toThrow(NotArchivedError);
    await expect(fetch(at("/only-live"))).rejects.toThrow(NotArchivedError);
    await expect(fetch(at("/both"), { method: "POST" })).rejects.toThrow(RefusedError);
    expect(live.requests).toEqual([]);
    expect(await textOf(fetch(at("/only-live"), { mode: "archive-first" }))).toBe("<h1>live</h1>");
    expect((await fetch(at("/gone"), { mode: "live-only" })).status).toBe(404);
  });

  test("options that can't be meant are refused before any request", async () => {
    const { fetch, at, live } = await setUp();
    expect(() => createWaybackFetch({ archive: "nowhere" })).toThrow(UsageError);
    for (const init of [{ mode: "archive" }, { at: "03/04/2020" }, { at: "2010", mode: "live-only" }, { timeout: 0 }]) {
      await expect(fetch(at("/both"), init as never)).rejects.toThrow(UsageError);
    }
    expect(live.requests).toEqual([]);
  });
});

describe("safety", () => {
  test("a request with credentials doesn't fall back, and has no past", async () => {
    const { fetch, at, archive, live } = await setUp();
    const responses = await Promise.all([
      fetch(at("/gone"), { headers: { Authorization: "hush" } }),
      fetch(new Request(at("/gone"), { headers: { cookie: "hush" } })),
      fetch(at("/gone"), { headers: new Headers({ "X-Api-Key": "hush" }) }),
      fetch(at("/gone").replace("//", "//me:hush@")),
    ]);
    for (const response of responses) await expect(response.earlier()).rejects.toThrow(RefusedError);
    expect([responses.map(({ status }) => status), archive.requests]).toEqual([[404, 404, 404, 404], []]);
    expect(live.requests.map(({ headers }) => headers.authorization)).toContain(`Basic ${btoa("me:hush")}`);
  });

  test("a private URL is refused before a public archive is even looked for", async () => {
    const { at } = await setUp();
    const notices = [];
    const response = await waybackFetch(at("/gone"), { onNotice: (text) => notices.push(text) });
    expect([response.status, notices]).toEqual([404, [expect.stringContaining("never sent to a public archive")]]);
    await expect(waybackFetch.history("https://a.example/?token=hush").next()).rejects.toThrow(RefusedError);
  });

  test("credentials don't follow a redirect to another origin", async () => {
    const other = await site({ "/": "there" });
    const { fetch, at } = await setUp({ "/away": redirect(other.url) });
    await fetch(at("/away"), { headers: { authorization: "hush", "x-api-key": "hush", "x-topic": "news" } });
    expect(JSON.stringify(other.requests[0].headers)).toMatch(/^(?!.*hush).*news/);
  });

  test("a public site can't redirect to a private address", async () => {
    const { fetch, at, live, archive } = await setUp();
    const dispatcher = new MockAgent({ agent: new Agent() });
    dispatcher
      .get("http://public.example")
      .intercept({ path: "/" })
      .reply(302, "", { headers: { location: at("/both") } });
    const error = await fetch("http://public.example/", { dispatcher } as never).catch((thrown) => thrown);
    expect([error.name, error.cause.name, live.requests, archive.requests]).toEqual([
      "TypeError",
      "RefusedError",
      [],
      [],
    ]);
  });
});

describe("history", () => {
  const url = "http://gone.example/";
  const years = [2001, 2002, 2003, 2004, 2005];
  const captures = (some = years) => some.map((year) => ({ url, timestamp: `${year}0101000000`, body: `${year}` }));

  test("it goes through the good captures newest first, and opens each only when it is reached", async () => {
    const archive = await wayback([...captures(), { url, timestamp: "20030601000000", status: 500 }]);
    const seen = [];
    for await (const response of waybackFetch.history(url, { archive: archive.address, to: "2004" })) {
      if (seen.push(await response.text()) === 3) break;
    }
    expect([seen, archive.replays().length]).toEqual([["2004", "2003", "2002"], 3]);
  });

  test("earlier() walks several archives with one listing of each, and can be asked twice", async () => {
    const archives = [await wayback(captures([2001, 2003, 2005])), await wayback(captures([2002, 2003, 2004]))];
    const newest = await waybackFetch(url, { archive: archives.map(({ address }) => address) });
    const seen = [];
    for (let response = newest; response; response = await response.earlier()) seen.push(response);
    expect(await Promise.all(seen.map(textOf))).toEqual(["2005", "2004", "2003", "2002", "2001"]);
    expect(archives.map((archive) => archive.queries().length)).toEqual([1, 1]);
    expect(await textOf(seen[1].earlier())).toBe("2003");
  });

  test("a listed capture that isn't replayed is named, and no other takes its place", async () => {
    const intercept = ({ url: path }, response) =>
      path.includes("/2002") && response.writeHead(302, { location: `/web/20030101000000id_/${url}` }).end();
    const archive = await wayback(captures([2001, 2002, 2003]), { intercept });
    const [seen, notices] = [[], []];
    const options = { archive: archive.address, onNotice: (text) => notices.push(text) };
    for await (const response of waybackFetch.history(url, options)) seen.push(await response.text());
    expect([seen, notices]).toEqual([["2003", "2001"], [expect.stringContaining("2002-01-01")]]);
  });
});

test("ky takes it for its fetch", async () => {
  const { fetch, at, held, live } = await setUp({ "/post": "{}" });
  held.push({ url: at("/api"), timestamp: "20100101000000", body: '{"year":2010}', type: "application/json" });
  const dates = [];
  const api = ky.create({
    fetch,
    hooks: { afterResponse: [(_, __, response) => void dates.push(response.timestamp)] },
  });
  expect(await api.get(at("/api")).json()).toEqual({ year: 2010 });
  expect(await api.get(at("/both"), { at: "2015" } as never).text()).toBe("<h1>2015</h1>");
  await api.post(at("/post"), { json: { a: 1 } });
  expect([dates, `${live.requests.at(-1).body}`]).toEqual([[new Date("2010"), new Date("2015"), undefined], '{"a":1}']);
  expect(await api.get(at("/both"), { wayback: { mode: "archive-only" } } as never).text()).toBe("<h1>2015</h1>");
  await expect(api.get(at("/never"))).rejects.toMatchObject({ name: "HTTPError", response: { status: 404 } });
});
