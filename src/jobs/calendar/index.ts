import type { Inputs } from "../../run/inputs/inputs.js";
import { type CommandOptions, describeJob, lazyRows } from "../entry.js";
import { LISTING, OUTPUT } from "../flags.js";
import type { CalendarOptions, CalendarRow, CalendarRows } from "./calendar.js";

export type { CalendarOptions, CalendarRow };

/** Counts each URL's good captures, with a row for every day, empty ones too. */
export function calendar(urls: Inputs, options: CalendarOptions = {}): CalendarRows {
  return lazyRows(async () => (await import("./calendar.js")).calendar(urls, options));
}

describeJob({
  name: "calendar",
  group: "Find",
  summary: "show on which days some URLs were captured",
  description:
    "Shows good captures by day as a heat map. -o with .svg or .html draws it, " +
    "and a table format gives url, day, captures for every day.",
  argument: ["<urls...>", "URLs, tables of them, or - for stdin; a WARC file or folder counts its own captures"],
  sharedFlags: [...LISTING, ...OUTPUT, "resume"],
  examples: [
    "calendar nytimes.com --from 2020 --to 2020",
    "calendar nytimes.com lemonde.fr --from 2015 -o coverage.svg",
  ],
  row: "day",
  async run(urls: string[], options: CommandOptions<CalendarOptions>, { output, columns }) {
    if (options.output || options.format) await calendar(urls, options).writeTo(output, options);
    else await (await import("./calendar.js")).writeHeatMap(calendar(urls, options), output, options, columns);
  },
});
