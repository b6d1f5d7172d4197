// The selector builder's preview: a scrape tried on a sample of the pages, and the command that runs it on all.
import { isoDate, parsePeriod } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { flawError } from "../../model/flaws.js";
import { type Column, rowsOf } from "../../model/rows.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { listOf, oneOf } from "../../run/settings.js";
import {
  columnsOf,
  type FieldMatches,
  type FieldOptions,
  parseFields,
  planOf,
  type ScrapePlan,
} from "../scrape/plan.js";
import { asPage } from "./captures.js";
import type { CaptureRef, CaptureSource } from "./source.js";

const SAMPLE = 200;
/** How much of a page's rows and values the screen gets. The download has them whole. */
const [ROWS_SHOWN, CHARACTERS_SHOWN] = [5, 300];

/** A scrape that the user is still building. */
export interface ScrapeDraft {
  /** As `-f` takes them: `title=h1`. */
  fields: string[];
  optional: string[];
  each?: string;
  /** The pages to read: those of `url`, those that start with it, or all. */
  scope: "exact" | "prefix" | "all";
  url: string;
}

export function scopeOf(text: string): ScrapeDraft["scope"] {
  return oneOf("The scope", text, ["exact", "prefix", "all"]);
}

/** What `scrape --recipe` reads. It names no input, so it serves for other collections and for live pages too. */
function recipeOf({ fields, each, optional }: ScrapeDraft): FieldOptions & { version: 1 } {
  return {
    version: 1,
    fields: parseFields(fields),
    each: each || undefined,
    optional: optional[0] ? optional : undefined,
  };
}

/** One word for a POSIX shell. zsh gives a meaning to a word that starts with `=`. */
const quoted = (word: string): string =>
  /^[\w/.-][\w/.:=,+@%-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function commandLine(words: string[]): string {
  // A terminal acts on these while the command is pasted, whatever the quotes.
  if (words.some((word) => /\p{Cc}/u.test(word)))
    throw new UsageError("A field or path holds a control character. Take it out.");
  return ["backtrawl", ...words].map(quoted).join(" ");
}

function listingOf(source: CaptureSource, draft: ScrapeDraft): string[] {
  const { inputs, options } = source.reading(draft);
  const flags = Object.entries(options).flatMap(([name, value]) =>
    listOf(value).flatMap((one) => [`--${name.replace("userAgent", "user-agent")}`, String(one)]),
  );
  return [...inputs, ...flags];
}

/** The command that scrapes all pages in scope. `otherTypes` are those in scope besides HTML; one may be empty. */
function commandOf(source: CaptureSource, draft: ScrapeDraft, otherTypes: string[]): string {
  const scrape = (inputs: string[]): string =>
    commandLine([
      ...["scrape", ...inputs],
      ...(draft.each ? ["--each", draft.each] : []),
      ...draft.fields.flatMap((field) => ["-f", field]),
      ...draft.optional.flatMap((name) => ["--optional", name]),
      ...["-o", "scraped.csv"],
    ]);
  if ((draft.scope === "all" && source.collections) || !otherTypes.some(Boolean))
    return scrape(listingOf(source, draft));
  // From a listing, `scrape` would count each image as a page that failed.
  const types = `text/html,application/xhtml+xml${otherTypes.includes("") ? ",unk" : ""}`;
  const pages = commandLine(["mementos", ...listingOf(source, draft), "--mime", types]);
  return `${pages} | ${scrape(["-"])}`;
}

/** What `scrape` makes of one capture. */
export interface TriedPage {
  url: string;
  date: string;
  /** A value per field; null where nothing matched. */
  rows: (string | null)[][];
  rowCount: number;
  /** For each field, whether it matched in any row. */
  matched: boolean[];
  /** Why it gave no values, or what is wrong with the page that gave them. */
  error?: string;
}

export interface SelectorTrial {
  names: string[];
  /** The pages in scope, of which `pages` are all or a sample. */
  total: number;
  pages: TriedPage[];
  command: string;
  recipe: FieldOptions;
}

async function* tryOn(
  source: CaptureSource,
  refs: CaptureRef[],
  plan: ScrapePlan,
  signal?: AbortSignal,
): AsyncGenerator<TriedPage> {
  for (const ref of refs) {
    const page = { url: ref.url, date: isoDate(parsePeriod(ref.at).start) };
    try {
      const capture = await asPage(await source.open(ref, { signal }));
      // It has no type, and turns out to be no page.
      if (!capture) continue;
      const { batch, note, flaw } = await source.selectors.run("scrape", capture, plan, signal);
      const rows = [...rowsOf(batch, columnsOf(plan))].map((row) =>
        plan.names.map((name) => row[name] as string | null),
      );
      const matched = plan.names.map((name) => !(note as FieldMatches).missing.includes(name));
      yield {
        ...page,
        url: capture.url,
        rows,
        rowCount: rows.length,
        matched,
        error: flawError(capture.flaws, flaw)?.message,
      };
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      yield { ...page, rows: [plan.names.map(() => null)], rowCount: 1, matched: [], error: error.message };
    }
  }
}

/** With every field required, `scrape`'s note on a page names each one that didn't match. */
const strictPlan = (draft: ScrapeDraft): Promise<ScrapePlan> => planOf({ ...recipeOf(draft), optional: [] });

function shortened(page: TriedPage): TriedPage {
  const cut = (value: string | null): string | null =>
    value && value.length > CHARACTERS_SHOWN ? `${value.slice(0, CHARACTERS_SHOWN)}…` : value;
  return { ...page, rows: page.rows.slice(0, ROWS_SHOWN).map((row) => row.map(cut)) };
}

/** Each field's first value in one capture. */
export async function valuesIn(
  source: CaptureSource,
  ref: CaptureRef,
  draft: ScrapeDraft,
  signal?: AbortSignal,
): Promise<[name: string, value: string | null][]> {
  const plan = await strictPlan(draft);
  const { value: page } = await tryOn(source, [ref], plan, signal).next();
  const rows = page ? shortened(page).rows : [];
  return plan.names.map((name, at) => [name, rows.find((row) => row[at])?.[at] ?? null]);
}

/** Runs `scrape`'s own work on a sample of the captures, in order of time. */
export async function trial(source: CaptureSource, draft: ScrapeDraft, signal?: AbortSignal): Promise<SelectorTrial> {
  const plan = await strictPlan(draft);
  const { total, otherTypes, refs } = await source.sample(draft, SAMPLE, { signal });
  const command = commandOf(source, draft, otherTypes);
  const pages: TriedPage[] = [];
  for await (const page of tryOn(source, refs, plan, signal)) pages.push(shortened(page));
  return { names: plan.names, total: total - (refs.length - pages.length), pages, command, recipe: recipeOf(draft) };
}

/** The same sample as a table. */
export async function trialRows(
  source: CaptureSource,
  draft: ScrapeDraft,
  signal?: AbortSignal,
): Promise<Rows<object>> {
  const plan = await strictPlan(draft);
  const columns: Column[] = ["url", "date", ...plan.names, "error"].map((name) => ({ name }));
  return summaryRows(columns, { signal }, async function* () {
    const { refs } = await source.sample(draft, SAMPLE, { signal });
    for await (const { url, date, rows, error } of tryOn(source, refs, plan, signal)) {
      for (const row of rows)
        yield { url, date, ...Object.fromEntries(plan.names.map((name, at) => [name, row[at]])), error };
    }
  });
}
