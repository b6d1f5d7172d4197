import { fstatSync, readSync } from "node:fs";
import { type AsyncBuffer, parquetMetadataAsync, parquetReadObjects, parquetSchema } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { DAY } from "../../model/dates.js";
import { messageOf, UsageError } from "../../model/errors.js";
import {
  cellText,
  doubledColumn,
  emptyCells,
  type TableContent,
  type TableReadOptions,
  type TableRow,
} from "./table.js";

const parsers = { dateFromDays: (days: number): string => cellText(new Date(days * DAY)).replace(/T.*/, "") };

/** Whether the file ends as Parquet does: with the length of its foot, and the same four bytes that it begins with. */
export function hasFoot(descriptor: number): boolean {
  const [{ size }, end] = [fstatSync(descriptor), Buffer.alloc(4)];
  return size >= 12 && readSync(descriptor, end, 0, 4, size - 4) === 4 && String(end) === "PAR1";
}

/** Holds one row group in memory at a time. */
export async function readParquet(
  descriptor: number,
  { name, whole, ...wanted }: TableReadOptions,
): Promise<TableContent> {
  const { size: stored, rest } = whole ?? { size: fstatSync(descriptor).size, rest: new Uint8Array() };
  const size = stored + rest.length;
  const file: AsyncBuffer = {
    byteLength: size,
    async slice(start, end = size) {
      if (start < 0 || end > size) throw new Error("it points past its end");
      const bytes = new Uint8Array(end - start);
      const inFile = Math.max(0, Math.min(end, stored) - start);
      if (inFile > 0) readSync(descriptor, bytes, 0, inFile, start);
      if (end > stored) bytes.set(rest.subarray(start + inFile - stored, end - stored), inFile);
      return bytes.buffer;
    },
  };
  const damaged = (cause: unknown): never => {
    const remedy = "If it is the output of an unfinished run, finish that with --resume. Else get another copy.";
    throw new UsageError(`${name} can't be read as Parquet (${messageOf(cause)}). ${remedy}`, { cause });
  };
  const metadata = await parquetMetadataAsync(file).catch(damaged);
  const fields = parquetSchema(metadata).children.map(({ element }) => element.name);
  const doubled = doubledColumn(fields, wanted);
  if (doubled) throw new UsageError(`${name}: ${doubled}`);
  const columns = fields.map((field) => (fields.includes(field.trim()) ? field : field.trim()));
  const empty = emptyCells(columns);

  async function* rows(): AsyncGenerator<TableRow> {
    let line = 0;
    for (const group of metadata.row_groups) {
      const oneGroup = { ...metadata, row_groups: [group], num_rows: group.num_rows };
      for (const record of await parquetReadObjects({ file, metadata: oneGroup, compressors, parsers }).catch(
        damaged,
      )) {
        const cells = { ...empty };
        fields.forEach((field, index) => {
          cells[columns[index] as string] = cellText(record[field]);
        });
        line++;
        if (columns.some((column) => cells[column])) yield { line, cells };
      }
    }
  }
  return { columns, headerless: false, rows: rows(), plain: { format: "parquet" } };
}
