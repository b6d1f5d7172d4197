import { gunzipSync, gzipSync } from "node:zlib";
import { UsageError } from "../../model/errors.js";
import { type PackedBatch, PackedText } from "../../model/packed.js";
import { type Batch, batchOf, type Cell } from "../../model/rows.js";
import type { Encoding, TableCodec, TableFormat } from "./codec.js";
import { guard, quote, RecordSplitter, splitLines, unguard } from "./csv.js";
import { type LineSyntax, LineWriter } from "./line-writer.js";

const FORMATS = new Map<string, TableFormat>([
  ["csv", "csv"],
  ["tsv", "tsv"],
  ["jsonl", "jsonl"],
  ["ndjson", "jsonl"],
  ["parquet", "parquet"],
]);

/** The format to write: `format` if given, else that of the extension. With no path, it is CSV. */
export function tableFormatOf(path: string | undefined, format?: string): { format: TableFormat; gzip: boolean } {
  const file = path === "-" ? undefined : path;
  const name = (format === undefined ? (file ?? ".csv") : `.${format}`).toLowerCase();
  const found = FORMATS.get(/\.([a-z]+)$/.exec(name.replace(/\.gz$/, ""))?.[1] ?? "");
  if (!found) {
    throw new UsageError(
      format === undefined
        ? `The name ${file} doesn't tell a table format. End it in .csv, .tsv, .jsonl (each with .gz if you like) ` +
            "or .parquet, or pass --format."
        : `"${format}" is not a table format. Choose csv, tsv, jsonl or parquet.`,
    );
  }
  const gzip = name.endsWith(".gz") || /\.gz$/i.test(file ?? "");
  if (gzip && found === "parquet") throw new UsageError("Parquet is compressed already. Leave out .gz.");
  return { format: found, gzip };
}

export async function openCodec(encoding: Encoding): Promise<TableCodec> {
  if (encoding.format !== "parquet") return textCodec(encoding);
  const { parquetCodec } = await import("./parquet-codec.js");
  return parquetCodec(encoding.columns);
}

interface TextSyntax extends LineSyntax {
  head: string;
  /** For a format that writes a number otherwise than text that spells it. */
  typed?(batch: PackedBatch): PackedBatch;
  parse(lines: string[]): Batch;
}

/** CSV, TSV and JSONL. With gzip, the head and each block are members of their own. */
function textCodec(encoding: Encoding): TableCodec {
  const syntax = encoding.format === "jsonl" ? jsonl(encoding) : delimited(encoding);
  const pack = (bytes: Uint8Array): Uint8Array => (encoding.gzip ? new Uint8Array(gzipMember(bytes)) : bytes);
  const writer = new LineWriter(syntax);
  return {
    gathers: encoding.gzip,
    head: () => pack(Buffer.from(syntax.head)),
    encode: (batches: readonly PackedBatch[]) => ({
      bytes: pack(writer.lines(syntax.typed ? batches.map(syntax.typed) : batches)),
      rows: batches.reduce((sum, { length }) => sum + length, 0),
    }),
    async decode({ bytes }) {
      return syntax.parse(splitLines((encoding.gzip ? gunzipSync(bytes) : Buffer.from(bytes)).toString()));
    },
    foot: () => new Uint8Array(),
  };
}

function delimited({ format, columns, exact }: Encoding): TextSyntax {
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

function jsonl({ columns }: Encoding): TextSyntax {
  function typedColumn(cells: PackedBatch["cells"][number], index: number): PackedBatch["cells"][number] {
    const { type = "text" } = columns[index] ?? {};
    const typed = (cell: Cell): Cell =>
      typeof cell !== "string" ? cell : cell === "" ? null : type === "boolean" ? cell === "true" : Number(cell);
    if (type === "text" || cells instanceof PackedText) return cells;
    return Array.isArray(cells) ? cells.map(typed) : typed(cells);
  }
  return {
    typed: ({ length, cells }) => ({ length, cells: cells.map(typedColumn) }),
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
