// A panel has a row for every input and period, whether or not the archive has a page for it.
import { type Period, parsePeriod } from "../model/dates.js";
import { NotArchivedError } from "../model/errors.js";
import { type PlainFailure, plainError } from "../model/failures.js";
import { type By, periodOf, periodsIn } from "../model/periods.js";
import type { Cell, Column } from "../model/rows.js";
import { withoutCredentials } from "../model/urls.js";
import type { ParsedInput, Placed, Unit } from "./unit.js";

/** They stand before the carried columns, and travel with them. */
export const PANEL_COLUMNS: Column[] = [{ name: "input" }, { name: "period" }];

const NO_CAPTURE = plainError(new NotArchivedError("The archive lists no capture of it in that period."));

const dateOf = (unit: Unit): string | undefined =>
  unit.kind === "memento" ? unit.timestamp : unit.kind === "settled" ? unit.failures[0]?.page?.date : undefined;

/**
 * The units of one input, each with its period, and a unit for each period that they leave out. A period's label is
 * its cursor. If the input fails, its last unit fails for every period that is left, so that one retry mends them all.
 */
export async function* forEveryPeriod(
  { unit: source, position }: Placed<ParsedInput>,
  units: AsyncIterable<Placed> | Iterable<Placed>,
  { range, per }: { range: Period; per: By },
  after = "",
): AsyncGenerator<Placed> {
  const [input = null, , ...others] = source.carried ?? [];
  const carriedIn = (label: string): Cell[] => [input, label, ...others];
  const url = source.kind === "listing" ? withoutCredentials(source.url) : String(input ?? "");
  const page = { url, readFrom: source.kind === "listing" ? (source.archives[0] ?? "") : "" };
  const periods = periodsIn(range, per);
  let next = periods.next();
  let last = after;

  /** Moves on to the period with this label, or to the end, and gives the labels on the way that are still to do. */
  function* labelsBefore(label?: string): Generator<string> {
    for (; !next.done && (label === undefined || next.value.label < label); next = periods.next()) {
      if (next.value.label > last) yield next.value.label;
    }
  }

  function* gapsBefore(label?: string): Generator<Placed> {
    for (const cursor of labelsBefore(label)) {
      const failure: PlainFailure = { input: url, error: NO_CAPTURE, page, carried: carriedIn(cursor) };
      last = cursor;
      yield { unit: { kind: "settled", failures: [failure] }, position: { ...position, cursor } };
    }
  }

  for await (const { unit, position: own } of units) {
    const date = own.cursor === undefined ? undefined : dateOf(unit);
    if (date !== undefined) {
      const cursor = periodOf(parsePeriod(date).start, per).label;
      yield* gapsBefore(cursor);
      if (cursor <= last) continue;
      last = cursor;
      const dated = { ...unit, carried: carriedIn(cursor) };
      yield {
        unit: dated,
        position: { ...position, cursor },
        again: dated.kind === "memento" ? { unit: dated } : undefined,
      };
    } else if (unit.kind === "settled") {
      const [failure] = unit.failures;
      if (!failure) yield* gapsBefore();
      const left = [...labelsBefore()].map((label) => ({
        ...(failure as PlainFailure),
        page,
        carried: carriedIn(label),
      }));
      const failures = left.length > 0 || !failure ? left : [{ ...failure, page: undefined }];
      yield { unit: { ...unit, failures }, position, again: { after: last } };
    }
  }
}
