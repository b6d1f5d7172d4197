import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { warcRecord } from "../../../dist/formats/warc/write.js";
import { scrape, UsageError } from "../../../dist/index.js";
import { crawlPlanOf } from "../../../dist/jobs/crawl/plan.js";
import { givenStarts } from "../../../dist/jobs/crawl/starts.js";
import { pick } from "../../support/command.js";
import { serve, site } from "../../support/server.js";
import { turns } from "../../support/time.js";
import { asked, crawled, moved, page, pathOf, snapshot, text, tree } from "./sites.js";

const title = { fields: { title: "h1" } };

async function keptPaths(dir) {
  const paths = [];
  for await (const { url } of scrape(dir, { ...title, keepGoing: true, threads: 1 })) paths.push(pathOf(url));
  return paths.sort();
}

test("every URL left out is listed once with its reason, and none is fetched", async () => {
  const long = `/blog/${"x".repeat(300)}`;
  const left = ["/shop", "a.PDF?v=2", long, "x/x/x/x/", "secret", "print/a", "b", "/shop#top"];
  const live = await site({
    "/robots.txt": text("User-agent: *\nDisallow: /blog/secret"),
    "/blog/": `<link rel=stylesheet href=style><img src=logo>${page("Home", "a", "view?file=a.pdf", ...left)}`,
    "/blog/a": page("A", "a2"),
    "/blog/view?file=a.pdf": page("Viewer"),
  });
  const { paths, skipped } = await crawled(`${live.url}/blog/`, { depth: 1, exclude: "/print/", follow: "[^b]$" });
  expect(paths).toEqual(["/blog/", "/blog/a", "/blog/view?file=a.pdf"]);
  expect(asked(live)).toEqual([...paths, "/robots.txt"]);
  expect(skipped).toEqual({
    "/shop": "out of scope",
    "/blog/a.PDF?v=2": "file extension",
    [long]: "URL too long",
    "/blog/x/x/x/x/": "link trap",
    "/blog/secret": "robots.txt",
    "/blog/print/a": "excluded",
    "/blog/b": "not followed",
    "/blog/a2": "too deep",
  });
});

test("the scope is the start's folder after its redirects", async () => {
  const live = await site({
    "/": moved("/en/index.html"),
    "/en/index.html": page("Home", "a", "/de/"),
    "/en/a": page("A"),
    "/de/": page("Deutsch"),
  });
  expect((await crawled(live.url)).paths).toEqual(["/en/index.html", "/en/a"]);
  expect((await crawled(live.url, { scope: "host" })).paths).toEqual(["/en/index.html", "/en/a", "/de/"]);
});

test.each([
  ["/club", ["/club", "/club/about", "/club?tab=photos"]],
  ["/", ["/welcome/in", "/club", "/club/about", "/club?tab=photos", "/clubhouse", "/stranger"]],
])("a start that moves to %s on another site takes in %j", async (path, expected) => {
  const links = page("Profile", "/club", "/club/about", "/club?tab=photos", "/clubhouse", "/stranger");
  const platform = await site({ "/": moved("/welcome/in"), "/welcome/in": links, "/club": links });
  const live = await site({ "/": moved(platform.url.replace("127.0.0.1", "localhost") + path) });
  const { paths, notices } = await crawled(live.url, { scope: "host" });
  expect(paths).toEqual(expected);
  expect(notices.some((notice) => /another site/.test(notice))).toBe(path !== "/");
});

test("a name that only looks like a file's is fetched, and is a row if it is a page", async () => {
  const live = await site({
    "/": page("Home", "/wiki/Node.js", "/app.js", "/a.pdf", "/a.zip"),
    "/wiki/Node.js": page("Node"),
    "/app.js": { headers: { "content-type": "text/javascript" }, body: "1" },
  });
  const { paths, skipped, byPath } = await crawled(live.url);
  expect(paths).toEqual(["/", "/wiki/Node.js"]);
  expect(byPath["/"].links_out).toBe(1);
  expect(skipped).toEqual({ "/app.js": "file extension", "/a.pdf": "file extension", "/a.zip": "file extension" });
  expect(asked(live)).toEqual(["/", "/app.js", "/robots.txt", "/wiki/Node.js"]);
});

