import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { capture, check, crawl, download, get, links, scrape, search } from "../../dist/index.js";
import { Credentials } from "../../dist/net/credentials.js";
import { pick, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { cookieFile, filesHolding, HTML } from "../support/members.js";
import { serve, site } from "../support/server.js";
import { withBothSchemes } from "../support/tls.js";
import { wayback } from "../support/wayback.js";

const header = "X-Club: header-hush";
const fields = { t: "h1" };
const seen = ({ requests }, name = "x-club") => requests.map(({ path, headers }) => [path, headers[name]]);
const redirect = (location) => ({ status: 302, headers: { location } });

test("a header of any name stays behind at a redirect to another port or host, and the user hears of it", async () => {
  const other = await site({ "/": "<h1>Other</h1>" });
  const own = await site({ "/port": redirect(other.url), "/here": redirect("/"), "/": "<h1>Own</h1>" });
  const notices = [];
  const options = { header, fields, connections: 1, onNotice: (text) => notices.push(text) };
  const rows = await all(scrape([`${own.url}/port`, `${own.url}/here`], options));
  expect(pick(rows, "t")).toEqual(["Other", "Own"]);
  expect(seen(own)).toEqual(["/port", "/here", "/"].map((path) => [path, "header-hush"]));
  expect(seen(other)).toEqual([["/", undefined]]);
  expect(notices).toEqual([expect.stringContaining(`${other.url}, which doesn't get --header`)]);
});

test("a header goes from http to https on one host, but not back, nor to a subdomain or an archive", () => {
  const credentials = new Credentials({ headers: { a: "1" }, archives: ["https://plain.example/wb"] });
  for (const url of [
    "http://plain.example/x",
    "https://safe.example/",
    "https://web.archive.org/web/2020/http://a.example/",
  ]) {
    credentials.addInput(url, true);
  }
  const urls = `http://plain.example https://plain.example https://plain.example:8443 http://www.plain.example
    https://safe.example http://safe.example https://web.archive.org https://plain.example/wb/2020/http://a.example`.split(
    /\s+/,
  );
  expect(urls.filter((url) => credentials.headersFor(`${url}/`)?.a)).toEqual([urls[0], urls[1], urls[4]]);
});

test.each([
  ["http", "https", ["header-hush", "s=cookie-hush"]],
  ["https", "http", [undefined, undefined]],
])("a redirect from %s to %s takes a header and a Secure cookie along only to https", async (from, to, expected) => {
  const arrived = [];
  const host = await withBothSchemes((scheme) => ({ headers }, response) => {
    if (scheme === from) return void response.writeHead(301, { location: `${to}://${host}/` }).end();
    arrived.push([headers["x-club"], headers.cookie]);
    response.writeHead(200, HTML).end("<h1>There</h1>");
  });
  const cookies = cookieFile(["127.0.0.1\tFALSE\t/\tTRUE\t0\ts\tcookie-hush"]);
  const rows = await all(scrape(`${from}://${host}/`, { header, cookies, fields, insecure: true }));
  expect(pick(rows, "t")).toEqual(["There"]);
  expect(arrived).toEqual([expected]);
});

test("a url column names origins wherever its row stands, and a target, a scraped link or a failed link names none", async () => {
  const [own, other] = [await site({ "/": "<h1>1</h1>", "/t": "<h1>2</h1>" }), await site({ "/": "<h1>3</h1>" })];
  const table = join(scratchFolder(), "in.csv");
  const rows = [`,${own.url}/t,`, `,${other.url}/,`, `${other.url}/,${other.url}/,${own.url}/`, `${own.url}/,,`];
  writeFileSync(table, ["url,target,source", ...rows].join("\n"));
  await all(scrape(table, { header, fields, connections: 1 }));
  await all(scrape({ url: own.url, read_from: "live", href: other.url }, { header, fields, column: "href" }));
  expect(seen(own)).toEqual([
    ["/t", "header-hush"],
    ["/", "header-hush"],
  ]);
  expect(seen(other)).toEqual(Array(3).fill(["/", undefined]));
});

test("a document's links get no header, and credentials that are for no input are named", async () => {
  const cited = await site({ "/": "<h1>Cited</h1>" });
  const paper = join(scratchFolder(), "paper.md");
  writeFileSync(paper, `See ${cited.url}/ for more.`);
  await all(check(paper, { header, mode: "live-only" }));
  const notices = [];
  await all(scrape({ target: cited.url }, { header, fields, onNotice: (text) => notices.push(text) }));
  expect(seen(cited)).toEqual(Array(2).fill(["/", undefined]));
  expect(notices).toEqual([expect.stringContaining("Add the site's URL as an argument")]);
});

test("a file's cookies follow their domain, path, scheme and expiry, until the site replaces or deletes them", async () => {
  const live = await site({ "/a/1": { headers: { "set-cookie": ["s=new; Path=/", "gone=; Path=/a; Max-Age=0"] } } });
  const line = (name, path = "/", rest = "FALSE\t0", domain = "127.0.0.1") =>
    `${domain}\tFALSE\t${path}\t${rest}\t${name}\told`;
  const lines = [line("s"), line("gone", "/a"), line("secure", "/", "TRUE\t0"), line("expired", "/", "FALSE\t1000")];
  const cookies = cookieFile([...lines, line("far", "/", undefined, "localhost")]);
  await all(
    scrape(
      ["/ab", "/a/1", "/a/2"].map((path) => live.url + path),
      { cookies, fields, connections: 1 },
    ),
  );
  expect(seen(live, "cookie")).toEqual([
    ["/ab", "s=old"],
    ["/a/1", "gone=old; s=old"],
    ["/a/2", "s=new"],
  ]);

  const saved = (domain, includesSubdomains) => ({ domain, includesSubdomains, path: "/", name: domain, value: "1" });
  const jar = new Credentials({
    cookies: [saved("a.example", true), saved("b.example", false), saved("example", true)],
  }).cookies;
  const hosts = ["a.example", "x.y.a.example", "xa.example", "b.example", "x.b.example"];
  expect(hosts.map((host) => jar.headerFor(`https://${host}/`))).toEqual([
    "a.example=1",
    "a.example=1",
    "",
    "b.example=1",
    "",
  ]);
});

const JOBS = {
  scrape: (url, options, dir) => scrape(url, { ...options, fields }).writeTo(join(dir, "out.csv")),
  links: (url, options, dir) => links(url, options).writeTo(join(dir, "out.csv")),
  search: (url, options, dir) => search(url, { ...options, term: "inside" }).writeTo(join(dir, "out.csv")),
  check: (url, options, dir) => check(url, options).writeTo(join(dir, "out.csv")),
  get: (url, options, dir) => get(url, options).writeTo(join(dir, "out.html")),
  crawl: (url, options, dir) => all(crawl(url, { ...options, collection: undefined, mode: "fallback", dir })),
  download: (url, options, dir) => all(download(url, { ...options, dir })),
  capture: (url, options, dir) => all(capture(url, { ...options, dir, tsa: "none" })),
};

test.each(Object.entries(JOBS))("%s sends both, and stores no secret that the site sets or echoes", async (_, job) => {
  const live = await serve(({ url, headers }, response) => {
    const echoes = {
      "x-seen": `got ${headers["x-club"]}`,
      "x-jar": encodeURIComponent(headers.cookie),
      "x-plain": "kept",
    };
    if (url !== "/") return response.writeHead(200, { ...HTML, ...echoes }).end("<h1>Inside</h1>");
    const set = { "set-cookie": "t=fresh-hush-1", "x-fresh": "fresh-hush-1" };
    response.writeHead(302, { ...echoes, ...set, location: "/in?t=fresh-hush-1&page=2" }).end();
  });
  const [dir, notices] = [scratchFolder(), []];
  const options = { header, cookies: cookieFile("cookie-hush"), archive: (await wayback([])).address };
  await job(`${live.url}/`, { ...options, collection: join(dir, "kept"), onNotice: (text) => notices.push(text) }, dir);
  const inside = live.requests.find(({ path }) => path === "/in?t=fresh-hush-1&page=2");
  expect(inside?.headers).toMatchObject({ "x-club": "header-hush", cookie: "s=cookie-hush; t=fresh-hush-1" });
  expect([...filesHolding(dir, /hush/), ...filesHolding(process.env.BACKTRAWL_CACHE, /hush/)]).toEqual([]);
  expect(notices.join()).not.toContain("hush");
  expect(filesHolding(dir, /Backtrawl-Private: yes[\s\S]*x-plain: kept/)).not.toEqual([]);
});

test.each(Object.entries(JOBS))("%s tells no archive of a page that it reads with credentials", async (_, job) => {
  const live = await site({});
  const open = await site({ "/": redirect(`${live.url.replace("127.0.0.1", "localhost")}/gone`) });
  const archive = await wayback(
    [`${live.url}/gone`, `${open.url}/`].map((url) => ({ url, timestamp: "20200101000000", body: "<h1>Old</h1>" })),
  );
  const ask = (url, options) =>
    job(url, { ...options, archive: archive.address, onFailure() {} }, scratchFolder()).catch(() => {});
  await ask(`${live.url}/gone`, { header });
  await ask(`${live.url}/gone`, { cookies: cookieFile("x") });
  // check asks the archive for the link as it was cited, which has no credentials.
  if (job !== JOBS.check) await ask(open.url, { cookies: cookieFile(["localhost\tFALSE\t/\tFALSE\t0\ts\tx"]) });
  expect(pick(live.requests, "path")).toContain("/gone");
  expect(archive.requests).toEqual([]);
});

test("an archive on the cookie's host gets none, whether it is asked by date or met as a site", async () => {
  const archive = await wayback([{ url: "http://a.example/", timestamp: "20200101000000", body: "<h1>Old</h1>" }]);
  const memento = `${archive.address}/20200101000000/http://a.example/`;
  const live = await site({ "/": redirect(memento) });
  const options = { header, cookies: cookieFile("cookie-hush"), fields };
  const dated = await all(scrape("http://a.example/", { ...options, at: "2020", archive: archive.address }));
  const met = await all(scrape([memento, live.url], options));
  expect(pick([...dated, ...met], "t")).toEqual(["Old", "Old", "Old"]);
  expect(JSON.stringify(pick(archive.requests, "headers"))).not.toContain("hush");
});

test("a header that names a type or an encoding costs no page, and other letters go as UTF-8", async () => {
  const live = await site({ "/": "<h1>Page</h1>" });
  const header = { Accept: "text/html", "Accept-Encoding": "zstd", "X-Name": "Łucja" };
  expect(String(await buffer(get(live.url, { header })))).toBe("<h1>Page</h1>");
  expect(pick(await all(scrape(live.url, { header, fields })), "t")).toEqual(["Page"]);
  expect(live.requests[0].headers["accept-encoding"]).toBe("identity");
  expect(Buffer.from(String(live.requests[0].headers["x-name"]), "latin1").toString()).toBe("Łucja");
});

test.each([
  [{ header: "Bearer hush" }, "a name, a colon and a value"],
  [{ header: ["A: b", "Bearer hush: x"] }, "--header number 2"],
  [{ header: "Authorization:" }, "all in quotes"],
  [{ header: "A: hush\r\nB: c" }, "one line"],
  [{ header: "Range: hush" }, "can't set range"],
  [{ cookies: "s=hush" }, "--header 'Cookie: name=value'"],
  [{ cookies: "nowhere.txt" }, "no such file"],
  [{ header, queue: "redis://127.0.0.1:1" }, "--shard"],
])("%j is refused with a remedy, and without the secret", async (options, remedy) => {
  for (const rows of [
    scrape("http://127.0.0.1:1/", { ...options, fields }),
    crawl("http://127.0.0.1:1/", { ...options, dir: scratchFolder() }),
  ]) {
    const error = await all(rows).catch((error) => error);
    expect(error).toMatchObject({ name: "UsageError", message: expect.stringContaining(remedy) });
    expect(error.message).not.toContain("hush");
  }
});

test("a file with no cookie that still holds is refused", async () => {
  const run = (lines) => all(scrape("http://127.0.0.1:1/", { cookies: cookieFile(lines), fields }));
  await expect(run(["a.example\tFALSE\t/\tFALSE\t1000\ts\tx"])).rejects.toThrow(
    /All cookies in .* have expired. Log in again/,
  );
  await expect(run(["# Netscape HTTP Cookie File"])).rejects.toThrow("holds no cookies");
});

test("a command that lacks the flag doesn't repeat its value", async () => {
  const { code, stderr } = await shell().run(["mementos", "a.example", "--header=X-Club: hush"]);
  expect(code).toBe(2);
  expect(stderr).toContain("unknown option '--header'");
  expect(stderr).not.toContain("hush");
});
