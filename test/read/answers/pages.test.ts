import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { ownWarcsUnder } from "../../../dist/collection/run-notes.js";
import { check, crawl, download, get, graph, links, mementos, scrape } from "../../../dist/index.js";
import { pick } from "../../support/command.js";
import { cut, fadingWeb } from "../../support/fallback.js";
import { scratchFolder } from "../../support/folder.js";
import { all, times } from "../../support/lists.js";
import { deadAddress, site } from "../../support/server.js";
import { until } from "../../support/time.js";
import { wayback } from "../../support/wayback.js";
import { contentsOf, counter, newCollection, offlineOutcomeOf, outcomeOf, replayed } from "./replay.js";

const HOME = "http://example.org/";
const titles =
  (inputs, options: object = {}) =>
  (more: object) =>
    scrape(inputs, { fields: { t: "h1" }, keepGoing: true, ...options, ...more });
const redirect = (location: string) => ({ status: 302, headers: { location } });
const html = (response, body: string, status = 200) =>
  response.writeHead(status, { "content-type": "text/html" }).end(body);

test("live pages come back with their dates, redirects, errors, stand-ins and flaws", async () => {
  const web = await fadingWeb({
    "/moved": redirect("/twice"),
    "/twice": redirect("/both"),
    "/loop": redirect("/loop"),
    "/forbidden": { status: 403 },
    "/cut": cut(),
    "/packed": { headers: { "content-encoding": "gzip" }, body: gzipSync("<h1>packed</h1>") },
    "/huge": (_, response) => response.writeHead(200, { "content-length": 1e9 }).write("<h1>"),
  });
  const paths = ["/both", "/moved", "/loop", "/gone", "/forbidden", "/cut", "/packed", "/huge", "/never"];
  const inputs = [...paths.map(web.at), web.dead, `${await deadAddress()}/`, "http://unknown.example/"];
  const { rows, failures } = await replayed(titles(inputs, { archive: web.archive.address }));
  expect(pick(rows, "t").slice(0, 7)).toEqual(["live", "live", null, "2015", "2015", "li", "packed"]);
  expect(failures.join("\n")).toMatch(/archived copy in its place/);
});

test("a timeout comes back at once, and no rate or delay is waited for", async () => {
  const live = await site({ "/hangs"() {}, "/a": "<h1>a</h1>", "/b": "<h1>b</h1>" });
  const run = titles(
    ["/a", "/b", "/hangs"].map((path) => live.url + path),
    { mode: "live-only" },
  );
  const collection = newCollection();
  const online = await outcomeOf(run, { collection, timeout: 0.3 });
  expect(online.failures.at(-1)).toMatch(/timed out/);
  expect(await offlineOutcomeOf(run, collection, { delay: 3600, rate: 0.001, timeout: 3600 })).toEqual(online);
});

test("inputs that ask for the same URL each get their own answer back", async () => {
  const live = await site({
    "/count": counter(),
    ...Object.fromEntries(times(6, (n) => [`/${n}`, '<a href="/count">count</a>'])),
  });
  const same = await replayed(titles(times(6, () => `${live.url}/count`)));
  expect(new Set(pick(same.rows, "t")).size).toBe(6);
  const linked = await replayed(
    titles(
      times(6, (n) => `${live.url}/${n}`),
      { via: "count" },
    ),
  );
  expect(new Set(pick(linked.rows, "t")).size).toBe(6);
});

test("a step gets its own answers, and any other run the newest, or those from before an instant", async () => {
  const live = await site({ "/": counter() });
  const collection = newCollection();
  const run = titles(`${live.url}/`);
  await outcomeOf(run, { collection, step: "monday" });
  const before = Date.now();
  await until(() => Date.now() > before);
  await outcomeOf(run, { collection, step: "tuesday" });
  const titleWith = async (options) => pick((await offlineOutcomeOf(run, collection, options)).rows, "t")[0];
  expect(await titleWith({ step: "monday" })).toBe("1");
  expect(await titleWith({ step: "tuesday" })).toBe("2");
  expect(await titleWith({})).toBe("2");
  expect(await titleWith({ before })).toBe("1");
});

