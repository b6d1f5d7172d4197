import { escaped } from "../markup.js";

/** What the chart needs of a row of `platforms`. */
export interface PlatformShare {
  period: string;
  platform: string;
  sites: number;
  share: number;
}

export const TITLE = "Sites that link to each platform";

const [MARGIN, TOP, AXIS, COLUMNS] = [20, 68, 38, 4];
/** A panel, and the plot inside it. */
const [PANEL_WIDTH, PANEL_HEIGHT, WIDTH, HEIGHT, HEADING] = [236, 178, 180, 104, 36];
const [INK, BAR, RULE] = ["#1f2328", "#2f7cbb", "#d8dee4"];
/** Up to this many periods, each bar has room for its figure. */
const FIGURED = 6;
/** The outline keeps a rule from running through a figure. */
const FIGURE = ` text-anchor="middle" fill="${INK}" stroke="#fff" stroke-width="3" paint-order="stroke"`;

const round = (value: number): number => Math.round(value * 10) / 10;

const text = (x: number, y: number, content: string, attributes = ""): string =>
  `<text x="${round(x)}" y="${round(y)}"${attributes}>${escaped(content)}</text>`;

function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  const tenths = share < 0.1 || share > 0.99;
  return `${tenths ? round(share * 100) : Math.round(share * 100)}%`;
}

function panel(shares: PlatformShare[], periods: string[], most: number, x: number, y: number): string[] {
  const name = shares[0]?.platform ?? "";
  const [left, base, step] = [x + AXIS, y + HEADING + HEIGHT, WIDTH / periods.length];
  const middle = (index: number): number => left + (index + 0.5) * step;
  const rules = [0, 0.5, 1].flatMap((part) => [
    `<path d="M${left} ${base - part * HEIGHT}h${WIDTH}" stroke="${part ? RULE : "#8c959f"}"/>`,
    text(left - 5, base - part * HEIGHT + 4, percent(part * most), ' text-anchor="end"'),
  ]);
  const byPeriod = new Map(shares.map((row) => [row.period, row]));
  const bars = periods.flatMap((period, index) => {
    const { share = 0, sites = 0 } = byPeriod.get(period) ?? {};
    const [width, height] = [Math.min(step * 0.72, 44), share > 0 ? Math.max((share / most) * HEIGHT, 1) : 0];
    const title = `${name}, ${period}: ${percent(share)} (${sites} ${sites === 1 ? "site" : "sites"})`;
    const place = `x="${(middle(index) - width / 2).toFixed(2)}" y="${round(base - height)}"`;
    return [
      `<rect ${place} width="${width.toFixed(2)}" height="${round(height)}" fill="${BAR}"><title>${escaped(title)}</title></rect>`,
      ...(periods.length > FIGURED ? [] : [text(middle(index), base - height - 4, percent(share), FIGURE)]),
    ];
  });
  const labelWidth = (periods[0]?.length ?? 0) * 5.8 + 3;
  const every = Math.ceil(labelWidth / step);
  const labels = periods.flatMap((period, index) =>
    index % every === 0 ? [text(middle(index), base + 15, period, ' text-anchor="middle"')] : [],
  );
  const heading = name.length > 24 ? `${[...name].slice(0, 23).join("")}…` : name;
  return [text(x, y + 12, heading, ` font-size="13" font-weight="bold" fill="${INK}"`), ...rules, ...bars, ...labels];
}

/** The rows of `platforms` as a picture: a panel for each platform, the largest first, all on one scale. */
export function platformsSvg(rows: readonly PlatformShare[]): string {
  const periods = [...new Set(rows.map(({ period }) => period))].sort();
  const peak = (shares: readonly PlatformShare[]): number => shares.reduce((top, { share }) => Math.max(top, share), 0);
  const platforms = [...new Set(rows.map(({ platform }) => platform))]
    .sort()
    .map((name) => rows.filter(({ platform }) => platform === name))
    .sort((a, b) => peak(b) - peak(a));
  const most = [0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8].find((top) => top >= peak(rows)) ?? 1;
  const across = platforms.length > 9 ? COLUMNS : 3;
  const panels = platforms.flatMap((shares, index) =>
    panel(
      shares,
      periods,
      most,
      MARGIN + (index % across) * PANEL_WIDTH,
      TOP + Math.floor(index / across) * PANEL_HEIGHT,
    ),
  );
  const width = 2 * MARGIN + across * PANEL_WIDTH;
  const height = TOP + Math.max(Math.ceil(platforms.length / across) * PANEL_HEIGHT, 30);
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="system-ui, sans-serif" font-size="10" fill="#57606a">
<title>${TITLE}</title>
<rect width="100%" height="100%" fill="#fff"/>
${text(MARGIN, 30, TITLE, ` font-size="16" font-weight="bold" fill="${INK}"`)}
${text(MARGIN, 48, "As a share of the period's sites that have any link", ' font-size="12"')}
${panels.join("\n") || text(MARGIN, TOP + 8, "No links to any platform.", ' font-size="12"')}
</svg>
`;
}
