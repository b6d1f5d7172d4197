import { hash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { download } from "../../../dist/index.js";
import { pick } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import { revisit, scratchFile, warc } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";
import { held, JUNE, LOST, target } from "./sites.js";

const HISTORY = [
  held("/", "2009", undefined, "20090101000000"),
  held("/", "2010", undefined, "20100301000000"),
  held("/", "Error", undefined, "20100701000000", { status: 500 }),
  held("/", "For sale", undefined, "20200101000000"),
  held("/casino", "Spam", undefined, "20200101000000"),
  held("/gone", "Not found", undefined, JUNE, { status: 404 }),
  held("/a.pdf", "%PDF-1", "application/pdf"),
];

test("a wildcard with a date gives each URL's nearest good capture, and leaves out those that have none", async () => {
  const archive = await wayback(HISTORY);
  const { run, files, failures } = target({ archive: archive.address });
  const rows = await run("lost.example/*", { at: "2010", within: "2y" });
  expect(files()).toEqual({ "lost.example/index.html": "2010", "lost.example/a.pdf": "%PDF-1" });
  expect(rows[0]).toEqual({
    ...{ url: LOST, date: "2010-03-01T00:00:00Z", read_from: archive.memento("20100301000000", LOST) },
    ...{ file: "lost.example/index.html", sha256: hash("sha256", "2010"), bytes: 4, error: null },
  });
  expect(failures).toEqual([]);
});

test("a scope with no date gives each URL's newest, and a range gives folders by timestamp", async () => {
  const { address } = await wayback(HISTORY);
  const newest = target({ archive: address });
  await newest.run("lost.example", { scope: "host", mime: "text/*" });
  expect(newest.files()).toEqual({ "lost.example/index.html": "For sale", "lost.example/casino.html": "Spam" });
  const ranged = target({ archive: address });
  await ranged.run("lost.example/*", { from: "2009", to: "2010", per: "year", match: "E/$", ignoreCase: true });
  expect(ranged.files()).toEqual({
    "20090101000000/lost.example/index.html": "2009",
    "20100301000000/lost.example/index.html": "2010",
  });
});

test("a table's rows are read at their own dates, with their assets, and carry their cells", async () => {
  const { address } = await wayback(
    ["2005", "2015"].flatMap((year) => [
      held("/", `<img src=a.png>${year}`, undefined, `${year}0601000000`),
      held("/a.png", year, "image/png", `${year}0602000000`),
    ]),
  );
  const { run, read } = target({ archive: address, assets: true, localLinks: true });
  const table = scratchFile("in.csv", `url,cited,id\n${LOST},2005,x\n${LOST},2015,y\n`);
  const rows = await run(table, { atColumn: "cited", carry: "id" });
  expect(pick(rows, "id")).toEqual(["x", "y", "x", "y"]);
  const shown = rows.slice(0, 2).map(({ file }) => read(`lost.example/${/src=(.*)>/.exec(read(file))[1]}`));
  expect(shown).toEqual(["2005", "2015"]);
});

test("a cut capture gives way to a whole one, or fails, and a compressed body is inflated", async () => {
  const cut = { headers: { warning: '299 wayback "content truncated by length"' } };
  const { address } = await wayback([
    held("/a.pdf", "%PDF cut", "application/pdf", "20100701000000", cut),
    held("/a.pdf", "%PDF whole", "application/pdf", "20100101000000"),
    held("/b.pdf", "%PDF cut", "application/pdf", JUNE, cut),
    held("/b.pdf", "%PDF of another time", "application/pdf", "20200101000000"),
    held("/s.css", gzipSync("p { color: red }"), "text/css"),
    held("/t.gz", gzipSync("kept"), "text/plain"),
  ]);
  const { run, files } = target({ archive: address });
  const rows = await run("lost.example/*", { at: "2010" });
  expect(files()).toEqual({
    "lost.example/a.pdf": "%PDF whole",
    "lost.example/s.css": "p { color: red }",
    "lost.example/t.gz": gzipSync("kept").toString(),
  });
  expect(rows[0].date).toBe("2010-01-01T00:00:00Z");
  expect(rows[1]).toMatchObject({ url: `${LOST}b.pdf`, file: null, error: expect.stringContaining("cut") });
});

test("a file gives its captures of any type, revisits too, and no error page or cut record", async () => {
  const digest = { "WARC-Payload-Digest": `sha256:${hash("sha256", "PNG")}` };
  const png = { url: `${LOST}a.png`, headers: { "Content-Type": "image/png" }, fields: digest };
  const path = scratchFile(
    "in.warc",
    warc([
      { ...png, body: "PNG", date: "2010-01-01T00:00:00Z" },
      revisit({ ...png, date: "2011-01-01T00:00:00Z" }),
      { url: `${LOST}gone`, status: 404, body: "Not found" },
      { url: `${LOST}cut`, body: "<p>Some", fields: { "WARC-Truncated": "length" } },
    ]),
  );
  const { run, files, failures } = target();
  await run(path);
  expect(files()).toEqual({ "20100101000000/lost.example/a.png": "PNG", "20110101000000/lost.example/a.png": "PNG" });
  expect(failures).toEqual([expect.stringContaining(`${LOST}cut`)]);
});

test("a live page that is gone comes from the archive, and one that is only refused doesn't", async () => {
  const live = await site({ "/": "Today", "/guarded": { status: 403 } });
  const { address } = await wayback(["gone", "guarded"].map((name) => held(`${live.url}/${name}`, "Archived")));
  const { run, read } = target({ archive: address });
  const [today, gone, guarded] = await run(["", "gone", "guarded"].map((name) => `${live.url}/${name}`));
  expect(today.file).toBe(`127.0.0.1_${new URL(live.url).port}/index.html`);
  expect([read(today.file), read(gone.file)]).toEqual(["Today", "Archived"]);
  expect(guarded).toMatchObject({ file: null, error: expect.stringMatching(/403.*archive-only/) });
});

test("--via saves the file that a page links to", async () => {
  const { address } = await wayback([
    held("/", '<a href="/about">About us</a>'),
    held("/about", '<a href="/get.php?id=3">Annual report</a>'),
    held("/get.php?id=3", "%PDF-1", "application/pdf"),
  ]);
  const { run, files, failures } = target({ archive: address, at: "2010" });
  const [{ file }] = await run(LOST, { via: ["about", "annual"], mime: "application/pdf" });
  expect(file).toMatch(/^lost\.example\/get\.php_\w{10}\.pdf$/);
  expect(files()).toEqual({ [file]: "%PDF-1" });
  await run(LOST, { via: "privacy" });
  expect(failures).toEqual([expect.stringContaining("no link")]);
});

test("the WACZ holds the bytes as captured, and only the same command replaces it or the table", async () => {
  const page = '<a href="/">Home</a><img src="/old.png">';
  const { address } = await wayback([
    held("/", page),
    held("/old.png", "", undefined, JUNE, { status: 301, location: "/new.png" }),
    held("/new.png", "PNG", "image/png"),
  ]);
  const folder = scratchFolder();
  const [dir, wacz, table] = ["site", "site.wacz", "site.csv"].map((name) => join(folder, name));
  const options = { dir, wacz, archive: address, at: "2010", assets: true, localLinks: true };
  for (const _ of [1, 2]) await download(LOST, options).writeTo(table);
  expect(readFileSync(join(dir, "lost.example/index.html"), "utf8")).toContain('src="new.png"');
  const unpacked = target({ archive: wacz });
  await unpacked.run([LOST, `${LOST}old.png`], { at: "2010" });
  expect(unpacked.files()).toEqual({ "lost.example/index.html": page, "lost.example/new.png": "PNG" });

  await expect(all(download(`${LOST}new.png`, options))).rejects.toThrow("site.wacz exists");
  writeFileSync(table, "my notes");
  await expect(download(LOST, options).writeTo(table)).rejects.toThrow("site.csv exists");
});

test("wrong usage makes no folder", async () => {
  const { run, dir } = target();
  await expect(run("missing.warc.gz")).rejects.toThrow("missing.warc.gz");
  await expect(run(LOST, { mime: "pdf" })).rejects.toThrow("not a media type");
  await expect(run(LOST, { dir: undefined })).rejects.toThrow("-d");
  await expect(run(LOST, { dir: scratchFile("file", "") })).rejects.toThrow("is a file");
  expect(existsSync(dir)).toBe(false);
});

test("the table can't take the WACZ's place", async () => {
  const { dir } = target();
  const wacz = `${dir}.csv`;
  await expect(download(LOST, { dir, wacz }).writeTo(wacz)).rejects.toThrow("-o and --wacz both name");
});
