import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { capture, crawl, LoggedOutError, scrape } from "../../dist/index.js";
import { csv, pick } from "../support/command.js";
import { manifestOf } from "../support/evidence.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { cookieFile, FORM, filesHolding, HTML } from "../support/members.js";
import { serve, site } from "../support/server.js";

const NAMES = ["1", "2", "3", "4", "5"];
const drawn = { render: true, fields: { t: "h1" }, connections: 1, onFailure() {} };
const titlesIn = (...parts) => pick(csv(readFileSync(join(...parts))), "t");

/** Every page is the same shell, which draws a form when its data is refused. The session `old` opens the first two. */
function app() {
  const shell = `<body><script>fetch("/data" + location.pathname).then((r) => r.json()).then(({ html }) => {
    document.body.innerHTML = html ?? ${JSON.stringify(FORM)} })</script>`;
  return serve(({ url, headers: { cookie = "" } }, response) => {
    if (url === "/robots.txt") return response.writeHead(404).end();
    if (!url.startsWith("/data/")) return response.writeHead(200, HTML).end(shell);
    const number = Number(url.slice(6));
    const links = number === 1 ? NAMES.map((name) => `<a href="/${name}">x</a>`).join("") : "";
    const isKnown = cookie.includes("s=fresh") || (cookie.includes("s=old") && number <= 2);
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify(isKnown ? { html: `<h1>${number}</h1>${links}` } : {}));
  });
}

test("a form that a script draws breaks a scrape off, and a new login completes it", async () => {
  const { url } = await app();
  const output = join(scratchFolder(), "out.csv");
  const urls = NAMES.map((name) => `${url}/${name}`);
  const run = (session) => scrape(urls, { ...drawn, cookies: cookieFile(session) }).writeTo(output, { resume: true });
  await expect(run("old")).rejects.toThrow(LoggedOutError);
  expect(titlesIn(output)).toEqual(["1", "2"]);
  await run("fresh");
  expect(titlesIn(output)).toEqual(NAMES);
}, 180_000);

test("so it does a crawl, whose collection then gives no row of the form", async () => {
  const { url } = await app();
  const dir = scratchFolder();
  const run = (session) => all(crawl(`${url}/1`, { ...drawn, cookies: cookieFile(session), dir }));
  await expect(run("old")).rejects.toThrow(LoggedOutError);
  expect(titlesIn(dir, "extracted.csv")).toEqual(["1", "2"]);
  await run("fresh");
  expect(titlesIn(dir, "extracted.csv")).toEqual(NAMES);
  expect(
    pick(await all(scrape(dir, drawn)), "t")
      .filter(Boolean)
      .sort(),
  ).toEqual(NAMES);
}, 180_000);

test("what a person saw with credentials is sealed as private, and a drawn form is not sealed", async () => {
  const { url } = await app();
  const [dir, cookies] = [scratchFolder(), cookieFile("old")];
  await all(capture(`${url}/1`, { render: true, cookies, dir, tsa: "none" }));
  const pages = manifestOf(dir).files.filter(({ file }) => file.startsWith("files/"));
  expect(pick(pages, "visibility")).toEqual(["private", "private", "private"]);
  await expect(all(capture(`${url}/3`, { render: true, cookies, dir, tsa: "none", onFailure() {} }))).rejects.toThrow(
    LoggedOutError,
  );
  expect(manifestOf(dir).files.filter(({ file }) => file.startsWith("files/"))).toEqual(pages);
}, 180_000);

