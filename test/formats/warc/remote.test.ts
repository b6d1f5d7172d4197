import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { readRecords } from "../../../dist/formats/warc/read.js";
import { readRecordAt } from "../../../dist/formats/warc/record-at.js";
import { volumesOf } from "../../../dist/formats/warc/volumes.js";
import { noise } from "../../support/bytes.js";
import { all, times } from "../../support/lists.js";
import { listen } from "../../support/server.js";
import { scratchFile, wacz, warc, warcGz } from "../../support/warc.js";

/** A source that sends Range requests. For a file it is undefined, which leaves the path to the reader. */
async function sourceOf(path) {
  if (!path.startsWith("http:")) return undefined;
  return {
    size: Number((await fetch(path, { method: "HEAD" })).headers.get("content-length")),
    async read(offset, length) {
      const response = await fetch(path, { headers: { range: `bytes=${offset}-${offset + length - 1}` } });
      if (response.status !== 206) throw new Error("The server is down.");
      return Buffer.from(await response.arrayBuffer());
    },
  };
}

/** Serves the bytes by range, and fails the range request numbered `failing`. */
async function serve(bytes) {
  const served = { url: "", reads: 0, bytes: 0, failing: 0 };
  const server = createServer((request, response) => {
    const [first, last] = request.headers.range?.match(/\d+/g).map(Number) ?? [];
    if (first === undefined) return response.writeHead(200, { "content-length": bytes.length }).end();
    served.bytes += last + 1 - first;
    response.writeHead(++served.reads === served.failing ? 503 : 206).end(bytes.subarray(first, last + 1));
  });
  const port = await listen(server);
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(served, { url: `http://127.0.0.1:${port}/file` });
}

async function summaryOf(item) {
  const { kind, place, url, length, error } = item;
  const digest = createHash("sha1");
  if (kind === "record") for await (const chunk of item.payload()) digest.update(chunk);
  return { kind, place, url, length, problem: error?.message.replace(/.*the record/, ""), sha1: digest.digest("hex") };
}

async function readAll(path) {
  const source = await sourceOf(path);
  const summaries = [];
  for (const volume of await volumesOf(path, source)) {
    for await (const item of readRecords(volume, {}, source)) summaries.push(await summaryOf(item));
  }
  return summaries;
}

/** 6 MB in 1,000 records, of which one is too large to hold. */
const pages = times(1000, (n) => ({
  url: `http://site.example/${n}`,
  body: noise(n, n === 700 ? 1_000_000 : 2000).toString("hex"),
}));
const [plain, gzipped] = [warc(pages), warcGz(pages)];
const damaged = (bytes) => Buffer.from(bytes).fill(0, 500_000, 520_000);

test.each([
  ["a plain WARC", 20, () => plain],
  ["a gzipped WARC", 10, () => gzipped],
  ["a WARC gzipped whole", 40, () => gzipSync(plain)],
  ["a stored WACZ", 35, () => wacz({ "a.warc.gz": gzipped, "b.warc": plain })],
  ["a deflated WACZ", 30, () => wacz({ "a.warc": plain }, { deflate: true })],
  ["a damaged plain WARC", 20, () => damaged(plain)],
  ["a damaged gzipped WARC", 10, () => damaged(gzipped)],
])("%s on a server gives the same records, in at most %d reads", async (_, most, make) => {
  const bytes = make();
  const served = await serve(bytes);
  const expected = await readAll(scratchFile("file", bytes));
  expect(expected.length).toBeGreaterThan(980);
  expect(await readAll(served.url)).toEqual(expected);
  expect(served.reads).toBeLessThanOrEqual(most);
});

test.each([
  ["a plain WARC", plain],
  ["a gzipped WARC", gzipped],
  ["a WACZ", wacz({ "a.warc.gz": gzipped })],
])("one record of %s on a server takes one small read, and a range seeks its first", async (_, bytes) => {
  const served = await serve(bytes);
  const expected = await readAll(scratchFile("file", bytes));
  const source = await sourceOf(served.url);
  const [volume] = await volumesOf(served.url, source);
  Object.assign(served, { reads: 0, bytes: 0 });
  expect(await summaryOf(await readRecordAt(volume, expected[500].place, source))).toEqual(expected[500]);
  expect(served.reads).toBe(1);
  expect(served.bytes).toBeLessThan(20_000);

  const range = {
    from: { offset: expected[100].place.offset + 1, skip: 0 },
    seek: true,
    end: expected[110].place.offset,
  };
  const found = await all(readRecords(volume, range, source));
  expect(await Promise.all(found.slice(0, -1).map(summaryOf))).toEqual(expected.slice(101, 110));
});

test.each([
  ["a gzipped WARC", () => gzipped],
  ["a WARC gzipped whole", () => gzipSync(plain, { level: 1 })],
  ["a deflated WACZ", () => wacz({ "a.warc": warc(pages.slice(0, 100)) }, { deflate: true })],
])("a failed read of %s is thrown, and never taken for damage or for the end", async (_, make) => {
  const served = await serve(make());
  await readAll(served.url);
  for (let failing = served.reads; failing > 0; failing -= failing > 12 ? 5 : 1) {
    Object.assign(served, { reads: 0, failing });
    await expect(readAll(served.url), `read ${failing}`).rejects.toThrow(/^The server is down/);
  }
});
