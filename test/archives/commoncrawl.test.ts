import { expect, test, vi } from "vitest";
import { commonCrawlAddress } from "../../dist/archives/addresses.js";
import { commonCrawlArchive } from "../../dist/archives/commoncrawl/archive.js";
import { ArchiveDownError, DamagedFileError } from "../../dist/model/errors.js";
import { faults, IMPATIENT, textOf } from "../support/archives.js";
import { commonCrawl } from "../support/commoncrawl.js";
import { all, times } from "../support/lists.js";
import { crowd } from "../support/time.js";

const HOME = "https://a.example/";
const yearly = times(12, (n) => ({ url: HOME, timestamp: `${2009 + n}0601000000`, body: `${2009 + n}` }));

async function setUp(captures, options?) {
  const server = await commonCrawl(captures, options);
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  const asked = () => [...new Set(server.requests.flatMap(({ path }) => /(\d{4})-index/.exec(path)?.[1] ?? []))];
  return { server, asked, archive: commonCrawlArchive(IMPATIENT) };
}

test("its address is the public index's, unless another is named", async () => {
  expect(commonCrawlAddress()).toBe("https://index.commoncrawl.org");
  const { server, archive } = await setUp(yearly);
  expect([commonCrawlAddress(), archive.address]).toEqual([server.url, server.url]);
});

test("only the crawls in range are asked, and each when it is reached", async () => {
  const { archive, asked } = await setUp(yearly);
  expect(await all(archive.list({ url: HOME, from: "20150101000000", to: "20161231235959" }))).toHaveLength(2);
  for await (const _ of archive.list({ url: HOME, newestFirst: true })) break;
  expect(asked()).toEqual(["2015", "2016", "2020"]);
});

test("a listed capture opens with one range request, from ARC and WARC alike", async () => {
  const { server, archive } = await setUp(yearly);
  const listed = await all(archive.list({ url: HOME, scope: "host" }));
  const before = server.requests.length;
  const bodies = await Promise.all(listed.map(({ url, timestamp }) => textOf(archive.open(url, timestamp))));
  expect(bodies).toEqual(yearly.map(({ body }) => body));
  expect(server.requests.length - before).toBe(12);
});

test("the search for the nearest capture ends when no other crawl can have a nearer one", async () => {
  const { archive, asked } = await setUp(yearly);
  expect(await textOf(archive.open(HOME, "20150701000000"))).toBe("2015");
  expect(asked()).toEqual(["2015"]);
});

test("the index gets one query at a time, and the list of crawls is read once", async () => {
  const queries = crowd(1);
  const intercept = (request) => !request.headers.range && queries.hold();
  const { server, archive } = await setUp(yearly, { intercept });
  await Promise.all(yearly.map(({ timestamp }) => archive.open(HOME, timestamp)));
  expect([queries.most, server.requests.filter(({ path }) => path === "/collinfo.json").length]).toEqual([1, 1]);
});

test("one caller's abort doesn't end another's wait for the list of crawls", async () => {
  const { archive } = await setUp(yearly);
  const stop = new AbortController();
  const [first, second] = [archive.open(HOME, "20200601000000", stop.signal), archive.open(HOME, "20200601000000")];
  stop.abort(new Error("enough"));
  await expect(first).rejects.toThrow("enough");
  expect(await textOf(second)).toBe("2020");
});

test.each(["collinfo", "-index", "crawl-data"])("a 503 or an outage page from %s is waited out", async (part) => {
  const busy = (response) => response.writeHead(503).end("Slow down");
  const notice = (response) => response.writeHead(200, { "content-type": "text/html" }).end("<h1>Back soon</h1>");
  const once = await setUp(yearly, { intercept: faults(part, busy, notice) });
  expect(await textOf(once.archive.open(HOME, "20200601000000"))).toBe("2020");
  const always = await setUp(yearly, { intercept: faults(part, ...times(9, () => notice)) });
  await expect(always.archive.open(HOME, "20200601000000")).rejects.toThrow(ArchiveDownError);
});

test.each(["collinfo", "-index", "crawl-data"])("a 403 from %s is a request to slow down", async (part) => {
  const throttled = (response) => response.writeHead(403).end("Forbidden");
  const once = await setUp(yearly, { intercept: faults(part, throttled, throttled) });
  expect(await textOf(once.archive.open(HOME, "20200601000000"))).toBe("2020");
  const always = await setUp(yearly, { intercept: faults(part, ...times(9, () => throttled)) });
  await expect(always.archive.open(HOME, "20200601000000")).rejects.toThrow(/wants fewer requests/);
});

test("a whole file, or bytes that are no record, are never content", async () => {
  const intercept = faults(
    "crawl-data",
    ...[200, 206].map((status) => (response) => response.writeHead(status).end("x")),
  );
  const { archive } = await setUp(yearly, { intercept });
  await expect(archive.open(HOME, "20200601000000")).rejects.toThrow(/range of bytes/);
  await expect(archive.open(HOME, "20200601000000")).rejects.toThrow(DamagedFileError);
});
