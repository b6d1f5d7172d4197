// Captures by day as heat maps: their layout, and its drawing as SVG and as text.

import { DAY } from "../../model/dates.js";
import { counted, figure } from "../../model/figures.js";
import { escaped } from "../markup.js";
import { svgDocument, text } from "./svg.js";

interface DayCount {
  url: string;
  day: string;
  captures: number;
}

interface DaySquare extends DayCount {
  week: number;
  /** 0 is Monday. */
  weekday: number;
  /** 0 for no capture, up to 4. */
  shade: number;
}

interface CalendarYear {
  year: string;
  squares: DaySquare[];
  months: { name: string; week: number }[];
}

/** One URL's heat map, laid out for any medium. */
interface HeatMap {
  url: string;
  summary: string;
  years: CalendarYear[];
  weeks: number;
  /** The counts that each shade stands for, such as `3–5`. */
  legend: { shade: number; label: string }[];
}

const WEEKDAYS = ["Mon", "", "Wed", "", "Fri", "", "Sun"];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** Days since a Monday. */
const ordinal = (day: string): number => Date.parse(day) / DAY + 3 + 7 * 200_000;
const weekOf = (day: string): number => Math.floor(ordinal(day) / 7);

/** The highest count of each shade. Counts spread over orders of magnitude, so the steps grow by a factor. */
function shadeTops(most: number): number[] {
  const tops = [0];
  for (let step = 1; step <= Math.min(most, 4); step++) {
    tops.push(Math.max(Math.round(most ** (step / 4)), (tops.at(-1) ?? 0) + 1));
  }
  return most <= 4 ? tops.map((_, count) => count) : tops;
}

function runs<T>(items: readonly T[], continues: (item: T, before: T) => boolean): T[][] {
  const groups: T[][] = [];
  for (const [index, item] of items.entries()) {
    if (index > 0 && continues(item, items[index - 1] as T)) groups.at(-1)?.push(item);
    else groups.push([item]);
  }
  return groups;
}

function heatMap(days: DayCount[], tops: number[]): HeatMap {
  const byYear = runs(days, (a, b) => a.day.slice(0, 4) === b.day.slice(0, 4));
  // With few counts to tell apart, the darker shades do it.
  const shadeOf = (index: number): number => index && index + 5 - tops.length;
  const years = byYear.map((own): CalendarYear => {
    const year = own[0]?.day.slice(0, 4) ?? "";
    // Several years line up month under month, while one starts at its first day.
    const firstWeek = weekOf(byYear.length > 1 ? `${year}-01-01` : (own[0]?.day ?? ""));
    const squares = own.map((count) => ({
      ...count,
      week: weekOf(count.day) - firstWeek,
      weekday: ordinal(count.day) % 7,
      shade: shadeOf(tops.findIndex((top) => count.captures <= top)),
    }));
    const months = squares
      .filter(({ day }, index) => index === 0 || day.endsWith("-01"))
      .map(({ day, week }) => ({ name: MONTHS[Number(day.slice(5, 7)) - 1] ?? "", week }))
      .filter(({ week }, index, all) => (all[index + 1]?.week ?? Infinity) - week >= 2);
    return { year, squares, months };
  });
  const total = days.reduce((sum, { captures }) => sum + captures, 0);
  const covered = days.filter(({ captures }) => captures > 0).length;
  return {
    url: days[0]?.url ?? "",
    summary: `${counted(total, "good capture")} on ${figure(covered)} of ${counted(days.length, "day")}, ${days[0]?.day} to ${days.at(-1)?.day} (UTC)`,
    years,
    weeks: Math.max(...years.map(({ squares }) => (squares.at(-1)?.week ?? 0) + 1)),
    legend: tops.map((top, index) => {
      const least = (tops[index - 1] ?? -1) + 1;
      return { shade: shadeOf(index), label: least === top ? `${top}` : `${least}–${top}` };
    }),
  };
}

/** A heat map for each URL among the rows of `calendar`, all on one scale. */
export function heatMaps(days: readonly DayCount[]): HeatMap[] {
  const tops = shadeTops(days.reduce((most, { captures }) => Math.max(most, captures), 0));
  return runs(days, (day, before) => day.url === before.url && day.day > before.day).map((own) => heatMap(own, tops));
}

