import { peek } from "../peek.js";
import { withoutInvisibleEdges } from "./address-cell.js";
import { RecordSplitter, StrayQuote, unguard } from "./csv.js";
import {
  DELIMITERS,
  findLayout,
  isAddress,
  isComment,
  isEmpty,
  isOneAddress,
  showsLayout,
  type TextLayout,
} from "./layout.js";
import { CUT_PIPE } from "./pipe.js";
import {
  doubledColumn,
  emptyCells,
  foldName,
  lineError,
  ROW_LIMIT,
  rowTooLong,
  type TableContent,
  type TableReadOptions,
  type TableRow,
} from "./table.js";

const QUOTING = 'Put the whole cell in quotes, and double each quote inside it ("").';
/** The line under the header of a table in Markdown. */
const RULE = /^[\s|:]*--[\s|:-]*$/;

/** CSV with any delimiter, or a list with one address a line. */
export async function readDelimited(
  lines: AsyncIterable<string[]> | Iterable<string[]>,
  options: TableReadOptions,
  delimiter?: string,
): Promise<TableContent> {
  const { start, whole } = await peek(lines, (start) => showsLayout(start.flat(), options));
  const first = start.flat();
  const layout = findLayout(first, options, delimiter);
  const written = layout.names.map((name) => withoutInvisibleEdges(tidy(name)));
  const doubled = doubledColumn(written, options);
  if (doubled) throw lineError(options.name, (layout.header ?? 0) + 1, doubled);
  const names = distinct(written);
  return {
    columns: names.filter(Boolean),
    headerless: layout.header === undefined && names.length > 0,
    rows: rowsOf(whole, layout, names, options),
    plain: startsClean(first, layout, names)
      ? { format: layout.delimiter === "\t" ? "tsv" : "csv", delimiter: layout.delimiter }
      : undefined,
  };
}

function tidy(cell: string): string {
  return unguard(cell.trimStart()).trimEnd();
}

function distinct(names: string[]): string[] {
  const taken = new Set(names);
  const uses = new Map<string, number>();
  return names.map((name) => {
    let use = (uses.get(name) ?? 0) + 1;
    while (use > 1 && taken.has(`${name}_${use}`)) use++;
    uses.set(name, use);
    return name && use > 1 ? `${name}_${use}` : name;
  });
}

async function* rowsOf(
  batches: AsyncIterable<string[]>,
  layout: TextLayout,
  names: string[],
  options: TableReadOptions,
): AsyncGenerator<TableRow> {
  const splitter = new RecordSplitter(layout.delimiter);
  const toRow = rowMaker(layout, names, options);
  const { delimiter, header = 0 } = layout;
  // Files that were joined end to end have their titles again.
  const titles = new Set<string>();
  const isNoRow = (text: string): boolean => {
    if (!delimiter) return isComment(text) || isEmpty(text);
    if (delimiter === "|" && RULE.test(text)) return true;
    // Under a header, "#" may start a row's first cell.
    if (isComment(text)) return layout.header === undefined || !text.includes(delimiter);
    return titles.size > 0 && titles.has(text.trim());
  };
  let count = 0;
  let line = 0;
  let size = 0;
  for await (const batch of batches) {
    for (const text of batch) {
      if (++count <= header && !text.includes("://") && !isAddress(text)) titles.add(text.trim());
      if (count <= layout.skip) continue;
      if (!splitter.inQuotes) {
        if (isNoRow(text)) continue;
        line = count;
        size = 0;
      }
      size += text.length;
      if (size > ROW_LIMIT) throw rowTooLong(options.name, line);
      let record: string[] | undefined;
      try {
        record = splitter.push(text);
      } catch (error) {
        if (!(error instanceof StrayQuote)) throw error;
        throw lineError(options.name, line, `a cell starts with a quote but doesn't end with one. ${QUOTING}`);
      }
      const row = record && toRow(record.map(tidy), line);
      if (row) yield row;
    }
  }
  if (!splitter.inQuotes) return;
  if (!options.onCut) throw lineError(options.name, line, `a quote is never closed. ${QUOTING}`);
  options.onCut(CUT_PIPE);
}

