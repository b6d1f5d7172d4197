// Brings an output into line with inputs that have gained, lost or moved rows. Nothing is read here: what is new gets a
// hole, which mending fills.

import { remoteName } from "../../collection/files.js";
import { ArchiveDownError, RemoteFileError, UsageError } from "../../model/errors.js";
import type { PlainFailure } from "../../model/failures.js";
import { counted } from "../../model/figures.js";
import type { Batch } from "../../model/rows.js";
import { TemporaryDatabase } from "../../storage/sqlite.js";
import { pathOf, type Source } from "../identity.js";
import type { PlacedPart } from "../part.js";
import type { Session } from "../session.js";
import { discardCopy, writeCopy } from "./copy.js";
import { type EarlierOutput, type EarlierPart, holeAt, START_OVER, sharesItsBlock } from "./earlier.js";

/** Where an output and the inputs go separate ways. */
export interface Fork {
  /** The first part that is not in its place. */
  ordinal: number;
  /** Whether any part before it is of a source that was read. */
  sharesSome: boolean;
  /** The inputs from there on. Each call begins anew. */
  sources(): AsyncIterable<Source>;
}

/** Whether revisits that the part lacks may find their original in the files that are given now. */
export async function mayGainRevisits({ note }: EarlierPart, session: Session): Promise<boolean> {
  return note.soughtIn !== undefined && note.soughtIn !== (await session.originals());
}

/** A file that has gone from its server may come back, and its rows can't be had otherwise. */
const mayComeBack = ({ error }: PlainFailure): boolean => error.passing === true || error.name === RemoteFileError.name;

/** A row for each part, until it has its new place. `gave` says that a last step may have left later rows out for it. */
const SCHEMA = `CREATE TABLE parts (ordinal INTEGER PRIMARY KEY, source INTEGER, id TEXT, rows INTEGER, gave INTEGER,
    json TEXT, batches TEXT);
  CREATE INDEX by_id ON parts (id, ordinal);
  CREATE INDEX by_source ON parts (source);
  CREATE INDEX giving ON parts (ordinal) WHERE gave`;

interface StoredPart {
  ordinal: number;
  source: number;
  json: string;
  batches: string | null;
}

/** The parts after the fork, by their sources. */
class LooseParts {
  readonly #database = new TemporaryDatabase(SCHEMA);
  /** Rows of the whole output, and those after the fork that a journal of format 1 ties to no one source. */
  rows = 0;
  untied = 0;

  constructor(private readonly earlier: EarlierOutput) {}

  async fill(fork: number): Promise<void> {
    let lastUntied: number | undefined;
    for await (const part of this.earlier.parts()) {
      const { position, rows, unfiltered } = part.note;
      this.rows += rows;
      if (position.id === undefined) lastUntied = position.source;
      if (part.ordinal < fork) continue;
      const id = position.source === lastUntied ? null : (position.id ?? null);
      if (id === null) this.untied += rows;
      // In another order, a block that many parts share would be decoded for each of them.
      const batches = id && sharesItsBlock(part) ? JSON.stringify(await this.earlier.rowsOf(part)) : null;
      const values = [part.ordinal, position.source, id, rows, Number(rows > 0 || Boolean(unfiltered))];
      this.#database.run("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)", ...values, JSON.stringify(part), batches);
    }
  }

  /** The next part of the first source with this identity that is still loose. */
  next({ position: { id = "" } }: Source, after = -1): (StoredPart & { part: EarlierPart }) | undefined {
    const query =
      "SELECT ordinal, source, json, batches FROM parts WHERE id = ? AND ordinal > ? ORDER BY ordinal LIMIT 1";
    const stored = this.#database.one<StoredPart>(query, id, after);
    return stored && { ...stored, part: JSON.parse(stored.json) };
  }

  async take({ ordinal, part, batches }: StoredPart & { part: EarlierPart }): Promise<PlacedPart> {
    this.#database.run("DELETE FROM parts WHERE ordinal = ?", ordinal);
    return this.earlier.copyOf(part, batches === null ? undefined : (JSON.parse(batches) as Batch[]));
  }

  /** Leaves a source's parts out, since it is to be read again. */
  giveUp(source: number): void {
    this.#database.run("UPDATE parts SET id = NULL WHERE source = ?", source);
  }

  /** Whether rows that stood before this part no longer do. */
  lostAnyBefore(ordinal: number): boolean {
    return Boolean(
      this.#database.one("SELECT 1 FROM parts INDEXED BY giving WHERE gave AND ordinal < ? LIMIT 1", ordinal),
    );
  }

  /** What no input has claimed. */
  gone(): { inputs: number; rows: number } {
    const query = "SELECT count(DISTINCT source) AS inputs, total(rows) AS rows FROM parts WHERE id IS NOT NULL";
    return this.#database.one(query) ?? { inputs: 0, rows: 0 };
  }

  close(): void {
    this.#database.close();
  }
}

class Realignment {
  readonly #loose: LooseParts;
  /** Sources that are read again: since their files may have changed, or since rows were left out for rows now gone. */
  #changed = 0;
  #thinned = 0;
  /** An input whose pages are not known for now, such as a listing that is made before the run while the index is down. */
  #unavailable: PlainFailure | undefined;

  constructor(
    private readonly session: Session,
    private readonly earlier: EarlierOutput,
    private readonly fork: Fork,
  ) {
    this.#loose = new LooseParts(earlier);
  }

