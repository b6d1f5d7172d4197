import { DAY, isoDate, type Period, parsePeriod, parseRange } from "../model/dates.js";
import type { Batch, Column } from "../model/rows.js";
import { listedEngine } from "../run/engines/listed.js";
import { withCarried } from "../run/engines/page-work.js";
import type { Inputs } from "../run/inputs/inputs.js";
import type { ArchiveOptions, JobOptions, ListOptions, TableOptions } from "../run/options.js";
import type { LastStep } from "../run/part.js";
import { type Rows, runJob } from "../run/rows.js";

export interface CalendarOptions extends JobOptions, TableOptions, Omit<ListOptions, "per">, ArchiveOptions {}

export type CalendarRow = { url: string; day: string; captures: number };

const COLUMNS: Column[] = [{ name: "url" }, { name: "day" }, { name: "captures", type: "integer" }];

const dayOf = (instant: number): number => Math.floor(instant / DAY);

/** Every day of the range. An edge that is open lies at the first or last capture. */
function daysOf(url: string, counts: Map<number, number>, { start, end }: Period): Batch {
  const known = [...counts.keys(), ...[start, end].filter(Number.isFinite).map(dayOf)].sort((a, b) => a - b);
  const [first = 1, last = 0] = [known[0], known.at(-1)];
  const days = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  return {
    length: days.length,
    cells: [url, days.map((day) => isoDate(day * DAY).slice(0, 10)), days.map((day) => counts.get(day) ?? 0)],
  };
}

function countByDay(range: Period): LastStep<number> {
  let counts = new Map<number, number>();
  return {
    take(part) {
      const { unit, note: day } = part;
      if (day !== undefined) {
        counts.set(day, (counts.get(day) ?? 0) + 1);
        return [];
      }
      if (unit?.kind !== "settled" || !unit.closes) return [part];
      // Half a listing would show days as empty that are not, so it gives no rows and is done again whole.
      const batches = part.failures.length > 0 ? [] : [withCarried(daysOf(unit.closes, counts, range), unit.carried)];
      counts = new Map();
      return [{ ...part, batches, again: {} }];
    },
  };
}

/** Counts each URL's good captures, with a row for every day, empty ones too. */
export function calendar(urls: Inputs, options: CalendarOptions = {}): Rows<CalendarRow> {
  return runJob(urls, { ...options, per: "all" }, () => ({
    name: "calendar",
    want: "listings",
    columns: COLUMNS,
    fixed: {},
    engine: () => listedEngine(({ timestamp }) => ({ batches: [], note: dayOf(parsePeriod(timestamp).start) })),
    lastSteps: () => [countByDay(parseRange(options.from, options.to))],
  }));
}
