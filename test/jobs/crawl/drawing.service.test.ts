import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scrape } from "../../../dist/index.js";
import { responsesIn } from "../../collection/kept.js";
import { pick, shell } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { all } from "../../support/lists.js";
import { redisServer, startWorker } from "../../support/redis.js";
import { serve, site } from "../../support/server.js";
import { wayback } from "../../support/wayback.js";
import { crawled, pathOf, text } from "./sites.js";

const SHELL = '<div id="app"></div><script src="/app.js"></script>';
const DRAW = `.then((r) => r.json()).then(({ title, links }) => {
  app.innerHTML = "<h1>" + title + "</h1>" + links.map((to) => "<a href=" + to + ">link</a>").join("") })`;
const script = (body) => ({ headers: { "content-type": "text/javascript" }, body });
const RENDER = { render: true, fields: { t: "h1" } };
const count = ({ requests }, path) => requests.filter((request) => request.path === path).length;
const again = async (dir) => all(scrape(dir, { ...RENDER, threads: 1, onFailure() {} }));
const cells = (rows) => pick(rows, "url", "date", "t").sort();

/** Every page is the same shell, and POSTs its path, the time and a random number. `gate` sees each POST first. */
function app(size, gate: (number: number, reply) => unknown = () => false) {
  const body = "JSON.stringify({ path: location.pathname, sent: Date.now(), r: Math.random() })";
  return serve(async (_, reply, { path, method, body: sent }) => {
    if (path === "/robots.txt") return reply.writeHead(404).end();
    if (path === "/app.js") return reply.end(`fetch("/api", { method: "POST", body: ${body} })${DRAW}`);
    if (method === "GET") return reply.writeHead(200, { "content-type": "text/html" }).end(SHELL);
    const number = Number(JSON.parse(String(sent)).path.slice(1));
    if (await gate(number, reply)) return;
    const links = [1, 2, 3].map((child) => number * 3 + child).filter((child) => child < size);
    reply.end(JSON.stringify({ title: `P${number}`, links }));
  });
}
const titles = (size) => Array.from({ length: size }, (_, number) => `P${number}`);

test("drawn links are followed, the script is kept once, and the folder gives the same rows with no site", async () => {
  const live = await app(8);
  const { dir, table, failures, rows } = await crawled(live.url, { ...RENDER, htmlFiles: true });
  expect(failures).toEqual([]);
  expect(pick(table("extracted.csv"), "t")).toEqual(titles(8));
  expect(readFileSync(join(dir, rows[1].html_file), "utf8")).toContain("<h1>P1</h1>");
  expect(count(live, "/app.js")).toBe(1);
  expect(pick(await responsesIn(dir), "url").filter((url) => url.endsWith("/app.js"))).toHaveLength(1);
  const asked = live.requests.length;
  const scraped = await again(dir);
  expect(cells(scraped)).toEqual(cells(table("extracted.csv")));
  expect(pick(scraped, "error").filter(Boolean)).toEqual([]);
  const offline = await crawled(live.url, { ...RENDER, offline: true, collection: dir });
  expect(offline.table("extracted.csv")).toEqual(table("extracted.csv"));
  expect(live.requests).toHaveLength(asked);
});

test("data that depends on the page is each page's own, and fragments and foreign frames are no rows", async () => {
  const other = await site({ "/ad": "<h1>Ad</h1>" });
  const body = `<div id="app"></div><a href="/b"></a><a href="/hop"></a>
    <iframe src="${other.url.replace("127.0.0.1", "localhost")}/ad"></iframe>
    <script>fetch("/current").then((r) => r.text()).then((html) => { app.innerHTML = html })</script>`;
  const live = await site({
    "/": body,
    "/b": body,
    "/hop": '<h1>Hop</h1><script>location.replace("/c")</script>',
    "/c": "<h1>C</h1>",
    "/current": ({ headers }, reply) =>
      reply.writeHead(200, { "content-type": "text/html" }).end(`<h1>for ${pathOf(headers.referer)}</h1>`),
  });
  const { dir, table } = await crawled(live.url, RENDER);
  expect(pick(table("extracted.csv"), "t")).toEqual(["for /", "for /b", "Hop", "C"]);
  expect(count(live, "/c")).toBe(1);
  expect(cells(await again(dir))).toEqual(cells(table("extracted.csv")));
});

