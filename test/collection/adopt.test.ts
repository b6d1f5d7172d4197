// What a seal doesn't cover, and what came with a folder from elsewhere, must not change what is read from it.

import { randomBytes } from "node:crypto";
import { appendFileSync, cpSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { localArchive } from "../../dist/archives/local.js";
import { filesUnder } from "../../dist/collection/files.js";
import { openCatalog } from "../../dist/collection/open-catalog.js";
import { openCollection } from "../../dist/collection/store.js";
import { scrape, seal, verify } from "../../dist/index.js";
import { Database } from "../../dist/storage/sqlite.js";
import { sha256 } from "../support/bytes.js";
import { pick } from "../support/command.js";
import { folderWith, put } from "../support/evidence.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { warcGz } from "../support/warc.js";
import { filesIn, memento, textOf } from "./kept.js";

const [A, B] = ["http://example.org/a", "http://example.org/b"];
const FORGED = warcGz([{ url: A, body: "<h1>forged</h1>" }]);

async function collected() {
  const folder = scratchFolder();
  const collection = await openCollection(folder);
  for (const url of [A, B]) await textOf(await collection.keep(memento(url, `<h1>${url}</h1>`), url));
  await collection.close();
  return folder;
}

async function sealed() {
  const folder = await collected();
  await seal(folder, { tsa: "none" });
  return folder;
}

function copyOf(folder) {
  const copy = scratchFolder();
  cpSync(folder, copy, { recursive: true, preserveTimestamps: true });
  return copy;
}

function changeCatalog(folder, sql) {
  new Database(join(folder, ".backtrawl/catalog-1.db"), sql).close();
}

const verifies = async (folder) => (await verify(folder, { digestsOnly: true })).ok;
const titles = async (folder) => pick(await all(scrape(folder, { fields: { title: "h1" } })), "title");

async function expectBothPages(folder) {
  expect(await titles(folder)).toEqual([A, B]);
  const [archive, collection] = [await localArchive(folder), await openCollection(folder)];
  for (const url of [A, B]) {
    expect(await textOf(await archive.open(url, "2020"))).toBe(`<h1>${url}</h1>`);
    expect(await textOf(await collection.recall(url))).toBe(`<h1>${url}</h1>`);
  }
  await collection.close();
}

async function filesReadToOpen(folder) {
  const read = [];
  const files = () => filesIn(folder, "archive");
  (await openCatalog({ base: folder, files, onRead: (path) => read.push(path) })).catalog.close();
  return read;
}

test.each([".git/x.warc.gz", "sub/.git", ".backtrawl/x.warc.gz", "archive/.DS_Store", "Thumbs.db", "indexes/x.cdxj"])(
  "a record planted at %s is neither sealed nor read",
  async (file) => {
    const folder = put(await sealed(), { [file]: FORGED });
    expect(await verifies(folder)).toBe(true);
    await expectBothPages(folder);
  },
);

test.each([
  "indexes/x.warc.gz",
  "indexes/notes.txt",
  "indexes/x.cdxj/y",
  "indexes/page.HTML",
  "sub/indexes/x",
  "Thumbs.db/x",
  ".GIT/x",
  ".hidden",
  "manifest.2.tsr",
  "proofs/20200101T000000Z/manifest.tsr",
])("a folder with a record planted at %s doesn't verify", async (file) => {
  expect(await verifies(put(await sealed(), { [file]: FORGED }))).toBe(false);
});

test("what earlier seals left out of indexes/ may stay if it is no capture and no link", async () => {
  const folder = put(await sealed(), { "indexes/notes.txt": "mine" });
  expect(await verify(folder, { digestsOnly: true })).toMatchObject({ ok: true, notes: { length: 1 } });
  symlinkSync(folderWith({ "x.warc.gz": FORGED }), join(folder, "indexes/more.cdxj"));
  expect(await verifies(folder)).toBe(false);
});

test("a stamp is never read as an archive, and WARCs in a folder named indexes are", async () => {
  const folder = folderWith({ "manifest.tsr": FORGED, "indexes/x.warc.gz": FORGED });
  expect(await filesUnder(folder)).toEqual([join(folder, "indexes/x.warc.gz")]);
});

test("arccap's unlisted WARCs may only repeat the downloads that its manifest lists", async () => {
  const date = "2026-10-01T09:59:00Z";
  const files = [{ url: A, file: "a", sha256: sha256("a"), bytes: 1, fetched_utc: date }];
  const holds = (name, record) =>
    verifies(folderWith({ a: "a", "manifest.json": JSON.stringify({ files }), [name]: warcGz([record]) }));
  const [warc, copy] = ["archive/20261001095900-ca978112.warc.gz", { url: A, date, body: "a" }];
  expect(await holds(warc, copy)).toBe(true);
  for (const change of [{ body: "b" }, { url: B }, { date: "2001-01-01T00:00:00Z" }, { status: 404 }]) {
    for (const name of [warc, "push.json"]) expect(await holds(name, { ...copy, ...change }), name).toBe(false);
  }
});

const FORGERIES = {
  "points a URL at another record": `UPDATE addresses SET id = (SELECT id FROM captures WHERE url = '${B}');
    UPDATE captures SET key = 'org,example)/a' WHERE url = '${B}'; DELETE FROM captures WHERE url = '${A}'`,
  "hides a capture, and undoes each mending": `DELETE FROM captures WHERE url = '${A}';
    CREATE TRIGGER hide AFTER INSERT ON captures BEGIN DELETE FROM captures WHERE url = '${A}'; END`,
};

test.each(Object.entries(FORGERIES))("a catalog that %s counts neither under a seal nor in a copy", async (_, sql) => {
  const [evidence, plain, study] = [await sealed(), await collected(), scratchFolder()];
  renameSync(await collected(), join(study, "inner"));
  await seal(study, { tsa: "none" });
  for (const folder of [evidence, plain, join(study, "inner")]) changeCatalog(folder, sql);
  for (const folder of [evidence, copyOf(plain), join(study, "inner")]) await expectBothPages(folder);
  expect(await verifies(evidence)).toBe(true);
});

test("a catalog can't name a file outside its folder", async () => {
  const [folder, other] = [await collected(), await collected()];
  const [own] = filesIn(folder, "archive");
  renameSync(own, join(other, basename(own)));
  changeCatalog(folder, `UPDATE files SET name = '../${basename(other)}/${basename(own)}'`);
  expect(await (await openCollection(folder)).recall(A)).toBeUndefined();
});

test.each(["0", "400"])("a planted note of %s whole bytes cuts and hides nothing", async (size) => {
  const [evidence, linked, plain] = [await sealed(), await sealed(), await collected()];
  const [moved] = filesIn(linked, "archive");
  mkdirSync(join(linked, ".git"));
  renameSync(moved, join(linked, ".git/x"));
  symlinkSync("../.git/x", moved);
  for (const folder of [evidence, linked, plain]) {
    put(folder, { [`.backtrawl/open/${basename(filesIn(folder, "archive")[0])}.size`]: size });
  }
  for (const folder of [evidence, linked, copyOf(plain)]) {
    const [warc] = filesIn(folder, "archive");
    const before = sha256(readFileSync(warc));
    await expectBothPages(folder);
    expect(sha256(readFileSync(warc))).toBe(before);
  }
});

test("a killed writer's WARC is still repaired in a copy", async () => {
  const folder = await collected();
  const [warc] = filesIn(folder, "archive");
  const { size } = statSync(warc);
  put(folder, { [`.backtrawl/open/${basename(warc)}.size`]: String(size) });
  appendFileSync(warc, FORGED.subarray(0, 40));
  const copy = copyOf(folder);
  await expectBothPages(copy);
  expect(statSync(filesIn(copy, "archive")[0]).size).toBe(size);
});

test("one's own collection is not indexed again: moved, from an earlier release, or large and then sealed", async () => {
  const folder = join(scratchFolder(), "moved");
  renameSync(await collected(), folder);
  expect(await filesReadToOpen(folder)).toEqual([]);
  for (const name of ["home", "home.lock"]) rmSync(join(folder, ".backtrawl", name));
  expect(await filesReadToOpen(folder)).toEqual([]);
  changeCatalog(folder, `CREATE TABLE ballast AS SELECT '${randomBytes(3e6).toString("hex")}'`);
  await seal(folder, { tsa: "none" });
  expect(await filesReadToOpen(folder)).toEqual([]);
  await expectBothPages(folder);
});
