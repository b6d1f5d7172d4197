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

/** How many different cells of a column are remembered, to be copied from where they were first written. */
const REMEMBERED = 8;
/** A larger buffer is given away with its lines, and not copied and kept for the next ones. */
const KEPT_BYTES = 8 * 1024 * 1024;
/** About the length of a cell that isn't packed. */
const USUAL_CELL = 8;

/** A segment of a line: constant text around a column's cell, or with no column, constant text alone. */
class LineSegment {
  readonly seen: Cell[] = [];
  /** For each of `seen`, where its text starts and ends in the output. */
  readonly places: number[] = [];
  written = 0;
  after = "";

  constructor(
    readonly before: string,
    readonly cells?: Cell[],
  ) {}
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
    const line = this.lineOf(batch);
    // Growing step by step would leave as much garbage as a huge batch has bytes.
    const sizeOf = (part: LineSegment | PackedColumn): number =>
      part instanceof LineSegment
        ? (part.before.length + part.after.length + USUAL_CELL) * batch.length
        : part.text.size;
    this.reserve(line.reduce((sum, part) => sum + sizeOf(part), 0));
    for (let row = 0; row < batch.length; row++) {
      for (let index = 0; index < line.length; index++) {
        const part = line[index] as LineSegment | PackedColumn;
        if (part instanceof LineSegment) this.addSegment(part, part.cells?.[row] ?? null);
        else this.addPacked(part, row);
      }
    }
  }

  private lineOf(batch: PackedBatch): (LineSegment | PackedColumn)[] {
    const { syntax } = this;
    const line: (LineSegment | PackedColumn)[] = [];
    let constant = "";
    syntax.before.forEach((before, column) => {
      const cells = batch.cells[column] ?? null;
      constant += before;
      if (cells instanceof PackedText) line.push(new LineSegment(constant), new PackedColumn(cells, syntax.special));
      else if (Array.isArray(cells)) line.push(new LineSegment(constant, cells));
      constant = typeof cells === "object" && cells !== null ? "" : constant + syntax.cell(cells);
    });
    const last = line.at(-1);
    if (last instanceof LineSegment) last.after = constant + syntax.end;
    else line.push(new LineSegment(constant + syntax.end));
    return line;
  }

  private addSegment(segment: LineSegment, cell: Cell): void {
    const { seen, places } = segment;
    for (let index = 0; index < seen.length; index++) {
      if (seen[index] !== cell) continue;
      this.copy(this.view, places[2 * index] as number, places[2 * index + 1] as number);
      return;
    }
    const index = segment.written++ % REMEMBERED;
    seen[index] = cell;
    places[2 * index] = this.size;
    this.write(
      segment.cells ? segment.before + this.syntax.cell(cell) + segment.after : segment.before + segment.after,
    );
    places[2 * index + 1] = this.size;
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