test("session parameters don't multiply pages", async () => {
  let session = 0;
  const live = await serve((_, response) => {
    const hrefs = [`/a;jsessionid=${++session}`, `/b?x=1&PHPSESSID=${session}`];
    response.setHeader("content-type", "text/html").end(page("P", ...hrefs));
  });
  expect((await crawled(live.url)).paths).toEqual(["/", "/a", "/b?x=1"]);
});

test("with --render, each route of an app carries the cells of its own row", async () => {
  const options = { dir: "out", render: true, carry: "name" };
  const rows = ["a", "b"].map((name) => ({ url: `https://app.example/#/${name}`, name }));
  const { carried } = await givenStarts(rows, options, await crawlPlanOf(options), () => {});
  expect(Object.values(carried.cells)).toEqual([["a"], ["b"]]);
});

test("--carry gives each page the cells of its start, and may be added to a finished crawl", async () => {
  const live = await site({
    "/ann/": page("Ann", "cv", "/bo/cv"),
    "/ann/cv": page("CV"),
    "/bo/": page("Bo"),
    "/bo/cv": page("CV"),
    "/bo/band": page("Band", "gigs"),
    "/bo/gigs": page("Gigs"),
  });
  const row = (path, name, title) => ({ url: live.url + path, name, title });
  const starts = [
    row("/ann/", "Ann", "Dr"),
    row("/bo/", "Bo", ""),
    row("/bo/band", "Cy", ""),
    row("/bo/band", "Di", ""),
  ];
  const { dir } = await crawled(starts, title);
  live.requests.length = 0;
  const { rows, table } = await crawled(starts, { ...title, dir, carry: "name,title" });
  const names = ["Ann", "Bo", "Cy; Di", "Ann", "Bo", "Cy; Di"];
  for (const carrying of [rows, table("pages.csv"), table("extracted.csv")])
    expect(pick(carrying, "name")).toEqual(names);
  expect(table("extracted.csv")[0]).toMatchObject({ title: "Ann", input_title: "Dr" });
  expect(live.requests).toEqual([]);
  await expect(crawled(starts, { carry: "party" })).rejects.toThrow(/--carry party/);
});

test.each([
  ["depth", 1, 5],
  ["maxPages", 7, 7],
])("a crawl that %s cut says so, and a larger limit continues it", async (limit, first, size) => {
  const live = await tree(60);
  const { dir, rows, notices, failures } = await crawled(live.url, { ...title, [limit]: first });
  expect(rows).toHaveLength(size);
  expect(failures).toEqual([]);
  expect(notices.at(-1)).toMatch(/not complete, since --\S+ \d cut it short: \d+ URLs/);
  expect((await crawled(live.url, { ...title, dir, [limit]: first + 1 })).rows.length).toBeGreaterThan(size);
  const whole = await crawled(live.url, { ...title, dir });
  expect(live.requests.filter(({ path }) => path !== "/robots.txt")).toHaveLength(60);
  expect(whole.notices.join()).not.toMatch(/not complete/);
  const undated = ({ rows }) => rows.map(({ date, ...row }) => row);
  expect(undated(whole)).toEqual(undated(await crawled(live.url, title)));
  await expect(crawled(live.url, { ...title, dir, [limit]: first })).rejects.toThrow(/may grow, but not shrink/);
});

test("a redirect's target is one page, at the depth and with the links of every way to it", async () => {
  const live = await site({
    "/": page("Home", "/hub", "/old", "/older"),
    "/hub": page("Hub", "/new", "/older"),
    "/old": moved("/new"),
    "/older": moved("/old", 302),
    "/new": page("New", "/old", "/"),
  });
  const { rows, dir, table } = await crawled(live.url, { ...title, depth: 1 });
  expect(rows.map((row) => [pathOf(row.url), row.depth, row.links_in, row.links_out])).toEqual([
    ["/", 0, 1, 2],
    ["/hub", 1, 1, 1],
    ["/new", 1, 2, 1],
  ]);
  expect(asked(live)).toEqual(["/", "/hub", "/new", "/old", "/older", "/robots.txt"]);
  expect(await keptPaths(dir)).toEqual(["/", "/hub", "/new"]);
  expect(pick(table("skipped.csv"), "reason", "detail")).toEqual(Array(2).fill(["redirect", `${live.url}/new`]));
});

