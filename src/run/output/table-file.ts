import {
  closeSync,
  constants,
  copyFileSync,
  ftruncateSync,
  openSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import type { TableCodec } from "../../formats/tables/codec.js";
import { storing } from "../../storage/errors.js";
import { layout, type PlacedBlock, type Sink } from "./blocks.js";
import { filesOf, type JournalEnd, type JournalEntry, type JournalHeader, type OutputPaths } from "./journal.js";
import { LongCells, type Texts } from "./long-cells.js";
import { addReservations, type Reservation } from "./reservations.js";
import { type Block, crcOf, type Stretch, sizeOf, takeBytes } from "./stored-blocks.js";

/** An output file and its journal. A block counts once it matches its line in the journal, so a kill at any moment loses none. */
export interface TableFile extends Sink {
  write(placed: PlacedBlock): void;
  /** Sets the next places aside for these blocks, which others may then write. `write` must wait until all are noted. */
  reserve(blocks: Block[]): Promise<Stretch>;
  /** Adds the next of the reserved blocks to the journal, once they are in their places. */
  note(placed: PlacedBlock[]): void;
  /** Whether places that an earlier run reserved are still to come. Only `write` fills those. */
  isAmongReserved(): boolean;
  /** Gives the file its foot, so that it can be read as it is, unless a worker may yet write where that would be. */
  close(finished: boolean): void;
}

/** The part of an output that its journal vouches for. */
export interface IntactOutput {
  blocks: ReturnType<typeof layout>;
  journalSize: number;
  /** The reserved places after it, the last one first. */
  reserved: Reservation[];
}

const lineOf = (line: JournalHeader | JournalEntry | JournalEnd): string => `${JSON.stringify(line)}\n`;

function entryOf({ block, notes }: PlacedBlock, longCells: LongCells): JournalEntry {
  const texts: Texts = {};
  const parts = notes.map((note) =>
    Object.assign({}, note, { unfiltered: note.unfiltered && longCells.shortened(note.unfiltered, texts) }),
  );
  const about = { size: sizeOf(block), crc: crcOf(block), rows: block.rows, meta: block.meta };
  const [only] = parts;
  const entry = only && parts.length === 1 ? Object.assign(only, about) : { ...about, parts };
  return Object.keys(texts).length > 0 ? { ...entry, texts } : entry;
}

/** Goes on after what is intact, and drops the rest: a foot, or a torn block. */
export function continueFile({ output, journal }: OutputPaths, intact: IntactOutput): TableFile {
  const { blocks, reserved: inherited } = intact;
  const { next: copy, reserved: reservations } = filesOf(output);
  const notes = storing(output, () => openSync(journal, "a"));
  let data = storing(output, () => openSync(output, constants.O_WRONLY));
  const longCells = new LongCells();
  let noted = intact.journalSize;
  /** Where the places end that this run has reserved. */
  let reservedTo = 0;
  let reserving = Promise.resolve();
  const cutBack = (): void => {
    ftruncateSync(notes, noted);
    ftruncateSync(data, blocks.size());
  };
  storing(output, cutBack);

  function writeNext(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; ) at += writeSync(data, bytes, at, bytes.length - at, blocks.size() + at);
  }

  /** `alongside` writes the blocks, which count only if it succeeds. */
  function note(placed: PlacedBlock[], alongside?: () => void): void {
    const lines = Buffer.from(placed.map((one) => lineOf(entryOf(one, longCells))).join(""));
    storing(output, () => {
      writeFileSync(notes, lines);
      alongside?.();
    });
    for (const { block } of placed) blocks.add(block, sizeOf(block));
    noted += lines.length;
  }

  /** Goes on in a copy of the file, which no worker has open. That is for when the inputs give other rows than before. */
  function leaveReserved(): void {
    try {
      copyFileSync(output, copy, constants.COPYFILE_FICLONE);
      truncateSync(copy, blocks.size());
      renameSync(copy, output);
    } finally {
      rmSync(copy, { force: true });
    }
    const left = data;
    data = openSync(output, constants.O_WRONLY);
    closeSync(left);
    rmSync(reservations, { force: true });
    inherited.length = 0;
  }

  function writeAmongReserved(placed: PlacedBlock, bytes: Uint8Array): void {
    const [offset, size, crc] = inherited.at(-1) as Reservation;
    const isBefore = bytes.length === 0 || blocks.size() + bytes.length <= offset;
    const isSame = blocks.size() === offset && bytes.length === size && crcOf(placed.block) === crc;
    storing(output, () => {
      if (!isBefore && !isSame) leaveReserved();
      // The bytes go first, since a block that is half written looks like a changed one if a worker has written its end.
      writeNext(bytes);
    });
    note([placed]);
    if (isSame) inherited.pop();
  }

  return {
    write(placed) {
      const bytes = takeBytes(placed.block);
      if (inherited.length > 0) writeAmongReserved(placed, bytes);
      // The line goes first, so that a reader knows any rows past those noted to be someone else's.
      else note([placed], () => writeNext(bytes));
    },
    reserve(next) {
      const stretch = { start: Math.max(reservedTo, blocks.size()), blocks: next };
      reservedTo = next.reduce((end, block) => end + sizeOf(block), stretch.start);
      reserving = reserving.then(() => addReservations(reservations, stretch));
      return reserving.then(() => stretch);
    },
    note,
    isAmongReserved: () => inherited.length > 0,
    close(finished) {
      try {
        storing(output, () => {
          cutBack();
          if (finished && inherited.length > 0) leaveReserved();
          if (inherited.length > 0 || reservedTo > blocks.size()) return;
          const foot = blocks.foot();
          writeNext(foot);
          writeFileSync(notes, lineOf({ closed: blocks.size() + foot.length, finished }));
          rmSync(reservations, { force: true });
        });
      } finally {
        closeSync(data);
        closeSync(notes);
        longCells.close();
      }
    },
  };
}

export function startFile(paths: OutputPaths, header: JournalHeader, codec: TableCodec): TableFile {
  const [head, line] = [codec.head(), lineOf(header)];
  // In this order, an output never lies beside a journal that is another's.
  storing(paths.output, () => {
    for (const path of [paths.output, filesOf(paths.output).reserved]) rmSync(path, { force: true });
    writeFileSync(paths.journal, line);
    writeFileSync(paths.output, head);
  });
  const journalSize = Buffer.byteLength(line);
  return continueFile(paths, { blocks: layout(codec, head.length), journalSize, reserved: [] });
}
