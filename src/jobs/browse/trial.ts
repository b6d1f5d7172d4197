// The selector builder's preview: a scrape tried on a sample of the pages.
import { isoDate, parsePeriod } from "../../model/dates.js";
import { costsOneInput } from "../../model/failures.js";
import { type Column, rowsOf } from "../../model/rows.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { scrape } from "../scrape/index.js";
import { columnsOf, type FieldMatches, planOf, type ScrapePlan } from "../scrape/plan.js";
import { asPage, openPage } from "./captures.js";
import { commandOf, fieldOptionsOf, isListed, jobOf, recipeOf, type ScrapeDraft } from "./draft.js";
import type { SampledPage, SampledPages } from "./sampled-pages.js";
import type { CaptureRef, CaptureSource } from "./source.js";

/** How much of a page's rows and values the table on the screen gets. */
const [ROWS_SHOWN, CHARACTERS_SHOWN] = [5, 300];

type FieldValue = string | null;

/** A field gives a value in some row, or matches only what is empty, or matches nothing. */
type FieldOutcome = "value" | "empty" | "missing";

/** What `scrape` makes of one capture. */
export interface TriedPage {
  url: string;
  date: string;
  nth?: number;
  /** A value per field; null where there is none. */
  rows: FieldValue[][];
  rowCount: number;
  /** Whether `rows` leaves out some rows, or the ends of values. */
  isShortened?: boolean;
  /** For each field. Empty for a page that can't be read. */
  outcomes: FieldOutcome[];
  /** For each field, the rows in which it has a value. */
  filled: number[];
  /** Why it gave no values, or what is wrong with the page that gave them. */
  error?: string;
}

export interface SelectorTrial extends Pick<SampledPages, "total" | "hasMore"> {
  names: string[];
  pages: TriedPage[];
  command: string;
  recipe: ReturnType<typeof recipeOf>;
}

type ScrapedRow = Record<string, unknown>;

function triedPage({ names }: ScrapePlan, scraped: ScrapedRow[], missing?: string[]): TriedPage {
  const { url, date, error } = scraped[0] as { url: string; date: string; error: FieldValue };
  const rows = scraped.map((row) => names.map((name) => row[name]?.toString() ?? null));
  const filled = names.map((_, column) => rows.filter((row) => row[column]).length);
  const outcomes = names.map((name, column): FieldOutcome => {
    return filled[column] ? "value" : (missing?.includes(name) ?? true) ? "missing" : "empty";
  });
  const isUnread = error && !missing && !filled.some(Boolean);
  return {
    url,
    date,
    rows,
    rowCount: rows.length,
    outcomes: isUnread ? [] : outcomes,
    filled,
    error: error ?? undefined,
  };
}

/** The rows of the page that a capture sends its reader on to. Only `scrape` itself knows all of that way. */
async function onwardRows(
  source: CaptureSource,
  { url, at }: CaptureRef,
  draft: ScrapeDraft,
  signal?: AbortSignal,
): Promise<ScrapedRow[]> {
  const { inputs, pages, fields } = jobOf(source, { ...draft, scope: "exact", url }, { otherTypes: [] });
  const options = { ...pages, ...fields, from: undefined, to: undefined, per: undefined, pick: undefined, at };
  const rows: ScrapedRow[] = [];
  for await (const row of scrape(inputs, { ...options, keepGoing: true, threads: 1, signal, onFailure() {} }))
    rows.push(row);
  return rows;
}

/** With every field required, `scrape`'s note on a page names each one that didn't match. */
const strictPlan = (draft: ScrapeDraft): Promise<ScrapePlan> => planOf({ ...fieldOptionsOf(draft), optional: [] });