const COLOURS = ["#ebedf0", "#bcd7ee", "#72aed8", "#2f7cbb", "#0b3d78"];
const [STEP, SIDE, MARGIN, LEFT] = [15, 13, 20, 58];
const [HEADING, YEAR_HEIGHT, LEGEND] = [48, 7 * STEP + 32, 40];

const square = (x: number, y: number, shade: number, title: string): string =>
  `<rect x="${x}" y="${y}" width="${SIDE}" height="${SIDE}" rx="2" fill="${COLOURS[shade]}"><title>${escaped(title)}</title></rect>`;

function yearShapes({ year, squares, months }: CalendarYear, top: number): string[] {
  return [
    text(MARGIN, top + 12, year, ' font-weight="bold" fill="#1f2328"'),
    ...months.map(({ name, week }) => text(LEFT + week * STEP, top + 12, name)),
    ...WEEKDAYS.flatMap((name, row) => (name ? text(MARGIN, top + 29 + row * STEP, name) : [])),
    ...squares.map(({ week, weekday, shade, day, captures }) =>
      square(LEFT + week * STEP, top + 18 + weekday * STEP, shade, `${day}: ${captures}`),
    ),
  ];
}

function mapShapes({ url, summary, years, legend }: HeatMap, top: number): string[] {
  const bottom = top + HEADING + years.length * YEAR_HEIGHT;
  return [
    text(
      MARGIN,
      top + 14,
      url.length > 90 ? `${url.slice(0, 89)}…` : url,
      ' font-size="15" font-weight="bold" fill="#1f2328"',
    ),
    text(MARGIN, top + 33, summary, ' font-size="12"'),
    ...years.flatMap((year, index) => yearShapes(year, top + HEADING + index * YEAR_HEIGHT)),
    text(MARGIN, bottom + 11, "Captures a day"),
    ...legend.flatMap(({ shade, label }, index) => {
      const x = MARGIN + 100 + index * 76;
      return [square(x, bottom, shade, label), text(x + SIDE + 5, bottom + 11, label)];
    }),
  ];
}

/** The rows of `calendar` as a picture. */
export function calendarSvg(days: readonly DayCount[]): string {
  const maps = heatMaps(days);
  let [width, height] = [540, MARGIN];
  const drawn = maps.map((map) => {
    const shapes = mapShapes(map, height);
    width = Math.max(width, LEFT + map.weeks * STEP + MARGIN, Math.min(map.url.length, 90) * 9 + 2 * MARGIN);
    height += HEADING + map.years.length * YEAR_HEIGHT + LEGEND;
    return shapes.join("\n");
  });
  if (maps.length === 0) height += LEGEND;
  return svgDocument(
    "Captures by day",
    width,
    height,
    11,
    drawn.join("\n") || text(MARGIN, MARGIN + 14, "Nothing to draw."),
  );
}

/** Shapes rather than colours, so that the map reads on any background and survives being pasted. */
const BLOCKS = ["·", "░", "▒", "▓", "█"];
const INDENT = 5;

function yearLines({ year, squares, months }: CalendarYear, width: number): string[] {
  let heading = year.padEnd(INDENT);
  for (const { name, week } of months) {
    const column = INDENT + week * width;
    if (heading.trimEnd().length < column) heading = heading.padEnd(column) + name;
  }
  const lines = WEEKDAYS.map((name) => name.padEnd(INDENT));
  for (const { week, weekday, shade } of squares) {
    const mark = BLOCKS[shade] ?? "";
    lines[weekday] = lines[weekday]?.padEnd(INDENT + week * width) + (shade > 0 ? mark.repeat(width) : mark);
  }
  return [heading, ...lines.map((line) => line.trimEnd()), ""];
}

function mapLines({ url, summary, years, weeks, legend }: HeatMap, columns: number): string[] {
  const width = INDENT + weeks * 2 <= columns ? 2 : 1;
  const key = legend.map(({ shade, label }) => `${BLOCKS[shade]} ${label}`).join("   ");
  return [url, summary, "", ...years.flatMap((year) => yearLines(year, width)), `Captures a day:  ${key}`, ""];
}

/** The rows of `calendar` as heat maps for a terminal that is `columns` wide. */
export function calendarText(days: readonly DayCount[], columns = 80): string {
  if (days.length === 0) return "Nothing to draw.\n";
  return heatMaps(days)
    .flatMap((map) => mapLines(map, columns))
    .join("\n");
}
