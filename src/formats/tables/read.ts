import { UsageError } from "../../model/errors.js";
import { compressionProblem, unsupportedCompression } from "../compression/unsupported.js";
import { peek, rejoined } from "../peek.js";
import { MARKUP, savedPageProblem } from "../saved-files.js";
import { SavedText } from "../text.js";
import { isComment } from "./layout.js";
import { CUT_PARQUET, withoutTornRow } from "./pipe.js";
import { readDelimited } from "./read-delimited.js";
import { readJsonArray, readJsonLines } from "./read-json.js";
import { openBytes, readLines, type TableBytes } from "./source.js";
import type { InputTable, TableContent, TableReadOptions, TableRow } from "./table.js";

export { findColumn, type InputTable } from "./table.js";

const REMEDY = "Save the table as CSV, TSV, JSONL, Parquet or .xlsx, or list one address a line.";

const BINARY_FILES: [magic: string, kind: string][] = [
  ["\xd0\xcf\x11\xe0", "an old Excel file (.xls), or a workbook with a password"],
  ["\x89PNG", "a picture"],
  ["\xff\xd8\xff", "a picture"],
];

const TEXT_FILES: [start: RegExp, kind: string][] = [
  [MARKUP, "an XML file"],
  [/^\{\\rtf/, "a rich text file"],
  [/^(WARC\/\d|filedesc:\/\/)/, "a web archive"],
];

/** Opens a file or stream as a table. The bytes tell the format. */
export async function openTable(
  source: string | AsyncIterable<Uint8Array>,
  options: TableReadOptions,
): Promise<InputTable> {
  const opened = await openBytes(source, options);
  const { close, compression, isFile } = opened;
  const gzip = compression === "gzip";
  try {
    const { columns, headerless, rows, plain } = await contentOf(opened, options);
    const table: InputTable = { columns, headerless, rows: closing(rows, close), close };
    const isDirect = !compression || (gzip && plain?.format !== "parquet");
    if (plain && isFile && !options.whole && isDirect) table.plain = { ...plain, gzip };
    return table;
  } catch (error) {
    await close();
    throw error;
  }
}

async function* closing(rows: AsyncIterable<TableRow>, close: () => Promise<void>): AsyncGenerator<TableRow> {
  try {
    yield* rows;
  } finally {
    await close();
  }
}

async function contentOf(source: TableBytes, options: TableReadOptions): Promise<TableContent> {
  const refusal = (kind: string): UsageError => new UsageError(`${options.name} is ${kind}, not a table. ${REMEDY}`);
  if (source.magic.startsWith("PAR1")) {
    const [{ hasFoot, readParquet }, file] = await Promise.all([import("./read-parquet.js"), source.seekable()]);
    if (source.isFile || !options.onCut || hasFoot(file)) return readParquet(file, options);
    options.onCut(CUT_PARQUET);
    return readDelimited([], options);
  }
  if (source.magic.startsWith("PK\x03\x04")) return (await import("./read-xlsx.js")).readXlsx(source.pieces, options);
  const compression = unsupportedCompression(source.magic);
  if (compression) throw new UsageError(`${options.name} ${compressionProblem(compression)}.`);
  const binary = BINARY_FILES.find(([magic]) => source.magic.startsWith(magic));
  if (binary) throw refusal(binary[1]);

  const piped = !source.isFile && options.onCut ? await withoutTornRow(source.pieces, options.onCut) : undefined;
  const pieces = await peek(piped?.pieces ?? source.pieces);
  const [first = new Uint8Array()] = pieces.start;
  const savedPage = savedPageProblem(first, "a table");
  if (savedPage) throw new UsageError(`${options.name} ${savedPage}.`);
  if (isBinary(first)) throw refusal("binary data");
  const decoder = new SavedText();
  const lines = readLines(pieces.whole, decoder, options.name);
  // A pipe may keep us waiting, but a file shows its unfinished last line at once.
  const least = source.isFile ? 2 : 1;
  const { start, rest } = await peek(lines, (start) => start.length >= least && /[^\s[]/.test(opening(start)));
  const text = opening(start);
  const other = TEXT_FILES.find(([pattern]) => pattern.test(text));
  if (other) throw refusal(other[1]);
  if (text.slice(0, 16).includes("\0")) throw refusal("binary data");
  let read: typeof readJsonLines = readDelimited;
  if (/^\{\s*["}]/.test(text) || /^\{\s*$/.test(text)) read = readJsonLines;
  if (/^\[\s*[[{"\]]/.test(text)) read = readJsonArray;
  const content = await read(rejoined([start.flat()], rest), {
    ...options,
    onCut: piped?.isOwn ? options.onCut : undefined,
  });
  return decoder.isUtf8 ? content : { ...content, plain: undefined };
}

/** The first characters, after blank lines and comments. */
function opening(batches: string[][]): string {
  const lines = batches.flat().filter((line) => line.trim() && !isComment(line));
  return lines
    .slice(0, 2)
    .map((line) => line.trimStart().slice(0, 256))
    .join("");
}

/** Text has next to no control characters. Zero bytes and marked files are left to the decoder, as UTF-16. */
function isBinary(bytes: Uint8Array): boolean {
  const start = bytes.subarray(0, 1024);
  const count = (test: (byte: number) => boolean): number => start.filter(test).length;
  const zeros = count((byte) => byte === 0);
  if (zeros === 1024) return true;
  if ((start[0] ?? 0) >= 0xfe && (start[0] ?? 0) + (start[1] ?? 0) === 0xff + 0xfe) return false;
  const controls = count((byte) => byte > 0 && byte < 0x20 && (byte < 9 || byte > 13));
  return zeros < start.length / 8 && controls > Math.max(2, start.length / 20);
}
