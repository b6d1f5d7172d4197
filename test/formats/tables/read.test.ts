import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { DuckDBConnection } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { findColumn, openTable } from "../../../dist/formats/tables/read.js";
import { LimitError, UsageError } from "../../../dist/model/errors.js";
import { scratchFolder } from "../../support/folder.js";
import { all, times } from "../../support/lists.js";
import { scratchFile } from "../../support/warc.js";

const options = { name: "in.csv", knownColumns: ["memento", "url"] };
const A = "https://a.example/";
const B = "https://b.example/";
const fixture = (name) => join(import.meta.dirname, "../../fixtures/tables", name);

const fileOf = (content) => scratchFile("table", content);

async function readFrom(source) {
  const table = await openTable(source, options);
  const rows = await all(table.rows);
  return { ...table, lines: rows.map(({ line }) => line), cells: rows.map(({ cells }) => cells) };
}

const read = (content) => readFrom(fileOf(content));
const trickle = (content) => Readable.from([...Buffer.from(content)].map((byte) => Uint8Array.of(byte)));

describe("a table as people save it", () => {
  const clean = `name,url\nCafé,${A}\n"B, b",${B}\n`;
  const json = [JSON.stringify({ name: "Café", url: A }), JSON.stringify({ name: "B, b", url: B })];
  test.each([
    ["clean", clean],
    ["semicolons", `name;url\nCafé;${A}\nB, b;${B}`],
    ["tabs", `name\turl\nCafé\t${A}\nB, b\t${B}\n`],
    ["bars", `name|url\nCafé|${A}\nB, b|${B}\n`],
    ["a sep= line", `sep=^\r\nname^url\r\nCafé^${A}\r\nB, b^${B}\r\n`],
    ["CR", clean.replaceAll("\n", "\r")],
    ["a byte-order mark", `\ufeff${clean}`],
    ["UTF-16", Buffer.from(clean.replaceAll("\n", "\r\n"), "utf16le")],
    ["Latin-1", Buffer.from(clean, "latin1")],
    ["gzip", gzipSync(clean)],
    ["titles", `"Big" sites; 2020\n,\n\nExported,today,by me\n${clean}`],
    ["a title that is a known name", `URL\n\n${clean}`],
    ["a note that starts with a known name", `URL,https://c.example/\n${clean}`],
    ["a note that holds an address", `Source:,https://c.example/\n\n${clean}`],
    ["a commented header", `# ${clean}`],
    ["Markdown", `| name | url |\n| :-- | --- |\n| Café | ${A} |\n| B, b | ${B} |\n`],
    ["invisible marks around its names", clean.replace("name,url", "\u200bname,url\u200e")],
    ["a code fence", `\`\`\`csv\n${clean}\`\`\`\n`],
    ["padding", ` name , url\u00a0\n Café ,  ${A}\t\n "B, b" ,${B} \n`],
    ["empty rows and columns", `,name,,url,\n,,,,\n,Café,,${A},\n \n,"B, b",,${B},,,\n`],
    ["a repeated header", `name,url\nCafé,${A}\n\ufeff"Name",URL\n"B, b",${B}\n`],
    ["repeated titles", `sep=,\nMy sites\nname,url\nCafé,${A}\nsep=,\nMy sites\nname,url\n"B, b",${B}\n`],
    ["R's write.csv", `"","name","url"\n"1","Café","${A}"\n"2","B, b","${B}"\n`],
    ["R's write.table", `"name"\t"url"\n"1"\t"Café"\t"${A}"\n"2"\t"B, b"\t"${B}"\n`],
    ["JSONL", `// exported\n${json.join("\r\n\n")}`],
    ["a JSON array", `[\n  ${json.join(",\n  ")}\n]`],
  ])("%s reads like the clean one, from a file or byte by byte", async (_, content) => {
    for (const table of [await read(content), await readFrom(trickle(content))]) {
      expect(table.columns).toEqual(["name", "url"]);
      expect(table.headerless).toBe(false);
      expect(table.cells).toEqual([
        { name: "Café", url: A },
        { name: "B, b", url: B },
      ]);
    }
  });
});

