import { gunzipSync, gzipSync } from "node:zlib";
import type { PackedBatch } from "../../model/packed.js";
import { type Batch, batchOf, type Cell } from "../../model/rows.js";
import type { Codec, Encoding } from "./codec.js";
import { guard, unguard } from "./formula-guard.js";
import { type LineSyntax, LineWriter } from "./line-writer.js";
import { splitLines } from "./lines.js";
import { quote, RecordSplitter } from "./records.js";

interface Syntax extends LineSyntax {
  head: string;
  parse(lines: string[]): Batch;
}

/** CSV, TSV and JSONL. With gzip, the head and each block are members of their own. */
export function textCodec(encoding: Encoding): Codec {
  const syntax = encoding.format === "jsonl" ? jsonl(encoding) : delimited(encoding);
  const pack = (bytes: Uint8Array): Uint8Array => new Uint8Array(encoding.gzip ? gzipMember(bytes) : bytes);
  const writer = new LineWriter(syntax);
  return {
    gathers: encoding.gzip,
    head: () => pack(Buffer.from(syntax.head)),
    encode: (batches: readonly PackedBatch[]) => ({
      bytes: pack(writer.lines(batches)),
      rows: batches.reduce((sum, { length }) => sum + length, 0),
    }),
    async decode({ bytes }) {
      return syntax.parse(splitLines((encoding.gzip ? gunzipSync(bytes) : Buffer.from(bytes)).toString()));
    },
    foot: () => new Uint8Array(),
  };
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
    quote: "",
    special: `${delimiter}"`,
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
    quote: '"',
    special: '"\\',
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
