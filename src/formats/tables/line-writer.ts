import { copyText, dataViewOf, type PackedBatch, PackedText } from "../../model/packed.js";
import type { Cell } from "../../model/rows.js";

/** A line is `before[0]`, the first cell, `before[1]`, the second cell and so on, then `end`. */
export interface LineSyntax {
  before: string[];
  end: string;
  cell(cell: Cell): string;
  /**
   * `cell` must put `quote` (which may be empty) around all text, and do no more for ASCII that opens with a letter
   * and has none of the `special` characters. Such cells are copied without a call.
   */
  quote: string;
  special: string;
}

/** How many different texts of a segment are remembered, to be encoded only once. */
const REMEMBERED = 8;
/** Larger buffers are not kept for the next lines. */
const KEPT_BYTES = 8 * 1024 * 1024;
/** From this length on, `Buffer.copy` is quicker than `copyText`. */
const LONG_PIECE = 512;

/** A stretch of a line that holds no packed column: its cells, and the text before each and after the last. */
interface Segment {
  columns: Cell[][];
  constants: string[];
}

function haveSameCells(columns: Cell[][], row: number, other: number): boolean {
  for (let index = 0; index < columns.length; index++) {
    const cells = columns[index] as Cell[];
    if (cells[row] !== cells[other]) return false;
  }
  return true;
}

/**
 * Writes lines as bytes. Each line is cut into pieces, whose texts are encoded first and then joined. So text that
 * repeats, as most of a table of links does, is encoded once.
 */
export class LineWriter {
  private texts = Buffer.allocUnsafeSlow(0);
  private textsSize = 0;
  /** For each piece, in the order of the output, where its text starts and ends in `texts`. */
  private pieces = new Uint32Array(0);

  constructor(private readonly syntax: LineSyntax) {}

  /** The lines, in a buffer of their own. */
  lines(batches: readonly PackedBatch[]): Uint8Array {
    // A line is a segment, and then each packed column with the segment behind it.
    const strides = batches.map(({ cells }) => 2 + 4 * cells.filter((column) => column instanceof PackedText).length);
    const count = batches.reduce((sum, { length }, index) => sum + length * (strides[index] as number), 0);
    if (count > this.pieces.length) this.pieces = new Uint32Array(count);
    this.textsSize = 0;
    let first = 0;
    for (const [index, batch] of batches.entries()) {
      this.addBatch(batch, first, strides[index] as number);
      first += batch.length * (strides[index] as number);
    }
    const lines = new Uint8Array(Buffer.allocUnsafeSlow(sizeOf(this.pieces, count)).buffer);
    join(this.texts, this.pieces, count, lines);
    if (this.texts.length > KEPT_BYTES) this.texts = Buffer.allocUnsafeSlow(0);
    if (this.pieces.byteLength > KEPT_BYTES) this.pieces = new Uint32Array(0);
    return lines;
  }

  /** In `pieces`, the batch begins at `first`, and a row takes `stride` numbers. */
  private addBatch({ cells, length }: PackedBatch, first: number, stride: number): void {
    const { syntax } = this;
    let segment: Segment = { columns: [], constants: [] };
    let constant = "";
    let place = first;
    for (let index = 0; index < syntax.before.length; index++) {
      const column = cells[index] ?? null;
      constant += syntax.before[index];
      if (column instanceof PackedText) {
        segment.constants.push(constant + syntax.quote);
        this.addSegment(segment, length, place, stride);
        this.addPacked(column, place + 2, stride);
        place += 4;
        segment = { columns: [], constants: [] };
        constant = syntax.quote;
      } else if (Array.isArray(column)) {
        segment.constants.push(constant);
        segment.columns.push(column);
        constant = "";
      } else constant += syntax.cell(column);
    }
    segment.constants.push(constant + syntax.end);
    this.addSegment(segment, length, place, stride);
  }

  private addSegment({ columns, constants }: Segment, rows: number, first: number, stride: number): void {
    const { pieces } = this;
    /** The last rows that had a text of their own. */
    const remembered: number[] = [];
    let written = 0;
    for (let row = 0, at = first; row < rows; row++, at += stride) {
      let twin = row > 0 && haveSameCells(columns, row, row - 1) ? row - 1 : -1;
      for (let index = 0; twin < 0 && index < remembered.length; index++) {
        if (haveSameCells(columns, row, remembered[index] as number)) twin = remembered[index] as number;
      }
      if (twin >= 0) {
        pieces[at] = pieces[first + twin * stride] as number;
        pieces[at + 1] = pieces[first + twin * stride + 1] as number;
        continue;
      }
      let text = constants[0] as string;
      for (let index = 0; index < columns.length; index++)
        text += this.syntax.cell((columns[index] as Cell[])[row] ?? null) + constants[index + 1];
      this.addText(text, at);
      remembered[written++ % REMEMBERED] = row;
    }
  }

  private addPacked({ bytes, ends, size }: PackedText, first: number, stride: number): void {
    const { pieces, syntax, textsSize: offset } = this;
    const used = bytes.subarray(0, size);
    this.reserve(size);
    this.texts.set(used, offset);
    this.textsSize += size;
    const addEscaped = (row: number): void => {
      const cell = syntax.cell(bytes.toString("latin1", row === 0 ? 0 : ends[row - 1], ends[row]));
      this.addText(syntax.quote ? cell.slice(1, -1) : cell, first + row * stride);
    };
    for (let row = 0, start = 0, at = first; row < ends.length; row++, at += stride) {
      const end = ends[row] as number;
      pieces[at] = offset + start;
      pieces[at + 1] = offset + end;
      if (start === end || (bytes[start] as number) <= 0x40) addEscaped(row);
      start = end;
    }
    for (let index = 0; index < syntax.special.length; index++) {
      const code = syntax.special.charCodeAt(index);
      for (let at = used.indexOf(code), row = 0; at >= 0; at = used.indexOf(code, ends[row])) {
        while ((ends[row] as number) <= at) row++;
        addEscaped(row);
      }
    }
  }

  private addText(text: string, at: number): void {
    this.reserve(3 * text.length);
    this.pieces[at] = this.textsSize;
    this.textsSize += this.texts.write(text, this.textsSize);
    this.pieces[at + 1] = this.textsSize;
  }

  private reserve(count: number): void {
    if (this.textsSize + count <= this.texts.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(this.textsSize + count, 2 * this.texts.length));
    this.texts.copy(larger, 0, 0, this.textsSize);
    this.texts = larger;
  }
}

function sizeOf(pieces: Uint32Array, count: number): number {
  let size = 0;
  for (let at = 0; at < count; at += 2) size += (pieces[at + 1] as number) - (pieces[at] as number);
  return size;
}

function join(texts: Buffer, pieces: Uint32Array, count: number, lines: Uint8Array): void {
  const from = dataViewOf(texts);
  const to = dataViewOf(lines);
  for (let at = 0, place = 0; at < count; at += 2) {
    const start = pieces[at] as number;
    const end = pieces[at + 1] as number;
    if (end - start < LONG_PIECE) place = copyText(from, start, end, to, place);
    else place += texts.copy(lines, place, start, end);
  }
}
