import { expect, test } from "vitest";
import { decodePage, encodingNamed, pageEncoding } from "../../../dist/formats/html/encoding.js";
import { UsageError } from "../../../dist/model/errors.js";

const bytesOf = (text) => Buffer.from(text, "latin1");
const META = "<meta charset=koi8-r>";
const XML = `<?xml version="1.0" encoding="ISO-8859-2"?>`;

test.each([
  ["a byte order mark beats the header", "\xef\xbb\xbf", "text/html; charset=latin1", "UTF-8"],
  ["the header beats a meta", META, 'text/html;Charset="Shift_JIS"', "Shift_JIS"],
  ["an unknown label in the header is passed over", META, "text/html; charset=none", "KOI8-R"],
  ["http-equiv counts", '<META HTTP-EQUIV=Content-Type CONTENT="text/html; charset=gb2312">', undefined, "GBK"],
  ["a late meta counts", `<!--${" ".repeat(9000)}-->${META}`, "text/html", "KOI8-R"],
  ["a meta across byte 1,024 is read whole", `${" ".repeat(1000)}<meta charset=iso-8859-15>`, "", "ISO-8859-15"],
  ["a meta in a comment yields", `<!--<meta charset=gbk>-->${META}`, "", "KOI8-R"],
  ["a meta after an unclosed title counts", `<title>${META}`, "", "KOI8-R"],
  [
    "a meta that names nothing is passed over",
    `<meta content="charset" charset=x><meta content="charset=">${META}`,
    "",
    "KOI8-R",
  ],
  ["a meta can't mean UTF-16", "<meta charset=utf-16>", "", "UTF-8"],
  ["a meta beats the XML declaration in HTML", XML + META, "text/html", "KOI8-R"],
  ["the XML declaration alone counts in HTML", XML, "text/html", "ISO-8859-2"],
  ["ASCII is windows-1252", "<p>plain", "text/html", "windows-1252"],
  ["an empty page is windows-1252", "", undefined, "windows-1252"],
])("%s", (_, html, contentType, name) => {
  expect(pageEncoding(new Uint8Array(bytesOf(html)), contentType)).toBe(name);
});

test.each([
  ["Köln", "4bc3b66c6e"],
  ["“é” €", "93e9942080"],
  ["Новости дня", "cdeee2eef1f2e820e4edff"],
  ["こんにちは世界", "82b182f182c982bf82cd90a28a45"],
  ["日本", "1b2442467c4b5c1b2842"],
])("undeclared, %s is detected behind much ASCII", (text, hex) => {
  const head = `<script>${"var the = 'English of markup';".repeat(1000)}</script><h1>`;
  const page = Buffer.concat([bytesOf(head), Buffer.from(hex, "hex"), bytesOf("</h1>")]);
  expect(decodePage(page, "text/html").slice(head.length)).toBe(`${text}</h1>`);
});

test.each(["Köln", "Grüße aus Köln, schöne Grüße"])(
  "undeclared UTF-8 that is cut inside a character keeps %s",
  (text) => {
    const page = Buffer.from(`<p>${text}</p><p>é`).subarray(0, -1);
    expect(decodePage(page, "text/html")).toBe(`<p>${text}</p><p>\uFFFD`);
  },
);

test("a chosen encoding beats the header, but not a byte order mark", () => {
  expect(decodePage(bytesOf("\xe0"), "text/html; charset=utf-8", "cp1251")).toBe("а");
  expect(decodePage(Buffer.from("\uFEFFé"), undefined, "cp1251")).toBe("é");
});

test("a label gives the standard's name, and an unknown one is wrong usage", () => {
  expect(["Latin1", " utf8 ", "sjis"].map(encodingNamed)).toEqual(["windows-1252", "UTF-8", "Shift_JIS"]);
  expect(() => encodingNamed("klingon")).toThrow(UsageError);
  expect(() => encodingNamed("")).toThrow(UsageError);
});