async function* tryOn(
  source: CaptureSource,
  pages: SampledPage[],
  draft: ScrapeDraft,
  plan: ScrapePlan,
  signal?: AbortSignal,
): AsyncGenerator<TriedPage> {
  // Each record of a file is a page of its own, and what is none is passed over. A listing accounts for all it lists.
  const mayLeadOn = isListed(source, draft);
  for (const { ref, open } of pages) {
    const failed = (error: string): TriedPage => ({
      ...triedPage(plan, [{ url: ref.url, date: isoDate(parsePeriod(ref.at).start), error }]),
      nth: ref.nth,
    });
    try {
      const capture = await open();
      if (!capture) {
        if (mayLeadOn) yield failed("It is a file, not an HTML page.");
        continue;
      }
      // The frame of a drawn page is no page of its own.
      if (capture.neededBy && !mayLeadOn) continue;
      const made = await source.selectors.run("scrape", capture, { plan, mayLeadOn }, signal);
      if (!made) yield triedPage(plan, await onwardRows(source, ref, draft, signal));
      else {
        const rows = [...rowsOf(made.batch, columnsOf(plan))];
        yield { ...triedPage(plan, rows, (made.note as FieldMatches).missing), nth: ref.nth };
      }
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      yield failed(error.message);
    }
  }
}

function shortened(page: TriedPage): TriedPage {
  const cut = (value: FieldValue): FieldValue =>
    value && value.length > CHARACTERS_SHOWN ? `${value.slice(0, CHARACTERS_SHOWN)}…` : value;
  const rows = page.rows.slice(0, ROWS_SHOWN);
  const isShortened = rows.length < page.rowCount || rows.flat().some((value) => cut(value) !== value);
  return { ...page, rows: rows.map((row) => row.map(cut)), isShortened };
}

/** Each field's first value in one capture, whole. */
export async function valuesIn(
  source: CaptureSource,
  ref: CaptureRef,
  draft: ScrapeDraft,
  signal?: AbortSignal,
): Promise<{ name: string; value: FieldValue; outcome: FieldOutcome; filled: number; rows: number }[]> {
  const plan = await strictPlan(draft);
  const capture = await openPage(source, ref, { signal });
  const made = await source.selectors.run("scrape", capture, { plan, mayLeadOn: false }, signal);
  if (!made) return [];
  const page = triedPage(plan, [...rowsOf(made.batch, columnsOf(plan))], (made.note as FieldMatches).missing);
  return plan.names.map((name, at) => ({
    name,
    value: page.rows.find((row) => row[at])?.[at] ?? null,
    outcome: page.outcomes[at] ?? "missing",
    filled: page.filled[at] ?? 0,
    rows: page.rowCount,
  }));
}

/** One page of the preview with all its rows, and their values whole. */
export async function wholePage(
  source: CaptureSource,
  ref: CaptureRef,
  draft: ScrapeDraft,
  signal?: AbortSignal,
): Promise<TriedPage | null> {
  const page = { ref, open: async () => asPage(await source.open(ref, { signal })) };
  return (await tryOn(source, [page], draft, await strictPlan(draft), signal).next()).value ?? null;
}

/** Runs `scrape`'s own work on the sample, in order of time. */
export async function trial(
  source: CaptureSource,
  draft: ScrapeDraft,
  sample: SampledPages,
  signal?: AbortSignal,
): Promise<SelectorTrial> {
  const plan = await strictPlan(draft);
  const job = jobOf(source, draft, sample);
  const command = commandOf(job);
  const pages: TriedPage[] = [];
  for await (const page of tryOn(source, sample.pages, draft, plan, signal)) pages.push(shortened(page));
  const total = sample.total - (sample.pages.length - pages.length);
  return { names: plan.names, total, hasMore: sample.hasMore, pages, command, recipe: recipeOf(job) };
}

/** The same sample as a table. */
export async function trialRows(
  source: CaptureSource,
  draft: ScrapeDraft,
  sample: SampledPages,
  signal?: AbortSignal,
): Promise<Rows<object>> {
  const plan = await strictPlan(draft);
  const columns: Column[] = ["url", "date", ...plan.names, "error"].map((name) => ({ name }));
  return summaryRows(columns, { signal }, async function* () {
    for await (const { url, date, rows, error } of tryOn(source, sample.pages, draft, plan, signal)) {
      for (const row of rows)
        yield { url, date, ...Object.fromEntries(plan.names.map((name, at) => [name, row[at]])), error };
    }
  });
}