test("a script that depends on the page is each page's own, also when the folder is read", async () => {
  const body =
    '<h1></h1><a href="/a"></a><a href="/b"></a><a href="/c"></a><a href="/d"></a><script src="/own.js"></script>';
  const own = ({ headers }, reply) =>
    reply
      .writeHead(200, { "cache-control": "no-store" })
      .end(`document.querySelector("h1").append("${pathOf(headers.referer)}")`);
  const paths = ["/", "/a", "/b", "/c", "/d"];
  const live = await site({ ...Object.fromEntries(paths.map((path) => [path, body])), "/own.js": own });
  const { dir, table } = await crawled(live.url, RENDER);
  expect(pick(table("extracted.csv"), "t")).toEqual(paths);
  expect(cells(await again(dir))).toEqual(cells(table("extracted.csv")));
});

test.each(["GET", "POST"])("a folder gives a page's %s no answer that was meant for another", async (method) => {
  const body = `<h1></h1><a href="/busy"></a><script>
    const ask = (n) => fetch("/data", { method: "${method}", headers: { "x-part": n } }).then((r) => (r.ok ? r.text() : "x"), () => "x");
    Promise.all([ask(1), ask(2)]).then((texts) => document.querySelector("h1").append(texts))</script>`;
  const data = ({ headers: { referer, "x-part": part } }, reply) =>
    setTimeout(() => reply.writeHead(pathOf(referer) === "/" ? 200 : 503).end(part), part === "1" ? 300 : 0);
  const { dir, table } = await crawled((await site({ "/": body, "/busy": body, "/data": data })).url, RENDER);
  expect(pick(table("extracted.csv"), "t")).toEqual(["1,2", "x,x"]);
  const scraped = await again(dir);
  expect(cells(scraped)).toEqual(cells(table("extracted.csv")));
  expect(pick(scraped, "error").filter(Boolean)).toEqual([expect.stringContaining("kept only for other pages")]);
});

test("robots.txt holds for a page's requests, and the page says what it lacks", async () => {
  const live = await site({
    "/robots.txt": text("User-agent: *\nDisallow: /api"),
    "/": `<h1>Home</h1>${SHELL}`,
    "/app.js": script(`fetch("/api")${DRAW}`),
  });
  const { rows, failures } = await crawled(live.url, RENDER);
  expect(count(live, "/api")).toBe(0);
  expect(rows[0].error).toMatch(/drawn without .*\/api.*robots\.txt/);
  expect(failures).toHaveLength(1);
});

test("data that failed for now is asked for by the same command, and nothing else is", async () => {
  let isDown = true;
  const live = await app(5, (number, reply) => isDown && number === 1 && reply.writeHead(500).end());
  const first = await crawled(live.url, RENDER);
  expect(first.byPath["/1"].error).toMatch(/status 500/);
  expect(first.notices.join()).toMatch(/1 had a temporary failure/);
  isDown = false;
  const asked = live.requests.length;
  const { table, failures } = await crawled(live.url, { ...RENDER, dir: first.dir });
  expect(failures).toEqual([]);
  expect(pick(table("extracted.csv"), "t")).toEqual(titles(5));
  const later = pick(live.requests.slice(asked), "path").filter((path) => path !== "/robots.txt");
  expect(later.sort()).toEqual(["/4", "/api", "/api"]);
  expect(cells(await again(first.dir))).toEqual(cells(table("extracted.csv")));
});

