import { type Bar, barPanelsSvg } from "./bar-panels.js";
import { rounded } from "./svg.js";

/** What the chart needs of a row of `platforms`. */
interface PlatformShare {
  period: string;
  platform: string;
  sites: number;
  share: number;
}

export const TITLE = "Sites that link to each platform";

function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  const tenths = share < 0.1 || share > 0.99;
  return `${tenths ? rounded(share * 100) : Math.round(share * 100)}%`;
}

function barOf({ period, platform, sites, share }: PlatformShare): Bar {
  return {
    period,
    value: share,
    title: `${platform}, ${period}: ${percent(share)} (${sites} ${sites === 1 ? "site" : "sites"})`,
  };
}

/** The rows of `platforms` as a picture: a panel for each platform, the largest first, all on one scale. */
export function platformsSvg(rows: readonly PlatformShare[]): string {
  const periods = [...new Set(rows.map(({ period }) => period))].sort();
  const peak = (shares: readonly PlatformShare[]): number => shares.reduce((top, { share }) => Math.max(top, share), 0);
  const panels = [...new Set(rows.map(({ platform }) => platform))]
    .sort()
    .map((name) => ({ name, shares: rows.filter(({ platform }) => platform === name) }))
    .sort((a, b) => peak(b.shares) - peak(a.shares))
    .map(({ name, shares }) => {
      const byPeriod = new Map(shares.map((row) => [row.period, row]));
      return {
        name,
        bars: periods.map((period) => barOf(byPeriod.get(period) ?? { period, platform: name, sites: 0, share: 0 })),
      };
    });
  return barPanelsSvg({
    title: TITLE,
    subtitle: "As a share of the period's sites that have any link",
    ifEmpty: "No links to any platform.",
    panels,
    across: panels.length > 9 ? 4 : 3,
    plotWidth: 180,
    most: [0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8].find((top) => top >= peak(rows)) ?? 1,
    label: percent,
  });
}
