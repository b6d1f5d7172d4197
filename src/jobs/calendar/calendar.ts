import type { Writable } from "node:stream";
import { calendarSvg, calendarText } from "../../formats/charts/calendar.js";
import { picturePage } from "../../formats/markup.js";
import { DAY, isoDate, type Period, parsePeriod, parseRange } from "../../model/dates.js";
import type { Batch, Column } from "../../model/rows.js";
import { withCarried } from "../../model/rows.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import { listedEngine } from "../../run/listing.js";
import type { ArchiveOptions, JobOptions, ListOptions, OutputOptions, TableOptions } from "../../run/options.js";
import { destinationOf, writeWhole } from "../../run/output/destination.js";
import type { LastStep } from "../../run/part.js";
import { openReport } from "../../run/progress.js";
import { type Rows, runJob } from "../../run/rows.js";

export interface CalendarOptions extends JobOptions, TableOptions, Omit<ListOptions, "per">, ArchiveOptions {}

export type CalendarRow = { url: string; day: string; captures: number };

export interface CalendarOutputOptions extends Omit<OutputOptions, "format"> {
  /** Default: by the file's extension, else `csv`. */
  format?: OutputOptions["format"] | "svg" | "html";
}

export interface CalendarRows extends Rows<CalendarRow> {
  /** Writes the rows as a table, or draws them as SVG or HTML. */
  writeTo(output: string | Writable, options?: CalendarOutputOptions): Promise<void>;
}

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

function dayRows(urls: Inputs, options: CalendarOptions): Rows<CalendarRow> {
  return runJob(urls, { ...options, per: "all" }, () => ({
    name: "calendar",
    want: "listings",
    columns: COLUMNS,
    fixed: {},
    engine: () => listedEngine(({ timestamp }) => ({ batches: [], note: dayOf(parsePeriod(timestamp).start) })),
    lastSteps: () => [countByDay(parseRange(options.from, options.to))],
  }));
}

async function allDays(rows: AsyncIterable<CalendarRow>): Promise<CalendarRow[]> {
  const days: CalendarRow[] = [];
  for await (const row of rows) days.push(row);
  return days;
}

export function calendar(urls: Inputs, options: CalendarOptions): CalendarRows {
  async function writeTo(output: string | Writable, how: CalendarOutputOptions = {}): Promise<void> {
    const name = how.format ?? (typeof output === "string" ? output : "");
    const picture = /(?:^|\.)(svg|html?)$/i.exec(name)?.[1]?.toLowerCase();
    if (!picture) return dayRows(urls, options).writeTo(output, how as OutputOptions);
    const destination = destinationOf(output, { force: how.force, whole: true });
    // As with a table, failures that nobody was told of are thrown once the rest is written.
    const failures = openReport({ onFailure: options.onFailure });
    const svg = calendarSvg(await allDays(dayRows(urls, { ...options, onFailure: failures.fail })));
    await writeWhole(destination, [picture === "svg" ? svg : picturePage("Captures by day", svg)]);
    failures.finish();
  }
  return Object.assign(dayRows(urls, options), { writeTo });
}

/** Writes the heat map as text, for a terminal of so many columns. */
export async function writeHeatMap(
  rows: AsyncIterable<CalendarRow>,
  output: string | Writable,
  how: OutputOptions,
  columns: number | undefined,
): Promise<void> {
  await writeWhole(destinationOf(output, how), [calendarText(await allDays(rows), columns)]);
}
