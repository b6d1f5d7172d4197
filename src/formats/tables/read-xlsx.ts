import { promisify } from "node:util";
import readWorkbook from "read-excel-file/node";
import yauzl from "yauzl";
import { DAY } from "../../model/dates.js";
import { BacktrawlError, LimitError, messageOf, UsageError } from "../../model/errors.js";
import { guard, quote } from "./csv.js";
import { readDelimited } from "./read-delimited.js";
import { cellText, findColumn, type TableContent, type TableReadOptions } from "./table.js";

/** A workbook is read whole. This bounds it as stored, and its XML once inflated. */
const WORKBOOK_LIMIT = 128 * 2 ** 20;

/** Reads the one sheet that holds the table. */
export async function readXlsx(pieces: AsyncIterable<Uint8Array>, options: TableReadOptions): Promise<TableContent> {
  const { name, knownColumns } = options;
  const sheets = [];
  for (const { sheet, data } of await sheetsOf(pieces, name)) {
    // Titles, headers and empty rows are as in the text that the sheet would be exported to.
    const content = await readDelimited([data.map((row) => row.map(exported).join("\t"))], options, "\t");
    if (content.columns.length > 0) sheets.push({ sheet, content });
  }
  const wanted = sheets.filter(
    ({ content }) => content.headerless || knownColumns.some((known) => findColumn(content.columns, known)),
  );
  if (wanted.length > 1) {
    const names = wanted.map(({ sheet }) => `"${sheet}"`).join(", ");
    throw new UsageError(`${name} has a table on several sheets: ${names}. Save each one you want as its own file.`);
  }
  const content = (wanted[0] ?? sheets[0])?.content ?? (await readDelimited([], options));
  return { ...content, plain: undefined };
}

function exported(value: unknown): string {
  let text = cellText(value);
  if (value instanceof Date) {
    // A sheet stores fractions of a day, which fall just short of the second.
    const time = Math.round(value.getTime() / 1000) * 1000;
    text = cellText(new Date(time)).slice(0, time % DAY === 0 ? 10 : undefined);
  }
  return /["\t\r\n]/.test(text) ? quote(guard(text)) : guard(text);
}

async function sheetsOf(
  pieces: AsyncIterable<Uint8Array>,
  name: string,
): Promise<{ sheet: string; data: unknown[][] }[]> {
  const tooLarge = (): LimitError =>
    new LimitError(`${name} is a workbook over the limit of ${WORKBOOK_LIMIT / 2 ** 20} MB. Save the sheet as CSV.`);
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const piece of pieces) {
    size += piece.length;
    if (size > WORKBOOK_LIMIT) throw tooLarge();
    parts.push(piece);
  }
  const bytes = Buffer.concat(parts);
  try {
    const entries = await entriesOf(bytes);
    if (!entries.some(({ fileName }) => fileName === "xl/workbook.xml")) {
      throw new UsageError(
        entries.some(({ fileName }) => fileName === "content.xml")
          ? `${name} is an OpenDocument file (.ods). Save it as .xlsx or CSV.`
          : `${name} is a ZIP file but no .xlsx workbook. Unpack it, or save the table as .xlsx or CSV.`,
      );
    }
    const xml = entries.filter(({ fileName }) => /\.(xml|rels)$/.test(fileName));
    if (xml.reduce((sum, entry) => sum + entry.uncompressedSize, 0) > WORKBOOK_LIMIT) throw tooLarge();
    return await readWorkbook(bytes);
  } catch (cause) {
    if (cause instanceof BacktrawlError) throw cause;
    throw new UsageError(`${name} can't be read as .xlsx (${messageOf(cause)}). Save it again, or as CSV.`, { cause });
  }
}

async function entriesOf(bytes: Buffer): Promise<yauzl.Entry[]> {
  const zip = await promisify<Buffer, yauzl.ZipFile>(yauzl.fromBuffer)(bytes);
  const entries: yauzl.Entry[] = [];
  return new Promise((resolve, reject) => {
    zip.on("entry", (entry) => entries.push(entry));
    zip.on("end", () => resolve(entries));
    zip.on("error", reject);
  });
}
