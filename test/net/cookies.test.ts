import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { crawl, scrape } from "../../dist/index.js";
import { Cookies } from "../../dist/net/cookies.js";
import { Credentials } from "../../dist/net/credentials.js";
import { liveFetcher } from "../../dist/net/stack.js";
import { scratchFolder } from "../support/folder.js";
import { type Handler, site } from "../support/server.js";

const COOKIE = "seen=hush-hush";
const elsewhere = (url: string): string => url.replace("127.0.0.1", "localhost");

/** A page for visitors with the cookie. Others are redirected. */
const gated =
  (location: string, sets = false): Handler =>
  (request, response) =>
    request.headers.cookie?.includes(COOKIE)
      ? response.writeHead(200, { "content-type": "text/html" }).end(`<h1>${request.url}</h1>`)
      : response.writeHead(302, { location, ...(sets && { "set-cookie": `${COOKIE}; Path=/` }) }).end();
const setting = (location: string) => ({ status: 302, headers: { location, "set-cookie": `${COOKIE}; Path=/` } });

test("cookies go to their own site, path and scheme only, until they expire", async () => {
  const jar = new Cookies();
  await jar.set("https://www.a.co.uk/x/y", [
    "host=1; Path=/",
    "wide=1; Domain=a.co.uk; Path=/",
    "suffix=1; Domain=co.uk; Path=/",
    "other=1; Domain=b.co.uk; Path=/",
    "safe=1; Secure; Path=/",
    "deep=1",
    "gone=1; Path=/",
    "gone=1; Max-Age=0; Path=/",
  ]);
  await jar.set("http://127.0.0.1/", ["ip=1; Domain=127.0.0.1"]);
  expect(jar.headerFor("https://www.a.co.uk/x/z")).toBe("deep=1; host=1; wide=1; safe=1");
  expect(jar.headerFor("http://www.a.co.uk/")).toBe("host=1; wide=1");
  expect(jar.headerFor("https://a.co.uk/")).toBe("wide=1");
  expect(jar.headerFor("https://b.co.uk/")).toBe("");
  expect(jar.headerFor("http://127.0.0.1/")).toBe("ip=1");
});

test("a full jar drops a site's oldest cookies, and the sites that were used longest ago", async () => {
  const jar = new Cookies();
  await jar.set(
    "http://busy.org/",
    Array.from({ length: 200 }, (_, n) => `c${n}=1`),
  );
  for (let n = 0; n < 3000; n++) {
    await jar.set(`http://site${n}.org/`, [`a=${"x".repeat(4000)}`]);
    if (n % 1000 === 0) jar.headerFor("http://busy.org/");
  }
  expect(jar.headerFor("http://busy.org/").split("; ")).toEqual(Array.from({ length: 180 }, (_, n) => `c${n + 20}=1`));
  expect(jar.headerFor("http://site0.org/")).toBe("");
  expect(jar.headerFor("http://site2999.org/")).toHaveLength(4002);
});

test("a request's own cookies go first, and no caller sees those of the site", async () => {
  const { url, requests } = await site({ "/": { headers: { "set-cookie": ["a=site", "b=site"] } } });
  const fetch = liveFetcher({ credentials: new Credentials() });
  expect((await fetch({ url })).headers).not.toHaveProperty("set-cookie");
  await fetch({ url, headers: { Cookie: "a=own" } });
  expect(requests.map(({ headers }) => headers.cookie)).toEqual([undefined, "a=own; b=site"]);
});

test("a job reads a page that sets a cookie and redirects to itself", async () => {
  const { url } = await site({ "/": gated("/", true) });
  const headings = [];
  for await (const row of scrape(url, { fields: { h: "h1" }, mode: "live-only" })) headings.push(row.h);
  expect(headings).toEqual(["/"]);
});

/** The headings that a crawl finds. Its folder must not hold the cookie. */
async function crawled(url: string): Promise<string[]> {
  const dir = scratchFolder();
  for await (const _ of crawl(url, { dir, fields: { h: "h1" }, threads: 1, onFailure() {} }));
  for (const entry of readdirSync(dir, { recursive: true, withFileTypes: true }).filter((one) => one.isFile())) {
    const bytes = readFileSync(join(entry.parentPath, entry.name));
    expect((entry.name.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString(), entry.name).not.toContain("hush-hush");
  }
  const [header = "", ...lines] = readFileSync(join(dir, "extracted.csv"), "utf8").trim().split(/\r?\n/);
  return lines.map((line) => line.split(",")[header.split(",").indexOf("h")] ?? "").sort();
}

const HOME = '<h1>/</h1><a href="/a">a</a><a href="/b">b</a>';

test("a crawl reads pages that redirect to themselves", async () => {
  const { url } = await site({ "/": HOME, "/a": gated("/a", true), "/b": gated("/b", true) });
  expect(await crawled(url)).toEqual(["/", "/a", "/b"]);
});

test("a crawl reads each of the pages that share one detour", async () => {
  const { url } = await site({ "/": HOME, "/a": gated("/gate"), "/b": gated("/gate"), "/gate": setting("/a") });
  expect(await crawled(url)).toEqual(["/", "/a", "/b"]);
});

test.each(["/", "/a"])("a crawl reads %s by way of another host, which gets no cookie", async (path) => {
  const pages = { "/": HOME, "/a": "<h1>/a</h1>", "/b": "<h1>/b</h1>", "/set": setting(path) };
  const { url } = await site(pages);
  const gate = `/gate?back=${encodeURIComponent(url + path)}`;
  const other = await site({ [gate]: { status: 302, headers: { location: `${url}/set` } } });
  Object.assign(pages, { [path]: gated(elsewhere(other.url) + gate) });
  expect(await crawled(url)).toEqual(path === "/" ? ["/"] : ["/", "/a", "/b"]);
  expect(other.requests.filter(({ headers }) => headers.cookie)).toEqual([]);
});

test("a loop that sets ever new cookies ends", async () => {
  let count = 0;
  const endless =
    (location: string): Handler =>
    (_, response) =>
      response.writeHead(302, { location, "set-cookie": `c${count++}=1` }).end();
  const { url } = await site({ "/": HOME, "/a": endless("/a"), "/b": endless("/c"), "/c": endless("/b") });
  expect(await crawled(url)).toEqual(["/"]);
  expect(count).toBeLessThan(40);
});
