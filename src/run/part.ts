import type { RecordPosition } from "../formats/warc/record.js";
import type { PlainFailure } from "../model/failures.js";
import type { Flaw } from "../model/flaws.js";
import type { Batch } from "../model/rows.js";
import type { Wall } from "../read/logins.js";
import type { Block } from "./output/stored-blocks.js";
import type { Stats } from "./progress.js";
import type { Position, Retry, SettledUnit, Unit } from "./unit.js";

/** What a unit gives, as plain data: all of it for a page, a stretch at a time for a range. */
export interface Part<Note = unknown> {
  batches: Batch[];
  /** The rows as the output's bytes, in place of `batches`. */
  block?: Block;
  /** Beside a block of routine pages, for a last step that only watches: the rows of the last page. */
  lastRows?: Batch;
  failures: PlainFailure[];
  stats: Stats;
  /** What the job's last step needs to know of the page. */
  note?: Note;
  /** On its way from the thread that parsed one page: what the work found wrong with it. */
  flaw?: Flaw;
  /** From that thread too, in place of rows: where the page sends its reader on to. */
  onward?: string;
  /** For a range: where this part began, and where reading goes on. */
  span?: { from: RecordPosition; next: RecordPosition; last: boolean };
  /** The date of the capture that was read, when it is not the one that the unit names. */
  standIn?: string;
  /** The work stopped at a revisit, and can go on once the originals are indexed. */
  needsOriginals?: boolean;
  /** For a range: its file can't be had from its server for now, so this is the last part of that file. */
  isBreak?: boolean;
  /** The site asked for a login, and the job has a row for that in place of a failure. */
  wall?: Wall;
  /** Whether a resumed run should do it again. A transient failure makes it so. */
  provisional?: boolean;
}

/** A part in its place in the run. */
export interface PlacedPart<Note = unknown> extends Part<Note> {
  position: Position;
  /** Undefined for rows that an earlier run wrote. */
  unit?: Unit;
  again?: Retry;
  /** Names the input that its rows belong to, where a last step needs that and the rows don't tell. */
  series?: string;
  /** Its rows before a last step left some out for rows that may go. A resumed run gives them to the step again. */
  unfiltered?: Batch[];
  /** A last step left out rows that are too many to keep. If earlier rows go, its source is read again. */
  thinned?: true;
  /** It lacks revisits whose original was sought in the files with this digest. With other files it is read again. */
  soughtIn?: string;
  /** The rows before it have changed since the last steps saw it. */
  unchecked?: true;
}

/** What an earlier run wrote, in its place among the units that a resumed run does again. */
export interface KeptPart {
  kept(): Promise<PlacedPart>;
}

/** The part with only these of its rows, which remembers the others. */
export function withRowsLeft<Note>(part: PlacedPart<Note>, batches: Batch[]): PlacedPart<Note> {
  const left = { ...part, batches };
  return rowCount(left) < rowCount(part) ? { ...left, unfiltered: part.unfiltered ?? part.batches } : left;
}

/** Sees all parts in order, those that an earlier run wrote too, and says which to write. It may hold some back. */
export interface LastStep<Note = unknown> {
  /** It changes no row, and can take a run of routine pages as one part with a `block`, the last `note` and `lastRows`. */
  onlyWatches?: boolean;
  take(part: PlacedPart<Note>): Iterable<PlacedPart<Note>>;
  /** Gives up what it holds. More parts may follow. */
  end?(): PlacedPart<Note>[];
  close?(): void;
}

/** Turns units into parts: in this process or on a queue. */
export interface Engine {
  /**
   * May begin at once. The caller reads the parts, or ends them with `return`, in the order of these calls.
   * `urgent` says that it is waiting for them now.
   */
  start(unit: Unit, urgent?: boolean): AsyncIterableIterator<Part>;
  /** The share, from 0 to 1, that the unit takes of all work that may be started ahead. */
  weight(unit: Unit): number;
  close(): Promise<void>;
}

export const rowCount = (part: Part): number =>
  part.block?.rows ?? part.batches.reduce((sum, batch) => sum + batch.length, 0);

/** Roughly what the part's rows take in memory. */
export function bytesIn({ block, batches }: Part): number {
  let bytes = 1024 + (block && "bytes" in block ? block.bytes.length : 0);
  for (const column of batches.flatMap(({ cells }) => cells)) {
    for (const cell of Array.isArray(column) ? column : [column])
      bytes += 24 + (typeof cell === "string" ? cell.length : 0);
  }
  return bytes;
}

/** The one part of work that has already begun. */
export function begun(work: Promise<Part> | Part): AsyncIterableIterator<Part> {
  // If the run ends first, nobody comes for the result.
  Promise.resolve(work).catch(() => {});
  return (async function* () {
    yield await work;
  })();
}

export function settledPart({ failures, skipped, carried, closes }: SettledUnit): Part {
  const stats = { inputs: closes ? 0 : 1, skipped };
  return { batches: [], failures: failures.map((failure) => ({ carried, ...failure })), stats };
}
