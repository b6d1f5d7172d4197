import type { Archive } from "../model/archive.js";
import { toTimestamp } from "../model/dates.js";
import { ArchiveDownError } from "../model/errors.js";
import { costsOneInput, reviveError } from "../model/failures.js";
import type { PlacedPart } from "./part.js";

/** So many inputs in a row, each after all its retries, mean that the archive is down. */
const IN_A_ROW = 10;

const outageIn = ({ failures }: PlacedPart): string | undefined =>
  failures.find(({ error }) => reviveError(error) instanceof ArchiveDownError)?.error.message;

/** Which service the part tells of. Either can be down alone, and an input that was passed over tells of neither. */
function serviceOf({ unit, stats, failures }: PlacedPart): "index" | "replay" | undefined {
  if (unit?.kind === "settled") return unit.closes ? "index" : undefined;
  return stats.pages || failures.length > 0 ? "replay" : undefined;
}

/**
 * Stops the run when the archive stays down, without writing the last rows that failed for it.
 * `isUp` lets a resumed run get past inputs on which a working archive always fails.
 */
export async function* untilOutage(
  parts: AsyncIterable<PlacedPart>,
  isUp: (failed: PlacedPart) => Promise<boolean>,
): AsyncGenerator<PlacedPart> {
  const held: PlacedPart[] = [];
  const inARow = { index: 0, replay: 0 };
  for await (const part of parts) {
    const [outage, service] = [outageIn(part), serviceOf(part)];
    held.push(part);
    if (outage && service) {
      if (++inARow[service] < IN_A_ROW) continue;
      if (!(await isUp(part))) {
        throw new ArchiveDownError(`Stopped: the archive failed on ${IN_A_ROW} inputs in a row. ${outage}`);
      }
    }
    if (service) inARow[service] = 0;
    yield* held.splice(0);
  }
  yield* held;
}

/** Asks the archive for a page that has nothing to do with the run. Any answer of its own will do. */
export async function answers(archive: Archive, signal: AbortSignal): Promise<boolean> {
  try {
    (await archive.open("http://example.com/", toTimestamp(Date.now()), signal)).discard?.();
    return true;
  } catch (error) {
    if (!costsOneInput(error)) throw error;
    return !(error instanceof ArchiveDownError);
  }
}
