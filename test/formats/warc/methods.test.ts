import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { openCatalog } from "../../../dist/collection/open-catalog.js";
import { readWithMethods } from "../../../dist/formats/warc/methods.js";
import { volumesOf } from "../../../dist/formats/warc/volumes.js";
import { scrape } from "../../../dist/index.js";
import { folderOfWarcs, ORG, scraped } from "../../support/history.js";
import { all } from "../../support/lists.js";
import { record, response, scratchFile, warc, warcGz } from "../../support/warc.js";

const request = (method, url, fields = {}) =>
  record({ "WARC-Type": "request", "WARC-Target-URI": url, ...fields }, `${method} / HTTP/1.1\r\n\r\n`);

/** A response and the request that names it. */
function exchange(method, url, second, body) {
  const id = `<urn:x:${method}${url}>`;
  const page = { url, body, date: `2016-09-06T09:24:${second}Z`, fields: { "WARC-Record-ID": id } };
  return [response(page), request(method, url, { "WARC-Concurrent-To": id })];
}

const RECORDS = [
  ...exchange("OPTIONS", `${ORG}a`, 10, "<h1>allowed</h1>"),
  ...exchange("GET", `${ORG}a`, 11, "<h1>a</h1>"),
  ...exchange("HEAD", `${ORG}b`, 10, "").reverse(),
  ...exchange("GET", `${ORG}b`, 11, "<h1>b</h1>").reverse(),
  ...[request("HEAD", `${ORG}c`), response({ url: `${ORG}c`, date: "2016-09-06T09:24:10Z" })],
  ...[request("GET", `${ORG}c`), response({ url: `${ORG}c`, body: "<h1>c</h1>" })],
  response({ url: `${ORG}d`, headers: { "Content-Length": "10" }, date: "2016-09-06T09:24:10Z" }),
  response({ url: `${ORG}d`, body: "<h1>d</h1>" }),
];
const URLS = [..."abcd"].map((name) => ORG + name);

test.each([
  ["plain", warc(RECORDS)],
  ["gzipped", warcGz(RECORDS)],
  ["gzipped whole", gzipSync(warc(RECORDS))],
])("the answers in a %s file are told wherever reading begins or ends", async (_, bytes) => {
  const [volume] = await volumesOf(scratchFile("a.warc", bytes));
  const read = async (range) => (await all(readWithMethods(volume, range))).slice(0, -1);
  const whole = await read({});
  expect(pickMethods(whole).filter(Boolean)).toEqual(["OPTIONS", "HEAD", "HEAD", "HEAD"]);
  for (const [index, { place }] of whole.entries()) {
    expect(pickMethods(await read({ from: place }))).toEqual(pickMethods(whole.slice(index)));
    if (place.skip === 0)
      expect(pickMethods(await read({ end: place.offset }))).toEqual(pickMethods(whole.slice(0, index)));
  }
});

const pickMethods = (items) => items.map(({ method }) => method);

test("they hide no page: in a whole file, under --per, or in an archive", async () => {
  const file = scratchFile("a.warc.gz", warcGz(RECORDS));
  const whole = await scraped(file);
  expect(whole.texts).toEqual([..."abcd"]);
  expect(whole.skipped["answers to other requests than GET"]).toBe(4);
  expect((await scraped(file, { per: "year" })).texts).toEqual([..."abcd"]);
  expect((await scraped(URLS, { archive: file, from: 2016 })).texts).toEqual([..."abcd"]);
  expect((await scraped(URLS, { archive: file, at: "20160906092410" })).texts).toEqual([..."abcd"]);
});

test.each([
  ["plain", warc],
  ["gzipped", warcGz],
  ["gzipped whole", (records) => gzipSync(warc(records))],
])("a length with no body is a cut page in a %s file, if a GET asked for it", async (_, pack) => {
  const bodiless = (name) =>
    response({ url: ORG + name, headers: { "Content-Length": "10" }, fields: { "WARC-Record-ID": `<urn:x:${name}>` } });
  const get = (name) => request("GET", ORG + name, { "WARC-Concurrent-To": `<urn:x:${name}>` });
  const unlinked = (name) => request("GET", ORG + name);
  const records = [bodiless("a"), get("a"), get("b"), bodiless("b"), unlinked("c"), bodiless("c")];
  const file = scratchFile("a.warc", pack([...records, bodiless("d"), unlinked("d")]));
  const rows = await all(scrape(file, { fields: { text: "h1" }, threads: 1, onFailure() {} }));
  expect(rows.map(({ url, error }) => [url, error])).toEqual(
    URLS.map((url) => [url, expect.stringContaining("0 of 10 bytes")]),
  );
  const [volume] = await volumesOf(file);
  for (const { place } of await all(readWithMethods(volume, {}))) {
    for (const range of [{ from: place }, { end: place.offset }]) {
      expect(pickMethods(await all(readWithMethods(volume, range))).filter(Boolean)).toEqual([]);
    }
  }
});

test("a catalog that an earlier release made is not believed", async () => {
  const folder = folderOfWarcs({ "a.warc.gz": RECORDS });
  const { catalog } = await openCatalog({ base: folder, files: () => [join(folder, "a.warc.gz")] });
  catalog.exec(
    "ALTER TABLE captures DROP COLUMN method; UPDATE files SET stamp = substr(stamp, instr(stamp, ':') + 1)",
  );
  catalog.close();
  expect((await scraped(URLS, { archive: folder, from: 2016 })).texts).toEqual([..."abcd"]);
});
