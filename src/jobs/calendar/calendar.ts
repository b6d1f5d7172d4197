import type { Writable } from "node:stream";
import { calendarSvg, calendarText } from "../../formats/charts/calendar.js";
import { pictureAs } from "../../formats/markup.js";
import { instantOf, type Period, parseRange } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import type { PlainFailure } from "../../model/failures.js";
import { BY_CHOICES, type By, periodOf, periodsIn } from "../../model/periods.js";
import { type Batch, type Column, withCarried } from "../../model/rows.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import { listedEngine } from "../../run/listing.js";
import type {
  ArchiveOptions,
  ChartOutputOptions,
  JobOptions,
  KeepOptions,
  ListOptions,
  OutputOptions,
  TableOptions,
} from "../../run/options.js";
import { destinationOf, writeWhole } from "../../run/output/destination.js";
import { CHART_FORMATS, checkTableFormat, formatAmong } from "../../run/output/summary.js";
import type { LastStep } from "../../run/part.js";
import { openReport, type Progress } from "../../run/progress.js";
import { type Rows, runJob } from "../../run/rows.js";
import { oneOf } from "../../run/settings.js";

export interface CalendarOptions
  extends JobOptions,
    TableOptions,
    Omit<ListOptions, "per" | "pick">,
    ArchiveOptions,
    KeepOptions {
  /** Gives `url, period, captures`, with a row for every period. Default: `url, day, captures`. */
  by?: By;
}

export type CalendarRow = { url: string; day: string; captures: number };
/** A row under `by`. A period that `from` or `to` cuts counts only its captures inside the range. */
export type CalendarPeriodRow = { url: string; period: string; captures: number };
type CountRow = CalendarRow | CalendarPeriodRow;

export interface CalendarRows<Row = CalendarRow> extends Rows<Row> {
  /** Writes the rows as a table, or draws them as SVG or HTML. */
  writeTo(output: string | Writable, options?: ChartOutputOptions): Promise<void>;
}

/** Every period of the range. `counts` are by a period's start. An edge that is open lies at the first or last capture. */
function periodRows(url: string, counts: Map<number, number>, { start, end }: Period, by: By): Batch {
  const known = [...counts.keys(), ...[start, end].filter(Number.isFinite)].sort((a, b) => a - b);
  const [first, last = -Infinity] = [known[0], known.at(-1)];
  const periods = first === undefined ? [] : [...periodsIn({ start: first, end: last }, by)];
  return {
    length: periods.length,
    cells: [url, periods.map(({ label }) => label), periods.map((period) => counts.get(period.start) ?? 0)],
  };
}

function countByPeriod(range: Period, by: By): LastStep<number> {
  let counts = new Map<number, number>();
  /** Revisits that can't be counted. They wait for the listing's end, since no run can resume in its middle. */
  const uncounted: PlainFailure[] = [];
  return {
    take(part) {
      const { unit, note: start } = part;
      if (start !== undefined) {
        counts.set(start, (counts.get(start) ?? 0) + 1);
        return [];
      }
      if (unit?.kind !== "settled") return [part];
      if (!unit.closes) {
        if (part.position.cursor === undefined) return [part];
        uncounted.push(...part.failures);
        return [];
      }
      // Half a listing would show periods as empty that are not, so it gives no rows and is done again whole.
      const batches =
        part.failures.length > 0 ? [] : [withCarried(periodRows(unit.closes, counts, range, by), unit.carried)];
      counts = new Map();
      return [{ ...part, batches, failures: [...uncounted.splice(0), ...part.failures], again: {} }];
    },
  };
}

const byOf = ({ by }: CalendarOptions): By | undefined => (by === undefined ? by : oneOf("--by", by, BY_CHOICES));

function countRows<Row extends CountRow>(urls: Inputs, options: CalendarOptions): Rows<Row> {
  return runJob(urls, { ...options, per: "all" }, () => {
    const given = byOf(options);
    const by = given ?? "day";
    const columns: Column[] = [
      { name: "url" },
      { name: given ? "period" : "day" },
      { name: "captures", type: "integer" },
    ];
    return {
      name: "calendar",
      want: "listings",
      columns,
      fixed: { by: given },
      engine: () => listedEngine(({ timestamp }) => ({ batches: [], note: periodOf(instantOf(timestamp), by).start })),
      lastSteps: () => [countByPeriod(parseRange(options.from, options.to), by)],
    };
  });
}

async function allDays(urls: Inputs, options: CalendarOptions): Promise<CalendarRow[]> {
  if ((byOf(options) ?? "day") !== "day") {
    throw new UsageError(`The heat map shows days. Leave out --by, or write --by ${options.by} to a table.`);
  }
  const days: CalendarRow[] = [];
  for await (const row of countRows<CalendarRow>(urls, { ...options, by: undefined })) days.push(row);
  return days;
}

export function calendar(urls: Inputs, options: CalendarOptions): CalendarRows<CountRow> {
  async function writeTo(output: string | Writable, how: ChartOutputOptions = {}): Promise<void> {
    const picture = formatAmong(CHART_FORMATS, output, how.format);
    if (!picture) {
      checkTableFormat(output, how, "A heat map can be written as .svg or .html.");
      return countRows(urls, options).writeTo(output, how as OutputOptions);
    }
    const destination = destinationOf(output, { force: how.force, whole: true });
    // As with a table, failures that nobody was told of are thrown once the rest is written.
    const report = openReport({ onFailure: options.onFailure });
    const onProgress = (progress: Progress): void => {
      report.count({ isPrivate: progress.isPrivate });
      options.onProgress?.(progress);
    };
    const svg = calendarSvg(await allDays(urls, { ...options, onFailure: report.fail, onProgress }));
    await writeWhole(destination, [pictureAs(picture, "Captures by day", svg)], report);
    report.finish();
  }
  return Object.assign(countRows(urls, options), { writeTo });
}

/** Writes the heat map as text, for a terminal of so many columns. */
export async function writeHeatMap(
  urls: Inputs,
  output: string | Writable,
  options: CalendarOptions & OutputOptions,
  columns: number | undefined,
): Promise<void> {
  await writeWhole(destinationOf(output, options), [calendarText(await allDays(urls, options), columns)]);
}
