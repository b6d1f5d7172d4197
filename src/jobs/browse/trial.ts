import { keyRanges } from "../../collection/key-ranges.js";
import { type CaptureFilter, type Place, urlReader, type Visit, visitCaptures } from "../../collection/url-search.js";
import { isSuccess } from "../../model/capture.js";
import { isoDate, parsePeriod } from "../../model/dates.js";
import { costsOneInput } from "../../model/failures.js";
import { type Column, rowsOf } from "../../model/rows.js";
import { mayBePage } from "../../read/page.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { columnsOf, type FieldOptions, planOf, type ScrapePlan } from "../scrape/plan.js";
import type { Verdict } from "../scrape/work.js";
import { asPage, type CaptureRef, openCapture } from "./captures.js";
import { commandOf, type Draft, recipeOf } from "./draft.js";
import type { Holdings } from "./holdings.js";

const SAMPLE = 200;
/** How much of a page's rows and values the screen gets. The download has them whole. */
const [ROWS_SHOWN, CHARACTERS_SHOWN] = [5, 300];

/** What `scrape` makes of one capture. */
export interface Tried {
  url: string;
  date: string;
  /** A value per field; null where nothing matched. */
  rows: (string | null)[][];
  rowCount: number;
  /** For each field, whether it matched in any row. */
  matched: boolean[];
  error?: string;
}

export interface Trial {
  names: string[];
  /** The pages in scope, of which `pages` are all or a sample. */
  total: number;
  pages: Tried[];
  command: string;
  recipe: FieldOptions;
}

interface Sample {
  /** The good captures in scope that may be pages. */
  total: number;
  /** The types of the others. Empty stands for captures with no type, which may be either. */
  otherTypes: string[];
  refs: CaptureRef[];
}

/** Up to `SAMPLE` of the pages in scope, at even steps through time from the first to the last. */
async function sampleOf({ urls }: Holdings, { url, scope }: Draft): Promise<Sample> {
  const keys = scope === "all" ? undefined : keyRanges(url, scope);
  const run = async (visit: Visit, type: CaptureFilter["type"] = mayBePage): Promise<void> => {
    for await (const _ of visitCaptures(urls, { keys, type, status: isSuccess }, visit));
  };
  const types = new Set<number>();
  await run(
    (_block, _line, _timestamp, _status, type) => types.add(type),
    (type) => !type || !mayBePage(type),
  );
  const dayOf = (timestamp: number): number => Math.floor(timestamp / 1e6);
  const counts = new Map<number, number>();
  await run((_block, _line, timestamp) => counts.set(dayOf(timestamp), (counts.get(dayOf(timestamp)) ?? 0) + 1));
  const ranks = new Map<number, number>();
  let total = 0;
  for (const [day, count] of [...counts].sort((a, b) => a[0] - b[0])) {
    ranks.set(day, total);
    total += count;
  }
  const wanted = new Set(Array.from({ length: SAMPLE }, (_, step) => Math.round((step * (total - 1)) / (SAMPLE - 1))));
  const picked: (Place & { timestamp: number })[] = [];
  await run((block, line, timestamp) => {
    const rank = ranks.get(dayOf(timestamp)) ?? 0;
    ranks.set(dayOf(timestamp), rank + 1);
    if (wanted.has(rank)) picked.push({ block, line, timestamp });
  });
  const urlAt = urlReader(urls);
  const refs = picked.map((place) => ({ url: urlAt(place), at: String(place.timestamp) }));
  return {
    total,
    otherTypes: [...types].map((type) => urls.types[type] ?? ""),
    refs: refs.sort((a, b) => Number(a.at) - Number(b.at)),
  };
}

async function* tryOn(
  holdings: Holdings,
  refs: CaptureRef[],
  plan: ScrapePlan,
  signal?: AbortSignal,
): AsyncGenerator<Tried> {
  for (const ref of refs) {
    const page = { url: ref.url, date: isoDate(parsePeriod(ref.at).start) };
    try {
      const capture = await asPage(await openCapture(holdings, ref));
      // It has no type, and turns out to be no page.
      if (!capture) continue;
      const { batch, note } = await holdings.selectors.run("scrape", capture, plan, signal);
      const rows = [...rowsOf(batch, columnsOf(plan))].map((row) =>
        plan.names.map((name) => row[name] as string | null),
      );
      const matched = plan.names.map((name) => !(note as Verdict).missing.includes(name));
      yield { ...page, url: capture.url, rows, rowCount: rows.length, matched };
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      yield { ...page, rows: [plan.names.map(() => null)], rowCount: 1, matched: [], error: error.message };
    }
  }
}

/** With every field required, the verdict on a page names each one that didn't match. */
const strictPlan = (draft: Draft): Promise<ScrapePlan> => planOf({ ...recipeOf(draft), optional: [] });

function shortened(page: Tried): Tried {
  const cut = (value: string | null): string | null =>
    value && value.length > CHARACTERS_SHOWN ? `${value.slice(0, CHARACTERS_SHOWN)}…` : value;
  return { ...page, rows: page.rows.slice(0, ROWS_SHOWN).map((row) => row.map(cut)) };
}

/** Each field's first value in one capture. */
export async function valuesIn(
  holdings: Holdings,
  ref: CaptureRef,
  draft: Draft,
  signal?: AbortSignal,
): Promise<[name: string, value: string | null][]> {
  const plan = await strictPlan(draft);
  const { value: page } = await tryOn(holdings, [ref], plan, signal).next();
  const rows = page ? shortened(page).rows : [];
  return plan.names.map((name, at) => [name, rows.find((row) => row[at])?.[at] ?? null]);
}

/** Runs `scrape`'s own work on a sample of the captures, in order of time. */
export async function trial(holdings: Holdings, draft: Draft, signal?: AbortSignal): Promise<Trial> {
  const plan = await strictPlan(draft);
  const { total, otherTypes, refs } = await sampleOf(holdings, draft);
  const command = commandOf(holdings, draft, otherTypes);
  const pages: Tried[] = [];
  for await (const page of tryOn(holdings, refs, plan, signal)) pages.push(shortened(page));
  return { names: plan.names, total: total - (refs.length - pages.length), pages, command, recipe: recipeOf(draft) };
}

/** The same sample as a table. */
export async function trialRows(holdings: Holdings, draft: Draft, signal?: AbortSignal): Promise<Rows<object>> {
  const plan = await strictPlan(draft);
  const columns: Column[] = ["url", "date", ...plan.names, "error"].map((name) => ({ name }));
  return summaryRows(columns, { signal }, async function* () {
    const { refs } = await sampleOf(holdings, draft);
    for await (const { url, date, rows, error } of tryOn(holdings, refs, plan, signal)) {
      for (const row of rows)
        yield { url, date, ...Object.fromEntries(plan.names.map((name, at) => [name, row[at]])), error };
    }
  });
}
