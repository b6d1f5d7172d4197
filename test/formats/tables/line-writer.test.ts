import fc from "fast-check";
import { expect, test } from "vitest";
import { openCodec } from "../../../dist/formats/tables/encoding.js";
import { PackedText, unpacked } from "../../../dist/model/packed.js";

const ascii = fc.string({ unit: fc.constantFrom(..."hx/,\"\\=@-1 '"), maxLength: 30 });
const text = fc.oneof(fc.constantFrom("a", "b", null), fc.string({ unit: "grapheme", maxLength: 20 }));
const batch = fc.record({ constant: text, rows: fc.array(fc.tuple(ascii, text), { maxLength: 30 }) });

function packedBatch({ constant, rows }) {
  const packed = new PackedText(0);
  for (const [cell] of rows) packed.add(cell);
  return { length: rows.length, cells: [packed, constant, rows.map(([, cell]) => cell), packed] };
}

test.each(["csv", "tsv", "jsonl", "parquet"])("a packed column is written to %s as its strings are", async (format) => {
  const columns = ["a", "b", "c", "d"].map((name) => ({ name }));
  const codec = await openCodec({ format, gzip: false, exact: false, columns });
  const property = fc.property(fc.array(batch, { maxLength: 3 }), (batches) => {
    const packed = batches.map(packedBatch);
    const written = (batches) => Buffer.from(codec.encode(batches).bytes).toString("latin1");
    expect(written(packed)).toBe(written(packed.map(unpacked)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("text that repeats is copied unchanged, whatever its bytes", async () => {
  const codec = await openCodec({ format: "jsonl", gzip: false, exact: false, columns: [{ name: "a" }] });
  const odd = fc.string({ unit: fc.constantFrom("\x7f", "\u{10ffff}", "\uffff", "ÿ", "a"), maxLength: 12 });
  const property = fc.property(fc.array(odd, { maxLength: 12 }), (some) => {
    const cells = [...some, ...some];
    const { bytes } = codec.encode([{ length: cells.length, cells: [cells] }]);
    expect(Buffer.from(bytes).toString()).toBe(cells.map((a) => `${JSON.stringify({ a })}\n`).join(""));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