test("a failure that a resumed run has mended stays mended", async () => {
  const pages = { "/a": "<h1>a</h1>", "/b": { status: 503, headers: { "retry-after": "0" } } as object | string };
  const live = await site(pages);
  const [collection, output, again] = [newCollection(), join(scratchFolder(), "1.csv"), join(scratchFolder(), "2.csv")];
  const run = titles([`${live.url}/a`, `${live.url}/b`], { mode: "live-only", onFailure() {}, collection });
  await run({}).writeTo(output);
  pages["/b"] = "<h1>b</h1>";
  await run({}).writeTo(output, { resume: true });
  await run({ offline: true }).writeTo(again);
  expect(readFileSync(again, "utf8")).toBe(readFileSync(output, "utf8"));
  expect(readFileSync(again, "utf8")).toMatch(/,200,b,/);
});

test("what wasn't kept is named, no archived copy stands in for it, and --resume online fetches it", async () => {
  const web = await fadingWeb();
  const archive = web.archive.address;
  const { collection } = await replayed(titles(web.at("/both"), { archive, mode: "archive-only" }));
  for (const asked of [{}, { at: "2012", within: "any" }]) {
    const { failures } = await offlineOutcomeOf(titles(web.at("/both"), { archive, ...asked }), collection);
    expect(failures).toEqual([expect.stringMatching(/NotKeptError .* was not kept in the collection/)]);
  }
  const output = join(scratchFolder(), "out.csv");
  const run = titles(web.at("/both"), { archive, collection, onFailure() {} });
  await run({ offline: true }).writeTo(output);
  await run({}).writeTo(output, { resume: true });
  expect(readFileSync(output, "utf8")).toMatch(/,live,200,live,/);
});

test("the newest capture, and a site's nearest ones, are found years later", async () => {
  const { address: archive } = await wayback([{ url: HOME, timestamp: "20200101000000", body: "<h1>old</h1>" }]);
  const saved = (options) => (more) =>
    download(`${HOME}*`, { archive, dir: join(scratchFolder(), "site"), ...options, ...more });
  const runs = [titles(HOME, { archive, mode: "archive-only" }), saved({}), saved({ at: "2021", within: "any" })];
  const first = [];
  for (const run of runs) first.push(await replayed(run));
  vi.useFakeTimers({ now: Date.now() + 3 * 365 * 86_400_000, toFake: ["Date"] });
  for (const [n, { collection, ...outcome }] of first.entries()) {
    expect(outcome.rows).toHaveLength(1);
    expect(await offlineOutcomeOf(runs[n], collection)).toEqual(outcome);
  }
});

test("an archive that was passed over for being down is passed over offline", async () => {
  const held = times(6, (n) => ({ url: `${HOME}${n}`, timestamp: "20200101000000", body: `<h1>${n}</h1>` }));
  const { Reader } = await import("../../../dist/read/reader.js");
  const { IMPATIENT, textOf } = await import("../../support/archives.js");
  const down = await wayback(held, { intercept: (_, response) => response.writeHead(503).end() });
  const options = {
    mode: "archive-only" as const,
    archives: [down.address, (await wayback(held)).address],
    collection: newCollection(),
  };
  for (const more of [IMPATIENT, { offline: true }]) {
    const reader = new Reader({ ...options, ...more });
    for (const { url, body } of held) expect(await textOf(reader.page({ url }))).toBe(body);
    await reader.close();
  }
  expect(down.requests.filter(({ path }) => path.endsWith("/5"))).toEqual([]);
});

test("mementos of an archive that nobody named come back as mementos", async () => {
  const held = times(4, (n) => ({ url: `${HOME}${n}`, timestamp: "20200101000000", body: `<h1>${n}</h1>` }));
  const { memento } = await wayback(held);
  const { rows } = await replayed(titles(held.map(({ url, timestamp }) => memento(timestamp, url))), {
    connections: 1,
  });
  expect(pick(rows, "url", "t")).toEqual(held.map(({ url }, n) => [url, `${n}`]));
});

