import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, deflateRawSync, gzipSync } from "node:zlib";
import { scratchFolder } from "./folder.js";

export interface Page {
  url: string;
  body?: string | Uint8Array;
  /** Default: 2016-09-06T09:24:50Z. */
  date?: string;
  status?: number;
  /** HTTP headers, beside a `Content-Type` of HTML. */
  headers?: Record<string, string>;
  /** More WARC fields, or other values for the usual ones, `Content-Length` too. */
  fields?: Record<string, string>;
}

const DATE = "2016-09-06T09:24:50Z";
const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const lines = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => `${name}: ${value}\r\n`)
    .join("");

function reply({ status = 200, headers = {}, body = "" }: Page) {
  return bytes(
    `HTTP/1.1 ${status} X\r\n${lines({ "Content-Type": "text/html; charset=utf-8", ...headers })}\r\n`,
    body,
  );
}

/** One WARC record of any type, not gzipped. */
export function record(fields: Record<string, string>, block: string | Uint8Array = "", version = "1.0") {
  const id = crc32(bytes(JSON.stringify(fields), block))
    .toString(16)
    .padStart(12, "0");
  const usual = { "WARC-Record-ID": `<urn:uuid:00000000-0000-4000-8000-${id}>`, "WARC-Date": DATE };
  const length = fields["Content-Length"] ?? Buffer.byteLength(block);
  return bytes(`WARC/${version}\r\n${lines({ ...usual, ...fields, "Content-Length": length })}\r\n`, block, "\r\n\r\n");
}

/** One response record, not gzipped. */
export function response(page: Page) {
  const fields = { "WARC-Type": "response", "WARC-Target-URI": page.url, "WARC-Date": page.date ?? DATE };
  return record({ ...fields, "Content-Type": "application/http; msgtype=response", ...page.fields }, reply(page));
}

/** One revisit record, not gzipped. Name its original in `fields`. */
export function revisit(page: Page) {
  const profile = "http://netpreserve.org/warc/1.0/revisits/identical-payload-digest";
  return response({ ...page, body: "", fields: { "WARC-Type": "revisit", "WARC-Profile": profile, ...page.fields } });
}

const recordOf = (item: Page | Uint8Array) => (item instanceof Uint8Array ? item : response(item));

/** A plain WARC file of pages or ready records. */
export const warc = (items: (Page | Uint8Array)[]) => Buffer.concat(items.map(recordOf));

/** The same with a gzip member for each record. Given `arcRecords`, an `.arc.gz`. */
export const warcGz = (items: (Page | Uint8Array)[]) => Buffer.concat(items.map((item) => gzipSync(recordOf(item))));

/** The records of an ARC file, its `filedesc` first. */
export function arcRecords(pages: Page[], version: 1 | 2 = 1) {
  const one = (url, date, type, block, length = block.length) => {
    const more = version === 2 ? " 200 - - 0 test.arc" : "";
    return bytes(`${url} 192.0.2.1 ${date.replace(/\D/g, "")} ${type}${more} ${length}\n`, block, "\n");
  };
  const names = version === 2 ? " Result-code Checksum Location Offset Filename" : "";
  const legend = `${version} 0 Test\nURL IP-address Archive-date Content-type${names} Archive-length\n`;
  return [
    one("filedesc://test.arc", DATE, "text/plain", bytes(legend)),
    ...pages.map((page) => one(page.url, page.date ?? DATE, "text/html", reply(page), page.fields?.["Content-Length"])),
  ];
}

export const arc = (pages: Page[], version: 1 | 2 = 1) => Buffer.concat(arcRecords(pages, version));

function numbers(...sized: [size: number, value: number][]) {
  return bytes(...sized.map(([size, value]) => Array.from({ length: size }, (_, n) => (value >>> (8 * n)) & 255)));
}

export function zip(files: Record<string, string | Uint8Array>, { deflate = false } = {}) {
  let [body, directory] = [bytes(), bytes()];
  for (const [name, content] of Object.entries(files)) {
    const data = deflate ? deflateRawSync(content) : bytes(content);
    const shared = bytes(
      numbers([2, 20], [2, 0], [2, deflate ? 8 : 0], [4, 0x210000], [4, crc32(content)], [4, data.length]),
      numbers([4, Buffer.byteLength(content)], [2, Buffer.byteLength(name)], [2, 0]),
    );
    directory = bytes(directory, "PK\x01\x02\x14\0", shared, Buffer.alloc(10), numbers([4, body.length]), name);
    body = bytes(body, "PK\x03\x04", shared, name, data);
  }
  const count = Object.keys(files).length;
  const sizes = numbers([4, 0], [2, count], [2, count], [4, directory.length], [4, body.length], [2, 0]);
  return bytes(body, directory, "PK\x05\x06", sizes);
}

/** A WACZ of WARC files by name. */
export function wacz(warcs: Record<string, Uint8Array>, options: { deflate?: boolean } = {}) {
  const members = Object.entries(warcs).map(([name, content]) => [`archive/${name}`, content]);
  return zip({ "datapackage.json": '{"profile":"data-package"}', ...Object.fromEntries(members) }, options);
}

/** Writes a file that lasts until the test ends, and gives its path. */
export function scratchFile(name: string, content: string | Uint8Array) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}
