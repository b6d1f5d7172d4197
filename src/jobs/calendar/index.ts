import type { By } from "../../model/periods.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import { type CommandOptions, describeJob } from "../entry.js";
import { LISTING, OUTPUT } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { CalendarOptions, CalendarPeriodRow, CalendarRow, CalendarRows } from "./calendar.js";

export type { CalendarOptions, CalendarPeriodRow, CalendarRow };

/** Counts each URL's good captures, with a row for every day or period, empty ones too. */
export function calendar(urls: Inputs, options?: CalendarOptions & { by?: undefined }): CalendarRows;
export function calendar(urls: Inputs, options: CalendarOptions & { by: By }): CalendarRows<CalendarPeriodRow>;
export function calendar(urls: Inputs, options?: CalendarOptions): CalendarRows<CalendarRow | CalendarPeriodRow>;
export function calendar(urls: Inputs, options: CalendarOptions = {}): CalendarRows<CalendarRow | CalendarPeriodRow> {
  return stepRows("calendar", urls, options, async () => (await import("./calendar.js")).calendar);
}

describeJob({
  name: "calendar",
  group: "Find",
  summary: "show on which days some URLs were captured",
  description:
    "Shows good captures by day as a heat map. -o with .svg or .html draws it, " +
    "and a table format gives url, day, captures for every day.",
  argument: ["<urls...>", "URLs, tables of them, or - for a pipe; a WARC file or folder counts its own captures"],
  flags: {
    Options: [["--by <period>", "day, week, month, quarter or year: a table of url, period, captures"]],
  },
  sharedFlags: [...LISTING, ...OUTPUT, "resume"],
  examples: [
    "calendar example.org --from 2020 --to 2020",
    "calendar example.org example.com --from 2015 -o coverage.svg",
    "calendar orgs.csv --from 2012 --to 2021 --by year --carry name -o coverage.csv",
  ],
  rowFor: ({ by }: CalendarOptions) => (by === undefined ? "day" : "period"),
  step: { job: calendar },
  async run(urls: string[], options: CommandOptions<CalendarOptions>, { output, columns }) {
    if (options.output || options.format || options.by !== undefined)
      await calendar(urls, options).writeTo(output, options);
    else await (await import("./calendar.js")).writeHeatMap(urls, output, options, columns);
  },
});
