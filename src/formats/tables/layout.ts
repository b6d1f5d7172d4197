import { unguard } from "./formula-guard.js";
import { isAddress, isComment, isEmpty, isOneAddress } from "./line-kinds.js";
import { RecordSplitter, StrayQuote } from "./records.js";
import { foldName, lineError, type TableOptions } from "./table.js";

/** Where a text table starts and how its lines divide. */
export interface Layout {
  /** None if a line is one cell. */
  delimiter: string | undefined;
  /** One per cell of a row, as written. `""` is a column with no name. */
  names: string[];
  /** The index of the header's line, or undefined for a bare list. */
  header: number | undefined;
  /** How many lines stand above the first row. */
  skip: number;
}

/** A line, read with one delimiter. */
interface Reading {
  delimiter: string;
  cells: string[];
  line: string;
  index: number;
  /** The index of the line after it, further on if a quoted cell holds line ends. */
  next: number;
}

/** A line that is not empty, read with each delimiter that it could have. */
type Readings = [Reading, ...Reading[]];

/** The header must be among this many lines, not counting empty ones and comments. */
const HEADER_WINDOW = 100;
const DELIMITERS = ["\t", ",", ";", "|"];

const isContent = (line: string): boolean => !isEmpty(line) && !isComment(line);
const isRow = (readings: Readings): boolean =>
  isOneAddress(readings[0].line) || readings.some(({ cells }) => cells.some(isAddress));
const filled = ({ cells }: Reading): number => cells.filter((cell) => cell.trim()).length;

