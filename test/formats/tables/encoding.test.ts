import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { DuckDBConnection } from "@duckdb/node-api";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openCodec, tableFormatOf } from "../../../dist/formats/tables/encoding.js";
import { openTable } from "../../../dist/formats/tables/read.js";
import { UsageError } from "../../../dist/model/errors.js";
import { batchOf, rowsOf } from "../../../dist/model/rows.js";
import { scratchFolder } from "../../support/folder.js";
import { all, times } from "../../support/lists.js";

const columns = [
  { name: "url" },
  { name: "note" },
  { name: "status", type: "integer" },
  { name: "share", type: "number" },
  { name: "refused", type: "boolean" },
];
const text = fc.oneof(
  fc.string({ unit: fc.constantFrom(..."=+-@'\",;\t\r\n 1.eé😀#") }),
  fc.string({ unit: "grapheme" }),
  fc.constant(null),
);
const row = fc.record(
  {
    url: text,
    note: text,
    status: fc.option(fc.maxSafeInteger()),
    share: fc.option(fc.double({ noNaN: true, noDefaultInfinity: true }).map((share) => share + 0)),
    refused: fc.option(fc.boolean()),
  },
  { noNullPrototype: true },
);
const seeded = { seed: 1, numRuns: 100 };

const codecFor = (name, options = {}) => openCodec({ ...tableFormatOf(name), exact: false, columns, ...options });

function fileOf(codec, blocks) {
  let offset = codec.head().length;
  const placed = blocks.map(({ bytes, rows, meta }) => {
    offset += bytes.length;
    return { offset: offset - bytes.length, rows, meta };
  });
  const foot = codec.foot(JSON.parse(JSON.stringify(placed.filter(({ meta }) => meta !== undefined))));
  return Buffer.concat([codec.head(), ...blocks.map(({ bytes }) => bytes), foot]);
}

async function written(name, rows, options = {}) {
  const codec = await codecFor(name, options);
  return fileOf(codec, [codec.encode([batchOf(rows, options.columns ?? columns)])]);
}

async function duckRows(bytes, select = "*") {
  const path = join(scratchFolder(), "rows.parquet");
  writeFileSync(path, bytes);
  const connection = await DuckDBConnection.create();
  const result = await connection.runAndReadAll(`select ${select} from read_parquet(?)`, [path]);
  connection.closeSync();
  return { rows: result.getRowObjects(), types: result.columnTypes().map(String) };
}

test.each([
  [undefined, undefined, "csv", false],
  ["OUT.TSV.GZ", undefined, "tsv", true],
  ["a.b/out.Parquet", undefined, "parquet", false],
  ["out.txt", "JSONL", "jsonl", false],
  ["out.csv.gz", "tsv", "tsv", true],
])("the path %s with format %s is written as %s", (path, override, format, gzip) => {
  expect(tableFormatOf(path, override)).toEqual({ format, gzip });
});

test.each([["out.xlsx"], ["csv"], ["out.gz"], ["out.csv", "xml"]])("%s %s is refused with the choices", (...args) => {
  expect(() => tableFormatOf(...args)).toThrow(UsageError);
  expect(() => tableFormatOf(...args)).toThrow(/csv.*tsv.*jsonl.*parquet/);
});

test("gzipped Parquet is refused", () => {
  expect(() => tableFormatOf("out.parquet.gz")).toThrow(/compressed already/);
});