/** Whether a short record is a whole row that was divided at another delimiter, or that a spreadsheet put in one cell. */
function isUndivided(record: string[], { delimiter, names }: TextLayout): boolean {
  const text = record.join(delimiter);
  if (record.length === 1 && isOneAddress(text)) return false;
  const unquoted = text.replace(/"[^"]*"/g, "");
  return DELIMITERS.filter((other) => other !== delimiter || record.length === 1).some((other) => {
    const cells = unquoted.split(other);
    if (cells.length !== names.length || !cells.some(isAddress)) return false;
    // A cell that is an address by itself shows that the header's delimiter did divide the row.
    return !record.some((cell) => isOneAddress(cell) && !cell.includes(other));
  });
}

/** Gives a record's cells by name, or nothing for an empty row or a repeated header. */
function rowMaker(
  layout: TextLayout,
  names: string[],
  { name, knownColumns }: TableReadOptions,
): (record: string[], line: number) => TableRow | undefined {
  const known = new Set(knownColumns.map(foldName));
  const folded = layout.names.map((cell) => foldName(tidy(cell)));
  const header = folded.filter(Boolean).join("\n");
  const words = new Set([...known, ...folded.filter(Boolean)]);
  const longest = [...words].reduce((most, word) => Math.max(most, word.length), 0);
  const named = names.findLastIndex(Boolean) + 1;
  const wanted = folded.findIndex((word) => known.has(word));
  const key = wanted < 0 ? named - 1 : wanted;
  const empty = emptyCells(names.filter(Boolean));
  return (record, line) => {
    if (!record.some(Boolean)) return undefined;
    const word = record[key] ?? "";
    if (word.length <= longest && words.has(word.toLowerCase())) {
      const filled = record.filter(Boolean).map(foldName);
      if (filled.join("\n") === header) return undefined;
      if (names.length > 1 && filled.some((cell) => known.has(cell)) && !record.some(isAddress)) {
        throw lineError(name, line, "a second header starts here, with other columns. Give each table its own file.");
      }
    }
    if (record.length > names.length && record.slice(named).some(Boolean)) {
      const model = layout.header === undefined ? "the first rows have" : "the header has";
      throw lineError(
        name,
        line,
        `the row has ${record.length} cells, but ${model} ${names.length}. ` +
          `Put quotes around a cell that holds ${JSON.stringify(layout.delimiter)}, or name every column in a header.`,
      );
    }
    if (record.length < names.length && layout.header !== undefined && isUndivided(record, layout)) {
      const remedy = `Put ${JSON.stringify(layout.delimiter)} between its ${names.length} cells, and no quotes around the whole row.`;
      throw lineError(name, line, `the row is not divided as the header is. ${remedy}`);
    }
    if (names.length === 1 && /[\r\n]/.test(word) && isAddress(word)) {
      throw lineError(name, line, "quotes join several lines into one address. Remove them.");
    }
    const cells = { ...empty };
    for (let index = 0; index < named; index++) {
      const column = names[index];
      if (column) cells[column] = record[index] ?? "";
    }
    const unnamed = record.length > named ? record.slice(named).filter(Boolean) : undefined;
    return unnamed?.length ? { line, cells, unnamed } : { line, cells };
  };
}

/** Whether a reader that forgives nothing would find the same cells in these lines. */
function startsClean(lines: string[], layout: TextLayout, names: string[]): boolean {
  const { delimiter, header } = layout;
  if (header !== 0 || !delimiter || names.some((name, index) => !name || name !== layout.names[index])) return false;
  const splitter = new RecordSplitter(delimiter);
  try {
    return lines.every((line, index) => {
      const record = splitter.push(line);
      if (!record) return true;
      const isHeader = record.every((cell, at) => foldName(cell) === foldName(names[at] ?? ""));
      const isEven = record.length === names.length && record.some(Boolean);
      return isEven && isHeader === index < layout.skip && record.every((cell) => cell === cell.trim());
    });
  } catch (error) {
    if (error instanceof StrayQuote) return false;
    throw error;
  }
}
