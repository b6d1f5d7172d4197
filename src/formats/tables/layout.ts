// Tells the header and the delimiter of a text table from its titles, notes and rows.
import { withoutInvisibleEdges } from "./address-cell.js";
import { RecordSplitter, StrayQuote, unguard } from "./csv.js";
import { foldName, lineError, type TableReadOptions } from "./table.js";

const HOST = String.raw`(?:\*\.)?[\p{L}\d_.-]+\.\p{L}[\p{L}\d-]+\.?|\d+(?:\.\d+){3}|localhost`;
const URL_OR_HOST = new RegExp(String.raw`^(?:[a-z]+://[^\s/?#,;|]*|(?:${HOST})(?::\d+)?)(?:[/?#]\S*)?$`, "iu");
const PATH = /^(?:\.{0,2}[/\\]|~\/|[a-z]:[/\\])|\.(?:w?arc|wacz)(?:\.gz|\.zstd?)?$/i;
const RELATIVE_PATH = /^[\w.-]+[/\\][\w./\\-]*$/;
/** The patterns see no more than this, so that a long cell costs no more than a short one. */
const LOOKED_AT = 300;

/** Whether a cell could be an input. */
export function isAddress(text: string): boolean {
  const cell = withoutInvisibleEdges(text.trim());
  return /^(https?|file):\/\//i.test(cell) || PATH.test(cell) || URL_OR_HOST.test(cell.slice(0, LOOKED_AT));
}

/** Whether a whole line, with any delimiters in it, could be a single input. */
export function isOneAddress(text: string): boolean {
  const line = withoutInvisibleEdges(text.trim());
  if (!/\s/.test(line) && (URL_OR_HOST.test(line.slice(0, LOOKED_AT)) || RELATIVE_PATH.test(line))) return true;
  return PATH.test(line) && !line.includes("://");
}

/** What a spreadsheet writes where a formula fails, such as `#N/A`, `#REF!` or `#WERT!`. It stands for a row's value. */
const FORMULA_ERROR = /^\s*#(?:N\/[ABD]|NV|[\p{Lu}/0¡¿]+[!?])\s*(?:$|[\t,;|])/u;

