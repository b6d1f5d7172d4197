import { gunzipSync, gzipSync } from "node:zlib";
import { type Batch, batchOf, type Cell } from "../../model/rows.js";
import type { Codec, Encoding } from "./codec.js";
import { guard, unguard } from "./formula-guard.js";
import { splitLines } from "./lines.js";
import { quote, RecordSplitter } from "./records.js";

/** A line is `before[0]`, the first cell, `before[1]`, the second cell and so on, then `end`. */
interface Syntax {
  head: string;
  before: string[];
  end: string;
  cell(cell: Cell): string;
  parse(lines: string[]): Batch;
}

/** CSV, TSV and JSONL. With gzip, the head and each block are members of their own. */
export function textCodec(encoding: Encoding): Codec {
  const syntax = encoding.format === "jsonl" ? jsonl(encoding) : delimited(encoding);
  const pack = (bytes: Uint8Array): Uint8Array => new Uint8Array(encoding.gzip ? gzipMember(bytes) : bytes);
  let scratch = Buffer.allocUnsafeSlow(0);
  return {
    gathers: encoding.gzip,
    head: () => pack(Buffer.from(syntax.head)),
    encode(batches) {
      let size = 0;
      let rows = 0;
      for (const batch of batches) {
        const text = linesOf(batch, syntax);
        const most = size + 3 * text.length;
        if (most > scratch.length) {
          const larger = Buffer.allocUnsafeSlow(Math.max(most, 2 * scratch.length));
          scratch.copy(larger, 0, 0, size);
          scratch = larger;
        }
        size += scratch.write(text, size);
        rows += batch.length;
      }
      return { bytes: pack(scratch.subarray(0, size)), rows };
    },
    async decode({ bytes }) {
      return syntax.parse(splitLines((encoding.gzip ? gunzipSync(bytes) : Buffer.from(bytes)).toString()));
    },
    foot: () => new Uint8Array(),
  };
}

function linesOf(batch: Batch, syntax: Syntax): string {
  // Constant columns are encoded once, into the text that stands before the next varying one.
  const varying: { before: string; cells: Cell[]; last: Cell | undefined; text: string }[] = [];
  let constant = "";
  syntax.before.forEach((before, column) => {
    const cells = batch.cells[column] ?? null;
    if (Array.isArray(cells)) {
      varying.push({ before: constant + before, cells, last: undefined, text: "" });
      constant = "";
    } else constant += before + syntax.cell(cells);
  });
  const end = constant + syntax.end;
  let lines = "";
  for (let row = 0; row < batch.length; row++) {
    for (const column of varying) {
      const cell = column.cells[row] ?? null;
      if (cell !== column.last) {
        column.last = cell;
        column.text = column.before + syntax.cell(cell);
      }
      lines += column.text;
    }
    lines += end;
  }
  return lines;
}

function delimited({ format, columns, exact }: Encoding): Syntax {
  const delimiter = format === "tsv" ? "\t" : ",";
  // A line with nothing on it is no row to most readers.
  const empty = columns.length === 1 ? '""' : "";
  const cell = (value: Cell): string => {
    if (value === null || value === "") return empty;
    const text = exact ? String(value) : guard(String(value));
    // Four searches for one character are quicker than one pattern.
    const special = text.includes(delimiter) || text.includes('"') || text.includes("\n") || text.includes("\r");
    return special ? quote(text) : text;
  };
  return {
    head: `${columns.map(({ name }) => cell(name)).join(delimiter)}\n`,
    before: columns.map((_, index) => (index === 0 ? "" : delimiter)),
    end: "\n",
    cell,
    parse(lines) {
      const splitter = new RecordSplitter(delimiter);
      const records = lines.map((line) => splitter.push(line)).filter((record) => record !== undefined);
      const value = (text = ""): Cell => (exact ? text : unguard(text)) || null;
      return { length: records.length, cells: columns.map((_, index) => records.map((cells) => value(cells[index]))) };
    },
  };
}

function jsonl({ columns }: Encoding): Syntax {
  return {
    head: "",
    before: columns.map(({ name }, index) => `${index === 0 ? "{" : ","}${JSON.stringify(name)}:`),
    end: "}\n",
    cell: (cell) => JSON.stringify(cell),
    parse: (lines) =>
      batchOf(
        lines.map((line) => JSON.parse(line)),
        columns,
      ),
  };
}

function gzipMember(bytes: Uint8Array): Uint8Array {
  const member = gzipSync(bytes, { level: 3, chunkSize: 256 * 1024 });
  // "Unknown system", so that the header doesn't depend on where it was written.
  member[9] = 0xff;
  return member;
}
