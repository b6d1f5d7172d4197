// An HTML table as headers and columns, with each spanned cell in all the places that it covers.
import { LimitError } from "../../../model/errors.js";
import { isHidden, textOf } from "../text.js";
import { attributeOf, attributeText, type Element, isElement } from "../tree.js";
import { valueFrom } from "./matches.js";

export interface PageTable {
  /** The text over each column, which may be empty or repeated. */
  headers: string[];
  /** The body rows, a value for each header. */
  rows: string[][];
}

/** The widest `colspan` that the HTML standard allows. */
const MAX_COLUMNS = 1000;
/** Spans let a small page ask for gigabytes, so a page's tables are limited as they are once filled in. */
const LIMITS = { cells: 5_000_000, characters: 100_000_000 };

type Spend = (what: keyof typeof LIMITS, count: number) => void;

interface GridRow {
  section: Element;
  /** The cells that start in this row. */
  own: Element[];
  /** The cell that covers each column. */
  slots: (Element | undefined)[];
}

const pastLimit = (limit: number, what: string): LimitError =>
  new LimitError(
    `With spanned cells filled in, the page's tables have more than ${limit.toLocaleString("en")} ${what}, ` +
      "which is the limit. Take the rows with --each instead.",
  );

function budget(): Spend {
  const left = { ...LIMITS };
  return (what, count) => {
    left[what] -= count;
    if (left[what] < 0) throw pastLimit(LIMITS[what], what);
  };
}

const SECTIONS = ["thead", "tbody", "tfoot"];

const childrenNamed = (parent: Element, names: string[]): Element[] =>
  parent.childNodes.filter(isElement).filter(({ tagName }) => names.includes(tagName));

/** As in a browser, a cell that is not displayed takes no place, but one that is only invisible does. */
const takesPlace = (cell: Element): boolean =>
  !isHidden(cell) || !(attributeOf(cell, "hidden") || /display\s*:\s*none/i.test(attributeText(cell, "style")));

const spanOf = (cell: Element, name: string): number =>
  Number(/^\s*\+?(\d+)/.exec(attributeText(cell, name))?.[1] ?? 1);

/** The table's rows. A span ends with its section, and with the last column in which any cell starts. */
function gridOf(table: Element, spend: Spend): { rows: GridRow[]; width: number } {
  const rows: GridRow[] = [];
  const placed: { cell: Element; top: number; bottom: number; left: number; right: number }[] = [];
  let width = 0;
  for (const section of childrenNamed(table, SECTIONS)) {
    const written = childrenNamed(section, ["tr"]);
    const end = rows.length + written.length;
    /** For each column, the first row that no cell from above covers. */
    const freeFrom: number[] = [];
    for (const row of written) {
      const own = childrenNamed(row, ["td", "th"]).filter(takesPlace);
      const top = rows.push({ section, own, slots: [] }) - 1;
      let left = 0;
      for (const cell of own) {
        while ((freeFrom[left] ?? 0) > top) left++;
        if (left >= MAX_COLUMNS) throw pastLimit(MAX_COLUMNS, "columns");
        const right = Math.min(left + (spanOf(cell, "colspan") || 1), MAX_COLUMNS);
        const bottom = Math.min(top + (spanOf(cell, "rowspan") || Infinity), end);
        for (let at = left; at < right && bottom > top + 1; at++) freeFrom[at] = Math.max(freeFrom[at] ?? 0, bottom);
        placed.push({ cell, top, bottom, left, right });
        width = Math.max(width, left + 1);
        left = right;
      }
    }
  }
  const covered = placed.reduce((sum, at) => sum + (at.bottom - at.top) * (Math.min(at.right, width) - at.left), 0);
  spend("cells", Math.max(covered, rows.length * width));
  for (const row of rows) row.slots = Array.from({ length: width });
  for (const { cell, top, bottom, left, right } of placed) {
    for (const { slots } of rows.slice(top, bottom)) {
      for (let at = left; at < Math.min(right, width); at++) slots[at] ??= cell;
    }
  }
  return { rows: rows.filter(({ slots }) => slots.some(Boolean)), width };
}

/** Whether a row outside `thead` heads columns. It may have empty `td`s, unless they are the values of its one `th`. */
function headsColumns({ own }: GridRow): boolean {
  const heads = own.filter(({ tagName }) => tagName === "th");
  if (heads.length === 0 || heads.some((cell) => /^row/i.test(attributeText(cell, "scope")) && cell !== own[0]))
    return false;
  if (heads.length === 1 && own.length > 1 && heads[0] === own[0]) return false;
  return own.every((cell) => cell.tagName === "th" || textOf(cell) === "");
}

