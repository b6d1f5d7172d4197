import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { filesUnder } from "../../dist/collection/files.js";
import { openCache, openCollection } from "../../dist/collection/store.js";
import { readBody } from "../../dist/model/capture.js";
import { LimitError, UsageError } from "../../dist/model/errors.js";
import { keepingArchive } from "../../dist/read/keeping-archive.js";
import { sha256 } from "../support/bytes.js";
import { parseCdxj } from "../support/cdxj.js";
import { scratchFolder } from "../support/folder.js";
import { times } from "../support/lists.js";
import { ARCHIVE, cdxjLines, filesIn, memento, recordsIn, responsesIn, textOf, WHEN, writerProcess } from "./kept.js";

const HOME = "http://example.org/";
const cacheAt = () => join(process.env.BACKTRAWL_CACHE, "mementos");

async function keptIn(folder, ...captures) {
  const collection = await openCollection(folder);
  for (const capture of captures) await collection.keep(capture, capture.url);
  await collection.close();
  return folder;
}

test("nothing is made until something is kept", async () => {
  const folder = join(scratchFolder(), "kept");
  for (const store of [await openCollection(folder), await openCache()]) {
    expect(await store.recall(HOME)).toBeUndefined();
    await store.close();
  }
  expect(existsSync(folder)).toBe(false);
  expect(await filesUnder(process.env.BACKTRAWL_CACHE)).toEqual([]);
});

test("warcio reads the WARC, whose headers describe the stored body and hold no secret", async () => {
  const headers = {
    "content-encoding": "gzip",
    "content-length": "3",
    "set-cookie": "id=hush",
    "x-auth-token": "hush",
  };
  const folder = await keptIn(scratchFolder(), memento("http://me:hush@example.org/", "a whole page", { headers }));
  const [info, { record, body }] = await recordsIn(folder);
  expect(info.type).toBe("warcinfo");
  expect(record.warcHeaders.statusline).toBe("WARC/1.1");
  expect(String(body)).toBe("a whole page");
  expect(record.warcPayloadDigest).toBe(`sha256:${sha256("a whole page")}`);
  expect(["content-length", "content-encoding"].map((name) => record.httpHeaders.headers.get(name))).toEqual([
    "12",
    null,
  ]);
  expect(String(gunzipSync(readFileSync(filesIn(folder, "archive")[0])))).not.toContain("hush");
});

test("no header that may hold a secret reaches the WARC, and those that only sound like one do", async () => {
  const secret = `x-auth-key x-jwt x-key x-apikey set-cookie2 authorization proxy-authorization x-authorisation
    authentication-info x-oauth private-token x-client-secret x-password x-sessionid x-amz-signature x-amz-credential
    x-csrf x-xsrf-header x-author-token`.split(/\s+/);
  const harmless =
    `author x-author x-authors x-authority access-control-allow-credentials www-authenticate surrogate-key
    x-cache-key xkey x-adblock-key keywords public-key-pins content-type etag link`.split(/\s+/);
  const headers = Object.fromEntries([...secret, ...harmless].map((name) => [name, "value"]));
  const [{ record }] = await responsesIn(await keptIn(scratchFolder(), memento(HOME, "page", { headers })));
  expect([...record.httpHeaders.headers.keys()].sort()).toEqual([...harmless, "content-length"].sort());
});

test("the index is sorted, and each line points at the one member that holds its record", async () => {
  const folder = await keptIn(scratchFolder(), ...["b", "a/", "a", "A", "a-b"].map((path) => memento(HOME + path)));
  const lines = cdxjLines(folder);
  expect(lines).toHaveLength(5);
  expect(lines).toEqual(lines.toSorted());
  for (const { fields } of lines.map(parseCdxj)) {
    const warc = readFileSync(join(folder, "archive", fields.filename));
    const member = gunzipSync(warc.subarray(+fields.offset, +fields.offset + +fields.length));
    const end = `\r\n\r\npage ${fields.url}\r\n\r\n`;
    expect(String(member).slice(-end.length)).toBe(end);
  }
});

