import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { type PackedBatch, unpacked } from "../../model/packed.js";
import type { Cell, Column } from "../../model/rows.js";
import type { Codec } from "./codec.js";
import { type ChunkSizes, PLAIN, RLE, RLE_DICTIONARY, writeChunk } from "./parquet-pages.js";

// These numbers, and those of the fields below, are parquet.thrift's.
const TYPES = { boolean: 0, integer: 2, number: 5, text: 6 };
const OPTIONAL = 1;
const SNAPPY = 1;
const UTF8 = 0;
const MAGIC = "PAR1";

/** A block is a row group. Its `meta` holds only the sizes of its column chunks, from which the offsets follow. */
export function parquetCodec(columns: readonly Column[]): Codec {
  const head = (): Uint8Array => new TextEncoder().encode(MAGIC);
  const foot: Codec["foot"] = (blocks) => {
    const writer = new ByteWriter();
    serializeTCompactProtocol(writer, {
      field_1: 1,
      field_2: [{ field_4: "root", field_5: columns.length }, ...columns.map(schemaElement)],
      field_3: BigInt(blocks.reduce((sum, { rows }) => sum + rows, 0)),
      field_4: blocks.map(({ offset, rows, meta }) => rowGroup(columns, offset, rows, meta as ChunkSizes[])),
      field_6: "backtrawl",
    });
    writer.appendUint32(writer.offset);
    writer.appendBytes(head());
    return writer.getBytes().slice();
  };
  return {
    gathers: true,
    head,
    foot,
    encode(packed: readonly PackedBatch[]) {
      const batches = packed.map(unpacked);
      const rows = batches.reduce((sum, { length }) => sum + length, 0);
      if (rows === 0) return { bytes: new Uint8Array(), rows };
      const writer = new ByteWriter();
      const meta = columns.map((column, index) => writeChunk(writer, column, batches, index, rows));
      return { bytes: writer.getBytes().slice(), rows, meta };
    },
    async decode({ bytes, rows, meta }) {
      const cells: Cell[][] = columns.map(() => []);
      if (rows === 0) return { length: 0, cells };
      const { parquetRead } = await import("hyparquet");
      await parquetRead({
        file: new Uint8Array(Buffer.concat([head(), bytes, foot([{ offset: MAGIC.length, rows, meta }])])).buffer,
        onComplete(records) {
          cells.forEach((column, index) => {
            for (const { [index]: cell } of records) column.push(typeof cell === "bigint" ? Number(cell) : cell);
          });
        },
      });
      return { length: rows, cells };
    },
  };
}

function schemaElement({ name, type = "text" }: Column): object {
  const element = { field_1: TYPES[type], field_3: OPTIONAL, field_4: name };
  return type === "text" ? { ...element, field_6: UTF8, field_10: { field_1: {} } } : element;
}

function rowGroup(columns: readonly Column[], offset: number, rows: number, chunks: ChunkSizes[]): object {
  return {
    // Made only while it is written: a long run has hundreds of thousands of chunks.
    get field_1(): object[] {
      let end = offset;
      return columns.map(({ name, type = "text" }, index) => {
        const [stored, raw, dictionary] = chunks[index] as ChunkSizes;
        const start = end;
        end += stored;
        return {
          field_2: 0n,
          field_3: {
            field_1: TYPES[type],
            field_2: dictionary ? [PLAIN, RLE, RLE_DICTIONARY] : [PLAIN, RLE],
            field_3: [name],
            field_4: SNAPPY,
            field_5: BigInt(rows),
            field_6: BigInt(raw),
            field_7: BigInt(stored),
            field_9: BigInt(start + dictionary),
            field_11: dictionary ? BigInt(start) : undefined,
          },
        };
      });
    },
    field_2: BigInt(chunks.reduce((sum, [, raw]) => sum + raw, 0)),
    field_3: BigInt(rows),
  };
}
