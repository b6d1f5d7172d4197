// A file is cut into ranges that are read side by side, and their parts are joined as if it had been read in one go.
import type { RecordPosition, Volume } from "../formats/warc/record.js";
import { RemoteFileError } from "../model/errors.js";
import { type PlainFailure, plainError, reviveError } from "../model/failures.js";
import type { Engine, Part } from "./part.js";
import type { FileInput, Placed, RangeUnit } from "./unit.js";

/** Files are cut at multiples of this, whatever the threads, so that the output is too. */
const RANGE_BYTES = 4 * 1024 * 1024;

/** Whether the position follows a range that couldn't be read, so that a guess is all there is. */
const isAfterLoss = ({ skip }: RecordPosition): boolean => skip < 0;

const same = (a: RecordPosition, b: RecordPosition): boolean => a.offset === b.offset && a.skip === b.skip;

/** The ranges of a file from a cursor on, up to the offset `to`. */
export function* ranges({ unit, position }: Placed<FileInput>, after = "0+0", to = Infinity): Generator<Placed> {
  const { sample, ...file } = unit;
  const { volume } = file;
  const [offset = 0, skip = 0] = after.split("+").map(Number);
  for (let from = { offset, skip }, seek = isAfterLoss({ offset, skip }); ; seek = true) {
    const next = Math.min((Math.floor(from.offset / RANGE_BYTES) + 1) * RANGE_BYTES, to);
    const end = next >= volume.size || volume.deflated ? undefined : next;
    const only = sample?.between(from.offset, end ?? Number.MAX_SAFE_INTEGER);
    yield { unit: { ...file, kind: "range", from, seek, end, only }, position };
    if (end === undefined || end === to) return;
    from = { offset: end, skip: 0 };
  }
}

/** The part that stands for a range that can't be read at all. */
export function lostRange({ from, end, volume }: RangeUnit, failure: PlainFailure): Part {
  const next = { offset: end ?? volume.size, skip: -1 };
  return { batches: [], failures: [failure], stats: {}, span: { from, next, last: true } };
}

/** The part that stands for the rest of a file which its server doesn't give. A resumed run reads that again. */
export function brokenRange({ from, name, carried }: RangeUnit, error: Error): Part {
  const failures = [{ input: name, error: plainError(error), carried }];
  return { batches: [], failures, stats: {}, span: { from, next: from, last: true }, isBreak: true };
}

const PAST_ALL: RecordPosition = { offset: Infinity, skip: 0 };

/**
 * Makes work done ahead equal to work done in order. A range read ahead has to guess where its first record starts,
 * and an archive stored inside a record can fool it. So it counts only if it began where the range before it ended,
 * and is otherwise read again. `originals` indexes the originals of revisits, and gives the index's handle.
 */
export function withRangesJoined(engine: Engine, originals: () => Promise<string>): Engine {
  let handle: string | undefined;
  let reached: RecordPosition = { offset: 0, skip: 0 };
  let current: Volume | undefined;

  /** A range inside a large record, or past a break, gives nothing, and so needn't be fetched. */
  const isPassed = ({ volume, seek, end = Infinity }: RangeUnit): boolean =>
    volume === current && seek && reached.offset >= end;

  async function* untilBreak(unit: RangeUnit, parts: AsyncIterable<Part>): AsyncGenerator<Part> {
    try {
      yield* parts;
    } catch (error) {
      if (!(error instanceof RemoteFileError)) throw error;
      const part = brokenRange({ ...unit, from: reached }, error);
      reached = PAST_ALL;
      yield part;
    }
  }

  async function* joined(unit: RangeUnit, guessed?: AsyncIterableIterator<Part>): AsyncGenerator<Part> {
    const { volume, end = Infinity } = unit;
    const bytesTo = ({ offset }: RecordPosition): number => Math.min(offset, volume.size);
    const isFirst = !unit.seek || isAfterLoss(unit.from);
    if (isFirst) [reached, current] = [unit.from, volume];
    let files = isFirst ? 1 : 0;
    let counted = isFirst ? 0 : bytesTo(reached);
    if (reached.offset >= end) return void (await guessed?.return?.());
    for (let parts = guessed, done = false; ; ) {
      for await (const part of parts ?? []) {
        if (part.isBreak && part.failures[0]) throw reviveError(part.failures[0].error);
        if (!part.span || !(same(part.span.from, reached) || isAfterLoss(reached))) break;
        if (part.needsOriginals) {
          handle ??= await originals();
          break;
        }
        ({ next: reached, last: done } = part.span);
        const bytes = (done && end === Infinity ? volume.size : bytesTo(reached)) - counted;
        yield Object.assign(part, { stats: Object.assign(part.stats, { files, bytes }) });
        counted += bytes;
        files = 0;
      }
      if (done) return;
      parts = engine.start({ ...unit, from: reached, seek: isAfterLoss(reached), originals: handle }, true);
    }
  }

  return {
    ...engine,
    start(unit) {
      if (unit.kind !== "range") return engine.start(unit);
      return untilBreak(unit, joined(unit, isPassed(unit) ? undefined : engine.start({ ...unit, originals: handle })));
    },
  };
}