/** A code fence counts too, since it comes along with a table that is copied from a chat or a page. */
export function isComment(line: string): boolean {
  return /^\s*(#|\/\/\s|```\w*\s*$)/.test(line) && !FORMULA_ERROR.test(line);
}

/** Whether the line is blank, or an empty row of a spreadsheet. */
export function isEmpty(line: string): boolean {
  return !/[^\s,;|"]/.test(line);
}

/** Where a text table starts and how its lines divide. */
export interface TextLayout {
  /** None if a line is one cell. */
  delimiter: string | undefined;
  /** One per cell of a row, as written. `""` is a column with no name. */
  names: string[];
  /** The index of the header's line, or undefined for a bare list. */
  header: number | undefined;
  /** How many lines stand above the first row. */
  skip: number;
}

/** A line, split at one delimiter. */
interface SplitLine {
  delimiter: string;
  cells: string[];
  line: string;
  index: number;
  /** The index of the line after it, further on if a quoted cell holds line ends. */
  next: number;
}

/** A line that is not empty, split at each delimiter that it could have. */
type LineSplits = [SplitLine, ...SplitLine[]];

/** The header must be among this many lines, not counting empty ones and comments. */
const HEADER_WINDOW = 100;
export const DELIMITERS = ["\t", ",", ";", "|"];

const isContent = (line: string): boolean => !isEmpty(line) && !isComment(line);
const isRow = (splits: LineSplits): boolean =>
  isOneAddress(splits[0].line) || splits.some(({ cells }) => cells.some(isAddress));
const filled = ({ cells }: SplitLine): number => cells.filter((cell) => cell.trim()).length;

/** Whether these first lines reach the rows, so that a pipe need not be waited on for more. */
export function showsLayout(lines: string[], { knownColumns }: TableReadOptions): boolean {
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
export function findLayout(lines: string[], options: TableReadOptions, delimiter?: string): TextLayout {
  const hint = /^\s*"?sep=(.)"?[\s,;]*$/i.exec(lines[0] ?? "")?.[1];
  const fixed = delimiter ?? hint;
  const top = hint ? 1 : 0;
  const window: LineSplits[] = [];
  for (let index = top, seen = 0; index < lines.length && seen < HEADER_WINDOW; index++) {
    const line = lines[index] as string;
    if (!isEmpty(line))
      window.push((fixed ? [fixed] : DELIMITERS).map((each) => splitLine(lines, index, each)) as LineSplits);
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
function knownHeader(
  window: LineSplits[],
  content: LineSplits[],
  isKnown: (cell: string) => boolean,
): SplitLine | undefined {
  let best: SplitLine | undefined;
  for (const splits of window) {
    const commented = isComment(splits[0].line);
    if (best && (splits[0].index < best.next || commented)) continue;
    if (best && isRow(splits)) break;
    if (isOneAddress(splits[0].line)) continue;
    for (const split of commented ? splits.flatMap((each) => uncommented(each, content)) : splits) {
      // "URL,https://..." is a note above the table, not its header.
      if (!split.cells.some(isKnown) || split.cells.some((cell) => cell.includes("://"))) continue;
      const wider = best?.index === split.index && split.cells.length > best.cells.length;
      if (!best || wider || filled(split) > filled(best)) best = split;
    }
  }
  return best;
}

/** "# url,title" is a header if the rows are as wide. "# url, one a line" is a sentence. */
function uncommented(split: SplitLine, content: LineSplits[]): SplitLine[] {
  const [first = "", ...others] = split.cells;
  if (others.length === 0 || others.some((cell) => cell.startsWith(" "))) return [];
  if (below(split, content)?.cells.length !== split.cells.length) return [];
  return [{ ...split, cells: [first.replace(/^\s*#+\s*(?=\S)/, ""), ...others] }];
}

/** Lines above the header are passed over, so none may be a row. A note that cites a page is not one. */
function standsBelowRows(header: SplitLine, content: LineSplits[], isKnown: (cell: string) => boolean): boolean {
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
function unknownLayout(content: LineSplits[], lines: string[], top: number): TextLayout {
  const rows = content.filter(isRow);
  const above = content.slice(0, rows[0] ? content.indexOf(rows[0]) : undefined);
  const last = rows.length > 0 ? above.at(-1) : above[0];
  if (!last) return bareList(rows, top);
  const widest = (splits: SplitLine[]): SplitLine | undefined => splits.toSorted((a, b) => filled(b) - filled(a))[0];
  const fits = (split: SplitLine): boolean =>
    filled(split) > 1 && below(split, content)?.cells.length === split.cells.length;
  const header = widest(above.flat().filter(fits)) ?? widest(last) ?? last[0];
  const isSentence = /\S\s+\S/.test(header.line) && (filled(header) === 1 || !/[\t,;|]\S/.test(header.line));
  const isTitle = rows.length > 0 && isSentence && header.index === last[0].index && isEmpty(lines[header.next] ?? "");
  return isTitle ? bareList(rows, header.next) : withHeader(header, content);
}

function below({ next, delimiter }: SplitLine, content: LineSplits[]): SplitLine | undefined {
  return content.find(([{ index }]) => index >= next)?.find((other) => other.delimiter === delimiter);
}

function splitLine(lines: string[], index: number, delimiter: string): SplitLine {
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

function withHeader(header: SplitLine, content: LineSplits[]): TextLayout {
  const { delimiter, cells, index, next } = header;
  const row = below(header, content);
  // R's write.table numbers the rows, in quotes, and leaves that column out of the header.
  const numbered = row?.cells.length === cells.length + 1 && /^"\d+"/.test(row.line) && row.cells.at(-1) !== "";
  const names = numbered ? ["", ...cells] : cells;
  return { delimiter: names.length > 1 ? delimiter : undefined, names, header: index, skip: next };
}

/** A URL may hold any delimiter but a tab, so lines are divided only where they can't each be one address. */
function bareList(rows: LineSplits[], skip: number): TextLayout {
  for (const { delimiter } of rows[0] ?? []) {
    const splits = rows.flat().filter((split) => split.delimiter === delimiter);
    const divided = splits.filter(({ cells }) => cells.length > 1);
    const width = Math.max(1, ...divided.map(({ cells }) => cells.length));
    const even = splits.every(({ cells }) => cells.length === width);
    const trailing = splits.length > 1 && splits.every(({ cells }) => cells.at(-1) === "");
    if (width === 1 || !(delimiter === "\t" || (even && (trailing || divided.some(({ line }) => !isOneAddress(line))))))
      continue;
    const url = splits[0]?.cells.findIndex(isAddress) ?? -1;
    if (url < 0) continue;
    const names = Array.from({ length: width }, (_, at) => {
      if (at === url) return "url";
      return splits.some(({ cells }) => cells[at]?.trim()) ? `column${at + 1}` : "";
    });
    return { delimiter, names, header: undefined, skip };
  }
  return { delimiter: undefined, names: rows.length > 0 ? ["url"] : [], header: undefined, skip };
}
