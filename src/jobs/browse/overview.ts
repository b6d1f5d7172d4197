import type { Totals } from "../../collection/totals.js";
import { DAY } from "../../model/dates.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { oneOf } from "../../run/settings.js";
import type { By } from "../link-counts/periods.js";
import type { Holdings, Source } from "./holdings.js";

const FAILURES_SHOWN = 20;

export interface Overview extends Totals {
  sources: Source[];
  files: number;
  damaged: number;
  /** The messages of the first damaged records. */
  damage: string[];
}

/** What the holdings come to. It reads no capture, so it is instant at any size. */
export function overview({ sources, files, failures, urls }: Holdings): Overview {
  const damage = failures.slice(0, FAILURES_SHOWN).map(({ error }) => error.message);
  return { ...urls.totals, sources, files: files.length, damaged: failures.length, damage };
}

/** One of the overview's counts as a table. */
export function captureCounts({ urls }: Holdings, by: string): Rows<Record<string, string | number>> {
  const name = oneOf("by", by, ["day", "host", "type", "status"]);
  return summaryRows([{ name }, { name: "captures", type: "integer" }], {}, async function* () {
    for (const [value, captures] of urls.totals.by[name]) yield { [name]: value, captures };
  });
}

/** The period that was asked for, or else one that suits the holdings' span of time. */
export function periodFor({ urls }: Holdings, asked: string | null): By {
  const days = urls.totals.by.day;
  const span = (Date.parse(days.at(-1)?.[0] ?? "") - Date.parse(days[0]?.[0] ?? "")) / DAY;
  return oneOf("by", asked ?? (span > 4 * 365 ? "year" : span > 45 ? "month" : "day"), ["year", "month", "day"]);
}
