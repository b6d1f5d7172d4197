// Says which rows of two outputs differ, in bounded memory, whatever their size and format.
import { createHash } from "node:crypto";
import { figure } from "../../model/figures.js";
import type { Chunks } from "../study/content.js";

/** How a file's content is cut into rows. In CSV and TSV, a quoted cell may hold a line feed. */
export interface RowLayout {
  hasQuotes: boolean;
  hasHeader: boolean;
  /** What a row is called. */
  noun: string;
}

interface HashedRow {
  /** From 1. A header is 0. */
  number: number;
  digest: string;
  /** Up to `BYTES_COMPARED`. */
  bytes: Buffer;
}

type ShownRow = Omit<HashedRow, "bytes"> & { shown: string };

/** Rows that have found no partner yet. Past so many, the oldest count as having none. */
const WINDOW = 20_000;
const ROWS_SHOWN = 5;
const BYTES_SHOWN = 300;
const BYTES_COMPARED = 2 ** 20;
const [LINE_FEED, QUOTE] = [10, 34];

async function* hashedRows(chunks: Chunks, { hasQuotes, hasHeader }: RowLayout): AsyncGenerator<HashedRow> {
  let [number, hash, pieces, length, inQuotes] = [hasHeader ? 0 : 1, createHash("sha1"), [] as Buffer[], 0, false];
  function take(piece: Uint8Array): void {
    hash.update(piece);
    if (length < BYTES_COMPARED) pieces.push(Buffer.from(piece.subarray(0, BYTES_COMPARED - length)));
    length += piece.length;
  }
  function row(): HashedRow {
    const done = { number: number++, digest: hash.digest("base64"), bytes: Buffer.concat(pieces) };
    [hash, pieces, length] = [createHash("sha1"), [], 0];
    return done;
  }
  for await (const chunk of chunks) {
    let from = 0;
    for (let at = 0; at < chunk.length; at++) {
      if (chunk[at] === QUOTE && hasQuotes) inQuotes = !inQuotes;
      if (chunk[at] !== LINE_FEED || inQuotes) continue;
      take(chunk.subarray(from, at));
      from = at + 1;
      yield row();
    }
    take(chunk.subarray(from));
  }
  if (length > 0) yield row();
}

/** The row's start. If the row in its place in the other file starts alike, the part where they differ follows. */
function shownBeside({ bytes, ...row }: HashedRow, other: HashedRow | undefined): ShownRow {
  const half = BYTES_SHOWN / 2;
  const part = (from: number, length: number): string =>
    bytes.toString("utf8", from, from + length) + (from + length < bytes.length ? "…" : "");
  let alike = 0;
  while (alike < bytes.length && bytes[alike] === other?.bytes[alike]) alike++;
  return { ...row, shown: alike < BYTES_SHOWN ? part(0, BYTES_SHOWN) : part(0, half) + part(alike - half / 2, half) };
}

/** One file's rows that the other lacks. */
class Unmatched {
  count = 0;
  /** Whether a row left the window, so that it may have had a partner further on. */
  hasOverflowed = false;
  readonly #waiting = new Map<string, ShownRow[]>();
  readonly #first: ShownRow[] = [];
  #held = 0;

  add(row: ShownRow): void {
    this.#waiting.get(row.digest)?.push(row) ?? this.#waiting.set(row.digest, [row]);
    this.count++;
    if (++this.#held <= WINDOW) return;
    this.hasOverflowed = true;
    for (const [digest, rows] of this.#waiting) {
      this.#first.push(...rows.slice(0, ROWS_SHOWN - this.#first.length));
      this.#waiting.delete(digest);
      this.#held -= rows.length;
      if (this.#held <= WINDOW / 2) break;
    }
  }

  /** Whether a row like this one was waiting. It waits no longer. */
  match({ digest }: HashedRow): boolean {
    const rows = this.#waiting.get(digest);
    if (!rows?.shift()) return false;
    if (rows.length === 0) this.#waiting.delete(digest);
    this.count--;
    this.#held--;
    return true;
  }

  first(): ShownRow[] {
    return [...this.#first, ...[...this.#waiting.values()].flat()]
      .sort((a, b) => a.number - b.number)
      .slice(0, ROWS_SHOWN);
  }
}

/** A sentence that counts the rows that only one side has, and then a line for each of the first few. */
export async function differingRows(stored: Chunks, remade: Chunks, layout: RowLayout): Promise<string[]> {
  const sides = [stored, remade].map((chunks) => ({ rows: hashedRows(chunks, layout), left: new Unmatched() }));
  const [own, other] = sides as [(typeof sides)[0], (typeof sides)[0]];
  let firstOutOfPlace: number | undefined;
  try {
    for (;;) {
      const [{ value: a }, { value: b }] = [await own.rows.next(), await other.rows.next()];
      if (!a && !b) break;
      if (a?.digest === b?.digest) continue;
      firstOutOfPlace ??= (a ?? b).number;
      if (a && !other.left.match(a)) own.left.add(shownBeside(a, b));
      if (b && !own.left.match(b)) other.left.add(shownBeside(b, a));
    }
  } finally {
    await Promise.all(sides.map(({ rows }) => rows.return(undefined)));
  }
  const { noun } = layout;
  if (own.left.count + other.left.count === 0) {
    return [
      `Its ${noun}s are the same, but ${firstOutOfPlace === undefined ? "its bytes are not" : `from ${noun} ${figure(firstOutOfPlace)} on their order is not`}.`,
    ];
  }
  const atMost = own.left.hasOverflowed || other.left.hasOverflowed ? "at most " : "";
  const lines = (left: Unmatched, where: string): string[] =>
    left
      .first()
      .map(({ number, shown }) => `${number === 0 ? "header" : `${noun} ${figure(number)}`}, ${where}: ${shown}`);
  const count = ({ left }: typeof own): string => atMost + figure(left.count);
  return [
    `Of its ${noun}s, ${count(own)} only in the study, and ${count(other)} only in the rerun.`,
    ...lines(own.left, "only in the study"),
    ...lines(other.left, "only in the rerun"),
  ];
}
