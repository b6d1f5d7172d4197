import { UsageError } from "../../model/errors.js";
import { finished } from "../finish.js";
import type { Source } from "../identity.js";
import type { PlacedPart } from "../part.js";
import type { Reached, Session } from "../session.js";
import type { Placed, Position } from "../unit.js";
import { swapInCopy } from "./copy.js";
import { EarlierOutput } from "./earlier.js";
import type { Output } from "./journal.js";
import { mend, needsMending, takeUpMending } from "./mend.js";
import { type Fork, mayGainRevisits, realign } from "./realign.js";
import { continueFile, startFile, type TableFile } from "./table-file.js";

/** Goes through an output's parts and the inputs side by side. */
class Walk implements Reached {
  source: Source | undefined;
  after: string | undefined;
  readonly ahead: Source[] = [];
  needsMending = false;
  #sharesSome = false;
  /** The sources that are to be read again, if the inputs can't be. */
  readonly #held: Source[] = [];

  constructor(private readonly session: Session) {}

  /** Goes on as far as the two agree. Gives the fork if that is before the output's end. */
  async through(earlier: EarlierOutput): Promise<Fork | undefined> {
    for await (const part of earlier.parts()) {
      const { position, retry } = part.note;
      // After realigning, the walk goes on by source and not by part, since a copy may join the parts of a source.
      if (position.source < (this.source?.position.source ?? 0)) continue;
      const source = (await mayGainRevisits(part, this.session)) ? undefined : await this.#sourceOf(position);
      if (!source) return { ordinal: part.ordinal, sharesSome: this.#sharesSome, sources: () => this.#stillToCome() };
      [this.source, this.after] = [source, position.cursor];
      this.#sharesSome ||= source.unit.kind !== "settled";
      this.needsMending ||= needsMending(part);
      if (retry && !retry.unit && !this.session.feed.isRepeatable) this.#held.push(source);
    }
    return undefined;
  }

  async *sourcesToMend(): AsyncGenerator<Source> {
    yield* this.session.feed.isRepeatable ? this.session.feed.all() : this.#held;
  }

  /** The current or the next source, if it is the one that the part was made from. A part of format 1 may span several. */
  async #sourceOf({ source: number, id, version, remote, digest }: Position): Promise<Source | undefined> {
    const { ahead } = this;
    if (number === this.source?.position.source) return this.source;
    const isFarEnough = (): boolean => (ahead.at(-1)?.position.source ?? -1) >= (digest === undefined ? 0 : number);
    while (!isFarEnough()) {
      const source = await this.session.feed.next();
      if (!source) return undefined;
      ahead.push(source);
    }
    const at = ahead.findIndex(({ position: own, chain }, index) =>
      digest === undefined
        ? index === 0 && own.source === number && own.id === id && own.version === version && own.remote === remote
        : chain === digest,
    );
    return ahead.splice(0, at + 1).at(-1);
  }

  async *#stillToCome(): AsyncGenerator<Source> {
    const last = (this.ahead.at(-1) ?? this.source)?.position.source ?? -1;
    yield* this.ahead;
    for await (const source of this.session.feed.all()) if (source.position.source > last) yield source;
  }
}

/** With nothing to do again, these only remind the last steps of earlier rows, and the caller of earlier failures. */
async function* replayed(earlier: EarlierOutput, { steps }: Session): AsyncGenerator<PlacedPart> {
  for await (const part of earlier.parts()) {
    const { position, faults: failures = [], series } = part.note;
    yield { position, failures, series, stats: {}, batches: steps.length > 0 ? await earlier.rowsOf(part) : [] };
  }
}

/**
 * Brings an earlier output up to date: checks it, brings it into line with the inputs, and does again what failed for
 * a transient cause. Gives the file, open for more, and the units that remain.
 */
export async function resume(
  session: Session,
  output: Output,
): Promise<{ file: TableFile; units: AsyncIterable<Placed> }> {
  const { paths, header, codec } = output;
  const walk = new Walk(session);
  let isRealigned = false;
  let isMended = false;

  /** Gives the file once there is nothing left to do but add to it, and until then writes a copy that is nearer to that. */
  async function step(earlier: EarlierOutput): Promise<TableFile | undefined> {
    if (earlier.intact.journalSize === 0) return startFile(paths, header, codec);
    if (isMended) return continueFile(paths, earlier.intact);
    const fork = await walk.through(earlier);
    if (fork && isRealigned) {
      throw new UsageError(`The inputs changed while ${paths.output} was being resumed. Run it again.`);
    }
    if (fork) await realign(session, earlier, fork);
    else if (walk.needsMending) await mend(session, earlier, walk.sourcesToMend());
    else {
      for await (const _ of finished(replayed(earlier, session), session));
      return continueFile(paths, earlier.intact);
    }
    [isRealigned, isMended] = [true, !fork];
    return undefined;
  }

  await takeUpMending(output);
  for (; ; swapInCopy(output)) {
    const file = await EarlierOutput.read(output, step);
    if (file) return { file, units: session.remaining(walk) };
  }
}
