// What earlier runs wrote to an output, as its journal tells it.
import { closeSync, existsSync, fstatSync, openSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { RowBlock } from "../../formats/tables/codec.js";
import { UsageError } from "../../model/errors.js";
import { type Batch, sliceBatch } from "../../model/rows.js";
import { readRange } from "../../storage/bytes.js";
import type { PlacedPart } from "../part.js";
import { layout, type PartNote } from "./blocks.js";
import { checkHeader, filesOf, journalLines, notesIn, type Output } from "./journal.js";
import { LongCells } from "./long-cells.js";
import { reservationsAfter } from "./reservations.js";
import type { IntactOutput } from "./table-file.js";

export const START_OVER = "Choose another output, or start over with --force.";

/** A part of an earlier output, as plain data. */
export interface EarlierPart {
  /** Its number in the output, from 0. */
  ordinal: number;
  note: PartNote;
  /** The block that holds its rows, and the first of them there. */
  block: Omit<RowBlock, "bytes"> & { offset: number; size: number };
  first: number;
}

export const sharesItsBlock = ({ note, block }: EarlierPart): boolean => note.rows > 0 && note.rows < block.rows;

/** A part with no rows yet, which a resumed run is to fill with its source's from after the cursor. */
export function holeAt(position: PlacedPart["position"], after: string | undefined): PlacedPart {
  const whole = { ...position, cursor: undefined };
  return { position: whole, batches: [], failures: [], stats: {}, provisional: true, again: { after } };
}

export class EarlierOutput {
  readonly #file: number;
  readonly #longCells = new LongCells();
  #decoded: { offset: number; batch: Batch } | undefined;
  /** The part of the file that the journal vouches for. Its `journalSize` is 0 if not even the head is whole. */
  readonly intact: IntactOutput;

  private constructor(readonly output: Output) {
    this.#file = openSync(output.paths.output, "r");
    this.intact = { blocks: layout(output.codec, output.codec.head().length), journalSize: 0, reserved: [] };
  }

  /** Checks the output, and lets `use` read it. */
  static async read<Result>(output: Output, use: (earlier: EarlierOutput) => Promise<Result>): Promise<Result> {
    const earlier = new EarlierOutput(output);
    try {
      await earlier.#check();
      return await use(earlier);
    } finally {
      closeSync(earlier.#file);
      earlier.#longCells.close();
    }
  }

  async *parts(): AsyncGenerator<EarlierPart> {
    let [ordinal, offset] = [0, this.output.codec.head().length];
    for await (const { line, end } of journalLines(this.output.paths.journal)) {
      if (end > this.intact.journalSize) return;
      if (!("size" in line)) continue;
      const { size, rows, meta, texts } = line;
      const block = { offset, size, rows, meta };
      if (texts) this.#longCells.learn(texts);
      let first = 0;
      for (const note of notesIn(line)) {
        yield { ordinal: ordinal++, note, block, first };
        first += note.rows;
      }
      offset += size;
    }
  }

  async rowsOf({ note, block, first }: EarlierPart): Promise<Batch[]> {
    if (note.rows === 0) return [];
    if (this.#decoded?.offset !== block.offset) {
      this.#decoded = { offset: block.offset, batch: await this.output.codec.decode(this.#bytesOf(block)) };
    }
    return [sliceBatch(this.#decoded.batch, first, first + note.rows)];
  }

  /** The part as it was, to be written again. Unless its `rows` are given, a block of its own is not decoded. */
  async copyOf(part: EarlierPart, rows?: Batch[]): Promise<PlacedPart> {
    const { position, faults: failures = [], retry, series, thinned, unfiltered, soughtIn, unchecked } = part.note;
    const isBlock = !rows && part.note.rows > 0 && !sharesItsBlock(part);
    return {
      ...(isBlock ? { batches: [], block: this.#bytesOf(part.block) } : { batches: rows ?? (await this.rowsOf(part)) }),
      ...{ failures, series, thinned, soughtIn, unchecked, stats: {} },
      position: { ...position, was: undefined },
      provisional: Boolean(retry),
      again: retry,
      unfiltered: unfiltered && this.#longCells.restored(unfiltered),
    };
  }

  #bytesOf({ offset, size, rows, meta }: EarlierPart["block"]): RowBlock {
    return { bytes: readRange(this.#file, offset, size), rows, meta };
  }

  /** What a kill or a power cut left unfinished is passed over, but a file that someone changed is refused. */
  async #check(): Promise<void> {
    const { intact } = this;
    const { paths, header, codec } = this.output;
    const { output, journal } = paths;
    const changed = new UsageError(
      `${output} can't be resumed: it was changed after backtrawl wrote it. ${START_OVER}`,
    );
    const fileSize = fstatSync(this.#file).size;
    const read = (offset: number, size: number): Buffer =>
      readRange(this.#file, offset, Math.max(Math.min(size, fileSize - offset), 0));
    let [begun, torn] = [false, false];
    for await (const { line, end } of existsSync(journal) ? journalLines(journal) : []) {
      if ("format" in line) {
        checkHeader(output, line, header);
        const head = codec.head();
        const found = read(0, head.length);
        if (!found.equals(head.subarray(0, found.length))) throw changed;
        [begun, torn] = [true, found.length < head.length];
        if (!torn) intact.journalSize = end;
      } else if ("closed" in line) {
        if (torn || line.closed !== fileSize) throw changed;
      } else if (!torn) {
        const { size, crc } = line;
        const bytes = read(intact.blocks.size(), size);
        torn = size > 0 && (bytes.length < size || crc32(bytes) !== crc);
        // A power cut leaves a file short, or with zeros where its last blocks should be.
        if (torn && bytes.length === size && bytes.at(-1) !== 0) throw changed;
        if (torn) continue;
        intact.blocks.add(line, size);
        intact.journalSize = end;
      }
    }
    if (!begun && fileSize > 0) {
      throw new UsageError(
        `${output} can't be resumed: ${journal}, which says how far it got, is missing. ${START_OVER}`,
      );
    }
    intact.reserved = await reservationsAfter(filesOf(output).reserved, intact.blocks.size());
  }
}