test("a capture's own address is answered as it was, redirects and errors too, and no other address is", async () => {
  const headers = { location: `${HOME}é`, "content-encoding": "br", "set-cookie": "a=b" };
  let opened = 0;
  const open = async (url) => memento(url, `answer ${++opened}`, { status: Number(url.slice(-3)), headers });
  const folder = scratchFolder();
  const run = async (timestamp, status) => {
    const store = await openCollection(folder);
    const capture = await keepingArchive(store, { address: ARCHIVE, list: undefined, open }).open(
      HOME + status,
      timestamp,
    );
    await store.close();
    return { flaws: [], ...capture, body: await textOf(capture), discard: undefined };
  };
  for (const status of [200, 302, 503]) expect(await run(WHEN, status)).toEqual(await run(WHEN, status));
  expect(opened).toBe(3);
  await run("2020", 200);
  await run("2020", 200);
  expect(opened).toBe(5);
});

test("a memento is stored once whatever led to it, and all of that can be rebuilt from the WARCs", async () => {
  const folder = scratchFolder();
  const stores = [await openCollection(folder), await openCollection(folder)];
  const large = randomBytes(3 << 20);
  await Promise.all(times(6, (n) => stores[n % 2].keep(memento(HOME), `small ${n}`)));
  await Promise.all(times(4, (n) => stores[n % 2].keep(memento(`${HOME}large`, large), `large ${n}`)));
  for (const store of stores) await store.close();
  expect(await responsesIn(folder)).toHaveLength(2);
  for (const part of [".backtrawl", "indexes"]) rmSync(join(folder, part), { recursive: true });
  const rebuilt = await openCollection(folder);
  for (const n of times(6)) expect(await textOf(await rebuilt.recall(`small ${n}`))).toBe(`page ${HOME}`);
  for (const n of times(4)) expect(sha256(await readBody(await rebuilt.recall(`large ${n}`)))).toBe(sha256(large));
});

test("processes that share a collection each write their own WARC, and no memento twice", async () => {
  const folder = scratchFolder();
  const code = "for (let n = 0; n < 300; n++) await keep(n); await collection.close();";
  await Promise.all(times(3, () => writerProcess(folder, code).ended));
  expect((await responsesIn(folder)).map(({ url }) => url).sort()).toEqual(times(300, (n) => HOME + n).sort());
  expect(cdxjLines(folder)).toHaveLength(300);
});

test("nothing is kept of a body that fails midway, or of a page that never ends", async () => {
  const folder = await keptIn(scratchFolder(), memento(HOME));
  const store = await openCollection(folder);
  async function* cut() {
    yield randomBytes(3 << 20);
    throw new Error("cut");
  }
  async function* endless() {
    for (const zeros = Buffer.alloc(1 << 20); ; ) yield zeros;
  }
  await expect(store.keep(memento(`${HOME}a`, "", { body: cut }), "a")).rejects.toThrow("cut");
  await expect(store.keep(memento(`${HOME}b`, "", { body: endless }), "b")).rejects.toThrow(LimitError);
  await store.close();
  expect(await store.recall("a")).toBeUndefined();
  expect(await responsesIn(folder)).toHaveLength(1);
});

test("a body on disk is added with more fields and its request, and taken back if it isn't the one measured", async () => {
  const folder = scratchFolder();
  const store = await openCollection(folder);
  const bytes = randomBytes(3 << 20);
  const live = memento(`${HOME}file?a=1`, bytes, { readFrom: "live", archive: undefined });
  const body = { length: bytes.length, sha256: sha256(bytes), read: live.body };
  await expect(store.add(live, { ...body, sha256: sha256("other") })).rejects.toThrow("changed");
  const request = { "User-Agent": "tester", "x-key": "hush" };
  const path = await store.add(live, body, { fields: { "X-Reason": "a\r\nb" }, request });
  expect((await store.newest(live.url)).readFrom).toBe("live");
  expect(await store.newest(`${HOME}FILE?a=1`)).toBeUndefined();
  await store.close();
  const records = await recordsIn(folder);
  expect([path]).toEqual(filesIn(folder, "archive"));
  expect(records.map(({ type }) => type)).toEqual(["warcinfo", "response", "request"]);
  expect(records[1].record.warcHeader("X-Reason")).toBe("a%0D%0Ab");
  expect([...records[2].record.httpHeaders.headers.keys()]).toEqual(["host", "user-agent"]);
});

