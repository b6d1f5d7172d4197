import type { JSX } from "preact";
import { DAY } from "../../../model/dates.js";
import { figure } from "../../../model/figures.js";
import { address } from "../address.js";
import { Chart } from "../parts/chart.js";

const [FEWEST_BARS, MOST_BARS] = [15, 190];

/** Counts by day, month or year, whichever fits, with the empty periods too. */
function periodsOf(days: [string, number][]): [period: string, captures: number][] {
  const [first, last] = [Date.parse(days[0]?.[0] ?? ""), Date.parse(days.at(-1)?.[0] ?? "")];
  const span = (last - first) / DAY + 1;
  const length = span <= MOST_BARS ? "2020-10-01".length : span <= MOST_BARS * 30 ? "2020-10".length : "2020".length;
  const margin = Math.max(0, Math.ceil((FEWEST_BARS - span) / 2)) * DAY;
  const periods = new Map<string, number>();
  for (let day = first - margin; day <= last + margin; day += DAY)
    periods.set(new Date(day).toISOString().slice(0, length), 0);
  for (const [day, count] of days) periods.set(day.slice(0, length), (periods.get(day.slice(0, length)) ?? 0) + count);
  return [...periods];
}

export function OverTime({ days }: { days: [string, number][] }): JSX.Element {
  const periods = periodsOf(days);
  const bars = periods.map(([period, count]) => ({
    value: count,
    figures: [figure(count)],
    href: count > 0 ? address("/pages", { from: period, to: period }) : undefined,
  }));
  return (
    <Chart
      periods={periods.map(([period]) => period)}
      series={[{ name: "Captures", bars }]}
      columns={["Captures"]}
      label={figure}
      least={2}
    />
  );
}