describe.each(["a.csv", "a.tsv", "a.jsonl", "a.csv.gz", "a.jsonl.gz", "a.parquet"])("%s", (name) => {
  test.each([false, true])("a decoded block encodes to the same bytes (exact: %s)", async (exact) => {
    const codec = await codecFor(name, { exact });
    const property = fc.asyncProperty(fc.array(fc.array(row)), async (groups) => {
      const block = codec.encode(groups.map((rows) => batchOf(rows, columns)));
      expect(block.rows).toBe(groups.flat().length);
      expect(block.bytes.buffer.byteLength).toBe(block.bytes.length);
      expect(codec.encode([await codec.decode(structuredClone(block))])).toEqual(block);
    });
    await fc.assert(property, { ...seeded, numRuns: 40 });
  });

  test("a constant column is written like one that repeats", async () => {
    const codec = await codecFor(name);
    const batch = { length: 3, cells: ["=a,b", ["x", null, "x"], 7, null, true] };
    const none = { length: 0, cells: ["unused", [], 1, 1, false] };
    expect(codec.encode([none, batch])).toEqual(codec.encode([batchOf([...rowsOf(batch, columns)], columns)]));
  });

  test("what is written is read back, in any order of blocks", async () => {
    const codec = await codecFor(name);
    const notes = ["=1+1", "'=1+1", "''@a", "'plain", "-12.5", "'-12.5", 'a "b",\r\nc\td', "#1", "é😀"];
    const blocks = notes.map((note) => codec.encode([batchOf([{ url: "https://a.example/", note }], columns)]));
    const path = join(scratchFolder(), name);
    writeFileSync(path, fileOf(codec, blocks.toReversed()));
    const table = await openTable(path, { name, knownColumns: ["url"] });
    expect((await all(table.rows)).map(({ cells }) => cells.note)).toEqual(notes.toReversed());
  });
});

test("CSV guards formulas in cells and names, and leaves numbers alone", async () => {
  const notes = ["=A1", "+a", "-", "@x", "\tx", "\rx", "-12.5", "+1e3", "-1+1", "a=b", null];
  const rows = notes.map((note) => ({ "=n": note }));
  const options = { columns: [{ name: "=n" }] };
  expect(String(await written("a.csv", rows, options))).toBe(
    `'=n\n'=A1\n'+a\n-\n'@x\n'\tx\n"'\rx"\n-12.5\n+1e3\n'-1+1\na=b\n""\n`,
  );
  expect(String(await written("a.csv", rows.slice(0, 1), { ...options, exact: true }))).toBe("=n\n=A1\n");
});

test.each([
  ["a.csv", ","],
  ["a.tsv", "\t"],
])("a second reader finds the same cells in %s", async (name, delimiter) => {
  const property = fc.asyncProperty(fc.array(row), async (rows) => {
    const expected = rows.map((cells) => Object.values(cells).map((cell) => String(cell ?? "")));
    expect(parse(await written(name, rows, { exact: true }), { delimiter, from: 2 })).toEqual(expected);
  });
  await fc.assert(property, seeded);
});

test("a gzipped file inflates to the plain one, even with no rows", async () => {
  const rows = [{ url: "https://a.example/", status: 200 }];
  expect(gunzipSync(await written("a.csv.gz", rows))).toEqual(await written("a.csv", rows));
  expect(gunzipSync(fileOf(await codecFor("a.jsonl.gz"), [])).length).toBe(0);
});

test("DuckDB finds the same typed cells in Parquet, with null for empty", async () => {
  const codec = await codecFor("a.parquet");
  const groups = [...fc.sample(fc.array(row, { maxLength: 30 }), seeded), [{ url: "a" }]];
  const blocks = groups.map((rows) => codec.encode([batchOf(rows, columns)]));
  const { rows, types } = await duckRows(fileOf(codec, blocks));
  expect(types).toEqual(["VARCHAR", "VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN"]);
  expect(rows).toEqual(
    groups.flat().map(({ url, note, status = null, share = null, refused = null }) => {
      return { url: url || null, note: note || null, status: status === null ? null : BigInt(status), share, refused };
    }),
  );
});

test("DuckDB reads a Parquet dictionary of more than 65,536 values", async () => {
  const rows = times(70_000, (status) => ({ url: String(status), status }));
  const found = await duckRows(await written("a.parquet", rows), "count_if(url = status::text)::int as same");
  expect(found.rows).toEqual([{ same: 70_000 }]);
});

test("Parquet with no rows keeps its columns", async () => {
  const { rows, types } = await duckRows(await written("a.parquet", []));
  expect(rows).toEqual([]);
  expect(types).toHaveLength(columns.length);
});

test("Parquet refuses a cell that its column's type would change", async () => {
  await expect(written("a.parquet", [{ status: 1.5 }])).rejects.toThrow(/"status" can't hold 1.5/);
});
