import { type DayCount, type HeatMap, heatMaps, WEEKDAYS, type Year } from "./calendar.js";

/** Shapes rather than colours, so that the map reads on any background and survives being pasted. */
const SHADES = ["·", "░", "▒", "▓", "█"];
const MARGIN = 5;

function yearLines({ year, squares, months }: Year, width: number): string[] {
  let heading = year.padEnd(MARGIN);
  for (const { name, week } of months) {
    const column = MARGIN + week * width;
    if (heading.trimEnd().length < column) heading = heading.padEnd(column) + name;
  }
  const lines = WEEKDAYS.map((name) => name.padEnd(MARGIN));
  for (const { week, weekday, shade } of squares) {
    const mark = SHADES[shade] ?? "";
    lines[weekday] = lines[weekday]?.padEnd(MARGIN + week * width) + (shade > 0 ? mark.repeat(width) : mark);
  }
  return [heading, ...lines.map((line) => line.trimEnd()), ""];
}

function mapLines({ url, summary, years, weeks, legend }: HeatMap, columns: number): string[] {
  const width = MARGIN + weeks * 2 <= columns ? 2 : 1;
  const key = legend.map(({ shade, label }) => `${SHADES[shade]} ${label}`).join("   ");
  return [url, summary, "", ...years.flatMap((year) => yearLines(year, width)), `Captures a day:  ${key}`, ""];
}

/** The rows of `calendar` as heat maps for a terminal that is `columns` wide. */
export function calendarText(days: readonly DayCount[], columns = 80): string {
  if (days.length === 0) return "Nothing to draw.\n";
  return heatMaps(days)
    .flatMap((map) => mapLines(map, columns))
    .join("\n");
}
