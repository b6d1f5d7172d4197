import type { RecordPosition } from "../../formats/warc/record.js";
import type { PlainFailure } from "../../model/failures.js";
import type { Engine, Part } from "../part.js";
import type { RangeUnit, Unit } from "../unit.js";

export interface Ahead extends Engine {
  takes(unit: Unit): boolean;
  /** Does again a range that it guessed wrong, where that must not happen in this process. */
  again?(unit: RangeUnit): AsyncIterableIterator<Part>;
}

export interface Engines {
  /** Does whatever `ahead` doesn't take, and does again what `ahead` guessed wrong. */
  local: Engine;
  ahead?: Ahead;
  /** Indexes the originals of revisits, and gives the index's handle. */
  originals(): Promise<string>;
}

/** Whether the place follows a range that couldn't be read, so that a guess is all there is. */
export const isAfterLoss = ({ skip }: RecordPosition): boolean => skip < 0;

/** The part that stands for a range that can't be read at all. */
export function lostRange({ from, end, volume }: RangeUnit, failure: PlainFailure): Part {
  const next = { offset: end ?? volume.size, skip: -1 };
  return { batches: [], failures: [failure], stats: {}, span: { from, next, last: true } };
}

const same = (a: RecordPosition, b: RecordPosition): boolean => a.offset === b.offset && a.skip === b.skip;

/**
 * Makes work done ahead equal to work done in order. A range read ahead has to guess where its first record starts,
 * and an archive stored inside a record can fool it. So it counts only if it began where the range before it ended.
 */
export function joined({ local, ahead, originals }: Engines): Engine {
  let handle: string | undefined;
  let reached: RecordPosition = { offset: 0, skip: 0 };
  const isAhead = (unit: Unit): boolean => ahead?.takes(unit) ?? false;

  async function* ofRange(unit: RangeUnit, guessed?: AsyncIterableIterator<Part>): AsyncGenerator<Part> {
    const { volume, end = Infinity } = unit;
    const bytesTo = ({ offset }: RecordPosition): number => Math.min(offset, volume.size);
    const isFirst = !unit.seek || isAfterLoss(unit.from);
    if (isFirst) reached = unit.from;
    let files = isFirst ? 1 : 0;
    let counted = isFirst ? 0 : bytesTo(reached);
    if (reached.offset >= end) return void (await guessed?.return?.());
    for (let parts = guessed, done = false; !done; parts = undefined) {
      const rest = { ...unit, from: reached, seek: isAfterLoss(reached), originals: handle };
      for await (const part of parts ?? ahead?.again?.(rest) ?? local.start(rest)) {
        if (!part.span || !(same(part.span.from, reached) || isAfterLoss(reached))) break;
        if (part.needsOriginals) {
          handle ??= await originals();
          break;
        }
        ({ next: reached, last: done } = part.span);
        const bytes = (done && end === Infinity ? volume.size : bytesTo(reached)) - counted;
        yield { ...part, stats: { ...part.stats, files, bytes } };
        counted += bytes;
        files = 0;
      }
    }
  }

  async function* ofPage(unit: Unit, parts: AsyncIterableIterator<Part>): AsyncGenerator<Part> {
    for await (const part of parts) {
      if (!part.needsOriginals) yield part;
      else {
        handle ??= await originals();
        yield* local.start({ ...unit, originals: handle } as Unit);
      }
    }
  }

  return {
    start(unit) {
      const early = isAhead(unit) ? ahead?.start({ ...unit, originals: handle } as Unit) : undefined;
      if (unit.kind === "range") return ofRange(unit, early);
      return unit.kind === "record" ? ofPage(unit, early ?? local.start(unit)) : (early ?? local.start(unit));
    },
    weight: (unit) => ((isAhead(unit) && ahead) || local).weight(unit),
    close: async () => void (await Promise.all([ahead?.close(), local.close()])),
  };
}