test("a page that hangs fails alone, and the links that it was served with are followed", async () => {
  const live = await site({ "/": '<a href="/b">b</a><script>for (;;);</script>', "/b": "<h1>B</h1>" });
  const { byPath, table } = await crawled(live.url, { ...RENDER, timeout: 3 });
  expect(byPath["/"].error).toMatch(/kept the browser busy/);
  expect(pick(table("extracted.csv"), "url")).toEqual([`${live.url}/b`]);
});

test("with --assets, images that scripts add are kept once, and frames give no rows", async () => {
  const live = await site({
    "/site/": `<h1>Home</h1><iframe src="/frame"></iframe><script>new Image().src = "/a.png";
      document.body.append(Object.assign(new Image(), { src: "/b.png" }), Object.assign(new Image(), { src: "/c.png" }))</script>`,
    "/frame": "<p>Frame</p>",
    "/a.png": text("a"),
    "/b.png": text("b"),
  });
  const { dir } = await crawled(`${live.url}/site/`, { ...RENDER, assets: true, exclude: "c\\.png" });
  expect(["/a.png", "/b.png", "/c.png", "/frame"].map((path) => count(live, path))).toEqual([1, 1, 0, 1]);
  expect(pick(await again(dir), "t")).toEqual(["Home"]);
});

const past = (host) =>
  [1, 20].flatMap((day, number) => {
    const timestamp = `201606${String(day).padStart(2, "0")}000000`;
    const data = JSON.stringify({ title: `${host} on day ${day}`, links: ["/1"] });
    return [
      { url: `http://${host}/${number || ""}`, timestamp, body: SHELL },
      { url: `http://${host}/data.json`, timestamp, type: "application/json", body: data },
    ];
  });
const scripts = (host) => [
  { url: `http://${host}/app.js`, timestamp: "20160605000000", status: 302, location: "http://cdn.example/app.js" },
];
const SHARED = {
  url: "http://cdn.example/app.js",
  timestamp: "20160605000000",
  type: "text/javascript",
  body: `fetch("/data.json")${DRAW}`,
};

test("an archived crawl draws each page from its own time, and so does its folder", async () => {
  const archive = await wayback([...past("a.example"), ...scripts("a.example"), SHARED]);
  const { dir, table, failures } = await crawled("a.example", {
    ...RENDER,
    at: "2016-06-10",
    archive: archive.address,
  });
  expect(failures).toEqual([]);
  expect(pick(table("extracted.csv"), "t")).toEqual(["a.example on day 1", "a.example on day 20"]);
  expect(pick(await responsesIn(dir), "url").filter((url) => url === SHARED.url)).toHaveLength(1);
  const asked = archive.requests.length;
  expect(cells(await again(dir))).toEqual(cells(table("extracted.csv")));
  expect(archive.requests).toHaveLength(asked);
});

test("workers and shards draw their own sites", async () => {
  const hosts = ["a.example", "b.example"];
  const archive = await wayback([...hosts.flatMap(past), ...hosts.flatMap(scripts), SHARED]);
  const [redis, sh] = [await redisServer(), shell(archive.env)];
  await startWorker(sh, redis.url);
  const crawl = (...flags) => sh.run(["crawl", ...hosts, "--at", "2016-06-10", "--render", "-f", "t=h1", ...flags]);
  const queued = await crawl("-d", "out", "--queue", redis.url);
  expect(queued.code, queued.stderr).toBe(0);
  const rows = sh.table("out/extracted.csv");
  expect(pick(rows, "t")).toEqual(hosts.flatMap((host) => [`${host} on day 1`, `${host} on day 20`]));
  await crawl("-d", "second", "--shard", "2/2");
  expect(sh.table("second/extracted.csv")).toEqual(rows.slice(2));
});