/** Whether these first lines reach the rows, so that a pipe need not be waited on for more. */
export function showsLayout(lines: string[], { knownColumns }: TableOptions): boolean {
  const content = lines.filter(isContent);
  if (content.length >= HEADER_WINDOW || (content[0] && isOneAddress(content[0]))) return true;
  const known = new Set(knownColumns.map(foldName));
  const cells = content.map((line) => line.split(/[\t,;|"]/));
  const hasAddress = (row: string[]): boolean => row.some(isAddress);
  const header = cells.findIndex((row) => !hasAddress(row) && row.some((cell) => known.has(foldName(cell))));
  // Without a header, the first few addresses may be notes above one.
  return header < 0 ? cells.filter(hasAddress).length >= 5 : cells.slice(header).some(hasAddress);
}

/** Finds the header and delimiter from a table's first lines. `delimiter` is given where the format fixes it. */
export function findLayout(lines: string[], options: TableOptions, delimiter?: string): Layout {
  const hint = /^\s*"?sep=(.)"?[\s,;]*$/i.exec(lines[0] ?? "")?.[1];
  const fixed = delimiter ?? hint;
  const top = hint ? 1 : 0;
  const window: Readings[] = [];
  for (let index = top, seen = 0; index < lines.length && seen < HEADER_WINDOW; index++) {
    const line = lines[index] as string;
    if (!isEmpty(line)) window.push((fixed ? [fixed] : DELIMITERS).map((each) => read(lines, index, each)) as Readings);
    if (isContent(line)) seen++;
  }
  const content = window.filter(([{ line }]) => !isComment(line));
  const known = new Set(options.knownColumns.map(foldName));
  const isKnown = (cell: string): boolean => known.has(foldName(unguard(cell)));

  const header = knownHeader(window, content, isKnown);
  if (!header) return unknownLayout(content, lines, top);
  if (!standsBelowRows(header, content, isKnown)) return withHeader(header, content);
  // Sorting a list moves its header down.
  if (header.cells.length === 1) return unknownLayout(content, lines, top);
  throw lineError(options.name, header.index + 1, "the header stands below a row. Move it to the top.");
}

/** A title may hold a known word too, so the widest such line down to the first row wins. */
function knownHeader(window: Readings[], content: Readings[], isKnown: (cell: string) => boolean): Reading | undefined {
  let best: Reading | undefined;
  for (const readings of window) {
    const commented = isComment(readings[0].line);
    if (best && (readings[0].index < best.next || commented)) continue;
    if (best && isRow(readings)) break;
    if (isOneAddress(readings[0].line)) continue;
    for (const reading of commented ? readings.flatMap((each) => uncommented(each, content)) : readings) {
      // "URL,https://..." is a note above the table, not its header.
      if (!reading.cells.some(isKnown) || reading.cells.some((cell) => cell.includes("://"))) continue;
      const wider = best?.index === reading.index && reading.cells.length > best.cells.length;
      if (!best || wider || filled(reading) > filled(best)) best = reading;
    }
  }
  return best;
}

/** "# url,title" is a header if the rows are as wide. "# url, one a line" is a sentence. */
function uncommented(reading: Reading, content: Readings[]): Reading[] {
  const [first = "", ...others] = reading.cells;
  if (others.length === 0 || others.some((cell) => cell.startsWith(" "))) return [];
  if (below(reading, content)?.cells.length !== reading.cells.length) return [];
  return [{ ...reading, cells: [first.replace(/^\s*#+\s*(?=\S)/, ""), ...others] }];
}

/** Lines above the header are passed over, so none may be a row. A note that cites a page is not one. */
function standsBelowRows(header: Reading, content: Readings[], isKnown: (cell: string) => boolean): boolean {
  const above = content.flat().filter(({ index, delimiter }) => index < header.index && delimiter === header.delimiter);
  const listed = above.filter(({ line, cells }) => isOneAddress(line) || isAddress(cells[0] ?? ""));
  if (header.cells.length === 1) return listed.length > 0;
  const unlabelled = above.filter(({ cells: [label = ""] }) => !label.trim().endsWith(":") && !isKnown(label));
  const cited = unlabelled.filter(({ cells }) => cells.some(isAddress));
  if (listed.length > 1 || cited.length > 3) return true;
  const top = cited[0];
  if (!top || above.at(-1)?.next !== header.index) return false;
  if (top.cells.length !== header.cells.length) return listed.some(({ line }) => line.includes("://"));
  return top === above[0] && top.cells.some((cell, at) => isAddress(cell) && isKnown(header.cells[at] as string));
}

/** With no known name, what stands above the first row is a header, a title or nothing. */
function unknownLayout(content: Readings[], lines: string[], top: number): Layout {
  const rows = content.filter(isRow);
  const above = content.slice(0, rows[0] ? content.indexOf(rows[0]) : undefined);
  const last = rows.length > 0 ? above.at(-1) : above[0];
  if (!last) return bareList(rows, top);
  const widest = (readings: Reading[]): Reading | undefined => readings.toSorted((a, b) => filled(b) - filled(a))[0];
  const fits = (reading: Reading): boolean =>
    filled(reading) > 1 && below(reading, content)?.cells.length === reading.cells.length;
  const header = widest(above.flat().filter(fits)) ?? widest(last) ?? last[0];
  const isSentence = /\S\s+\S/.test(header.line) && (filled(header) === 1 || !/[\t,;|]\S/.test(header.line));
  const isTitle = rows.length > 0 && isSentence && header.index === last[0].index && isEmpty(lines[header.next] ?? "");
  return isTitle ? bareList(rows, header.next) : withHeader(header, content);
}

function below({ next, delimiter }: Reading, content: Readings[]): Reading | undefined {
  return content.find(([{ index }]) => index >= next)?.find((other) => other.delimiter === delimiter);
}

function read(lines: string[], index: number, delimiter: string): Reading {
  const line = lines[index] as string;
  const splitter = new RecordSplitter(delimiter);
  try {
    for (let at = index; at < Math.min(lines.length, index + 20); at++) {
      const cells = splitter.push(lines[at] as string);
      if (cells) return { delimiter, cells, line, index, next: at + 1 };
    }
  } catch (error) {
    if (!(error instanceof StrayQuote)) throw error;
  }
  // A title may quote as it likes. In a row, the fault is named when the row is read.
  return { delimiter, cells: line.split(delimiter), line, index, next: index + 1 };
}

function withHeader(header: Reading, content: Readings[]): Layout {
  const { delimiter, cells, index, next } = header;
  const row = below(header, content);
  // R's write.table numbers the rows, in quotes, and leaves that column out of the header.
  const numbered = row?.cells.length === cells.length + 1 && /^"\d+"/.test(row.line) && row.cells.at(-1) !== "";
  const names = numbered ? ["", ...cells] : cells;
  return { delimiter: names.length > 1 ? delimiter : undefined, names, header: index, skip: next };
}

/** A URL may hold any delimiter but a tab, so lines are divided only where they can't each be one address. */
function bareList(rows: Readings[], skip: number): Layout {
  for (const { delimiter } of rows[0] ?? []) {
    const readings = rows.flat().filter((reading) => reading.delimiter === delimiter);
    const divided = readings.filter(({ cells }) => cells.length > 1);
    const width = Math.max(1, ...divided.map(({ cells }) => cells.length));
    const even = readings.every(({ cells }) => cells.length === width);
    const trailing = readings.length > 1 && readings.every(({ cells }) => cells.at(-1) === "");
    if (width === 1 || !(delimiter === "\t" || (even && (trailing || divided.some(({ line }) => !isOneAddress(line))))))
      continue;
    const url = readings[0]?.cells.findIndex(isAddress) ?? -1;
    if (url < 0) continue;
    const names = Array.from({ length: width }, (_, at) => {
      if (at === url) return "url";
      return readings.some(({ cells }) => cells[at]?.trim()) ? `column${at + 1}` : "";
    });
    return { delimiter, names, header: undefined, skip };
  }
  return { delimiter: undefined, names: rows.length > 0 ? ["url"] : [], header: undefined, skip };
}
