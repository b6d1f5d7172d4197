import { LimitError, UsageError } from "../../model/errors.js";
import { withoutInvisibleEdges } from "./address-cell.js";
import type { TableFormat } from "./codec.js";

export interface TableRow {
  /** Where the row starts, from 1: the line of a text file, the row of a sheet or of a Parquet file. */
  line: number;
  /** By column, trimmed. An empty cell is `""`. */
  cells: Record<string, string>;
  /** The filled cells to the right of the last column that has a name, if there are any. */
  unnamed?: string[];
}

export interface InputTable {
  /** As the header spells them. In JSONL, a key that first comes late is added when its row is read. */
  columns: string[];
  /** Can be read once. The table closes itself when they end. */
  rows: AsyncIterable<TableRow>;
  /** True for a bare list with no header; its columns are then named url, column2... */
  headerless: boolean;
  /** Set for a file that starts clean enough for another reader, such as DuckDB, to take it as it is. */
  plain?: { format: TableFormat; gzip: boolean; delimiter?: string };
  close(): Promise<void>;
}

export interface TableReadOptions {
  /** What messages call the table. */
  name: string;
  /** A header row is one that has one of these names, in any case. */
  knownColumns: string[];
  /** Further columns that are read. Of `id` and `ID`, the one that is spelled so is meant. */
  usedColumns?: string[];
  /** For a file that was left unfinished: what is read in its place. */
  whole?: WholePart;
  /** Told why a pipe is unfinished. With it, the torn last row of one of backtrawl's tables is left out. */
  onCut?(problem: string): void;
}

export type WantedColumns = Pick<TableReadOptions, "knownColumns" | "usedColumns">;

/** A table made of a file's first `size` bytes and then `rest`, such as the foot that it never got. */
export interface WholePart {
  size: number;
  rest: Uint8Array;
}

/** A table whose run did not come to its end. */
export interface UnfinishedTable {
  /** The cause and the remedy. */
  problem: string;
  /** Undefined if the file can be read as it is. */
  whole?: WholePart;
}

/** What the reader of one format gives. */
export type TableContent = Pick<InputTable, "columns" | "rows" | "headerless"> & {
  plain?: { format: TableFormat; delimiter?: string };
};

/** The longest row of a text table, in characters. */
export const ROW_LIMIT: number = 128 * 2 ** 20;

export function foldName(name: string): string {
  return withoutInvisibleEdges(name.trim()).toLowerCase();
}

/** The column of that name, ignoring case and padding. */
export function findColumn(columns: string[], name: string): string | undefined {
  return columns.includes(name) ? name : columns.find((column) => foldName(column) === foldName(name));
}

export function lineError(name: string, line: number, problem: string): UsageError {
  return new UsageError(`${name}, line ${line}: ${problem}`);
}

export function rowTooLong(name: string, line: number): LimitError {
  return new LimitError(
    `${name}, line ${line}: the row is over the limit of ${ROW_LIMIT / 2 ** 20} MB. ` +
      "Look for a quote that is never closed, or use JSONL or Parquet with smaller rows.",
  );
}

/** Says what is wrong if a wanted column is there twice, since either could be meant. */
export function doubledColumn(
  columns: string[],
  { knownColumns, usedColumns = [] }: WantedColumns,
): string | undefined {
  const alike = (wanted: string): number => columns.filter((name) => foldName(name) === foldName(wanted)).length;
  const doubled =
    knownColumns.find((known) => alike(known) > 1) ??
    usedColumns.find((used) => alike(used) > 1 && columns.filter((name) => name === used).length !== 1);
  return doubled && `two columns are named "${doubled}". Rename or remove one of them.`;
}

/** A row with every cell empty, to be copied. Its keys are its own, even `__proto__`. */
export function emptyCells(columns: string[]): Record<string, string> {
  return Object.fromEntries(columns.map((column) => [column, ""]));
}

/** A typed value as the text that a CSV file would hold. */
export function cellText(value: unknown): string {
  if (typeof value === "string") return value.trim();
  if (value === null || value === undefined) return "";
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? "" : value.toISOString().replace(".000Z", "Z");
  if (typeof value !== "object") return String(value);
  return JSON.stringify(value, (_, inner) => (typeof inner === "bigint" ? String(inner) : inner));
}