test("columns keep their spelling and are found in any case", async () => {
  const { columns } = await read(`" URL ",Note,Note,"two\nlines"\n${A},1,2,3\n`);
  expect(columns).toEqual(["URL", "Note", "Note_2", "two\nlines"]);
  expect(findColumn(columns, " url")).toBe("URL");
  expect(findColumn(columns, "warc")).toBeUndefined();
});

test("a title may be the name of a site", async () => {
  expect((await read(`c.example\nname,url\nx,${A}\n`)).cells).toEqual([{ name: "x", url: A }]);
});

test("a row's line counts titles, blank lines and line ends inside cells", async () => {
  const { lines, cells } = await read(`Title\r\nurl,note\r\n${A},"x\r\n# y"\r\n\r\n${B},5" disk\r\n${A}`);
  expect(lines).toEqual([3, 6, 7]);
  expect(cells.map(({ note }) => note)).toEqual(["x\r\n# y", '5" disk', ""]);
});

test("a short row keeps the delimiters in its cells", async () => {
  expect((await read(`url,note\n${A};id=1\n`)).cells).toEqual([{ url: `${A};id=1`, note: "" }]);
  for (const [table, note] of [
    [`url,note,year\n${A},News | Politics | BBC\n`, "News | Politics | BBC"],
    [`url;note;year\n${A};Smith, Jones, and Co\n`, "Smith, Jones, and Co"],
    [`url\tnote\tyear\n${A}0,1518,123.html\n`, ""],
  ]) {
    expect((await read(table)).cells).toMatchObject([{ note, year: "" }]);
  }
  expect((await read(`name,url,note\n"B, b",${B}\n`)).cells).toEqual([{ name: "B, b", url: B, note: "" }]);
});

test("a row that starts with # is a row, and any column name is safe", async () => {
  const { cells } = await read(`__proto__,url\n#1,${A}\n`);
  expect(Object.values(cells[0])).toEqual(["#1", A]);
});

describe("a list", () => {
  test.each([
    [[`${A}@52.1,13.4`, `${B}@1,2`]],
    [[`${A}a;b?q="x"`, "b.example", "münchen.example/a|b"]],
    [[`${A}a b,c.pdf`, `${B}d`]],
    [[`${A}?a=1,url,b`, B]],
    [["a.example", "b.example/?fields=id,url"]],
    [["Harvest 2010, part 1.warc.gz", "../more"]],
    [[`\u200b${A}`, B]],
    [[A, "#N/A", "#REF!", "#¡VALOR!", B]],
    [["crawls/2019", "crawls/2020"]],
    [["127.0.0.1:8080/a", "not an address"]],
  ])("keeps each line whole: %j", async (urls) => {
    const { columns, headerless, cells } = await read(`# url, one a line\n${urls.join("\n\n")}\n# end`);
    expect({ columns, headerless }).toEqual({ columns: ["url"], headerless: true });
    expect(cells.map(({ url }) => url)).toEqual(urls);
  });

  test.each([
    ["a header", `URL\n${A}x,y\n${B}`],
    ["a header that was sorted to the end", `${A}x,y\n${B}\nurl\n`],
    ["quotes from a spreadsheet", `"${A}x,y"\n${B}`],
    ["a title and a blank line", `Sites, to check\n\n${A}x,y\n${B}`],
    ["trailing separators", `${A}x,y;;\n${B};;`],
    ["brackets around it", JSON.stringify([`${A}x,y`, B])],
  ])("may have %s", async (_, content) => {
    expect((await read(content)).cells.map(Object.values)).toEqual([[`${A}x,y`], [B]]);
  });

  test.each([
    [`${A}\tA\n${B}`, { url: A, column2: "A" }],
    [`1,${A}\n2,${B}`, { column1: "1", url: A }],
    [`${A};Site A\n${B};B`, { url: A, column2: "Site A" }],
    ["a.example,3\nb.example,4", { url: "a.example", column2: "3" }],
  ])("with more cells gets numbered columns: %j", async (content, first) => {
    const { headerless, cells } = await read(content);
    expect({ headerless, cells }).toEqual({ headerless: true, cells: [first, expect.anything()] });
  });
});

