// The periods for which a step's listings gave a capture that could be read, and the gaps between them.
import { isoDate, type Period, parsePeriod, parseRange } from "../../model/dates.js";
import { BY_CHOICES, type By, periodOf, periodsIn } from "../../model/periods.js";
import type { ListOptions } from "../../run/options.js";
import type { RunWatcher } from "../../run/watcher.js";

export interface ListingCoverage {
  input: string;
  per: By;
  periods: number;
  covered: number;
  /** The first few runs of periods with no capture, each by its first and last. */
  gaps: [first: string, last: string][];
  moreGaps: number;
  /** The dates of its first and last capture. */
  span: [string, string] | undefined;
}

export interface Coverage {
  listings: number;
  /** The first few that gave captures. */
  archives: string[];
  first: ListingCoverage[];
}

const LISTINGS_SHOWN = 200;
const ARCHIVES_SHOWN = 10;
const GAPS_SHOWN = 12;

/** `covered` holds the starts of periods. An edge of the range that is open lies at the first or last capture. */
function coverageOf(input: string, covered: Set<number>, found: Period, range: Period, per: By): ListingCoverage {
  const start = Number.isFinite(range.start) ? range.start : found.start;
  const end = Number.isFinite(range.end) ? range.end : found.end;
  const gaps: ListingCoverage["gaps"] = [];
  let [periods, isInGap] = [0, false];
  for (const period of start <= end ? periodsIn({ start, end }, per) : []) {
    periods++;
    if (!covered.has(period.start)) gaps.push([(isInGap && gaps.pop()?.[0]) || period.label, period.label]);
    isInGap = !covered.has(period.start);
  }
  const span: ListingCoverage["span"] = covered.size > 0 ? [isoDate(found.start), isoDate(found.end)] : undefined;
  const moreGaps = gaps.splice(GAPS_SHOWN).length;
  return { input, per, periods, covered: covered.size, gaps, moreGaps, span };
}

/** Notes the periods of a listing's captures, and adds it to `coverage` with the unit that closes it. */
export function coverageWatch(options: ListOptions & { by?: string }, coverage: Coverage): RunWatcher["worked"] {
  const per = BY_CHOICES.find((name) => name === String(options.per ?? options.by).toLowerCase()) ?? "day";
  const covered = new Set<number>();
  let found: Period = { start: Infinity, end: -Infinity };
  return (unit, failures) => {
    // A flawed page was read all the same.
    if (unit.kind === "memento" && unit.listed && failures.every(({ error }) => error.name === "FlawedPageError")) {
      const { start } = parsePeriod(unit.timestamp);
      const { archives } = coverage;
      if (archives.length < ARCHIVES_SHOWN && !archives.includes(unit.archive)) archives.push(unit.archive);
      covered.add(periodOf(start, per).start);
      found = { start: Math.min(found.start, start), end: Math.max(found.end, start) };
    }
    if (unit.kind !== "settled" || unit.closes === undefined) return;
    if (++coverage.listings <= LISTINGS_SHOWN) {
      coverage.first.push(coverageOf(unit.closes, covered, found, parseRange(options.from, options.to), per));
    }
    covered.clear();
    found = { start: Infinity, end: -Infinity };
  };
}