/** The rows of the first `thead`, or else the rows of `th` cells that the table starts with. */
function headerRowsOf(rows: GridRow[]): GridRow[] {
  const head = rows.find(({ section }) => section.tagName === "thead")?.section;
  if (head) return rows.filter(({ section }) => section === head);
  const body = rows.filter(({ section }) => section.tagName === "tbody");
  // One cell across the table, under a row of several, names the group of body rows that follows.
  const namesGroup = ({ slots }: GridRow, index: number): boolean =>
    new Set(slots.filter(Boolean)).size === 1 && (body[index - 1]?.own.length ?? 0) > 1;
  // A row that a header reaches down into is a header too, whatever its own cells.
  const isReached = ({ slots }: GridRow, index: number): boolean =>
    slots.some((cell, column) => cell?.tagName === "th" && cell === body[index - 1]?.slots[column]);
  const end = body.findIndex((row, index) => !isReached(row, index) && (!headsColumns(row) || namesGroup(row, index)));
  if (end >= 0) return body.slice(0, end);
  // In a table of nothing but `th` cells, a further row is a header only where it divides a spanning cell.
  const last = body.findIndex(({ own }) => own.every((cell) => spanOf(cell, "colspan") <= 1));
  return last < 0 ? body : body.slice(0, last + 1);
}

/** `only` names the sections to take the rows of. Default: all but the foot. */
function readTable(table: Element, only: Set<Element> | undefined, html: boolean, spend: Spend): PageTable {
  const { rows, width } = gridOf(table, spend);
  const values = new Map<Element, string>();
  const cellValue = (cell: Element | undefined): string => {
    if (!cell) return "";
    const value = values.get(cell) ?? valueFrom(cell, html);
    values.set(cell, value);
    spend("characters", value.length);
    return value;
  };
  const texts = new Map<Element, string>();
  const headerText = (cell: Element | undefined): string => {
    if (!cell) return "";
    const text = texts.get(cell) ?? textOf(cell);
    texts.set(cell, text);
    spend("characters", text.length);
    return text;
  };

  const head = new Set(headerRowsOf(rows));
  const headers = Array.from({ length: width }, (_, column) => {
    const stacked = new Set(Array.from(head, ({ slots }) => slots[column]));
    return Array.from(stacked, headerText).filter(Boolean).join(" ");
  });
  // Long tables say their headers again every so often.
  const lineOf = ({ slots }: GridRow): string => slots.map(headerText).join("\n");
  const headerLines = new Set(Array.from(head, lineOf));
  const repeatsHeader = (row: GridRow): boolean =>
    (row.section.tagName === "thead" || headsColumns(row)) && headerLines.has(lineOf(row));
  const body = rows
    .filter(({ section }) => (only ? only.has(section) : section.tagName !== "tfoot"))
    .filter((row) => !head.has(row) && !repeatsHeader(row))
    .map(({ slots }) => slots.map(cellValue));

  const isStray = (column: number): boolean =>
    head.size > 0 && [...head].every(({ slots }) => !slots[column]) && body.every((row) => !row[column]);
  while (isStray(headers.length - 1)) headers.pop();
  return { headers, rows: headers.length < width ? body.map((row) => row.slice(0, headers.length)) : body };
}

/**
 * The tables with any cell that a selector's matches stand for. A match is a table, a section of one, or an element
 * around some. A table inside one of these is only text in its cell.
 */
export function readTables(matches: Element[], html: boolean): PageTable[] {
  const tables = new Map<Element, Set<Element> | undefined>();
  const seen = new Set<Element>();
  const visit = (element: Element, isInTable: boolean): void => {
    if (seen.has(element)) return;
    seen.add(element);
    const { tagName, parentNode } = element;
    const isSection = SECTIONS.includes(tagName) && parentNode !== null && isElement(parentNode);
    if (!isInTable && tagName === "table") tables.set(element, undefined);
    else if (!isInTable && isSection)
      tables.set(parentNode, (tables.get(parentNode) ?? new Set<Element>()).add(element));
    for (const child of element.childNodes.filter(isElement))
      visit(child, isInTable || isSection || tagName === "table");
  };
  for (const match of matches) visit(match, false);
  const spend = budget();
  const read = Array.from(tables, ([table, only]) => readTable(table, only, html, spend));
  // Their rows go into one table, which is as wide as the widest.
  const widest = read.reduce((most, { headers }) => Math.max(most, headers.length), 0);
  for (const { headers, rows } of read) spend("cells", rows.length * (widest - headers.length));
  return read.filter(({ headers }) => headers.length > 0);
}