test("a drawn page's own requests get the credentials, and neither its third parties nor their requests do", async () => {
  const pages = {};
  const [own, other] = [await site(pages), await site(pages)];
  const foreign = other.url.replace("127.0.0.1", "localhost");
  const post = (path) => `fetch("${own.url}${path}", { method: "POST", mode: "no-cors" })`;
  pages["/"] = `<h1></h1><script src="${other.url}/port.js"></script><iframe src="${foreign}/frame"></iframe>
    <script>${post("/own")}; document.querySelector("h1").append(document.cookie)</script>`;
  pages["/frame"] = `<script>${post("/framed")}</script>`;
  pages["/stranger"] = `<h1>Stranger</h1><script>${post("/forged")}</script>`;
  const cookies = cookieFile([
    "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\ts\tcookie-hush",
    "127.0.0.1\tFALSE\t/\tFALSE\t0\tcsrf\t1",
  ]);
  const collection = scratchFolder();
  const options = { ...drawn, header: "X-Club: header-hush", cookies, collection };
  expect(pick(await all(scrape([own.url, { target: `${foreign}/stranger` }], options)), "t")).toEqual([
    "csrf=1",
    "Stranger",
  ]);
  const sent = [...own.requests, ...other.requests].map(({ path, headers }) => [
    path,
    [headers["x-club"], headers.cookie],
  ]);
  const both = ["header-hush", "s=cookie-hush; csrf=1"];
  const none = [undefined, undefined];
  expect(Object.fromEntries(sent)).toEqual({
    "/": both,
    "/own": both,
    "/port.js": [undefined, both[1]],
    ...{ "/frame": none, "/framed": none, "/stranger": none, "/forged": none },
  });
  expect(filesHolding(collection, /hush/)).toEqual([]);
}, 180_000);

test("a password in the URL goes with the page's requests to its own origin, and to no other page's", async () => {
  const other = await site({});
  const shell = `<h1></h1><script src="${other.url}/far.js"></script><script src="/app.js"></script>`;
  const app = `fetch("/data", { method: "POST" }).then((r) => r.text()).then((t) => document.querySelector("h1").append(t))`;
  const own = await serve(({ url, headers: { authorization = "" } }, response) => {
    const [user] = atob(authorization.slice("Basic ".length)).split(":");
    if (!user && url !== "/open" && url !== "/app.js") return response.writeHead(401).end("Nobody");
    const type = url === "/app.js" ? { "content-type": "text/javascript" } : HTML;
    response.writeHead(200, type).end({ "/app.js": app, "/data": user }[url] ?? shell);
  });
  const by = (user) => `${own.url.replace("//", `//${user}:hush@`)}/${user}`;
  const [collection, dir] = [scratchFolder(), scratchFolder()];
  const urls = [by("ann"), by("bob"), `${own.url}/open`];
  for (const offline of [false, true]) {
    const rows = await all(scrape(urls, { ...drawn, collection, offline }));
    expect(pick(rows, "t")).toEqual(["ann", "bob", "Nobody"]);
  }
  await all(capture(by("cyd"), { render: true, dir, tsa: "none", onFailure() {} }));
  expect(filesHolding(dir, /<h1>cyd/)).toHaveLength(1);
  expect(new Set(other.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([undefined]));
  const secret = new RegExp(["hush", "Basic "].join("|"));
  expect([...filesHolding(collection, secret), ...filesHolding(dir, secret)]).toEqual([]);
}, 180_000);

test("with a header that is no login, a drawn form and refused data give the rows that a stranger gets", async () => {
  const live = await site({
    "/": `<h1></h1><a href="/form">x</a><script>fetch("/me").then((r) => document.querySelector("h1").append(r.status))</script>`,
    "/me": { status: 401 },
    "/form": `<body><script>document.body.innerHTML = ${JSON.stringify(FORM)}</script>`,
  });
  const [dir, collection, header] = [scratchFolder(), scratchFolder(), "Accept-Language: de"];
  await all(crawl(live.url, { ...drawn, header, dir }));
  expect(titlesIn(dir, "extracted.csv")).toEqual(["401", "Please sign in"]);
  for (const options of [{ header }, { offline: true }]) {
    const rows = await all(scrape(`${live.url}/form`, { ...drawn, ...options, collection }));
    expect(pick(rows, "t")).toEqual(["Please sign in"]);
  }
}, 180_000);
