import { counted, figure } from "../../model/figures.js";
import { type By, periodsAmong } from "../../model/periods.js";
import { type Bar, barPanelsSvg } from "./bar-panels.js";

/** A row of `search --by`. */
export type FrequencyRow = {
  /** Null for pages that have no date. */
  period: string | null;
  term: string;
  hits: number;
  /** The pages with a hit. */
  pages: number;
  /** The period's pages that could be read, and their words. */
  all_pages: number;
  all_words: number;
};

export const TITLE = "How often each term occurs";

const COUNTS = ["hits", "pages", "all_pages", "all_words"] as const;
const NO_DATE = "no date";
const LABELS: [RegExp, By][] = [
  [/^\d{4}$/, "year"],
  [/-Q\d$/, "quarter"],
  [/-W\d\d$/, "week"],
  [/^\d{4}-\d\d$/, "month"],
  [/^\d{4}-\d\d-\d\d$/, "day"],
];
const UNITS: [words: number, name: string][] = [
  [1e6, "million"],
  [1e3, "thousand"],
];

/** Every period from the first to the last, so that time runs evenly where some have no pages. */
function periodsOf(rows: readonly FrequencyRow[]): string[] {
  const labels = [...new Set(rows.flatMap(({ period }) => period || []))].sort();
  const by = LABELS.find(([shape]) => shape.test(labels[0] ?? ""))?.[1];
  const all = by ? periodsAmong(labels, by).map(({ label }) => label) : [];
  return [...[...new Set([...labels, ...all])].sort(), ...(rows.some(({ period }) => !period) ? [NO_DATE] : [])];
}

/** The rows of `search --by` as a picture, with a panel for each term. Rows of one term and period, as from shards, add up. */
export function frequenciesSvg(rows: readonly FrequencyRow[]): string {
  const terms = new Map<string, Map<string, FrequencyRow>>();
  for (const row of rows) {
    const sums = terms.get(row.term) ?? new Map<string, FrequencyRow>();
    const sum = sums.get(row.period || NO_DATE) ?? { ...row, hits: 0, pages: 0, all_pages: 0, all_words: 0 };
    for (const name of COUNTS) sum[name] += Number(row[name]);
    terms.set(row.term, sums.set(row.period || NO_DATE, sum));
  }
  const shareOf = ({ hits, all_words }: FrequencyRow): number => (all_words > 0 ? hits / all_words : 0);
  const peak = [...terms.values()]
    .flatMap((sums) => [...sums.values()])
    .reduce((top, sum) => Math.max(top, shareOf(sum)), 0);
  const [unit, unitName] = UNITS[peak < 0.001 ? 0 : 1] as [number, string];
  const label = (value: number): string => value.toLocaleString("en", { maximumSignificantDigits: value < 10 ? 2 : 3 });

  function barOf(term: string, period: string, sum: FrequencyRow | undefined): Bar {
    if (!sum) return { period, value: undefined, title: `${period}: no pages` };
    const where = `${counted(sum.all_words, "word")}, on ${figure(sum.pages)} of ${counted(sum.all_pages, "page")}`;
    return { period, value: shareOf(sum) * unit, title: `${term}, ${period}: ${counted(sum.hits, "hit")} in ${where}` };
  }

  const periods = periodsOf(rows);
  const panels = Array.from(terms, ([name, sums]) => ({
    name,
    bars: periods.map((period) => barOf(name, period, sums.get(period))),
  }));
  const hasGaps = panels.some(({ bars }) => bars.some(({ value }) => value === undefined));
  const top = peak * unit || 1;
  const magnitude = 10 ** Math.floor(Math.log10(top));
  return barPanelsSvg({
    title: TITLE,
    subtitle: `Hits per ${unitName} words${hasGaps ? ". A shaded period has no pages" : ""}`,
    ifEmpty: "No pages were read.",
    panels,
    across: panels.length > 4 ? 2 : 1,
    plotWidth: panels.length > 4 ? 400 : 640,
    most: magnitude * ([1, 2, 3, 4, 6, 8].find((step) => step * magnitude >= top) ?? 10),
    label,
  });
}
