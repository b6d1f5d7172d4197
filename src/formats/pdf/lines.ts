// A page's lines of text, with their places, in the order of reading.

import type { OpenPdf } from "./pdfium.js";

/** Places are measured along and across the direction of writing, so that a turned page is like any other. */
export interface TextLine {
  text: string;
  start: number;
  end: number;
  /** Grows from each line to the next. */
  depth: number;
  /** The height of its letters. */
  size: number;
}

interface PageLines {
  lines: TextLine[];
  words: number;
  /** The words in a font that doesn't say which letters its shapes are. */
  unmapped: number;
}

/** The library's mark for a hyphen at the end of a line, which also stands for the line break. */
const LAST_HYPHEN = 2;
const [LINE_FEED, RETURN, SPACE] = [10, 13, 32];
/** From the start of one word's last letter to the next word, in letter heights, where a new column may begin. */
const GUTTER = 1.5;
/** So many rows of such long pieces are columns of prose. Fewer or shorter ones are a table, which is read by rows. */
const COLUMNS = { rows: 3, characters: 20 };

/** The pieces of a line, between its wide gaps. */
type Row = TextLine[];

function rowsIn({ api, scratch, result }: OpenPdf, text: number, counts: Omit<PageLines, "lines">): Row[] {
  const rows: Row[] = [];
  let row: Row = [];
  let piece: TextLine | undefined;
  let [last, cos, sin] = [0, 1, 0];

  function placeOf(index: number): [along: number, across: number] {
    api.FPDFText_GetCharOrigin(text, index, scratch, scratch + 8);
    const [x, y] = [result(0, "double"), result(1, "double")];
    return [x * cos + y * sin, x * sin - y * cos];
  }
  function begin(index: number): TextLine {
    api.FPDFText_GetMatrix(text, index, scratch);
    const [a = 1, b = 0, c = 0, d = 1] = [0, 1, 2, 3].map((at) => result(at, "float"));
    [cos, sin] = [a / (Math.hypot(a, b) || 1), b / (Math.hypot(a, b) || 1)];
    const [start, depth] = placeOf(index);
    const size = Math.abs(api.FPDFText_GetFontSize(text, index)) * Math.hypot(c, d) || 1;
    const begun = { text: "", start, end: start, depth, size };
    row.push(begun);
    return begun;
  }
  function endRow(): void {
    if (piece) [piece.end] = placeOf(last);
    if (piece) rows.push(row);
    [row, piece] = [[], undefined];
  }

  for (let index = 0, count = api.FPDFText_CountChars(text); index < count; index++) {
    const code = api.FPDFText_GetUnicode(text, index);
    if (code === SPACE) continue;
    if ((code === LINE_FEED || code === RETURN) && api.FPDFText_IsGenerated(text, index)) {
      endRow();
      continue;
    }
    if (!piece || index > last + 1) {
      counts.words++;
      if (api.FPDFText_HasUnicodeMapError(text, index) === 1) counts.unmapped++;
      if (piece) [piece.end] = placeOf(last);
      if (piece && placeOf(index)[0] - piece.end < GUTTER * piece.size) piece.text += " ";
      else piece = begin(index);
    }
    last = index;
    const endsLine = code === LAST_HYPHEN && api.FPDFText_IsHyphen(text, index) === 1;
    piece.text += endsLine ? "-" : String.fromCodePoint(code >= 0 && code <= 0x10ffff ? code : 0xfffd);
    if (endsLine) endRow();
  }
  endRow();
  return rows;
}

function joined(pieces: Row): TextLine[] {
  const [first, last] = [pieces[0], pieces.at(-1)];
  if (!first || !last) return [];
  // A line may begin with the small number of a footnote.
  const { depth, size } = pieces.reduce((a, b) => (b.text.length > a.text.length ? b : a));
  return [{ text: pieces.map(({ text }) => text).join(" "), start: first.start, end: last.end, depth, size }];
}

/** The rows from `from` on that leave a gap before `edge`, parted there. Undefined unless they are columns of prose. */
function columnsAt(rows: Row[], from: number, { start: edge, size }: TextLine): [Row[], Row[], number] | undefined {
  const [left, right]: [Row[], Row[]] = [[], []];
  let [to, prose] = [from, 0];
  const isProse = (side: Row): boolean => (side[0]?.text.length ?? 0) >= COLUMNS.characters;
  for (let row = rows[to]; row; row = rows[++to]) {
    const before = row.filter(({ end }) => end < edge - size);
    const after = row.filter(({ start }) => start > edge - size);
    if (before.length + after.length !== row.length) break;
    if (isProse(before) && isProse(after)) prose++;
    else if (to - from > 2 * prose + 1) break;
    if (before.length > 0) left.push(before);
    if (after.length > 0) right.push(after);
  }
  // Sentences run on from line to line, where a table's cells begin anew.
  const runsOn = (side: Row[]): boolean =>
    side.filter(([first]) => /^\P{Lu}\S* \S+ \S/u.test(first?.text ?? "")).length >= side.length / 2;
  return prose >= COLUMNS.rows && runsOn(left) && runsOn(right) ? [left, right, to] : undefined;
}

/** Most programs write one column after the other. Where a page is written straight across, its columns are parted. */
function inReadingOrder(rows: Row[]): TextLine[] {
  const lines: TextLine[] = [];
  for (let at = 0; at < rows.length; ) {
    const second = rows[at]?.[1];
    const columns = second && columnsAt(rows, at, second);
    if (!columns) lines.push(...joined(rows[at++] ?? []));
    else {
      for (const line of [...columns[0].flatMap(joined), ...inReadingOrder(columns[1])]) lines.push(line);
      at = columns[2];
    }
  }
  return lines;
}

export function linesOf(pdf: OpenPdf, page: number): PageLines {
  const text = pdf.api.FPDFText_LoadPage(page);
  const counts = { words: 0, unmapped: 0 };
  const rows = rowsIn(pdf, text, counts);
  pdf.api.FPDFText_ClosePage(text);
  return { lines: inReadingOrder(rows), ...counts };
}
