import { reviveError } from "../model/failures.js";
import { orphansIn } from "./orphans.js";
import { type LastStep, type PlacedPart, rowCount } from "./part.js";
import type { Session } from "./session.js";

async function* through(parts: AsyncIterable<PlacedPart>, step: LastStep): AsyncGenerator<PlacedPart> {
  for await (const part of parts) yield* step.take(part);
  yield* step.end?.() ?? [];
}

/** The parts as they are to be written: through the job's last steps, counted, and with their failures told. */
export async function* finished(
  parts: AsyncIterable<PlacedPart>,
  { steps, report, failuresAreRows, originals }: Session,
): AsyncGenerator<PlacedPart> {
  for await (const part of steps.reduce(through, parts)) {
    for (const { input, error, page } of part.failures) {
      report.fail({ input, error: reviveError(error) }, failuresAreRows && page !== undefined);
    }
    if (part.unit) report.count({ ...part.stats, rows: rowCount(part) });
    const lacksOriginals = part.span && part.failures.some(({ error }) => orphansIn(error) > 0);
    yield lacksOriginals ? { ...part, soughtIn: await originals() } : part;
  }
}
