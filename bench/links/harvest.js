// A harvest as a crawler writes it: a gzip member for each record, and a request beside each response.
import { createHash, randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { realPages } from "../measure.js";

function record(type, url, date, block, fields = []) {
  const header = [
    "WARC/1.1",
    `WARC-Type: ${type}`,
    `WARC-Record-ID: <urn:uuid:${randomUUID()}>`,
    `WARC-Target-URI: ${url}`,
    `WARC-Date: ${date}`,
    ...fields,
    `Content-Type: application/http; msgtype=${type}`,
    `Content-Length: ${block.length}`,
  ];
  return Buffer.concat([Buffer.from(`${header.join("\r\n")}\r\n\r\n`), block, Buffer.from("\r\n\r\n")]);
}

/** The request and the response for one URL, not yet compressed. */
export function exchange(url, date, type, body) {
  const { host, pathname } = new URL(url);
  const request = `GET ${pathname} HTTP/1.1\r\nHost: ${host}\r\nUser-Agent: bench\r\nAccept: */*\r\n\r\n`;
  const head = `HTTP/1.1 200 OK\r\nServer: bench\r\nContent-Type: ${type}\r\nContent-Length: ${body.length}\r\n\r\n`;
  const digest = `WARC-Payload-Digest: sha256:${createHash("sha256").update(body).digest("hex")}`;
  return [
    record("request", url, date, Buffer.from(request)),
    record("response", url, date, Buffer.concat([Buffer.from(head), body]), [digest]),
  ];
}

/** The records of the real pages over and over, under new URLs, until their `html` adds up to `least` bytes. */
export function* harvestRounds(least) {
  const pages = realPages();
  let html = 0;
  for (let round = 0; html < least; round++) {
    const records = pages.flatMap((page, index) => {
      const url = `https://www.site${index}.example/news/${round}/story.html`;
      const date = new Date(Date.UTC(2020, 9, 1, round, 0, index)).toISOString().replace(".000", "");
      html += page.length;
      return exchange(url, date, "text/html; charset=utf-8", page);
    });
    yield { records, html };
  }
}

/** Writes those records as a .warc.gz, and gives the bytes of HTML in it. */
export function writeHarvest(path, least) {
  let written = 0;
  for (const { records, html } of harvestRounds(least)) {
    appendFileSync(path, Buffer.concat(records.map((bytes) => gzipSync(bytes))));
    written = html;
  }
  return written;
}