test.each([
  [`Title\n\nsite;note, long\n${A};x\n`, ["site", "note, long"], 1],
  [`Title\nname,count\nx,1\ny,2\n`, ["name", "count"], 2],
  [`website\n${A}\n`, ["website"], 1],
  [`name,site\nx,\ny,${A}\n`, ["name", "site"], 2],
  ["url,note\n", ["url", "note"], 0],
  ["", [], 0],
  ["\ufeff\r\n,,\n# nothing\n", [], 0],
])("%j opens with the columns %j", async (content, names, count) => {
  const { columns, headerless, cells } = await read(content);
  expect({ columns, headerless }).toEqual({ columns: names, headerless: false });
  expect(cells).toHaveLength(count);
});

test.each([
  [`url,note\n${A},ok\n${B},"open\n${A},x\n`, /in.csv, line 3: a quote is never closed/],
  [`url,note\n${A},"open\n${B},"closed"\n`, /line 2: a cell starts with a quote/],
  [`"${A}\n${B}"\n${A}\n`, /line 1: quotes join several lines/],
  [`url,note\n${A}x,y,note\n`, /line 2: the row has 3 cells, but the header has 2. Put quotes/],
  [`url,note,\n${A}x,y,note,\n`, /line 2: the row has 4 cells/],
  [`url,note,year\n${A},x,1\n${B};y, z;2\n`, /line 3: the row is not divided as the header is. Put ","/],
  [`url,note\n${A},x\n"${B},""y, z"""\n`, /line 3: the row is not divided/],
  [`Title\nurl,URL\n${A},${B}\n`, /line 2: two columns are named "url"/],
  [`url,note\n${A},x\nnote,url\ny,${B}\n`, /line 3: a second header/],
  [`${A},x\nurl,note\n${B},y\n`, /line 2: the header stands below a row/],
  [`${A}\nurl,note\n${B},y\n`, /line 2: the header stands below a row/],
  ["a.example\nb.example\n\nname,url\nx,c.example\n", /line 4: the header stands below a row/],
  [`{"url":"${A}"}\n{"url":`, /line 2: this is not valid JSON/],
  [`{"url":"${A}"}\n[1]`, /line 2: a row must be an object/],
  [`{"url":"${A}","URL":"${B}"}`, /line 1: two columns/],
  ["\n<!DOCTYPE html>\n<p>url</p>", /in.csv is a saved web page, not a table. The commands scrape, .* in \.html/],
  [Buffer.from('\ufeff<html\nlang="en">', "utf16le"), /is a saved web page/],
  ['<?xml version="1.0"?>\n<html xmlns="http://www.w3.org/1999/xhtml">', /is a saved web page/],
  ['<?xml version="1.0"?>\n<urlset>', /is an XML file.*list one address a line/],
  ["From: <Saved by Blink>\r\nSubject: url\r\n", /browser's own format.*Save it again as \.html/],
  ["\n%PDF-1.7\n", /is a PDF file, not a table. The commands scrape --article, .* in \.pdf/],
  [Buffer.from("d0cf11e0a1b11ae1", "hex"), /\(\.xls\).*Save the table as/],
  [Buffer.from(times(4000, (n) => (n * n * 31 + n * 7 + 3) % 251)), /binary data/],
  [Buffer.alloc(100), /binary data/],
  [gzipSync(`url\n${A}\n`).subarray(0, -6), /cut short or damaged/],
  ["PAR1 and no more", /can't be read as Parquet/],
  ["PK\x03\x04 and no more", /can't be read as .xlsx/],
])("a file that can't be read safely is refused with the reason (%#)", async (content, message) => {
  const error = await read(content).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
});

test("a missing file and a folder are named", async () => {
  await expect(readFrom(join(scratchFolder(), "none"))).rejects.toThrow(/in.csv does not exist/);
  await expect(readFrom(scratchFolder())).rejects.toThrow(/in.csv can't be read/);
});

test.each(["utf8", "latin1"])("the first accent of a %s file may come late", async (encoding) => {
  const { cells } = await read(Buffer.from(`url\n${`${A}${"x".repeat(300)}\n`.repeat(2000)}${A}café\n`, encoding));
  expect(cells.at(-1)).toEqual({ url: `${A}café` });
});

test("a cell of many megabytes is read, and an endless row is refused", async () => {
  const note = 'a "b"\n'.repeat(50_000) + "c".repeat(5_000_000);
  expect((await read(`url,note\n${A},"${note.replaceAll('"', '""')}"\n`)).cells[0].note).toBe(note);
  const piece = Buffer.alloc(2 ** 20, "x");
  async function* endless() {
    yield Buffer.from(`url,note\n${A},x\n`);
    for (;;) yield piece;
  }
  await expect(readFrom(endless())).rejects.toThrow(LimitError);
});

test.each([`url,note\n${A},x\n`, `${A}\n`, `{"url":"${A}"}\n`, gzipSync(`url\n${A}\n`)])(
  "a pipe's first row flows while the pipe is open, and closing lets it go (%#)",
  async (content) => {
    const pipe = new PassThrough();
    pipe.write(content);
    const table = await openTable(pipe, options);
    expect((await table.rows[Symbol.asyncIterator]().next()).value.cells.url).toBe(A);
    await table.close();
    expect(pipe.destroyed).toBe(true);
  },
);

test("JSONL keys may vary by line, and values become text", async () => {
  const lines = [
    `{"url":"${A}","id":12345678901234567891,"share":NaN,"note":"'=\\": NaN"}`,
    '{"URL":"b","tags":["x"],"id":null}',
  ];
  expect((await read(lines.join("\n").concat("\n"))).cells).toEqual([
    { url: A, id: "12345678901234567891", share: "", note: `'=": NaN`, tags: "" },
    { url: "b", id: "", share: "", note: "", tags: '["x"]' },
  ]);
});

test("a key that first comes late in a JSONL file is added to the columns", async () => {
  const table = await openTable(fileOf(`${`{"url":"${A}"}\n`.repeat(30_000)}{"Memento":"${B}"}`), options);
  expect((await all(table.rows)).at(-1).cells).toEqual({ url: "", Memento: B });
  expect(table.columns).toEqual(["url", "Memento"]);
});

test.each(["zstd", "gzip", "brotli", "lz4_raw"])("another tool's Parquet with %s is read", async (compression) => {
  const path = join(scratchFolder(), "a");
  const connection = await DuckDBConnection.create();
  await connection.run(`copy (
    select '${A}' || range as url, range as n, date '2020-10-01' as day, timestamp '2020-10-01 00:00:41' as date,
      null::text as note from range(5000)
  ) to '${path}' (format parquet, compression ${compression}, row_group_size 2048)`);
  connection.closeSync();
  for (const table of [await readFrom(path), await readFrom(Readable.from([gzipSync(readFileSync(path))]))]) {
    expect(table.cells.map(({ n }) => n)).toEqual(times(5000, String));
    expect(table.cells[1]).toEqual({ url: `${A}1`, n: "1", day: "2020-10-01", date: "2020-10-01T00:00:41Z", note: "" });
  }
});

test("a workbook is read from the sheet that holds the table", async () => {
  const { lines, cells } = await readFrom(fixture("sites.xlsx"));
  expect(lines).toEqual([4, 6]);
  expect(cells).toEqual([
    { Name: 'Café "A"\nsecond line', URL: `${A}x,y`, Date: "2020-10-01", Count: "1200" },
    { Name: "'=kept", URL: "b.example", Date: "2020-10-01T00:00:41Z", Count: "0.5" },
  ]);
  await expect(readFrom(fixture("two-sheets.xlsx"))).rejects.toThrow(/several sheets: "Sites", "More"/);
});

test.each([
  [`url,note\n${A},"x\ny"\n`, { format: "csv", gzip: false, delimiter: "," }],
  [gzipSync(`url\tnote\n${A}\tx\n`), { format: "tsv", gzip: true, delimiter: "\t" }],
  [`{"url":"${A}"}\n`, { format: "jsonl", gzip: false }],
  [`// note\n{"url":"${A}"}\n`, undefined],
  [`Title\nurl,note\n${A},x\n`, undefined],
  [`url,note\n ${A},x\n`, undefined],
  [`url,note\n${A},x\nurl,note\n`, undefined],
  [Buffer.from(`url,note\n${A},café\n`, "latin1"), undefined],
  [`${A}\n`, undefined],
])("only a clean file is offered to other readers (%#)", async (content, plain) => {
  expect((await read(content)).plain).toEqual(plain);
  expect((await readFrom(trickle(content))).plain).toBeUndefined();
});
