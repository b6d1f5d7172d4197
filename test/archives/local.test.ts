import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { localArchive } from "../../dist/archives/local.js";
import { FailedInputsError, NotArchivedError, UsageError } from "../../dist/model/errors.js";
import { textOf } from "../collection/kept.js";
import { scratchFolder } from "../support/folder.js";
import { all, times } from "../support/lists.js";
import { arc, revisit, scratchFile, wacz, warc, warcGz } from "../support/warc.js";

const HOME = "http://example.org/";
const on = (day, more = {}) => ({ url: HOME, date: `2020-10-${day}T00:00:00Z`, body: `day ${day}`, ...more });
const archiveOf = (items) => localArchive(scratchFile("a.warc.gz", warcGz(items)));
const column = async (archive, name, query = {}) =>
  (await all(archive.list({ url: HOME, ...query }))).map((row) => row[name]);

test("a folder of any tool's files is one archive, and is left as it is", async () => {
  const folder = scratchFolder();
  const files = {
    "a.warc": warc([on("04")]),
    "b.arc": arc([on("02")]),
    "c.wacz": wacz({ "x.warc.gz": warcGz([on("01")]), "y.warc": warc([on("05")]) }, { deflate: true }),
    "d.bin": gzipSync(warc([on("06"), on("03"), on("04")])),
    "notes.txt": "stray",
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const archive = await localArchive(folder);
  expect(archive.address).toBe(pathToFileURL(folder).href);
  const timestamps = await column(archive, "timestamp");
  const captures = await Promise.all(timestamps.map((timestamp) => archive.open(HOME, timestamp)));
  expect(await Promise.all(captures.map(textOf))).toEqual(times(6, (n) => `day 0${n + 1}`));
  expect(captures[0]).toMatchObject({
    archive: archive.address,
    readFrom: `${archive.address}/20201001000000/${HOME}`,
  });
  expect(readdirSync(folder)).toEqual(Object.keys(files));
});

test.each([
  ["exact", "https://www.example.org/A/", ["/a"]],
  ["prefix", "example.org/a", ["/a", "/a/b", "/a?c", "/ab"]],
  ["prefix", "example.org/a/", ["/a", "/a/b", "/a?c"]],
  ["host", "example.org/a", ["/", "/a", "/a/b", "/a?c", "/ab"]],
  ["domain", "example.org", ["/", "/a", "/a/b", "/a?c", "/ab", "http://sub.example.org/", ":81/"]],
])("the %s scope of %s", async (scope, url, paths) => {
  const full = (path) => (path.startsWith("http") ? path : `http://example.org${path}`);
  const urls = [
    "/ab",
    "/a?c",
    "/a/b",
    "/a",
    "/",
    ":81/",
    "http://sub.example.org/",
    "http://example-b.org/",
    "http://examples.org/",
  ];
  const archive = await archiveOf(urls.map((path) => ({ url: full(path) })));
  expect(await column(archive, "url", { url, scope })).toEqual(paths.map(full));
});

test("the empty prefix lists every web URL", async () => {
  const archive = await archiveOf([HOME, "dns:example.org", "https://a.example/"].map((url) => ({ url })));
  expect(await column(archive, "url", { url: "", scope: "prefix" })).toEqual(["https://a.example/", HOME]);
});

test("dates are inclusive, in either order and across the pages of a long listing", async () => {
  const archive = await archiveOf(times(1200, (n) => on(`1${n % 4}`, { url: HOME + (n < 4 ? "" : n >> 2) })));
  const range = { from: "20201011000000", to: "20201012000000" };
  expect(await column(archive, "timestamp", { ...range, newestFirst: true })).toEqual([range.to, range.from]);
  expect(await column(archive, "timestamp", { ...range, scope: "host" })).toEqual(
    times(300, () => [range.from, range.to]).flat(),
  );
});

test("a revisit is its original's page at its own date, and without one it is neither good nor opened", async () => {
  const fields = { "WARC-Payload-Digest": `sha1:${"A".repeat(32)}` };
  const orphan = (day, more) =>
    revisit(on(day, { fields: { "WARC-Payload-Digest": `sha1:${"B".repeat(32)}` }, ...more }));
  const archive = await archiveOf([
    revisit(on("05", { fields })),
    on("01", { fields }),
    orphan("06"),
    orphan("06", { url: `${HOME}lost` }),
  ]);
  expect(await column(archive, "status")).toEqual([200, 200, undefined]);
  expect(await column(archive, "mime")).toEqual(["text/html", "text/html", ""]);
  const capture = await archive.open(HOME, "20201006000000");
  expect(capture.date.getUTCDate()).toBe(5);
  expect(await textOf(capture)).toBe("day 01");
  await expect(archive.open(`${HOME}lost`, "2020")).rejects.toThrow(/only revisits/);
  await expect(archive.open(`${HOME}never`, "2020")).rejects.toThrow(NotArchivedError);
});

test("the nearest capture is opened: the exact URL at equal time, and never a redirect to itself before a page", async () => {
  const moved = (location) => ({ status: 301, headers: { Location: location }, body: "moved" });
  const archive = await archiveOf([
    on("01", moved("https://example.org/")),
    on("01", { url: "https://example.org/" }),
    on("10"),
    on("01", { url: `${HOME}a`, ...moved("/a/") }),
    on("02", { url: `${HOME}a/` }),
  ]);
  const opened = async (url, day) => textOf(await archive.open(url, `202010${day}000000`));
  expect(await opened(HOME, "05")).toBe("moved");
  expect(await opened(HOME, "06")).toBe("day 10");
  expect(await opened("https://example.org/", "01")).toBe("day 01");
  expect(await opened("http://www.example.org/", "01")).toBe("day 01");
  expect((await archive.open(`${HOME}a`, "20201001000000")).headers.location).toBe(`${HOME}a/`);
  expect(await opened(`${HOME}a/`, "01")).toBe("day 02");
});

test("added, changed and removed files are noticed", async () => {
  const folder = scratchFolder();
  for (const day of ["01", "02"]) writeFileSync(join(folder, `${day}.warc`), warc([on(day)]));
  const archive = await localArchive(folder);
  rmSync(join(folder, "01.warc"));
  writeFileSync(join(folder, "02.warc"), warc([on("03"), on("04")]));
  writeFileSync(join(folder, "05.warc"), warc([on("05")]));
  const days = ["03", "04", "05"].map((day) => `202010${day}000000`);
  expect(await column(archive, "timestamp")).toEqual(days);
  expect(await column(await localArchive(folder), "timestamp")).toEqual(days);
});

test("damage is named on every use, and thrown after the listing where no one listens", async () => {
  const [first, second] = [warcGz([on("01")]), warcGz([on("02")])];
  const path = scratchFile("a.warc.gz", Buffer.concat([first, second.subarray(0, 80), warcGz([on("03")])]));
  for (const _ of times(2)) {
    const failures = [];
    const archive = await localArchive(path, {
      onFailure: ({ input, error }) => failures.push([input, error.message]),
    });
    expect(await column(archive, "status")).toEqual([200, 200]);
    expect(failures).toEqual([[path, expect.stringContaining(`${path}: the record at byte ${first.length} `)]]);
  }
  await expect(column(await localArchive(path), "status")).rejects.toThrow(FailedInputsError);
});

test("a path with no archive files is wrong usage", async () => {
  for (const path of [scratchFolder(), scratchFile("a.txt", "text"), join(scratchFolder(), "missing")]) {
    await expect(localArchive(path)).rejects.toThrow(UsageError);
  }
});

test("catalogs that have long been idle leave the cache folder", async () => {
  const [idle, recent] = ["idle", "recent"].map((name) => join(process.env.BACKTRAWL_CACHE, "catalogs", name));
  for (const folder of [idle, recent]) mkdirSync(folder, { recursive: true });
  utimesSync(idle, 0, 0);
  await archiveOf([on("01")]);
  expect([idle, recent].filter(existsSync)).toEqual([recent]);
});
