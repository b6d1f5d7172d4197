import { copyText, type PackedBatch, PackedText } from "../../model/packed.js";
import type { Cell } from "../../model/rows.js";

/** A line is `before[0]`, the first cell, `before[1]`, the second cell and so on, then `end`. */
export interface LineSyntax {
  before: string[];
  end: string;
  cell(cell: Cell): string;
  /**
   * For ASCII that opens with a letter and has none of the `special` characters, `cell` must do no more than put
   * `quote` (which may be empty) around it. Such cells are copied without a call.
   */
  quote: string;
  special: string;
}

/** How many different texts of a segment are remembered, to be copied from where they were first written. */
const REMEMBERED = 8;
/** A larger buffer is given away with its lines, and not copied and kept for the next ones. */
const KEPT_BYTES = 8 * 1024 * 1024;
/** About the length of a cell that isn't packed. */
const USUAL_CELL = 8;

/** The part of a line before, between or after packed columns: constant text, and the cells that lie in it. */
class LineSegment {
  readonly columns: Cell[][] = [];
  /** The text before each column, and after the last. */
  readonly constants: string[] = [""];
  /** For each text that is remembered: a row that has it, and where it starts and ends in the output. */
  readonly seen: number[] = [];
  written = 0;

  addConstant(text: string): void {
    this.constants[this.columns.length] += text;
  }

  addColumn(cells: Cell[]): void {
    this.columns.push(cells);
    this.constants.push("");
  }

  /** The index in `seen` of a row with the same cells, or -1. */
  find(row: number): number {
    const { columns, seen } = this;
    for (let index = 0; index < seen.length; index += 3) {
      const earlier = seen[index] as number;
      let same = 0;
      while (same < columns.length && (columns[same] as Cell[])[row] === (columns[same] as Cell[])[earlier]) same++;
      if (same === columns.length) return index;
    }
    return -1;
  }
}

class PackedColumn {
  /** 1 for each row whose cell can't be copied as it is. */
  readonly needsEscaping: Uint8Array;

  constructor(
    readonly text: PackedText,
    special: string,
  ) {
    const { bytes, ends } = text;
    this.needsEscaping = new Uint8Array(ends.length);
    for (let row = 0, start = 0; row < ends.length; start = ends[row++] as number) {
      this.needsEscaping[row] = Number(start === ends[row] || (bytes[start] as number) <= 0x40);
    }
    const used = bytes.subarray(0, text.size);
    for (const character of special) {
      const code = character.charCodeAt(0);
      for (let at = used.indexOf(code), row = 0; at >= 0; at = used.indexOf(code, ends[row])) {
        while ((ends[row] as number) <= at) row++;
        this.needsEscaping[row] = 1;
      }
    }
  }
}

/** Writes lines as bytes. Text that repeats, as most of a table of links does, is encoded once and then copied. */
export class LineWriter {
  private bytes = Buffer.allocUnsafeSlow(0);
  private view = new DataView(this.bytes.buffer);
  private size = 0;

  constructor(private readonly syntax: LineSyntax) {}

  /** The lines, in a buffer of their own. */
  lines(batches: readonly PackedBatch[]): Uint8Array {
    this.size = 0;
    for (const batch of batches) this.add(batch);
    const written = this.bytes.subarray(0, this.size);
    if (this.size <= KEPT_BYTES) return new Uint8Array(written);
    this.bytes = Buffer.allocUnsafeSlow(0);
    return written;
  }

  private add(batch: PackedBatch): void {
    const { segments, packed } = this.lineOf(batch);
    // Growing step by step would leave as much garbage as a huge batch has bytes.
    let room = 0;
    for (const { constants } of segments)
      for (const { length } of constants) room += (length + USUAL_CELL) * batch.length;
    for (const { text } of packed) room += text.size;
    this.reserve(room);
    for (let row = 0; row < batch.length; row++) {
      for (let index = 0; ; index++) {
        this.addSegment(segments[index] as LineSegment, row);
        if (index === packed.length) break;
        this.addPacked(packed[index] as PackedColumn, row);
      }
    }
  }

  /** A line is a segment, and then each packed column with the segment behind it. */
  private lineOf(batch: PackedBatch): { segments: LineSegment[]; packed: PackedColumn[] } {
    const { syntax } = this;
    let segment = new LineSegment();
    const segments = [segment];
    const packed: PackedColumn[] = [];
    for (let column = 0; column < syntax.before.length; column++) {
      const cells = batch.cells[column] ?? null;
      segment.addConstant(syntax.before[column] as string);
      if (cells instanceof PackedText) {
        packed.push(new PackedColumn(cells, syntax.special));
        segment = new LineSegment();
        segments.push(segment);
      } else if (Array.isArray(cells)) segment.addColumn(cells);
      else segment.addConstant(syntax.cell(cells));
    }
    segment.addConstant(syntax.end);
    return { segments, packed };
  }

  private addSegment(segment: LineSegment, row: number): void {
    const index = segment.find(row);
    if (index < 0) this.writeSegment(segment, row);
    else this.copy(this.view, segment.seen[index + 1] as number, segment.seen[index + 2] as number);
  }

  private writeSegment(segment: LineSegment, row: number): void {
    const { columns, constants, seen } = segment;
    let text = constants[0] as string;
    for (let index = 0; index < columns.length; index++)
      text += this.syntax.cell((columns[index] as Cell[])[row] ?? null) + constants[index + 1];
    const index = 3 * (segment.written++ % REMEMBERED);
    seen[index] = row;
    seen[index + 1] = this.size;
    this.write(text);
    seen[index + 2] = this.size;
  }

  private addPacked({ text, needsEscaping }: PackedColumn, row: number): void {
    const start = row === 0 ? 0 : (text.ends[row - 1] as number);
    const end = text.ends[row] as number;
    if (needsEscaping[row] === 1) {
      this.write(this.syntax.cell(text.bytes.toString("latin1", start, end)));
      return;
    }
    const { quote } = this.syntax;
    this.reserve(end - start + 2);
    if (quote) this.bytes[this.size++] = quote.charCodeAt(0);
    this.copy(text.view, start, end);
    if (quote) this.bytes[this.size++] = quote.charCodeAt(0);
  }

  private copy(from: DataView, start: number, end: number): void {
    this.reserve(end - start);
    this.size = copyText(from, start, end, this.view, this.size);
  }

  private write(text: string): void {
    this.reserve(3 * text.length);
    this.size += this.bytes.write(text, this.size);
  }

  private reserve(count: number): void {
    if (this.size + count > this.bytes.length) this.grow(count);
  }

  private grow(count: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(this.size + count, 2 * this.bytes.length));
    this.bytes.copy(larger, 0, 0, this.size);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }
}
