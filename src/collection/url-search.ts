import { setImmediate } from "node:timers/promises";
import {
  NUMBERS_PER_CAPTURE,
  PER_SECOND,
  searchable,
  type UrlBlock,
  type UrlIndex,
  type UrlLine,
} from "./url-index.js";

const BLOCKS_PER_TURN = 32;

export interface CaptureFilter {
  /** All of these are in the URL. */
  words?: string[];
  /** The key lies in one of these ranges, which exclude their end. */
  keys?: [low: string, high: string][];
  /** Days as `YYYYMMDD`, inclusive. */
  from?: number;
  to?: number;
  type?: (type: string) => boolean;
  /** An unknown status is 0. */
  status?: (status: number) => boolean;
}

/** A capture's position in the index, which `captureReader` turns into its URL. `timestamp` is the 14 digits. */
export interface CapturePosition {
  block: UrlBlock;
  line: number;
  timestamp: number;
  variant: number;
}

/** A key's captures come together, the oldest first. It must not read the index. */
export type CaptureVisitor = (
  block: UrlBlock,
  line: number,
  timestamp: number,
  status: number,
  type: number,
  variant: number,
) => void;

const namesOf = (index: UrlIndex, block: UrlBlock): UrlLine[] => JSON.parse(index.read(block.names).toString());

/** Names the captures at positions, and is quickest if those of one block come together. */
export function captureReader(
  index: UrlIndex,
): (position: CapturePosition) => { url: string; at: string; nth?: number } {
  let last: { block: UrlBlock; names: UrlLine[] } | undefined;
  return ({ block, line, timestamp, variant }) => {
    if (last?.block !== block) last = { block, names: namesOf(index, block) };
    const url = last.names[line]?.[1 + Math.floor(variant / PER_SECOND)] ?? "";
    return { url, at: String(timestamp), nth: variant % PER_SECOND || undefined };
  };
}

function numbersIn(bytes: Buffer): Int32Array {
  return new Int32Array(bytes.buffer, 0, bytes.length / 4);
}

/** Unmarks the lines that lack the word, and returns whether any line is still marked. */
function narrow(marks: Uint8Array, text: string, ends: Int32Array, word: string): boolean {
  let any = false;
  for (let line = 0, hit = -1; line < marks.length; line++) {
    if (marks[line] === 0) continue;
    const start = line > 0 ? (ends[line - 1] as number) : 0;
    if (hit < start) hit = text.indexOf(word, start);
    if (hit < 0) hit = text.length;
    if (hit < (ends[line] as number)) any = true;
    else marks[line] = 0;
  }
  return any;
}

/** A mark for each of the block's URLs that passes, or undefined if none does. */
function wantedLines(
  index: UrlIndex,
  block: UrlBlock,
  words: string[],
  keys: CaptureFilter["keys"],
): Uint8Array | undefined {
  const { firstKey, lastKey } = block;
  const marks = new Uint8Array(block.urls).fill(1);
  if (keys && !keys.some(([low, high]) => low <= firstKey && lastKey < high)) {
    if (!keys.some(([low, high]) => low <= lastKey && firstKey < high)) return undefined;
    marks.set(namesOf(index, block).map(([key]) => Number(keys.some(([low, high]) => low <= key && key < high))));
  }
  if (words.length === 0) return marks;
  const text = index.read(block.text).toString("latin1");
  const ends = numbersIn(index.read(block.ends));
  return words.every((word) => narrow(marks, text, ends, word)) ? marks : undefined;
}

/** Visits the captures that pass, in the order of their keys. It yields after each block of the index. */
export async function* visitCaptures(
  index: UrlIndex,
  filter: CaptureFilter,
  visit: CaptureVisitor,
): AsyncGenerator<void> {
  const { keys, from = 0, to = Infinity, type = () => true, status: wantedStatus = () => true } = filter;
  // UTF-8 is compared byte for byte, which spares decoding every block.
  const words = (filter.words ?? []).map((word) => Buffer.from(searchable(word)).toString("latin1")).filter(Boolean);
  // The longest is likely the rarest, and leaves the others least to do.
  words.sort((a, b) => b.length - a.length);
  const types = index.types.map((name) => type(name));
  for (const [number, block] of index.blocks.entries()) {
    if (number % BLOCKS_PER_TURN === 0) await setImmediate();
    const marks = wantedLines(index, block, words, keys);
    if (!marks) continue;
    const facts = numbersIn(index.read(block.facts));
    for (let at = 0; at < facts.length; at += NUMBERS_PER_CAPTURE) {
      const line = facts[at] as number;
      const day = facts[at + 1] as number;
      const status = facts[at + 3] as number;
      const kind = facts[at + 4] as number;
      if (!marks[line] || day < from || day > to || !types[kind] || !wantedStatus(status)) continue;
      visit(block, line, day * 1e6 + (facts[at + 2] as number), status, kind, facts[at + 5] as number);
    }
    yield;
  }
}
