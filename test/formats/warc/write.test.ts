import { Readable } from "node:stream";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { WARCParser } from "warcio";
import { httpHead } from "../../../dist/formats/http/head.js";
import { warcRecord, warcRecordStream } from "../../../dist/formats/warc/write.js";
import { all } from "../../support/lists.js";

const fields = { "WARC-Type": "response", "WARC-Target-URI": "http://site.example/" };

test("another reader reads what is written", async () => {
  const block = Buffer.concat([httpHead(404, { "content-type": "text/html" }), Buffer.from("gone")]);
  const parsed = await WARCParser.parse([warcRecord({ ...fields, "Content-Type": "application/http" }, block)]);
  expect(parsed.warcHeader("WARC-Record-ID")).toMatch(/^<urn:uuid:[\da-f-]{36}>$/);
  expect(parsed.httpHeaders.statusCode).toBe(404);
  expect(await parsed.contentText()).toBe("gone");
});

test("no name or value can add a field", () => {
  const written = gunzipSync(warcRecord({ "WARC-Record-ID": "a\r\nB: c", "D: e\n": "f" }, Buffer.alloc(0)));
  expect(String(written)).toBe(
    "WARC/1.1\r\nWARC-Record-ID: a%0D%0AB: c\r\nD%3A%20e%0A: f\r\nContent-Length: 0\r\n\r\n\r\n\r\n",
  );
  expect(String(httpHead(200, { a: "b\nc", "set-cookie": "d\ne", f: undefined }))).toBe(
    "HTTP/1.1 200 OK\r\na: b%0Ac\r\nset-cookie: d\r\nset-cookie: e\r\n\r\n",
  );
});

test("a streamed record is the same record, and is refused if its length is wrong", async () => {
  const named = { ...fields, "WARC-Record-ID": "<urn:x>" };
  const stream = (length) => all(warcRecordStream(named, length, Readable.from([Buffer.from("ab"), Buffer.from("c")])));
  expect(gunzipSync(Buffer.concat(await stream(3)))).toEqual(gunzipSync(warcRecord(named, Buffer.from("abc"))));
  await expect(stream(4)).rejects.toThrow(/4 bytes was given 3/);
});
