import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { captureOf, revisitCapture } from "../../../dist/formats/warc/capture.js";
import { readRecords } from "../../../dist/formats/warc/read.js";
import { volumesOf } from "../../../dist/formats/warc/volumes.js";
import { readBody } from "../../../dist/model/capture.js";
import { all, times } from "../../support/lists.js";
import { record, response, revisit, scratchFile, warc } from "../../support/warc.js";

const url = "http://site.example/";
const http = { "WARC-Type": "response", "WARC-Target-URI": url, "Content-Type": "application/http" };
const recordsOf = async (...items) => all(readRecords((await volumesOf(scratchFile("a.warc", warc(items))))[0]));
const capture = async (bytes) => captureOf((await recordsOf(bytes))[0], "a.warc");
const text = async (one) => String(await readBody(one));

test.each([
  ["<http://Site.example/a>", "http://site.example/a"],
  ["http://site.example/a b", "http://site.example/a%20b"],
  ["http://ann:secret@site.example/é", "http://site.example/%C3%A9"],
])("the target %s is read as %s", async (target, expected) => {
  expect((await capture(response({ url: target }))).url).toBe(expected);
});

test.each([
  "2016-10-31T09:24:50.123456Z",
  "2016-10-31T11:24:50+02:00",
  "2016-10-31 09:24:50",
  "20161031092450123",
  "Mon, 31 Oct 2016 09:24:50 GMT",
])("the date %s is read", async (date) => {
  expect((await capture(response({ url, date }))).date).toEqual(new Date("2016-10-31T09:24:50Z"));
});

test.each([
  ["line feeds alone", record(http, "HTTP/1.0 200\nContent-Type: text/html\n\n<p>")],
  ["a folded header", record(http, "HTTP/1.1 200 OK\r\nContent-Type:\r\n\ttext/html\r\nno colon\r\n\r\n<p>")],
  [
    "an interim reply",
    record(http, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<p>"),
  ],
  ["no head, as in HTTP/0.9", record(http, "<p>")],
  ["no head, in an ARC file", Buffer.from(`${url} 192.0.2.1 20160906092450 text/html 3\n<p>\n`)],
  ["a resource record", record({ ...http, "WARC-Type": "resource", "Content-Type": "text/html" }, "<p>", "0.17")],
])("a page with %s is read", async (_, bytes) => {
  const page = await capture(bytes);
  expect(page.status).toBe(200);
  expect({ ...page.headers }).toEqual({ "content-type": "text/html" });
  expect(await text(page)).toBe("<p>");
});

test("a request is no capture", async () => {
  expect(await capture(record({ ...http, "WARC-Type": "request" }, "GET / HTTP/1.1\r\n\r\n"))).toBeUndefined();
});

test("a cut body is damage, unless the crawler says that it cut it", async () => {
  const whole = times(5000).join(" ");
  const cut = { url, headers: { "Content-Encoding": "gzip" }, body: gzipSync(whole).subarray(0, 3000) };
  await expect(text(await capture(response(cut)))).rejects.toThrow(/a\.warc: the record at byte 0 .* cut short/);
  const kept = await text(await capture(response({ ...cut, fields: { "WARC-Truncated": "length" } })));
  expect(kept.slice(0, 4000)).toBe(whole.slice(0, 4000));
});

test("a first segment doesn't pass for the whole body", async () => {
  const first = await capture(response({ url, body: "<p>", fields: { "WARC-Segment-Number": "1" } }));
  await expect(text(first)).rejects.toThrow(/segments/);
});

test("a revisit has its own URL and date, and its original's body by the original's headers", async () => {
  const [original, again] = await recordsOf(
    response({ url, headers: { "Content-Encoding": "gzip" }, body: gzipSync("<p>") }),
    revisit({ url: `${url}again`, date: "2020-01-01T00:00:00Z", status: 304 }),
  );
  const page = revisitCapture(again, original, "a.warc");
  expect(page).toMatchObject({ url: `${url}again`, date: new Date("2020-01-01T00:00:00Z"), status: 200 });
  expect(await text(page)).toBe("<p>");
});
