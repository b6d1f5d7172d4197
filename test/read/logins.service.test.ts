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
