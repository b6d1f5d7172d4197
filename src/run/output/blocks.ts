import type { RowBlock, TableCodec } from "../../formats/tables/codec.js";
import type { PlainFailure } from "../../model/failures.js";
import type { Batch } from "../../model/rows.js";
import { type PlacedPart, rowCount } from "../part.js";
import type { Position, Retry } from "../unit.js";
import type { ShortBatch } from "./long-cells.js";
import type { Block } from "./stored-blocks.js";

/** What a resumed run must know of a part whose rows were written. */
export interface PartNote<Rows = ShortBatch> extends Pick<PlacedPart, "series" | "thinned" | "soughtIn" | "unchecked"> {
  /** How far the run had come with it. */
  position: Position;
  rows: number;
  faults?: PlainFailure[];
  /** Set when a resumed run should do it again. */
  retry?: Retry;
  unfiltered?: Rows[];
}

/** A block of the output, and the parts that its rows belong to. */
export interface PlacedBlock {
  block: Block;
  notes: PartNote<Batch>[];
}

const GATHERED = { rows: 50_000, characters: 8 * 1024 * 1024, parts: 5000 };
const NOTHING: RowBlock = { bytes: new Uint8Array(0), rows: 0 };

function charactersIn({ cells }: Batch): number {
  return cells.flat().reduce<number>((sum, cell) => sum + (typeof cell === "string" ? cell.length : 8), 0);
}

function noteOf(part: PlacedPart): PartNote<Batch> {
  const { position, failures, series, thinned, unfiltered, soughtIn, unchecked } = part;
  const retry = part.provisional ? part.again : undefined;
  return {
    position,
    rows: rowCount(part),
    faults: failures[0] && failures,
    retry,
    series,
    thinned,
    unfiltered,
    soughtIn,
    unchecked,
  };
}

const standsAlone = ({ retry, unfiltered, unchecked, faults }: PartNote<Batch>): boolean =>
  Boolean(retry ?? unfiltered ?? unchecked ?? faults);

/** A note for each part, or one for several plain parts of a source, such as the many rows of a listing. */
function notesOf(parts: PlacedPart[]): PartNote<Batch>[] {
  const notes: PartNote<Batch>[] = [];
  for (const note of parts.map(noteOf)) {
    const last = notes.at(-1);
    const isOfLast = last?.position.source === note.position.source && last.position.id === note.position.id;
    if (!isOfLast || last.series !== note.series || standsAlone(last) || standsAlone(note)) notes.push(note);
    else Object.assign(last, note, { rows: last.rows + note.rows, thinned: last.thinned ?? note.thinned });
  }
  return notes;
}

/** Turns parts into blocks. Where they end depends on the rows alone, so the same run gives the same bytes. */
export function blockBuilder(codec: TableCodec): { add(part: PlacedPart): PlacedBlock[]; flush(): PlacedBlock[] } {
  let held: PlacedPart[] = [];
  let [rows, characters] = [0, 0];

  function flush(): PlacedBlock[] {
    const last = held.at(-1);
    if (!last) return [];
    const batches = held.flatMap((part) => part.batches).filter(({ length }) => length > 0);
    const block = last.block ?? (batches.length > 0 ? codec.encode(batches) : NOTHING);
    const notes = notesOf(held);
    [held, rows, characters] = [[], 0, 0];
    return [{ block, notes }];
  }

  function add(part: PlacedPart): PlacedBlock[] {
    const alone = !codec.gathers || part.block;
    const before = alone ? flush() : [];
    held.push(part);
    for (const batch of alone ? [] : (part.unfiltered ?? part.batches)) {
      rows += batch.length;
      characters += charactersIn(batch);
    }
    const full = rows >= GATHERED.rows || characters >= GATHERED.characters || held.length >= GATHERED.parts;
    return alone || full ? [...before, ...flush()] : before;
  }

  return { add, flush };
}

/** Where the blocks of a table lie, as its foot needs to know. */
export function layout(
  codec: TableCodec,
  start: number,
): { add(block: Omit<RowBlock, "bytes">, size: number): void; size(): number; foot(): Uint8Array } {
  const described: { offset: number; rows: number; meta: unknown }[] = [];
  let offset = start;
  return {
    add({ rows, meta }, size) {
      if (meta !== undefined) described.push({ offset, rows, meta });
      offset += size;
    },
    size: () => offset,
    foot: () => codec.foot(described),
  };
}

/** Somewhere that takes a table piece by piece. */
export interface Sink {
  write(piece: PlacedBlock): void | Promise<void>;
}

/** Writes the parts, and also those that it still held if they end in an error. */
export async function writeParts(parts: AsyncIterable<PlacedPart>, codec: TableCodec, sink: Sink): Promise<void> {
  const { add, flush } = blockBuilder(codec);
  let writing = false;
  try {
    for await (const part of parts) {
      writing = true;
      for (const piece of add(part)) await sink.write(piece);
      writing = false;
    }
  } finally {
    // After a piece that failed, another would leave a gap.
    if (!writing) for (const piece of flush()) await sink.write(piece);
  }
}
