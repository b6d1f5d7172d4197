import { encodingNamed } from "../../formats/html/encoding.js";
import { termsOf } from "../../formats/terms/matcher.js";
import { UsageError } from "../../model/errors.js";
import type { PatternOptions, Patterns } from "../../model/patterns.js";
import type { By } from "../../model/periods.js";
import type { Column } from "../../model/rows.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Job } from "../../run/job.js";
import type { ReadOptions, RenderOptions, ViaOptions } from "../../run/options.js";
import { CHART_FORMATS, formatAmong } from "../../run/output/summary.js";
import { pageEngine } from "../../run/page-engine.js";
import { type Rows, runJob } from "../../run/rows.js";
import { viaOf, wholeNumber } from "../../run/settings.js";
import type { SearchPlan } from "./work.js";

export interface SearchOptions extends ReadOptions, RenderOptions, ViaOptions, PatternOptions {
  /** A whole word or phrase, or several, in any letter case. `*` stands for the rest of a word. A `RegExp` is taken as one. */
  term: Patterns;
  /** Takes every term as a regular expression. */
  regex?: boolean;
  /** The most characters to give on each side of a hit. Default: 60. */
  context?: number;
  /** Looks only in each page's main text. */
  article?: boolean;
  /** Gives counts for each period, in place of the hits. */
  by?: By;
  /** Reads every page in this encoding, whatever it declares. */
  encoding?: string;
}

export type HitRow = {
  url: string;
  /** Null for a saved page. */
  date: string | null;
  read_from: string;
  /** As it was given. */
  term: string;
  /** The three are one stretch of the page's text. */
  before: string;
  match: string;
  after: string;
};

export const HIT_COLUMNS: Column[] = ["url", "date", "read_from", "term", "before", "match", "after"].map((name) => ({
  name,
}));
export const DEFAULT_CONTEXT = 60;
const LONGEST_CONTEXT = 10_000;

/** Checks the options that decide what is found. */
export function searchPlanOf(options: SearchOptions, flag = "-e"): SearchPlan {
  const terms = termsOf(flag, options.term, options);
  if (terms.length === 0) throw new UsageError("Say what to look for, as in -e 'climate change'.");
  const encoding = options.encoding === undefined ? undefined : encodingNamed(options.encoding);
  return { terms, article: options.article ?? false, encoding };
}

export function searchJob(plan: SearchPlan, columns: Column[], options: SearchOptions): Job {
  const via = viaOf(options);
  return {
    name: "search",
    want: "pages",
    reads: "documents",
    columns,
    fixed: { ...plan, via },
    pageByPage: Boolean(via),
    engine: pageEngine(new URL("./work.js", import.meta.url), plan, { via, followsOnward: true }),
  };
}

export function passages(inputs: Inputs, options: SearchOptions): Rows<HitRow> {
  const rows = runJob<HitRow>(inputs, options, () => {
    const context = wholeNumber("--context", options.context ?? DEFAULT_CONTEXT, 0);
    if (context > LONGEST_CONTEXT) {
      throw new UsageError(`--context may be ${LONGEST_CONTEXT} at most. For whole pages, use scrape --containing.`);
    }
    return searchJob({ ...searchPlanOf(options), context }, HIT_COLUMNS, options);
  });
  const { writeTo } = rows;
  rows.writeTo = async (output, how) => {
    if (formatAmong(CHART_FORMATS, output, how?.format))
      throw new UsageError("A chart shows counts. Add --by, as in --by year.");
    return writeTo(output, how);
  };
  return rows;
}
