import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { capture, scrape, seal, verify } from "../../../dist/index.js";
import { responsesIn } from "../../collection/kept.js";
import { pick, shell } from "../../support/command.js";
import { items, KEYS } from "../../support/depositories.js";
import { manifestOf, put } from "../../support/evidence.js";
import { scratchFolder } from "../../support/folder.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";

const app = (
  data,
  height = 2000,
) => `<!doctype html><body style="margin:0"><div id="app" style="height:${height}px"></div>
  <img src="/logo.svg" style="position:absolute;top:0"><script>fetch("${data}").then((r) => r.text()).then((text) => {
  app.innerHTML = "<h1 style=margin:0>" + text + location.hash + "</h1>" })</script>`;
const PAGES = {
  "/news": app("/data"),
  "/data": "Drawn",
  "/logo.svg": { headers: { "content-type": "image/svg+xml" }, body: '<svg xmlns="http://www.w3.org/2000/svg"/>' },
  "/table.csv": { headers: { "content-type": "text/csv" }, body: "a,b" },
};
const sizeOf = (png: Buffer) => [png.readUInt32BE(16), png.readUInt32BE(20)];
const problemsIn = async (dir) => (await verify(dir, { digestsOnly: true })).problems;

async function captured(urls, options = {}) {
  const [dir, failures] = [options.dir ?? scratchFolder(), []];
  const onFailure = (failure) => failures.push(failure);
  const rows = await all(capture(urls, { dir, render: true, tsa: "none", onFailure, ...options }));
  return { dir, rows, failures, read: (file) => readFileSync(join(dir, file)) };
}

test("a page is sealed as served, as drawn and as a picture, with what it needed in the WARC", async () => {
  const live = await site(PAGES);
  const { dir, rows, failures, read } = await captured([`${live.url}/news`, `${live.url}/table.csv`]);
  expect(failures).toEqual([]);
  expect(pick(rows, "file", "rendered", "screenshot", "error")).toEqual([
    ["files/news.html", "files/news.rendered.html", "files/news.png", null],
    ["files/table.csv", null, null, null],
  ]);
  expect(String(read("files/news.html"))).toBe(PAGES["/news"]);
  expect(String(read("files/news.rendered.html"))).toContain(">Drawn</h1>");
  expect(sizeOf(read("files/news.png"))[1]).toBe(2000);
  const paths = pick(await responsesIn(dir), "url").map((url) => url.slice(live.url.length));
  expect(paths.sort()).toEqual(Object.keys(PAGES).sort());
  expect(await problemsIn(dir)).toEqual([]);

  put(dir, { "notes.txt": "Later" });
  await seal(dir, { tsa: "none" });
  const drawn = manifestOf(dir).files.filter(({ rendered_from }) => rendered_from === "files/news.html");
  expect(pick(drawn, "url", "mime")).toEqual([
    [null, "text/html"],
    [null, "image/png"],
  ]);
  const asked = live.requests.length;
  expect(pick(await all(scrape(dir, { render: true, fields: { t: "h1" } })), "t")).toEqual(["Drawn"]);
  expect(live.requests).toHaveLength(asked);
});

test("a page that lacks its data, is too long or hangs says so, and is kept as served", async () => {
  const live = await site({
    ...PAGES,
    "/lacking": app("/lost"),
    "/long": app("/data", 40_000),
    "/hang": "<script>for(;;);</script>",
  });
  const urls = ["/lacking", "/long", "/hang"].map((path) => live.url + path);
  const { dir, rows, failures, read } = await captured(urls, { timeout: 15, warc: false });
  const errors = [/without .*\/lost.* 404/, /first 16,384 pixels/, /kept the browser busy/];
  expect(pick(rows, "error")).toEqual(errors.map((error) => expect.stringMatching(error)));
  expect(pick(failures, "input")).toEqual(urls);
  expect(pick(rows, "status")).toEqual(["captured", "captured", "captured"]);
  expect(sizeOf(read(rows[1].screenshot))[1]).toBe(16_384);
  const flawed = manifestOf(dir).files.filter(({ flaw }) => flaw);
  expect(pick(flawed, "file")).toEqual([rows[0].rendered, rows[0].screenshot, rows[1].screenshot]);
  expect(await problemsIn(dir)).toEqual([]);
});

test("a picture says which image failed, but not which one the site doesn't have", async () => {
  const live = await site({
    "/": '<h1>A</h1><img src="/gone.png"><img src="/down.png?v=1">',
    "/down.png?v=1": { status: 500 },
  });
  const { rows } = await captured(live.url);
  expect(rows[0].error).toBe(
    `The screenshot lacks ${live.url}/down.png, which could not be fetched. Capture the page again later.`,
  );
});

test("a killed capture goes on with the pages that it has drawn, and an item gets all three files", async () => {
  let isHeld = true;
  const live = await site({
    ...PAGES,
    "/slow": (_, reply) => isHeld || reply.writeHead(200, { "content-type": "text/html" }).end(app("/data")),
  });
  const item = await items();
  const sh = shell({ ...KEYS, ...item.env });
  const command = ["capture", `${live.url}/news#top`, `${live.url}/slow`, "-d", "out", "--render", "--tsa", "none"];
  await sh.start(command).stopWhen(() => existsSync(sh.path("out/files/news.png")));
  isHeld = false;
  const rows = await sh.rows([...command, "--item", "drawn-pages"]);
  expect(pick(rows, "screenshot", "status")).toEqual([
    ["files/news.png", "uploaded"],
    ["files/slow.png", "uploaded"],
  ]);
  expect(String(sh.read("out/files/news.rendered.html"))).toContain("Drawn#top");
  expect(live.requests.filter(({ path }) => path === "/news")).toHaveLength(1);
  const sent = pick(item.requests, "path").map((path) => path.split("/").at(-1));
  expect(sent).toEqual(expect.arrayContaining(["news.html", "news.rendered.html", "news.png"]));
  expect(await problemsIn(sh.path("out"))).toEqual([]);
});

test("the drawn files of a page that was read with credentials are private", async () => {
  const live = await site(PAGES);
  const { dir } = await captured(`${live.url}/news`, { header: "X-Member: secret" });
  const own = manifestOf(dir).files.filter(({ file }) => file.startsWith("files/"));
  expect(pick(own, "visibility")).toEqual(["private", "private", "private"]);
});
