import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { type Batch, type Cell, type Column, cellAt } from "../../model/rows.js";

// These numbers, and those of the fields below, are parquet.thrift's.
export const PLAIN = 0;
export const RLE = 3;
export const RLE_DICTIONARY = 8;
const DATA_PAGE = 0;
const DICTIONARY_PAGE = 2;

/** Bytes of a column chunk as stored, before compression, and of its dictionary page as stored (0 if it has none). */
export type ChunkSizes = [stored: number, raw: number, dictionary: number];

interface Values {
  /** 1 for each row that has a value, 0 for each that is empty. */
  filled: Uint8Array;
  bytes: Uint8Array;
  dictionary?: string[];
}

/**
 * Writes one column of a row group. The library's own column writer looks at every cell several times, where a
 * constant column needs one look per batch.
 */
export function writeChunk(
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

function textValues(batches: readonly Batch[], column: number, rows: number): Values {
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

function typedValues({ name, type }: Column, batches: readonly Batch[], column: number): Values {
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