test("a newer format is refused", async () => {
  const folder = await keptIn(scratchFolder(), memento(HOME));
  writeFileSync(join(folder, ".backtrawl/format.json"), '{"version":2}');
  await expect(openCollection(folder)).rejects.toThrow(/newer backtrawl.*Upgrade/);
});

test.each([
  [
    "a flipped byte",
    (warc) => writeFileSync(warc, readFileSync(warc).fill(7, statSync(warc).size - 40, statSync(warc).size - 39)),
  ],
  ["a removed WARC", (warc) => rmSync(warc)],
  ["a removed cache", () => rmSync(cacheAt(), { recursive: true })],
])("%s in the cache is a miss, and the memento is kept again", async (_, harm) => {
  const first = await openCache();
  await first.keep(memento(HOME), "asked");
  await first.close();
  const notices = [];
  const cache = await openCache((text) => notices.push(text));
  await cache.keep(memento(`${HOME}other`), "other");
  harm(filesIn(cacheAt(), "archive")[0]);
  expect(await cache.recall("asked")).toBeUndefined();
  await cache.keep(memento(HOME), "asked");
  await cache.close();
  expect(await textOf(await (await openCache()).recall("asked"))).toBe(`page ${HOME}`);
  expect(notices).toEqual([]);
});

test("a damaged catalog is rebuilt", async () => {
  const folder = await keptIn(scratchFolder(), memento(HOME));
  writeFileSync(join(folder, ".backtrawl/catalog-1.db"), "junk".repeat(5000));
  expect(await textOf(await (await openCollection(folder)).recall(HOME))).toBe(`page ${HOME}`);
});

test("the cache drops its oldest files, never a live writer's, and a run that outgrows it says so once", async () => {
  process.env.BACKTRAWL_CACHE_SIZE = "200 kB";
  const notices = [];
  const [idle, cache] = [await openCache(), await openCache((text) => notices.push(text))];
  await idle.keep(memento(HOME), "idle");
  for (const n of times(60)) await cache.keep(memento(HOME + n, randomBytes(10_000)), `asked ${n}`);
  await cache.close();
  expect(await cache.recall("idle")).toBeDefined();
  expect(await cache.recall("asked 0")).toBeUndefined();
  expect(await cache.recall("asked 59")).toBeDefined();
  expect(notices).toEqual([expect.stringContaining("outgrown the cache")]);
  const size = (await filesUnder(cacheAt())).reduce((sum, file) => sum + statSync(file).size, 0);
  expect(size).toBeLessThan(200_000);
  expect(size).toBeGreaterThan(150_000);
  expect(filesIn(cacheAt(), "indexes").map((file) => basename(file, ".cdxj"))).toEqual(
    filesIn(cacheAt(), "archive")
      .slice(1)
      .map((file) => basename(file)),
  );
  await idle.close();
  process.env.BACKTRAWL_CACHE_SIZE = "lots";
  await expect(openCache()).rejects.toThrow(UsageError);
});

test("the cache keeps no live page, and one that can't be written says so once and hands the pages on", async () => {
  const notices = [];
  const cache = await openCache((text) => notices.push(text));
  await cache.keep(memento(HOME, "today", { readFrom: "live", archive: undefined }));
  expect(existsSync(cacheAt())).toBe(false);
  mkdirSync(cacheAt());
  writeFileSync(join(cacheAt(), ".backtrawl"), "in the way");
  for (const n of times(2))
    expect(await textOf(await cache.keep(memento(HOME, `page ${n}`), "asked"))).toBe(`page ${n}`);
  await cache.close();
  expect(notices).toEqual([expect.stringContaining("not cached")]);
});
