import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { commonCrawlArchive } from "../../dist/archives/commoncrawl/archive.js";
import { archiveAddress, openArchive } from "../../dist/archives/list.js";
import { localArchive } from "../../dist/archives/local.js";
import { publicArchiveAt } from "../../dist/archives/public.js";
import { mementoUri } from "../../dist/model/archive.js";
import { DAY, parsePeriod } from "../../dist/model/dates.js";
import { NotArchivedError } from "../../dist/model/errors.js";
import { readMemento, readNearest, readNewest } from "../../dist/read/nearest.js";
import { indexed } from "../support/archive-index.js";
import { IMPATIENT, textOf } from "../support/archives.js";
import { shell } from "../support/command.js";
import { commonCrawl, member } from "../support/commoncrawl.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { pywb } from "../support/pywb.js";
import { wayback } from "../support/wayback.js";

const HOME = "https://www.town.example/";
const FIND = `${HOME}find?limit=1&q=a%26b`;
const CAPTURES = [
  { url: HOME, timestamp: "20150601000000", body: "old" },
  { url: "http://town.example/", timestamp: "20190301000000", status: 301, location: HOME },
  { url: HOME, timestamp: "20190301000030", body: "new" },
  { url: HOME, timestamp: "20190401000000", body: "old", revisit: true },
  { url: HOME, timestamp: "20190410000000", body: "down", status: 503 },
  { url: FIND, timestamp: "20190501000000", body: gzipSync("found"), headers: { "content-encoding": "gzip" } },
  { url: `${HOME}news/1`, timestamp: "20150701000000", body: "one", type: "text/plain" },
  { url: `${HOME}news/1`, timestamp: "20190601000000", status: 302, location: "/news/2" },
  { url: `${HOME}news/2`, timestamp: "20190601000005", body: "two" },
  { url: "https://shop.town.example/", timestamp: "20190701000000", body: "shop" },
  { url: "https://townhall.example/", timestamp: "20190801000000", body: "hall" },
];
const stamps = (mementos) => mementos.map(({ timestamp }) => timestamp);
const MONTH = { within: 30 * DAY };

const KINDS = {
  wayback: async () => openArchive((await wayback(CAPTURES, { pageSize: 2 })).address, IMPATIENT),
  pywb: async () => openArchive((await pywb(CAPTURES)).address, IMPATIENT),
  "pywb with a paged index": async () => openArchive((await pywb(CAPTURES, { pageSize: 2 })).address, IMPATIENT),
  "pywb that cuts every listing": async () =>
    openArchive((await pywb(CAPTURES, { queryLimit: 2, pageSize: 4 })).address, IMPATIENT),
  "pywb with a collection named web": async () =>
    openArchive((await pywb(CAPTURES, { name: "web", redirectToExact: true })).address, IMPATIENT),
  openwayback: async () =>
    openArchive((await wayback(CAPTURES, { openWayback: "full", pageSize: 2 })).address, IMPATIENT),
  async commoncrawl() {
    const { env } = await commonCrawl(CAPTURES, { pageSize: 2 });
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    return commonCrawlArchive(IMPATIENT);
  },
  local() {
    const path = join(scratchFolder(), "town.warc.gz");
    writeFileSync(path, Buffer.concat(indexed(CAPTURES).map((row) => member(row))));
    return localArchive(path);
  },
};

test("a short name stands for a public archive, whose other collections share its dialect and rates", () => {
  expect(archiveAddress("Arquivo")).toBe("https://arquivo.pt/wayback");
  expect(archiveAddress("archive-it")).toBe("https://wayback.archive-it.org/all");
  expect(archiveAddress("archive-it:1234")).toBe("https://wayback.archive-it.org/1234");
  expect(publicArchiveAt("http://wayback.archive-it.org/1234")).toMatchObject({ dialect: "openwayback" });
  expect(publicArchiveAt(archiveAddress("canada"))).toMatchObject({ dialect: "openwayback", rates: [60, 12] });
  expect(() => archiveAddress("arkivo")).toThrow(/one of .*arquivo/);
});