test("scope, robots.txt and --exclude hold at every hop, and a loop is one row", async () => {
  const other = await site({ "/": page("Other") });
  const live = await site({
    "/robots.txt": text("User-agent: *\nDisallow: /secret"),
    "/": page("Home", "/away", "/sneak", "/out", "/ping", "/pong", "/mail", "/bodiless"),
    "/away": moved(`${other.url}/page`),
    "/sneak": moved("/secret"),
    "/out": moved("/logout"),
    "/ping": moved("/pong"),
    "/pong": moved("/ping"),
    "/mail": moved("mailto:a@b.example"),
    "/bodiless": (_, response) => response.writeHead(301, { location: "/end", "content-length": 9 }).flushHeaders(),
    "/end": page("End"),
  });
  const { paths, byPath, skipped } = await crawled(live.url, { exclude: "logout" });
  expect(paths).toEqual(["/", "/ping", "/mail", "/end"]);
  expect(byPath["/ping"].error).toMatch(/loop/);
  expect(skipped).toMatchObject({ "/page": "out of scope", "/secret": "robots.txt", "/logout": "excluded" });
  expect(other.requests).toEqual([]);
  expect(asked(live).filter((path) => /secret|logout/.test(path))).toEqual([]);
});

test("two starts that lead to one page give it once", async () => {
  const live = await site({ "/a": moved("/"), "/b": moved("/"), "/": page("Home") });
  const { paths, dir } = await crawled([`${live.url}/a`, `${live.url}/b`]);
  expect([paths, await keptPaths(dir)]).toEqual([["/"], ["/"]]);
});

test("the tables are the same whatever the timing, and --max-pages fetches no page more", async () => {
  let slow = (_: number) => 0;
  const live = await tree(200, (number) => turns(slow(number)));
  const undated = ({ rows }) => rows.map(({ date, ...row }) => row);
  const first = await crawled(live.url, { maxPages: 50, connections: 1 });
  slow = (number) => ((number * 37) % 23) * 20;
  live.requests.length = 0;
  const second = await crawled(live.url, { maxPages: 50, connections: 16, threads: 2 });
  expect(undated(second)).toEqual(undated(first));
  expect(second.table("skipped.csv")).toEqual(first.table("skipped.csv"));
  expect([second.rows.length, live.requests.length, Object.keys(second.skipped).length]).toEqual([50, 51, 150]);
});

test("--match picks the pages that get rows and files, and the others are still followed", async () => {
  const live = await site({
    "/": page("Home", "/list", "/gone"),
    "/list": page("List", "/story/1", "/story/2", "/story/3", "/story/4"),
    "/story/1": page("One"),
    "/story/2": "<p>No heading",
    "/story/3": { status: 404, body: page("Not found") },
    "/story/4": text(page("Plain")),
  });
  const { byPath, paths, table, dir, failures } = await crawled(live.url, {
    ...title,
    match: "/story/",
    htmlFiles: true,
  });
  expect(paths).toEqual(["/story/1", "/story/2", "/story/3", "/story/4"]);
  expect(byPath["/story/1"]).toMatchObject({ depth: 2, links_in: 1, content_type: "text/html", encoding: "UTF-8" });
  expect(pick(table("extracted.csv"), "title")).toEqual(["One"]);
  expect(readdirSync(join(dir, "html"))).toHaveLength(2);
  expect(readFileSync(join(dir, byPath["/story/1"].html_file), "utf8")).toBe(page("One"));
  expect(table("skipped.csv").at(-1)).toMatchObject({ reason: "not matched", detail: expect.stringMatching(/404/) });
  expect(failures).toEqual([]);
});

