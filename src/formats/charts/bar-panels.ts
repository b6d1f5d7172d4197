// A picture of several series over time: a panel of bars for each, all on one scale.
import { escaped } from "../markup.js";
import { rounded, svgDocument, text } from "./svg.js";

export interface Bar {
  period: string;
  /** Undefined where nothing was measured, which is not the same as 0. */
  value: number | undefined;
  /** Shown under the pointer. */
  title: string;
}

interface BarPanel {
  name: string;
  bars: Bar[];
}

interface BarChart {
  title: string;
  subtitle: string;
  /** Stands in place of the panels if there are none. */
  ifEmpty: string;
  panels: BarPanel[];
  /** How many panels stand side by side. */
  across: number;
  plotWidth: number;
  /** The top of the scale. */
  most: number;
  label(value: number): string;
}

const [MARGIN, TOP, AXIS, GUTTER] = [20, 68, 38, 18];
const [PANEL_HEIGHT, HEIGHT, HEADING] = [178, 104, 36];
const [INK, BAR, RULE, UNMEASURED] = ["#1f2328", "#2f7cbb", "#d8dee4", "#f0f2f4"];
/** The room that a bar needs to have its figure, and a letter of a heading. */
const [FIGURE_WIDTH, LETTER_WIDTH] = [30, 7.5];
/** The outline keeps a rule from running through a figure. */
const FIGURE = ` text-anchor="middle" fill="${INK}" stroke="#fff" stroke-width="3" paint-order="stroke"`;

function panel({ name, bars }: BarPanel, { plotWidth, most, label }: BarChart, x: number, y: number): string[] {
  const [left, base, step] = [x + AXIS, y + HEADING + HEIGHT, plotWidth / bars.length];
  const middle = (index: number): number => left + (index + 0.5) * step;
  const rect = (index: number, width: number, height: number, fill: string, title: string): string => {
    const place = `x="${(middle(index) - width / 2).toFixed(2)}" y="${rounded(base - height)}"`;
    return `<rect ${place} width="${width.toFixed(2)}" height="${rounded(height)}" fill="${fill}"><title>${escaped(title)}</title></rect>`;
  };
  const gaps = bars.flatMap(({ value, title }, index) =>
    value === undefined ? rect(index, step, HEIGHT, UNMEASURED, title) : [],
  );
  const rules = [0, 0.5, 1].flatMap((part) => [
    `<path d="M${left} ${base - part * HEIGHT}h${plotWidth}" stroke="${part ? RULE : "#8c959f"}"/>`,
    text(left - 5, base - part * HEIGHT + 4, label(part * most), ' text-anchor="end"'),
  ]);
  const drawn = bars.flatMap(({ value, title }, index) => {
    if (value === undefined) return [];
    const height = value > 0 ? Math.max((value / most) * HEIGHT, 1) : 0;
    return [
      rect(index, Math.min(step * 0.72, 44), height, BAR, title),
      ...(step < FIGURE_WIDTH ? [] : [text(middle(index), base - height - 4, label(value), FIGURE)]),
    ];
  });
  const labelWidth = (bars[0]?.period.length ?? 0) * 5.8 + (plotWidth > 200 ? 14 : 3);
  const every = Math.ceil(labelWidth / step);
  const periods = bars.flatMap(({ period }, index) =>
    index % every === 0 ? [text(middle(index), base + 15, period, ' text-anchor="middle"')] : [],
  );
  const room = Math.floor(plotWidth / LETTER_WIDTH);
  const heading = name.length > room ? `${[...name].slice(0, room - 1).join("")}…` : name;
  return [
    text(x, y + 12, heading, ` font-size="13" font-weight="bold" fill="${INK}"`),
    ...gaps,
    ...rules,
    ...drawn,
    ...periods,
  ];
}

export function barPanelsSvg(chart: BarChart): string {
  const { title, subtitle, ifEmpty, across } = chart;
  const panelWidth = AXIS + chart.plotWidth + GUTTER;
  const panels = chart.panels.flatMap((one, index) =>
    panel(one, chart, MARGIN + (index % across) * panelWidth, TOP + Math.floor(index / across) * PANEL_HEIGHT),
  );
  const width = 2 * MARGIN + across * panelWidth;
  const height = TOP + Math.max(Math.ceil(chart.panels.length / across) * PANEL_HEIGHT, 30);
  const shapes = [
    text(MARGIN, 30, title, ` font-size="16" font-weight="bold" fill="${INK}"`),
    text(MARGIN, 48, subtitle, ' font-size="12"'),
    panels.join("\n") || text(MARGIN, TOP + 8, ifEmpty, ' font-size="12"'),
  ];
  return svgDocument(title, width, height, 10, shapes.join("\n"));
}
