import type { RowBlock, TableCodec } from "../../formats/tables/codec.js";
import type { PlainFailure } from "../../model/failures.js";
import type { Batch } from "../../model/rows.js";
import type { PlacedPart } from "../part.js";
import type { Position, Retry } from "../unit.js";

/** A block of the output, and what the run had done once it was written. */
export interface PlacedBlock {
  block: RowBlock;
  position: Position;
  failures: PlainFailure[];
  /** Set when the piece is one unit's, and a resumed run should do that again. */
  retry?: Retry;
  series?: string;
}

const GATHERED = { rows: 50_000, characters: 8 * 1024 * 1024, parts: 5000 };
const NOTHING: RowBlock = { bytes: new Uint8Array(0), rows: 0 };

function charactersIn({ cells }: Batch): number {
  return cells.flat().reduce<number>((sum, cell) => sum + (typeof cell === "string" ? cell.length : 8), 0);
}

/** Turns parts into pieces. Where blocks end depends on the rows alone, so the same run gives the same bytes. */
export function blockBuilder(codec: TableCodec): { add(part: PlacedPart): PlacedBlock[]; flush(): PlacedBlock[] } {
  let held: PlacedPart[] = [];
  let [rows, characters] = [0, 0];

  function flush(): PlacedBlock[] {
    const last = held.at(-1);
    if (!last) return [];
    const batches = held.flatMap((part) => part.batches).filter(({ length }) => length > 0);
    const block = last.block ?? (batches.length > 0 ? codec.encode(batches) : NOTHING);
    const failures = held.flatMap((part) => part.failures);
    [held, rows, characters] = [[], 0, 0];
    return [
      {
        block,
        failures,
        position: last.position,
        series: last.series,
        retry: last.provisional ? last.again : undefined,
      },
    ];
  }

  function add(part: PlacedPart): PlacedBlock[] {
    const alone = !codec.gathers || part.block || part.provisional;
    const before = alone || part.series !== held[0]?.series ? flush() : [];
    held.push(part);
    for (const batch of alone ? [] : part.batches) {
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