test("a folder with a public archive's name is not taken for either", async () => {
  const { path, run } = shell();
  mkdirSync(path("canada"));
  const { code, stderr } = await run(["mementos", HOME, "--archive", "canada"]);
  expect(code).toBe(2);
  expect(stderr).toContain("./canada");
});

describe.each(Object.entries(KINDS))("%s", (_, make) => {
  const list = async (query) => all((await make()).list(query));

  test("lists a URL's captures in order, whatever their scheme, www. or status", async () => {
    const listed = await list({ url: "town.example" });
    expect(listed.map(({ url, timestamp, status }) => [url, timestamp, status])).toEqual(
      CAPTURES.slice(0, 5).map(({ url, timestamp, status = 200 }) => [url, timestamp, status]),
    );
    expect(stamps(await list({ url: HOME, newestFirst: true }))).toEqual(stamps(listed).reverse());
  });

  test("includes both edges of a range, and gives a revisit the type of an original outside it", async () => {
    expect(await list({ url: HOME, from: "20190401000000", to: "20190410000000" })).toMatchObject([
      { timestamp: "20190401000000", status: 200, mime: "text/html" },
      { timestamp: "20190410000000", status: 503 },
    ]);
  });

  test.each([
    ["prefix", `${HOME}news/`, 6, 9],
    ["host", HOME, 0, 9],
    ["domain", "town.example", 0, 10],
    ["exact", FIND, 5, 6],
    ["exact", `${HOME}never`, 0, 0],
  ])("lists the %s scope of %s by key and then by date", async (scope, url, start, end) => {
    expect(stamps(await list({ url, scope }))).toEqual(stamps(CAPTURES.slice(start, end)));
  });

  test("opens the nearest capture, with its own URL, date and address", async () => {
    const archive = await make();
    const capture = await archive.open("http://town.example/news/1", "20100101000000");
    expect(capture).toMatchObject({
      url: `${HOME}news/1`,
      date: new Date("2015-07-01T00:00:00Z"),
      status: 200,
      headers: { "content-type": "text/plain" },
      readFrom: mementoUri(archive.address, "20150701000000", `${HOME}news/1`),
      archive: archive.address,
    });
    expect(await textOf(capture)).toBe("one");
    await expect(archive.open(`${HOME}never`, "20100101000000")).rejects.toThrow(NotArchivedError);
  });

  test("opens revisits and compressed bodies as pages, and redirects as redirects", async () => {
    const archive = await make();
    const revisit = await archive.open(HOME, "20190401000000");
    expect([revisit.date.getUTCFullYear(), await textOf(revisit)]).toEqual([2019, "old"]);
    expect(await textOf(archive.open(FIND, "20190501000000"))).toBe("found");
    const { status, headers, url } = await archive.open(`${HOME}news/1`, "20190601000000");
    expect([status, new URL(headers.location, url).href]).toEqual([302, `${HOME}news/2`]);
  });

  test("finds the good capture for a memento, for a date and for no date", async () => {
    const archive = await make();
    expect(await textOf(readMemento(archive, `${HOME}news/1`, "20190601000000", MONTH))).toBe("two");
    expect(await textOf(readMemento(archive, "http://town.example/", "20190301000000", MONTH))).toBe("new");
    expect(await textOf(readNearest(archive, HOME, parsePeriod("2019-04-10"), MONTH))).toBe("old");
    expect(await textOf(readNewest(archive, `${HOME}news/1`, {}))).toBe("one");
    await expect(readNearest(archive, HOME, parsePeriod("2012"), MONTH)).rejects.toThrow("2015-06-01T00:00:00Z");
  });

  test("stops when its signal says so", async () => {
    const signal = AbortSignal.abort(new Error("enough"));
    await expect(list({ url: HOME, signal })).rejects.toThrow("enough");
  });
});
