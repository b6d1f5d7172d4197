import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readRecords } from "../../../dist/formats/warc/read.js";
import { isArchiveHead, volumeName, volumesOf } from "../../../dist/formats/warc/volumes.js";
import { DamagedFileError } from "../../../dist/model/errors.js";
import { noise } from "../../support/bytes.js";
import { all, times } from "../../support/lists.js";
import { arc, arcRecords, scratchFile, wacz, warc, warcGz, zip } from "../../support/warc.js";

const pages = times(3, (n) => ({ url: `http://site.example/${n}`, body: `page ${n}` }));

test.each([
  [warc(pages), "warc", false],
  [warcGz(pages), "warc", true],
  [arc(pages), "arc", false],
  [warcGz(arcRecords(pages)), "arc", true],
  [wacz({ "a.warc.gz": warcGz(pages) }), "warc", true],
])("an archive is told by its bytes (%#)", async (bytes, format, gzipped) => {
  expect(await volumesOf(scratchFile("table.csv", bytes))).toMatchObject([{ format, gzipped }]);
  expect(await isArchiveHead(bytes.subarray(0, 300))).toBe(true);
});

const tarHeader = Buffer.concat([Buffer.alloc(257).fill("a.warc", 0, 6), Buffer.alloc(255).fill("ustar", 0, 5)]);

test.each([
  ["nothing", Buffer.alloc(0)],
  ["a table", Buffer.from("url\nhttp://site.example/\n")],
  ["a gzipped table", gzipSync("url\nhttp://site.example/\n")],
  ["a workbook", zip({ "[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>" })],
  ["an index", Buffer.from("http://site.example/ 192.0.2.1 20160906092450 text/html 200 1591\n".repeat(2))],
  ["a tar file", Buffer.concat([tarHeader, warcGz(pages)])],
  ["noise", noise(1, 5000)],
])("%s is no archive", async (_, bytes) => {
  expect(await volumesOf(scratchFile("file", bytes))).toBeUndefined();
  expect(await isArchiveHead(bytes)).toBe(false);
});

test("a name alone makes no archive", async () => {
  expect(await volumesOf(scratchFile("a.warc.gz", "<html>Not found</html>"))).toBeUndefined();
});

test.each([
  ["zeroed", warc(pages).fill(0, 0, 100)],
  ["garbled", warc(pages).fill("?", 0, 4)],
  ["a zeroed member", warcGz(pages).fill(0, 0, 100)],
  ["a garbled member header", warcGz(pages).fill(0x55, 0, 20)],
  ["a corrupt member", warcGz(pages).fill(0x55, 12, 60)],
  ["garbled and then gzipped whole", gzipSync(warc(pages).fill("?", 0, 4))],
])("a first record that is %s costs only itself", async (_, bytes) => {
  const [volume] = await volumesOf(scratchFile("file", bytes));
  const items = await all(readRecords(volume));
  expect(items.map(({ kind, url }) => url ?? kind)).toEqual(["damage", pages[1].url, pages[2].url, "end"]);
});

test("a file named like an archive is searched to its end", async () => {
  const bytes = Buffer.concat([Buffer.alloc(20 << 20, "junk"), warcGz(pages)]);
  expect(await volumesOf(scratchFile("a.WARC.gz", bytes))).toMatchObject([{ format: "warc", gzipped: true }]);
});

test("a WACZ has a volume for each file in it, and is refused when cut", async () => {
  const bytes = wacz({ "a.warc": warc(pages), "b.warc.gz": warcGz(pages) });
  const path = scratchFile("a.wacz", bytes);
  expect((await volumesOf(path)).map(volumeName)).toEqual([`${path} (archive/a.warc)`, `${path} (archive/b.warc.gz)`]);
  await expect(volumesOf(scratchFile("cut", bytes.subarray(0, -30)))).rejects.toThrow(DamagedFileError);
});
