import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import {
  calendar,
  capture,
  crawl,
  download,
  get,
  graph,
  links,
  mementos,
  publish,
  scrape,
  seal,
  search,
} from "../../dist/index.js";
import { items, KEYS, REASON, rmorie } from "../support/depositories.js";
import { folderWith, manifestOf } from "../support/evidence.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { cookieFile } from "../support/members.js";
import { site } from "../support/server.js";

const fields = { t: "h1" };
const header = "X-Club: hush";
let url: string;
let item: Awaited<ReturnType<typeof items>>;
let morie: Awaited<ReturnType<typeof rmorie>>;

beforeEach(async () => {
  url = (await site({ "/": '<h1>Inside</h1><a href="http://a.example/">x</a>' })).url;
  [item, morie] = [await items(), await rmorie()];
  for (const [name, value] of Object.entries({ ...KEYS, ...item.env, ...morie.env })) vi.stubEnv(name, value);
});

/** A private collection, elsewhere and without its working state. */
async function keptWarc() {
  const collection = scratchFolder();
  await all(links(url, { header, collection }));
  return join(collection, "archive");
}

async function privateTable() {
  const path = join(scratchFolder(), "links.csv");
  await links(url, { header }).writeTo(path);
  return path;
}

const MADE = {
  "a collection": (dir) => all(links(url, { header, collection: dir })),
  "a WARC that was copied alone": async (dir) => cpSync(await keptWarc(), dir, { recursive: true }),
  "a table": (dir) => scrape(url, { cookies: cookieFile("x"), fields }).writeTo(join(dir, "t.parquet")),
  "a table of a URL with a password": (dir) =>
    scrape(url.replace("//", "//a:b@"), { fields }).writeTo(join(dir, "t.csv")),
  "a crawl's tables": async (dir) => {
    await all(crawl(url, { header, dir }));
    for (const name of ["archive", "indexes"]) rmSync(join(dir, name), { recursive: true });
  },
  "a download": (dir) => all(download(url, { header, dir })),
  "a download's WACZ": (dir) => all(download(url, { header, dir: scratchFolder(), wacz: join(dir, "a.wacz") })),
  "a download of kept pages": async (dir) => all(download(await keptWarc(), { dir })),
  "a file from get": (dir) => get(url, { header }).writeTo(join(dir, "page.html")),
  "a capture": (dir) => all(capture(url, { header, dir, tsa: "none" })),
  "a table of kept pages": async (dir) => links(await keptWarc()).writeTo(join(dir, "t.csv")),
  "a table of a kept page, by date": async (dir) =>
    scrape(url, { archive: await keptWarc(), at: new Date(), fields }).writeTo(join(dir, "t.csv")),
  "a table of downloaded pages": async (dir) => {
    const saved = scratchFolder();
    await all(download(url, { header, dir: saved }));
    await scrape(saved, { fields }).writeTo(join(dir, "t.csv"));
  },
  "a list of a collection's captures": async (dir) =>
    mementos(join(await keptWarc(), "..")).writeTo(join(dir, "t.csv")),
  "a heat map of a collection's captures": async (dir) =>
    calendar(join(await keptWarc(), "..")).writeTo(join(dir, "t.svg")),
  "a chart of counts": async (dir) =>
    search(await keptWarc(), { term: "inside", by: "year" }).writeTo(join(dir, "t.svg")),
  "a graph of a private table": async (dir) => graph(await privateTable()).writeTo(join(dir, "g.gexf")),
  "a graph of kept pages": async (dir) => graph(await keptWarc()).writeTo(join(dir, "g.csv")),
};

test.each(Object.entries(MADE))("%s is published only when asked, wherever its folder has gone", async (_, make) => {
  const [first, moved] = [scratchFolder(), scratchFolder()];
  await make(first);
  cpSync(first, join(moved, "part"), { recursive: true });
  await seal(moved, { tsa: "none" });
  for (const name of readdirSync(moved, { recursive: true })) {
    if (String(name).endsWith(".backtrawl")) rmSync(join(moved, String(name)), { recursive: true, force: true });
  }
  const refusal = /with credentials, and this upload is public. Say which you mean with --visibility/;
  if (make === MADE["a capture"]) await expect(all(publish(first, { item: "study" }))).rejects.toThrow(refusal);
  await expect(all(publish(moved, { item: "study" }))).rejects.toThrow(refusal);
  expect(item.requests).toEqual([]);
  await all(publish(moved, { item: "study", visibility: "public" }));
  expect([...item.stored.keys()].join()).toContain("part/");
});

test("a table that is replaced with public rows is public, and so is one for which no credentials were sent", async () => {
  const dir = scratchFolder();
  await links(url, { header }).writeTo(join(dir, "a.csv"));
  await links(url).writeTo(join(dir, "a.csv"), { force: true });
  await links(url, { cookies: cookieFile(["a.example\tFALSE\t/\tFALSE\t0\ts\tx"]) }).writeTo(join(dir, "b.csv"));
  await seal(dir, { tsa: "none" });
  expect(manifestOf(dir).files.map(({ file, visibility }) => [file, visibility])).toEqual([
    ["a.csv", undefined],
    ["b.csv", undefined],
  ]);
});

test("capture uploads nothing that it reads with credentials, unless it is told who may see it", async () => {
  const options = { header, tsa: "none", upload: "rmorie", reason: REASON };
  await expect(all(capture(url, { ...options, dir: scratchFolder() }))).rejects.toThrow("--visibility");
  const open = await site({ "/": { status: 302, headers: { location: url.replace("127.0.0.1", "localhost") } } });
  const cookies = cookieFile(["localhost\tFALSE\t/\tFALSE\t0\ts\tx"]);
  const redirected = capture(open.url, { ...options, header: undefined, cookies, dir: scratchFolder() });
  await expect(all(redirected)).rejects.toThrow("--visibility");
  expect(morie.requests).toEqual([]);
  const [row] = await all(capture(url, { ...options, visibility: "private", dir: scratchFolder() }));
  expect(row.status).toBe("archived");
});

test("a cookie file that was sealed with a folder is never sent", async () => {
  const dir = folderWith({ "notes.txt": "# Notes\n", "session.txt": "a.example\tFALSE\t/\tFALSE\t0\ts\thush\n" });
  await seal(dir, { tsa: "none" });
  const notices = [];
  await all(publish(dir, { item: "study", visibility: "public", all: true, onNotice: (text) => notices.push(text) }));
  expect([...item.stored.values()].join()).not.toContain("hush");
  expect([...item.stored.keys()].join()).toContain("notes.txt");
  expect(notices).toContain("session.txt is a cookie file, which is never sent.");
});