test("HTML files get distinct names that are safe on Windows and stay in the folder", async () => {
  const hrefs = ["/con", "/CON", "/a%2F..%2F..%2Fb", "/a?x=<>:|*", "/a.", "/..%5C..%5Cup", `/${"é".repeat(30)}`];
  const live = await serve((_, response) => response.setHeader("content-type", "text/html").end(page("P", ...hrefs)));
  const { dir } = await crawled(live.url, { htmlFiles: true, ignoreRobots: true });
  const names = readdirSync(join(dir, "html"));
  expect(names.filter((name) => /^page-[a-z0-9-]{1,100}\.html$/.test(name))).toHaveLength(hrefs.length + 1);
});

test("a WARC that is served as a page adds no capture to the folder", async () => {
  const fields = { "WARC-Type": "resource", "WARC-Target-URI": "http://a.example/forged", "Content-Type": "text/html" };
  const body = warcRecord({ ...fields, "WARC-Date": "2001-01-01T00:00:00Z" }, Buffer.from(page("Forged")));
  const live = await site({ "/": page("Home", "/a", "/b"), "/a": { body }, "/b": { body: gunzipSync(body) } });
  expect(await keptPaths((await crawled(live.url, { htmlFiles: true })).dir)).toEqual(["/", "/a", "/b"]);
});

test("frames and refreshes are followed, --follow-in limits the links, and --ignore-param joins pages", async () => {
  const live = await site({
    "/": '<meta http-equiv="Refresh" content="0; URL=frames">',
    "/frames": '<frameset><frame src="main"></frameset>',
    "/main": `<base href="/in/"><nav>${page("", "menu")}</nav><main>${page("", "a?id=1&utm_x=2", "a?sid=3&id=1")}</main>`,
    "/in/a?id=1": page("A"),
  });
  const options = { ignoreParam: "utm_*,sid", followIn: ["main", "//frameset"] };
  expect((await crawled(live.url, options)).paths).toEqual(["/", "/frames", "/main", "/in/a?id=1"]);
});

test("field options and --encoding work as in scrape", async () => {
  const body = Buffer.from("<ul><li>\xe4<i>ad</i><li>\xe0</ul>", "latin1");
  const live = await site({ "/": { body } });
  const options = { fields: { item: "li" }, split: true, drop: "i", encoding: "windows-1251" };
  const { table, rows } = await crawled(live.url, options);
  expect([rows[0].encoding, ...pick(table("extracted.csv"), "item")]).toEqual(["windows-1251", "д", "а"]);
});

test("a huge, endless, damaged or unparsable reply costs that page alone", async () => {
  const html = { "content-type": "text/html" };
  const live = await site({
    "/": page("Home", "/bomb", "/stall", "/garbled", "/nested"),
    "/bomb": { headers: { "content-encoding": "gzip" }, body: gzipSync(Buffer.alloc(40 * 2 ** 20, "a")) },
    "/stall": (_, response) => response.writeHead(200, html).write("<h1>"),
    "/garbled": { headers: { "content-encoding": "gzip" }, body: gzipSync(page("Cut").repeat(99)).subarray(0, 30) },
    "/nested": page("Nested", "/last") + "<div>".repeat(3000),
    "/last": page("Last"),
  });
  const { rows, table, failures } = await crawled(live.url, { ...title, timeout: 2 });
  expect(rows.filter(({ error }) => error).map(({ url }) => pathOf(url))).toEqual([
    "/bomb",
    "/stall",
    "/garbled",
    "/nested",
  ]);
  expect(table("extracted.csv")).toMatchObject([
    { title: "Home", error: "" },
    { title: expect.stringMatching(/^Cut/), error: expect.stringMatching(/cut|short/) },
    { title: "Last", error: "" },
  ]);
  expect(failures.map(({ input }) => pathOf(input))).toContain("/stall");
});