test("a folder that was named as the archive need not be there", async () => {
  const { address } = await wayback([{ url: HOME, timestamp: "20200101000000", body: '<a href="/">x</a><h1>a</h1>' }]);
  const { collection: library } = await replayed(titles(HOME, { archive: address, from: "2020" }));
  const [run, collection] = [titles(HOME, { archive: library, from: "2020" }), newCollection()];
  const online = await outcomeOf(run, { collection });
  renameSync(library, `${library}-gone`);
  expect(await offlineOutcomeOf(run, collection)).toEqual(online);
});

test("with no collection the cache answers, unless a scratch folder is given", async () => {
  const archive = await wayback([{ url: HOME, timestamp: "20200101000000", body: "<h1>a</h1>" }]);
  const run = titles([archive.memento("20200101000000", HOME)], { archive: archive.address });
  const online = await outcomeOf(run, {});
  const asked = archive.requests.length;
  expect(await outcomeOf(run, { offline: true })).toEqual(online);
  const cache = contentsOf(process.env.BACKTRAWL_CACHE);
  const { failures } = await outcomeOf(run, { offline: true, collection: scratchFolder(), scratch: scratchFolder() });
  expect(failures).toEqual([expect.stringContaining("NotKeptError")]);
  expect(contentsOf(process.env.BACKTRAWL_CACHE)).toEqual(cache);
  expect(archive.requests).toHaveLength(asked);
});

test("a collection that isn't there is wrong usage, and is not made", async () => {
  const collection = newCollection();
  await expect(all(mementos(HOME, { collection, offline: true }))).rejects.toThrow(/no such folder/);
  expect(existsSync(collection)).toBe(false);
});

test("no password or cookie is kept, and a page behind a password needs none offline", async () => {
  const web = await fadingWeb({ "/in": { headers: { "set-cookie": "session=hunter2" }, body: "<h1>in</h1>" } });
  const inputsWith = (login: string) => ["/in", "/gone"].map((path) => web.at(path).replace("://", `://${login}`));
  const [archive, collection] = [web.archive.address, newCollection()];
  const online = await outcomeOf(titles(inputsWith("ann:hunter2@"), { archive }), { collection });
  expect(await offlineOutcomeOf(titles(inputsWith("hidden:hidden@"), { archive }), collection)).toEqual(online);
  const kept = ownWarcsUnder(collection)
    .map((path) => gunzipSync(readFileSync(path)))
    .join("");
  expect(kept).toContain("Backtrawl-Answers");
  expect(kept).not.toMatch(new RegExp(`hunter2|${btoa("ann:hunter2")}`));
});

test("get gives the same file, from the source that had it", async () => {
  const large = Buffer.alloc(3_000_000, "abc");
  const web = await fadingWeb({ "/large": { headers: { "content-type": "application/zip" }, body: large } });
  const fetched = (path: string) =>
    async function* (more) {
      const output = join(scratchFolder(), "file");
      const origin = await get(web.at(path), { archive: web.archive.address, ...more })
        .writeTo(output)
        .catch(String);
      yield [origin, existsSync(output) && readFileSync(output, "latin1")];
    };
  for (const path of ["/large", "/gone"]) await replayed(fetched(path));
  const { collection, rows } = await replayed(fetched("/never"));
  expect(rows).toEqual([[expect.stringContaining("No good copy"), false]]);
  await outcomeOf(fetched("/both"), { collection, mode: "archive-only" });
  expect((await offlineOutcomeOf(fetched("/both"), collection)).rows).toEqual([
    [expect.stringContaining("was not kept"), false],
  ]);
});

test("check gives the same verdicts", async () => {
  const web = await fadingWeb({ "/moved": redirect("/both"), "/count": counter(), "/forbidden": { status: 403 } });
  const inputs = [
    ...["/both", "/moved", "/gone", "/count", "/forbidden"].map(web.at),
    web.dead,
    "http://unknown.example/",
  ];
  const { rows } = await replayed((more) => check(inputs, { archive: web.archive.address, at: "2015", ...more }));
  expect(pick(rows, "verdict")).toContain("gone");
  const { collection } = await replayed((more) => check(web.at("/both"), { mode: "live-only", ...more }));
  const other = await offlineOutcomeOf((more) => check(web.at("/gone"), { mode: "live-only", ...more }), collection);
  expect(pick(other.rows, "verdict", "error")).toEqual([[null, expect.stringContaining("was not kept")]]);
  expect(other.failures).toEqual([expect.stringContaining("NotKeptError")]);
});

