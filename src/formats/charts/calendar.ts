import { DAY } from "../../model/dates.js";

export interface DayCount {
  url: string;
  day: string;
  captures: number;
}

export interface Square extends DayCount {
  week: number;
  /** 0 is Monday. */
  weekday: number;
  /** 0 for no capture, up to 4. */
  shade: number;
}

export interface Year {
  year: string;
  squares: Square[];
  months: { name: string; week: number }[];
}

/** One URL's heat map, laid out for any medium. */
export interface HeatMap {
  url: string;
  summary: string;
  years: Year[];
  weeks: number;
  /** The counts that each shade stands for, such as `3–5`. */
  legend: { shade: number; label: string }[];
}

export const WEEKDAYS = ["Mon", "", "Wed", "", "Fri", "", "Sun"];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** Days since a Monday. */
const ordinal = (day: string): number => Date.parse(day) / DAY + 3 + 7 * 200_000;
const weekOf = (day: string): number => Math.floor(ordinal(day) / 7);
const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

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
  const years = byYear.map((own): Year => {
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
    summary: `${counted(total, "good capture")} on ${covered.toLocaleString("en")} of ${counted(days.length, "day")}, ${days[0]?.day} to ${days.at(-1)?.day} (UTC)`,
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