test("a killed crawl goes on, with each row and each answer once", async () => {
  let isHeld = true;
  let isReached = false;
  const live = await app(8, (number) => {
    isReached ||= number === 5;
    return isHeld && number === 5;
  });
  const sh = shell();
  const command = ["crawl", live.url, "-d", "out", "--render", "-f", "t=h1"];
  await sh.start(command).stopWhen(() => isReached);
  isHeld = false;
  const plain = await sh.run(command.filter((word) => word !== "--render"));
  expect(plain).toMatchObject({ code: 2, stderr: expect.stringContaining("other settings: --render") });
  const { code, stderr } = await sh.run(command);
  expect(code, stderr).toBe(0);
  expect(pick(sh.table("out/extracted.csv"), "t")).toEqual(titles(8));
  const kept = pick(await responsesIn(sh.path("out")), "url").map(pathOf);
  expect(kept.filter((path) => path === "/api")).toHaveLength(8);
  expect(count(live, "/app.js")).toBe(1);
});

test("with no browser, nothing is written", async () => {
  const sh = shell({ BACKTRAWL_BROWSER: join(scratchFolder(), "none") });
  const { code, stderr } = await sh.run(["crawl", "http://127.0.0.1:1/", "-d", "out", "--render"]);
  expect(code, stderr).toBe(2);
  expect(() => sh.read("out")).toThrow(/ENOENT/);
});

test.each([
  ["draws a form", (reply) => reply.end('{"form":true}')],
  ["goes to the login page", (reply) => reply.end('{"leave":true}')],
  ["only gets 401", (reply) => reply.writeHead(401).end("{}")],
])("an app that %s once the login has ended breaks off, and goes on with a new one", async (_, refuse) => {
  const form = '<form action="/login"><input name="user"><input type="password" name="password"></form>';
  const body = `<div id="app"></div><script>fetch("/data" + location.pathname).then((r) => r.json()).then((d) => {
    if (d.leave) location.href = "/login";
    else app.innerHTML = d.form ? '${form}' : "<h1>" + d.title + "</h1><a href=" + d.next + ">next</a>" })</script>`;
  let left = 2;
  const live = await serve((request, reply, { path }) => {
    if (path === "/robots.txt") return reply.writeHead(404).end();
    if (!path.startsWith("/data/")) return reply.writeHead(200, { "content-type": "text/html" }).end(body);
    const number = Number(path.slice(6));
    reply.setHeader("content-type", "application/json");
    if (!request.headers["x-member"] || left-- <= 0) return refuse(reply);
    reply.end(JSON.stringify({ title: `P${number}`, next: number < 3 ? `/${number + 1}` : "/" }));
  });
  const options = { ...RENDER, dir: join(scratchFolder(), "out"), header: "X-Member: secret" };
  await expect(crawled(live.url, options)).rejects.toThrow(/asks for a login/);
  left = Infinity;
  const { table, failures } = await crawled(live.url, options);
  expect(failures).toEqual([]);
  expect(pick(table("extracted.csv"), "t")).toEqual(titles(4));
  expect(cells(await again(options.dir))).toEqual(cells(table("extracted.csv")));
});

test("an app's routes are pages of their own, from one request for the app", async () => {
  const live = await site({
    "/": `<h1></h1><a href="#/">a</a><a href="#top">b</a><a href="#/news">c</a><a href="#!about">d</a><a href="#/admin">e</a>
      <script>document.querySelector("h1").textContent = location.hash || "Home"</script>`,
  });
  const { dir, table, skipped } = await crawled(`${live.url}/#/start`, { ...RENDER, exclude: "admin" });
  expect(pick(table("extracted.csv"), "t")).toEqual(["#/start", "Home", "#/news", "#!about"]);
  expect(pick(table("pages.csv"), "url").map(pathOf)).toEqual(["/#/start", "/", "/#/news", "/#!about"]);
  expect(skipped).toEqual({ "/#/admin": "excluded" });
  expect(count(live, "/")).toBe(1);
  expect(cells(await again(dir))).toEqual(cells(table("extracted.csv")));
});