test("--sitemap adds the pages in scope as starts, and names a sitemap that it can't read", async () => {
  const pages = {};
  const live = await site(pages);
  const list = (root, ...paths) =>
    `<${root}>${paths.map((path) => `<loc>${live.url}${path}</loc>`).join("")}</${root}>`;
  Object.assign(pages, {
    "/robots.txt": text(`Sitemap: ${live.url}/index.xml`),
    "/index.xml": text(list("sitemapindex", "/one.xml.gz", "/lost.xml", "/index.xml")),
    "/one.xml.gz": text(gzipSync(list("urlset", "/blog/orphan", "/shop", "/blog/"))),
    "/blog/": page("Home"),
    "/blog/orphan": page("Orphan", "child"),
    "/blog/child": page("Child"),
  });
  const { rows, skipped, notices } = await crawled(`${live.url}/blog/`, { sitemap: true });
  expect(rows.map(({ url, depth }) => `${depth} ${pathOf(url)}`)).toEqual([
    "0 /blog/",
    "0 /blog/orphan",
    "1 /blog/child",
  ]);
  expect(skipped).toEqual({ "/shop": "out of scope", "/lost.xml": "unread sitemap" });
  expect(notices[0]).toMatch(/lost\.xml.*404/);
});

test("a near duplicate names its original, has no fields or file, and is still followed", async () => {
  const words = (stem, count) => Array.from({ length: count }, (_, index) => stem + index).join(" ");
  const story = (stem, day, ...hrefs) => `${words("menu", 2000)} ${page(stem, ...hrefs)} ${words(stem, 30)} ${day}`;
  const live = await site({
    "/": page("Home", "/a", "/b", "/a-print"),
    "/a": story("a", "Monday"),
    "/b": story("b", "Monday"),
    "/a-print": story("a", "Tuesday", "/more"),
    "/more": page("More"),
  });
  const { rows, table, dir } = await crawled(live.url, { ...title, nearDuplicates: true, htmlFiles: true });
  expect(pick(rows, "duplicate_of")).toEqual([null, null, null, `${live.url}/a`, null]);
  expect(pick(table("extracted.csv"), "title")).toEqual(["Home", "a", "b", "More"]);
  expect(readdirSync(join(dir, "html"))).toHaveLength(4);
});

test("a password in the start URL goes to its own origin, and into no file", async () => {
  const other = await site({ "/": page("Other") });
  const live = await site({ "/": page("Home", "/a"), "/a": page("A"), "/away": moved(other.url) });
  const starts = ["/", "/away"].map((path) => live.url.replace("//", "//ann:hunter2@") + path);
  const { dir, rows } = await crawled(starts, title);
  expect(rows).toHaveLength(3);
  expect(new Set(live.requests.map(({ headers }) => headers.authorization))).toEqual(
    new Set([`Basic ${btoa("ann:hunter2")}`]),
  );
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
  for (const { parentPath, name } of readdirSync(dir, { recursive: true, withFileTypes: true }).filter((one) =>
    one.isFile(),
  )) {
    const bytes = readFileSync(join(parentPath, name));
    expect(String(name.endsWith(".gz") ? gunzipSync(bytes) : bytes)).not.toMatch(/hunter2|YW5uOmh1bnRlcjI/);
  }
});

test("a finished crawl run again asks for nothing and changes no file, and other settings are refused", async () => {
  const live = await tree(6);
  const { dir, rows } = await crawled(live.url, title);
  const [before, requests] = [snapshot(dir), live.requests.length];
  expect((await crawled(live.url, { ...title, dir, connections: 1, retry: true })).rows).toEqual(rows);
  await expect(crawled(live.url, { dir, depth: 2 })).rejects.toThrow(/other settings: --depth, --field/);
  await expect(crawled(`${live.url}/1`, { ...title, dir })).rejects.toThrow(/the start URLs/);
  expect([snapshot(dir), live.requests.length]).toEqual([before, requests]);
});

test.each([
  [{ depth: -1 }, /--depth/],
  [{ match: "(" }, /--match/],
  [{ scope: "world" }, /--scope/],
  [{ html: true }, /--html-files/],
  [{ followIn: "a[" }, /--follow-in/],
  [{ delay: -1 }, /--delay/],
  [{ shard: "3/2" }, /--shard/],
])("%o is refused before any request", async (options, message) => {
  const live = await tree(1);
  const error = await crawled(live.url, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect([error.message, live.requests]).toEqual([expect.stringMatching(message), []]);
});
