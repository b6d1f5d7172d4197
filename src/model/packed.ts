import type { Batch, Cell } from "./rows.js";

export const dataViewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/**
 * Copies a short stretch of UTF-8, sooner than `Buffer.copy` would have begun, and gives its end in `to`. Eight bytes
 * of UTF-8 never spell a NaN, which is the one number that may not come back as it was read.
 */
export function copyText(from: DataView, start: number, end: number, to: DataView, place: number): number {
  const shift = place - start;
  if (end - start < 8) for (let at = start; at < end; at++) to.setUint8(at + shift, from.getUint8(at));
  else {
    const last = end - 8;
    for (let at = start; at < last; at += 8) to.setFloat64(at + shift, from.getFloat64(at, true), true);
    to.setFloat64(last + shift, from.getFloat64(last, true), true);
  }
  return end + shift;
}

/** A column of printable ASCII, such as URLs, as bytes. It reaches a text table with no string made for a cell. */
export class PackedText {
  /** The cells, one behind the other, and then spare room. */
  bytes: Buffer;
  readonly ends: number[] = [];
  size = 0;

  constructor(room: number) {
    this.bytes = Buffer.allocUnsafe(room);
  }

  /** Makes room for `count` more bytes. The caller writes them from `size` on, and then calls `endCell`. */
  reserve(count: number): Buffer {
    if (this.size + count > this.bytes.length) {
      const larger = Buffer.allocUnsafe(2 * (this.size + count));
      this.bytes.copy(larger, 0, 0, this.size);
      this.bytes = larger;
    }
    return this.bytes;
  }

  endCell(end: number): void {
    this.ends.push(end);
    this.size = end;
  }

  add(text: string): void {
    this.endCell(this.size + this.reserve(text.length).write(text, this.size, "latin1"));
  }

  /** The same cells, each behind this printable ASCII. */
  withPrefix(prefix: string): PackedText {
    const prefixed = new PackedText(this.size + prefix.length * this.ends.length);
    const head = dataViewOf(Buffer.from(prefix, "latin1"));
    const [from, to] = [dataViewOf(this.bytes), dataViewOf(prefixed.bytes)];
    let start = 0;
    for (const end of this.ends) {
      const place = copyText(head, 0, prefix.length, to, prefixed.size);
      prefixed.endCell(copyText(from, start, end, to, place));
      start = end;
    }
    return prefixed;
  }

  strings(): string[] {
    const text = this.bytes.toString("latin1", 0, this.size);
    let start = 0;
    return this.ends.map((end) => {
      // V8 keeps a whole string alive for the sake of one slice of it. Slicing a joined string makes it copy the text.
      const cell = ` ${text.slice(start, end)}`.slice(1);
      start = end;
      return cell;
    });
  }
}

/** A batch on its way to a table file, in which a column may be packed. */
export interface PackedBatch {
  length: number;
  cells: (Cell | Cell[] | PackedText)[];
}

export function unpacked({ length, cells }: PackedBatch): Batch {
  return { length, cells: cells.map((column) => (column instanceof PackedText ? column.strings() : column)) };
}
