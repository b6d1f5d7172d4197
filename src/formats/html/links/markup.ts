const LOWER_CASE = Uint8Array.from({ length: 256 }, (_, code) => (code >= 0x41 && code <= 0x5a ? code | 0x20 : code));

/** Sets the top bit of a word's lowest zero byte, and of none below it. */
const zeroBytes = (word: number): number => ((word - 0x01010101) | 0) & ~word & (0x80808080 | 0);
const bitsBelow = (marks: number): number => 32 - Math.clz32(~marks & ((marks - 1) | 0));
/** Which of eight bytes is the first with a mark. It has no branch, which the processor would often guess wrong. */
function firstMarked(low: number, high: number): number {
  const bits = bitsBelow(low);
  return (bits + (bitsBelow(high) & ((31 - bits) >> 31))) >> 3;
}

/** A page's bytes, to be searched as they are: making a string of them would copy every page. */
export class Markup {
  readonly length: number;
  /** The place of the last `>`. Before it, a loop that stops at `>` needs no other bound. */
  readonly lastClose: number;
  readonly words: DataView;

  constructor(readonly bytes: Buffer) {
    this.length = bytes.length;
    this.lastClose = bytes.lastIndexOf(0x3e);
    this.words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /**
   * The next place of a byte, or the page's length. Most are so near that a call to `indexOf` takes longer than
   * looking at eight bytes a step.
   */
  find(byte: number, from: number): number {
    const { bytes, words, length } = this;
    const fourfold = Math.imul(byte, 0x01010101);
    let at = from;
    for (; at + 8 <= length; at += 8) {
      const low = zeroBytes(words.getInt32(at, true) ^ fourfold);
      const high = zeroBytes(words.getInt32(at + 4, true) ^ fourfold);
      if ((low | high) !== 0) return at + firstMarked(low, high);
    }
    while (at < length && bytes[at] !== byte) at++;
    return Math.min(at, length);
  }

  /** Whether this text stands at `start`. */
  holds(start: number, text: string): boolean {
    if (start + text.length > this.length) return false;
    for (let index = 0; index < text.length; index++) {
      if (this.bytes[start + index] !== text.charCodeAt(index)) return false;
    }
    return true;
  }

  /** Whether this lower-case text stands at `start`, in any case. */
  spells(start: number, text: string): boolean {
    if (start + text.length > this.length) return false;
    for (let index = 0; index < text.length; index++) {
      if (LOWER_CASE[this.bytes[start + index] as number] !== text.charCodeAt(index)) return false;
    }
    return true;
  }

  /** A string of its own, with one character for each byte. */
  slice(start: number, end: number): string {
    return this.bytes.toString("latin1", start, end);
  }
}
