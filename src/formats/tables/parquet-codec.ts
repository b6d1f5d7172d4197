// Parquet, a row group at a time. The columns are written here, and not by hyparquet-writer's `writeColumn`, which looks
// at every cell several times where a constant column needs one look per batch. With it, `links` to Parquet over 170 MB
// of pages took 18% more CPU time and 40% more memory, for a file 3% smaller. The library's version is pinned, since
// its inner modules are imported.
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { type PackedBatch, unpacked } from "../../model/packed.js";
import { type Batch, type Cell, type Column, cellAt } from "../../model/rows.js";
import type { TableCodec } from "./codec.js";

// These numbers, and those of the fields below, are parquet.thrift's.
const TYPES = { boolean: 0, integer: 2, number: 5, text: 6 };
const OPTIONAL = 1;
const SNAPPY = 1;
const UTF8 = 0;
const PLAIN = 0;
const RLE = 3;
const RLE_DICTIONARY = 8;
const DATA_PAGE = 0;
const DICTIONARY_PAGE = 2;
const MAGIC = "PAR1";

/** Bytes of a column chunk as stored, before compression, and of its dictionary page as stored (0 if it has none). */
type ChunkSizes = [stored: number, raw: number, dictionary: number];

/** A block is a row group. Its `meta` holds only the sizes of its column chunks, from which the offsets follow. */
export function parquetCodec(columns: readonly Column[]): TableCodec {
  const head = (): Uint8Array => new TextEncoder().encode(MAGIC);
  const foot: TableCodec["foot"] = (blocks) => {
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

interface ColumnValues {
  /** 1 for each row that has a value, 0 for each that is empty. */
  filled: Uint8Array;
  bytes: Uint8Array;
  dictionary?: string[];
}

/** Writes one column of a row group. */
function writeChunk(
  writer: ByteWriter,
  column: Column,
  batches: readonly Batch[],
  index: number,
  rows: number,
): ChunkSizes {
  const { filled, bytes, dictionary } =
    (column.type ?? "text") === "text" ? textValues(batches, index, rows) : typedValues(column, batches, index);
  const start = writer.offset;
  let raw = 0;
  if (dictionary) {
    const header = { field_7: { field_1: dictionary.length, field_2: PLAIN } };
    raw += writePage(writer, DICTIONARY_PAGE, header, plainStrings(dictionary));
  }
  const dictionarySize = writer.offset - start;
  const levels = runs(filled, 1);
  const page = Buffer.concat([Buffer.alloc(4), levels, bytes]);
  page.writeUInt32LE(levels.length);
  const encoding = dictionary ? RLE_DICTIONARY : PLAIN;
  const header = { field_5: { field_1: rows, field_2: encoding, field_3: RLE, field_4: RLE } };
  raw += writePage(writer, DATA_PAGE, header, page);
  return [writer.offset - start, raw, dictionarySize];
}

/** Returns the page's size before compression. */
function writePage(writer: ByteWriter, type: number, header: object, body: Uint8Array): number {
  const packed = snappyCompress(body);
  const start = writer.offset;
  serializeTCompactProtocol(writer, { field_1: type, field_2: body.length, field_3: packed.length, ...header });
  const headerSize = writer.offset - start;
  writer.appendBytes(packed);
  return headerSize + body.length;
}

function textValues(batches: readonly Batch[], column: number, rows: number): ColumnValues {
  const known = new Map<string, number>();
  const numberOf = (cell: Cell): number => {
    const text = String(cell);
    const number = known.get(text);
    return number ?? known.set(text, known.size).size - 1;
  };
  const filled = new Uint8Array(rows);
  const numbers = new Uint32Array(rows);
  let row = 0;
  let count = 0;
  for (const { length, cells: all } of batches) {
    const cells = all[column] ?? null;
    if (Array.isArray(cells)) {
      for (let index = 0; index < length; index++) {
        const cell = cells[index] ?? null;
        if (cell === null || cell === "") continue;
        filled[row + index] = 1;
        numbers[count++] = numberOf(cell);
      }
    } else if (cells !== null && cells !== "" && length > 0) {
      filled.fill(1, row, row + length);
      numbers.fill(numberOf(cells), count, count + length);
      count += length;
    }
    row += length;
  }
  if (count === 0) return { filled, bytes: new Uint8Array() };
  const bits = Math.max(1, 32 - Math.clz32(known.size - 1));
  const bytes = Buffer.concat([Uint8Array.of(bits), runs(numbers.subarray(0, count), bits)]);
  return { filled, bytes, dictionary: [...known.keys()] };
}

function typedValues({ name, type }: Column, batches: readonly Batch[], column: number): ColumnValues {
  const cells = batches.flatMap((batch) =>
    Array.from({ length: batch.length }, (_, row) => cellAt(batch, column, row)),
  );
  const filled = Uint8Array.from(cells, (cell) => Number(cell !== null && cell !== ""));
  const values = cells.filter((_, row) => filled[row]);
  const writer = new ByteWriter();
  let bits = 0;
  values.forEach((cell, index) => {
    const number = Number(cell);
    if (type === "boolean" && /^(true|false)$/.test(String(cell))) {
      bits |= Number(String(cell) === "true") << (index % 8);
      if (index % 8 < 7 && index < values.length - 1) return;
      writer.appendUint8(bits);
      bits = 0;
    } else if (type === "integer" && Number.isInteger(number)) writer.appendInt64(BigInt(number));
    else if (type === "number" && (typeof cell === "number" || !Number.isNaN(number))) writer.appendFloat64(number);
    else throw new TypeError(`The ${type} column "${name}" can't hold ${JSON.stringify(cell)}.`);
  });
  return { filled, bytes: writer.getBytes() };
}

function plainStrings(strings: string[]): Uint8Array {
  const bytes = Buffer.allocUnsafe(strings.reduce((most, text) => most + 4 + 3 * text.length, 0));
  let size = 0;
  for (const text of strings) {
    const length = bytes.write(text, size + 4);
    size = bytes.writeUInt32LE(length, size) + length;
  }
  return bytes.subarray(0, size);
}

/** Parquet's run-length encoding: twice the run's length as a varint, then the value. */
function runs(values: Uint8Array | Uint32Array, bits: number): Uint8Array {
  const bytes = Buffer.allocUnsafe(values.length * 5);
  let size = 0;
  for (let start = 0, end = 0; start < values.length; start = end) {
    const value = values[start] as number;
    while (end < values.length && values[end] === value) end++;
    let header = (end - start) * 2;
    for (; header > 0x7f; header >>>= 7) bytes[size++] = header | 0x80;
    bytes[size++] = header;
    for (let shift = 0; shift < bits; shift += 8) bytes[size++] = value >>> shift;
  }
  return bytes.subarray(0, size);
}
