import "./chart.css";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

/** The most labels on the time axis. A narrow chart shows every other one. */
const LABELS = 6;

export interface ChartBar {
  value: number;
  /** A cell for each of the chart's columns. */
  figures: string[];
  /** Where a click leads. */
  href?: string;
}

interface ChartSeries {
  name: string;
  /** One for each period. Undefined where nothing was measured, which is not the same as 0. */
  bars: (ChartBar | undefined)[];
}

interface Props {
  periods: string[];
  series: ChartSeries[];
  /** What a series is, such as `Platform`. Without it, the series' names aren't shown. */
  seriesHeading?: string;
  columns: string[];
  /** Spells a value on the axis. */
  label(value: number): string;
  /** The least that the top of the axis may be. */
  least: number;
  /** What a period without a bar is said to have, such as `no pages`. */
  ifUnmeasured?: string;
}

/** A round, even number at or above the value. */
function axisTop(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return ([1, 2, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit;
}

/** The bars and the gaps as two paths, a unit wide for each period and 100 high, so that thousands cost little. */
function pathsOf(bars: ChartSeries["bars"], top: number): [bars: string, gaps: string] {
  const width = bars.length > 200 ? 1 : Math.min(0.8, bars.length / 10);
  const barPath = (bar: ChartBar | undefined, at: number): string =>
    bar?.value ? `M${at + (1 - width) / 2} 100v${-Math.max((bar.value / top) * 100, 1)}h${width}V100z` : "";
  return [bars.map(barPath).join(""), bars.map((bar, at) => (bar ? "" : `M${at} 0h1v100h-1z`)).join("")];
}

function Panel({ name, bars, top, chart }: ChartSeries & { top: number; chart: Props }): JSX.Element {
  const { periods, columns, label, seriesHeading, ifUnmeasured } = chart;
  const [chosen, choose] = useState<number>();
  const [barPath, gapPath] = useMemo(() => pathsOf(bars, top), [bars, top]);
  const within = (index: number): number => Math.max(0, Math.min(index, bars.length - 1));
  const first = bars.findIndex((bar) => bar?.value);
  const at = within(chosen ?? first);
  const figures = bars[at]?.figures.map((cell, column) => `${columns[column]}: ${cell}`) ?? [`It has ${ifUnmeasured}.`];
  const lines = [seriesHeading ? `${name}, ${periods[at]}` : periods[at], ...figures];
  const every = Math.ceil(periods.length / LABELS);
  const middleOf = (index: number): number => (index + 0.5) / bars.length;

  function point({ offsetX, currentTarget }: PointerEvent): void {
    choose(Math.floor((offsetX / (currentTarget as HTMLElement).clientWidth) * bars.length));
  }

  function onKeyDown(event: KeyboardEvent): void {
    const moves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -every, PageDown: every, Home: -at, End: bars.length };
    if (!(event.key in moves) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(within(at + moves[event.key as keyof typeof moves]));
  }

  return (
    <figure>
      {seriesHeading && <figcaption class="clipped">{name}</figcaption>}
      <div class="axis" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{label(value)}</span>
        ))}
      </div>
      <div class="plot" style={{ "--at": middleOf(at), "--bars": bars.length }}>
        <svg viewBox={`0 0 ${bars.length} 100`} preserveAspectRatio="none" aria-hidden="true">
          <path class="gaps" d={gapPath} />
          <path class="bars" d={barPath} />
        </svg>
        <a href={bars[at]?.href} tabIndex={0} onPointerMove={point} onPointerDown={point} onKeyDown={onKeyDown}>
          <span class={middleOf(at) > 0.5 ? "tip before" : "tip"} aria-live="polite">
            {lines.join("\n")}
          </span>
        </a>
        <div class={periods[0]?.length === 4 ? "dates" : "dates long"} aria-hidden="true">
          {periods.map(
            (period, index) =>
              index % every === 0 && (
                <span key={period} style={{ "--at": middleOf(index) }}>
                  {period}
                </span>
              ),
          )}
        </div>
      </div>
    </figure>
  );
}

function Figures({ periods, series, seriesHeading, columns }: Props): JSX.Element {
  const rows = periods.flatMap((period, at) =>
    series.flatMap(({ name, bars }) =>
      bars[at] ? [[period, ...(seriesHeading ? [name] : []), ...bars[at].figures]] : [],
    ),
  );
  const headings = ["Period", ...(seriesHeading ? [seriesHeading] : []), ...columns];
  const classOf = (column: number): string => (column < headings.length - columns.length ? "" : "number");
  return (
    <table>
      <thead>
        <tr>
          {headings.map((heading, column) => (
            <th key={heading} class={classOf(column)}>
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells, row) => (
          <tr key={row}>
            {cells.map((cell, column) => (
              <td key={column} class={classOf(column)}>
                {cell}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A panel of bars over time for each series, all on one scale. The pointer, the arrow keys and a table give the figures. */
export function Chart(chart: Props): JSX.Element {
  const [hasTable, setHasTable] = useState(false);
  const values = chart.series.flatMap(({ bars }) => bars.map((bar) => bar?.value ?? 0));
  const top = axisTop(values.reduce((most, value) => Math.max(most, value), chart.least));
  return (
    <div class="chart">
      <div class={chart.series.length > 2 ? "panels small" : "panels"}>
        {chart.series.map((one) => (
          <Panel key={one.name} {...one} top={top} chart={chart} />
        ))}
      </div>
      {chart.series[0]?.bars.includes(undefined) && <p class="quiet">A shaded period has {chart.ifUnmeasured}.</p>}
      <details onToggle={(event) => setHasTable(event.currentTarget.open)}>
        <summary class="quiet">Show as a table</summary>
        <div>{hasTable && <Figures {...chart} />}</div>
      </details>
    </div>
  );
}