test("links and graph read the same pages", async () => {
  const body = '<a href="http://other.example/">x</a>';
  const { address: archive } = await wayback([{ url: HOME, timestamp: "20200101000000", body }]);
  expect((await replayed((more) => links(HOME, { archive, from: "2020", ...more }))).rows).toHaveLength(1);
  expect((await replayed((more) => graph(HOME, { archive, from: "2020", ...more }))).rows).toHaveLength(1);
});

/** Crawls into a folder of the collection, and then offline into another. */
async function crawledTwice(start: string, options: object) {
  const collection = newCollection();
  const dirs = [join(collection, "site"), join(scratchFolder(), "again")];
  const run = (dir: string) => (more) => crawl(start, { dir, fields: { t: "h1" }, ...options, ...more });
  const online = await outcomeOf(run(dirs[0]), { collection });
  expect(await offlineOutcomeOf(run(dirs[1]), collection)).toEqual(online);
  const [first, second] = dirs.map((dir) =>
    ["pages", "skipped", "extracted"].map((name) => readFileSync(join(dir, `${name}.csv`), "utf8")),
  );
  expect(second).toEqual(first);
  return { ...online, collection, skipped: first[1] };
}

test("a live crawl gives the same tables, with robots.txt, sitemaps, refusals and detours for a cookie", async () => {
  const paths = ["/a", "/private", "/closed", "/moved", "/missing", "/guarded", "/file.txt", "/failing", "/challenge"];
  const pages = {
    "/robots.txt": { headers: { "content-type": "text/plain" }, body: "User-agent: *\nDisallow: /private\n" },
    "/": `<h1>home</h1><img src="/a.png">${paths.map((path) => `<a href="${path}">x</a>`).join("")}`,
    "/a": counter(),
    "/a.png": { headers: { "content-type": "image/png" }, body: "png" },
    "/closed": { status: 403, body: "No" },
    "/challenge": {
      status: 503,
      headers: { "cf-mitigated": "challenge", "retry-after": "0" },
      body: "Just a moment...",
    },
    "/failing": { status: 500, body: "Oops" },
    "/moved": redirect("/b"),
    "/b": "<h1>b</h1>",
    "/guarded": (request, response) =>
      request.headers.cookie ? html(response, "<h1>in</h1>") : response.writeHead(302, { location: "/door" }).end(),
    "/door": { status: 302, headers: { location: "/guarded", "set-cookie": "seen=1" } },
    "/listed": "<h1>listed</h1>",
  };
  const live = await site(pages);
  pages["/sitemap.xml"] = `<urlset><url><loc>${live.url}/listed</loc></url></urlset>`;
  const { rows, skipped, collection } = await crawledTwice(`${live.url}/`, { sitemap: true, assets: true });
  expect(pick(rows, "url")).toEqual(expect.arrayContaining([`${live.url}/listed`, `${live.url}/guarded`]));
  expect(skipped).toMatch(/private.*robots/);
  const asked = await offlineOutcomeOf(titles(`${live.url}/moved`), collection);
  expect(pick(asked.rows, "t")).toEqual(["b"]);
});

test("a crawl whose pages came from the cache keeps them all the same", async () => {
  const { address: archive } = await wayback([
    {
      url: HOME,
      timestamp: "20200101000000",
      body: '<h1>home</h1><a href="/a">a</a><a href="/b">b</a><a href="/c">c</a>',
    },
    { url: `${HOME}a`, timestamp: "20200101000001", status: 500 },
    { url: `${HOME}a`, timestamp: "20200105000000", body: "<h1>a</h1>" },
    { url: `${HOME}b`, timestamp: "20200101000002", status: 301, location: `${HOME}a` },
  ]);
  const options = { archive, at: "2020-01-01" };
  await all(crawl(HOME, { ...options, dir: join(scratchFolder(), "earlier"), onFailure() {} }));
  expect((await crawledTwice(HOME, options)).rows.length).toBeGreaterThan(2);
});
