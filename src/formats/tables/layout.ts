import { unguard } from "./formula-guard.js";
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
  index: number;
  /** The index of the line after it, further on if a quoted cell holds line ends. */
  next: number;
}

/** The header must be among this many lines, not counting empty ones and comments. */
const HEADER_WINDOW = 100;
const DELIMITERS = ["\t", ",", ";", "|"];

const URL_OR_HOST =
  /^(?:[a-z][a-z\d+.-]*:\/\/[^\s/?#,;|]*|(?:\*\.)?[\p{L}\d_.-]+\.\p{L}[\p{L}\d-]+\.?(?::\d+)?|[\d.]{7,15}:\d+|\d+(?:\.\d+){3}|localhost(?::\d+)?)(?:[/?#]\S*)?$/iu;
const PATH = /^(?:\.{0,2}[/\\]|~\/|[a-z]:[/\\])|\.(?:w?arc|wacz)(?:\.gz)?$/i;

/** Whether the text could be an input. That tells rows from headers and titles. */
export function isAddress(text: string): boolean {
  const cell = text.trim();
  return /^(https?|file):\/\//i.test(cell) || PATH.test(cell) || (cell.length < 4096 && URL_OR_HOST.test(cell));
}

const isComment = (line: string): boolean => line.trimStart().startsWith("#");
const isEmpty = (line: string): boolean => /^[\s,;|"]*$/.test(line);
const isContent = (line: string): boolean => !isEmpty(line) && !isComment(line);

/** Whether these first lines reach the rows, so that a pipe need not be waited on for more. */
export function showsLayout(lines: string[]): boolean {
  const content = lines.filter(isContent);
  return content.length >= HEADER_WINDOW || content.some((line) => line.split(/[\t,;|"]/).some(isAddress));
}

/** Finds the header and delimiter from a table's first lines. `delimiter` is given where the format fixes it. */
export function findLayout(lines: string[], options: TableOptions, delimiter?: string): Layout {
  const hint = /^\s*"?sep=(.)"?[\s,;]*$/i.exec(lines[0] ?? "")?.[1];
  const fixed = delimiter ?? hint;
  const known = new Set(options.knownColumns.map(foldName));
  const window: Reading[][] = [];
  for (let index = hint ? 1 : 0, seen = 0; index < lines.length && seen < HEADER_WINDOW; index++) {
    const line = lines[index] as string;
    if (!isEmpty(line)) window.push((fixed ? [fixed] : DELIMITERS).flatMap((each) => read(lines, index, each)));
    if (isContent(line)) seen++;
  }
  const commented = ({ index }: Reading): boolean => isComment(lines[index] as string);
  const content = window.filter(([reading]) => reading && !commented(reading));
  const isRow = (readings: Reading[]): boolean => readings.some(({ cells }) => cells.some(isAddress));
  const below = ({ next, delimiter }: Reading): Reading | undefined =>
    content.flat().find((other) => other.index >= next && other.delimiter === delimiter);

  // A title may hold a known word too, so the best header down to the first row wins.
  let best: Reading | undefined;
  const score = ({ cells }: Reading): number =>
    cells.some((cell) => known.has(foldName(unguard(cell)))) ? cells.filter((cell) => cell.trim()).length : 0;
  for (const readings of window) {
    if (readings[0] && best && (readings[0].index < best.next || commented(readings[0]))) continue;
    if (best && isRow(readings)) break;
    for (let reading of readings) {
      if (commented(reading)) {
        if (reading.cells.length < 2 || below(reading)?.cells.length !== reading.cells.length) continue;
        reading = { ...reading, cells: reading.cells.map((cell, at) => (at ? cell : cell.replace(/#+\s*(?=\S)/, ""))) };
      }
      // "URL,https://..." is a note above the table, not its header.
      if (reading.cells.some((cell) => cell.includes("://"))) continue;
      const wider = best?.index === reading.index && score(reading) > 0 && reading.cells.length > best.cells.length;
      if (score(reading) > (best ? score(best) : 0) || wider) best = reading;
    }
  }

  const rows = content.slice(content.findIndex(isRow)).filter(isRow);
  const firstRow = rows[0]?.[0]?.index ?? Number.POSITIVE_INFINITY;
  if (best) {
    const header = best;
    const above = content[0]?.find(({ index, delimiter }) => index < header.index && delimiter === header.delimiter);
    const misplaced =
      above?.cells.length === header.cells.length &&
      above.cells.some((cell, at) => isAddress(cell) && known.has(foldName(header.cells[at] as string)));
    if (!misplaced) return withHeader(header, below(header), lines);
    if (header.cells.length > 1) {
      throw lineError(options.name, header.index + 1, "the header stands below rows. Move it to the top.");
    }
  }

  // No known name: the header, if there is one, is the last line above the rows.
  const above = content.filter(([reading]) => (reading as Reading).index < firstRow);
  const candidates = rows.length > 0 ? above.slice(-1).flat() : above.flat();
  const fit = (reading: Reading): number =>
    reading.cells.filter((cell) => cell.trim()).length + Number(below(reading)?.cells.length === reading.cells.length);
  const unknown = candidates.reduce<Reading | undefined>((a, b) => (a && fit(a) >= fit(b) ? a : b), undefined);
  if (!unknown) return bareList(rows, lines, hint ? 1 : 0);
  const list = bareList(rows, lines, unknown.next);
  const setOff = rows.length > 0 && isEmpty(lines[unknown.next] ?? "") && /\S\s+\S/.test(lines[unknown.index] ?? "");
  const isTitle = setOff && (list.names.length === 1 || unknown.cells.filter((cell) => cell.trim()).length === 1);
  return isTitle ? list : withHeader(unknown, below(unknown), lines);
}

function read(lines: string[], index: number, delimiter: string): Reading[] {
  const splitter = new RecordSplitter(delimiter);
  try {
    for (let at = index; at < Math.min(lines.length, index + 20); at++) {
      const cells = splitter.push(lines[at] as string);
      if (cells) return [{ delimiter, cells, index, next: at + 1 }];
    }
  } catch (error) {
    if (!(error instanceof StrayQuote)) throw error;
  }
  // A title may quote as it likes. In a row, the fault is named when the row is read.
  return [{ delimiter, cells: (lines[index] as string).split(delimiter), index, next: index + 1 }];
}

function withHeader({ delimiter, cells, index, next }: Reading, row: Reading | undefined, lines: string[]): Layout {
  // R's write.table numbers the rows, in quotes, and leaves that column out of the header.
  const numbered = row?.cells.length === cells.length + 1 && /^"\d+"/.test(lines[row.index] as string);
  const names = numbered && row.cells.at(-1) !== "" ? ["", ...cells] : cells;
  return { delimiter: names.length > 1 ? delimiter : undefined, names, header: index, skip: next };
}

/** A URL may hold any delimiter but a tab, so lines are divided only where they can't each be one address. */
function bareList(rows: Reading[][], lines: string[], skip: number): Layout {
  const notOne = ({ index }: Reading): boolean => {
    const line = (lines[index] as string).trim();
    return !URL_OR_HOST.test(line) && (!PATH.test(line) || line.includes("://"));
  };
  for (const { delimiter } of rows[0] ?? []) {
    const readings = rows.flat().filter((reading) => reading.delimiter === delimiter);
    const divided = readings.filter(({ cells }) => cells.length > 1);
    const width = Math.max(1, ...divided.map(({ cells }) => cells.length));
    const even = readings.every(({ cells }) => cells.length === width);
    const trailing = readings.length > 1 && readings.every(({ cells }) => cells.at(-1) === "");
    if (width === 1 || !(delimiter === "\t" || (even && (trailing || divided.some(notOne))))) continue;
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
