// A range of a file on its way through the pool.
import { RemoteFileError } from "../model/errors.js";
import { type PlainError, plainError } from "../model/failures.js";
import { isRemote } from "../storage/paths.js";
import type { ParserPool } from "./page-task.js";
import type { Part } from "./part.js";
import { PageLostError, type StreamOptions } from "./pool.js";
import { brokenRange } from "./ranges.js";
import { bytesOfRange, type HeldBytes } from "./remote-bytes.js";
import { cursorOf, type RangeUnit } from "./unit.js";

export function streamRange(
  pool: ParserPool,
  unit: RangeUnit,
  options: Omit<StreamOptions, "bytes">,
): AsyncIterableIterator<Part> {
  return (isRemote(unit.volume.path) ? streamRemoteParts : streamParts)(pool, unit, options);
}

/** A range's parts. Where a page costs its thread, reading goes on in another, with that page as a failure. */
function streamParts(
  pool: ParserPool,
  unit: RangeUnit,
  options: Omit<StreamOptions, "bytes">,
  held?: HeldBytes,
): AsyncIterableIterator<Part> {
  const bytes = (unit.end ?? unit.volume.size) - unit.from.offset;
  const lost: Record<string, PlainError> = {};
  let rest = unit;
  // The catalog of originals stays open, and a later run may make another at its path.
  const how = { ...options, bytes, leavesFilesOpen: unit.originals !== undefined };
  let stream = pool.stream({ range: rest, lost, held }, how);
  let isOver = false;
  const parts: AsyncIterableIterator<Part> = {
    [Symbol.asyncIterator]: () => parts,
    async next() {
      while (!isOver) {
        const next = await stream.next().catch((error: unknown) => {
          if (!(error instanceof PageLostError)) throw error;
          lost[cursorOf({ offset: error.page[0], skip: error.page[1] })] = plainError(error);
        });
        if (next && !next.done) {
          const { span, needsOriginals } = next.value;
          if (span) rest = { ...rest, from: span.next, seek: false };
          // The thread may have paused after this part, and would hold on to the range for ever.
          if (span?.last || needsOriginals) await parts.return?.();
          return next;
        }
        if (!isOver) stream = pool.stream({ range: rest, lost, held }, { ...how, urgent: true });
      }
      return { done: true, value: undefined };
    },
    async return() {
      isOver = true;
      await stream.return?.();
      return { done: true, value: undefined };
    },
  };
  return parts;
}

/** The same for a file on a server. The range goes to the pool once its bytes are here, so no thread waits for them. */
function streamRemoteParts(
  pool: ParserPool,
  unit: RangeUnit,
  options: Omit<StreamOptions, "bytes">,
): AsyncIterableIterator<Part> {
  let isOver = false;
  const started = bytesOfRange(unit).then((held) => (isOver ? undefined : streamParts(pool, unit, options, held)));
  // If the run ends first, nobody comes for the result.
  started.catch(() => {});
  const parts: AsyncIterableIterator<Part> = {
    [Symbol.asyncIterator]: () => parts,
    async next() {
      try {
        return (isOver ? undefined : await (await started)?.next()) ?? { done: true, value: undefined };
      } catch (error) {
        if (!(error instanceof RemoteFileError)) throw error;
        // As a part, it costs no other range that a worker was given along with this one.
        isOver = true;
        return { value: brokenRange(unit, error) };
      }
    },
    async return() {
      isOver = true;
      started.then((stream) => stream?.return?.()).catch(() => {});
      return { done: true, value: undefined };
    },
  };
  return parts;
}