  async write(): Promise<void> {
    try {
      await this.#loose.fill(this.fork.ordinal);
      await writeCopy(this.earlier.output, this.#parts(await this.#lastShared()));
      this.#refuseUnfinished();
      this.#tell();
    } catch (error) {
      discardCopy(this.earlier.output);
      throw error;
    } finally {
      this.#loose.close();
    }
  }

  /** The number of the last source that has a part after the fork. Refuses inputs that share none with the output. */
  async #lastShared(): Promise<number> {
    const loose = this.#loose;
    let [last, sharesSome] = [-1, this.fork.sharesSome];
    for await (const source of this.fork.sources()) {
      const { unit } = source;
      if (unit.kind === "settled") this.#unavailable ??= unit.failures.find(mayComeBack);
      if (!loose.next(source)) continue;
      last = source.position.source;
      sharesSome ||= unit.kind !== "settled";
    }
    if (sharesSome || loose.rows === 0 || (await this.#wentToOtherShards())) return last;
    this.#refuseUnfinished();
    const { output } = this.earlier.output.paths;
    const cause =
      loose.untied > 0
        ? "by an earlier release, which noted too little to tell which of them these still have"
        : "and has none in common with these";
    throw new UsageError(`${output} can't be resumed: it was made from other inputs, ${cause}. ${START_OVER}`);
  }

  /** One input more or less can hand all of a shard's inputs to the next. */
  async #wentToOtherShards(): Promise<boolean> {
    for await (const source of this.session.allShards?.() ?? []) {
      if (source.unit.kind !== "settled" && this.#loose.next(source)) return true;
    }
    return false;
  }

  /** It ends with the last part that is kept, since what follows that needs no hole. */
  async *#parts(lastShared: number): AsyncGenerator<PlacedPart> {
    const { earlier, fork, session } = this;
    let last: PlacedPart | undefined;
    for await (const part of earlier.parts()) {
      if (part.ordinal === fork.ordinal) break;
      last = await earlier.copyOf(part);
      yield last;
    }
    if (last) this.#loose.giveUp(last.position.source);
    if (lastShared < 0) return;
    if (last?.position.cursor !== undefined) yield holeAt(last.position, last.position.cursor);
    let unchecked = session.steps.length > 0 || undefined;
    for await (const source of fork.sources()) {
      const isLast = source.position.source >= lastShared;
      for await (const part of this.#partsOf(source, isLast)) {
        yield { ...part, unchecked: unchecked ?? part.unchecked };
        unchecked = undefined;
      }
      if (isLast) return;
    }
  }

  /** What the source gave before, as far as that still holds, and a hole for the rest. */
  async *#partsOf(source: Source, isLast: boolean): AsyncGenerator<PlacedPart> {
    const loose = this.#loose;
    let stored = loose.next(source);
    let after: string | undefined;
    const [number, isRead] = [stored?.source, source.unit.kind !== "settled"];
    for (; stored && stored.source === number; stored = loose.next(source, stored.ordinal)) {
      const { position, thinned, rows } = stored.part.note;
      const isOtherFile = position.remote !== source.position.remote;
      const gaveNothing = after === undefined && position.cursor === undefined && rows === 0;
      if (isOtherFile && !gaveNothing) throw this.#changedOnServer(source);
      const hasChanged =
        isOtherFile ||
        position.version !== source.position.version ||
        (await mayGainRevisits(stored.part, this.session));
      if (hasChanged || (thinned && loose.lostAnyBefore(stored.ordinal))) {
        if (!hasChanged) this.#thinned++;
        else if (isRead) this.#changed++;
        loose.giveUp(number);
        break;
      }
      yield { ...(await loose.take(stored)), position: { ...source.position, cursor: position.cursor } };
      after = position.cursor;
      if (after === undefined) return;
    }
    if (!isLast) yield holeAt(source.position, after);
  }

  /** Its earlier rows can't be had again, so they are not dropped unasked, as those of a file on the disk are. */
  #changedOnServer({ unit }: Source): UsageError {
    return new UsageError(
      `${this.earlier.output.paths.output} can't be resumed: ${remoteName(pathOf(unit) ?? "")} has changed on its server ` +
        `since its rows were written. Leave it out of the inputs, which drops its rows. Or choose another output, or start over with --force.`,
    );
  }

  /** No row is dropped while some inputs are not known. */
  #refuseUnfinished(): void {
    if (this.#loose.gone().rows + this.#loose.untied === 0) return;
    const { output } = this.earlier.output.paths;
    if (this.#unavailable) {
      const { input, error } = this.#unavailable;
      throw new ArchiveDownError(
        `${output} stays as it is: it may have rows of ${input}, which has a temporary failure. ${error.message}`,
      );
    }
    if (!this.session.hasUnfinishedInput()) return;
    throw new UsageError(
      `${output} stays as it is: it has rows of inputs that are missing now, perhaps because an input table is unfinished. Finish that table, and run this again.`,
    );
  }

  #tell(): void {
    const { untied } = this.#loose;
    const gone = this.#loose.gone();
    const news = [
      gone.inputs > 0 && `Dropped ${counted(gone.rows, "row")} of ${counted(gone.inputs, "input")} no longer given.`,
      this.#changed > 0 && `Reading again ${counted(this.#changed, "input")} whose files have changed.`,
      this.#thinned > 0 && `Reading again ${counted(this.#thinned, "input")} that --unique had left rows out of.`,
      untied > 0 && `Making again the ${counted(untied, "row")} that an earlier release wrote after the first change.`,
      this.session.fixed.shard && "Every shard's share has changed: resume them all.",
    ].filter(Boolean);
    const notice = `${this.earlier.output.paths.output}: the inputs have changed. ${news.join(" ")}`;
    this.session.onNotice?.(notice.trimEnd());
  }
}

/** Writes the realigned copy, or refuses inputs for which too much would be dropped. */
export function realign(session: Session, earlier: EarlierOutput, fork: Fork): Promise<void> {
  return new Realignment(session, earlier, fork).write();
}
