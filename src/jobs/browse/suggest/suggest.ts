// Suggests selectors: those that fit in the picked page are tried on the site's other pages, and ranked by both and by how
// plain they are. The work on each page is done in a thread.

import { toTimestamp } from "../../../model/dates.js";
import { costsOneInput } from "../../../model/failures.js";
import { openPage } from "../captures.js";
import { otherPages } from "../sampled-pages.js";
import type { CaptureRef, CaptureSource, PageScope } from "../source.js";
import { valuesIn } from "../trial.js";
import type { Candidate } from "./candidates.js";
import type { PageFits, PageSuggestion, PickedElement, Shortlist } from "./shortlist.js";

/** Where a page's head may hold what a script now writes into it. */
const DECLARED: Record<string, string> = {
  byline: 'meta[name="author"]::attr(content)',
  dateline: 'meta[property="article:published_time"]::attr(content)',
  headline: 'meta[property="og:title"]::attr(content)',
};

export interface Suggestion extends PageSuggestion {
  /** How many other pages it was tried on, and in how many of those it holds. */
  tried: number;
  holds: number;
}

const mean = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;

/** `fits` has, for each other page, the fit of each list's entries. */
function ranked(lists: Shortlist[], fits: number[][][]): Suggestion[] {
  const suggestions = lists.flatMap(({ aim, entries }, list) => {
    // A page where nothing fits is of another kind, and would only favour the vaguest selector.
    const pages = fits
      .map((page) => page[list] ?? [])
      .filter((page) => Math.max(...page) > (aim.kind === "text" ? 0.8 : 0.5));
    const scored = entries.map(({ fit, penalty, isPositional, forms }, at) => {
      const elsewhere = pages.map((page) => page[at] ?? 0);
      const record = { tried: fits.length, holds: elsewhere.filter((other) => other > 0.6).length };
      // A selector that fails one page in ten is a bad one, so the worst page counts for more.
      const worth = 0.75 * mean([fit, ...elsewhere]) + 0.25 * Math.min(fit, ...elsewhere) - penalty;
      return { worth, isPositional, forms: forms.map((form) => ({ ...form, ...record })) };
    });
    // Where a named element is missing, another has its place. So to match more often says nothing for counting places.
    const isLastResort = ({ isPositional }: { isPositional: boolean }): number =>
      Number(isPositional && aim.kind === "one");
    const [first, ...others] = scored.sort((a, b) => isLastResort(a) - isLastResort(b) || b.worth - a.worth);
    if (!first || (list > 0 && aim.kind === "alike" && (first.forms[0]?.matches ?? 0) < 2)) return [];
    const second = list === 0 ? others.find(({ isPositional }) => !isPositional) : undefined;
    return [...first.forms, ...(second?.forms.slice(0, 1) ?? [])];
  });
  const repeats = (one: Suggestion, other: Suggestion): boolean =>
    one.selector === other.selector ||
    (one.selector.includes("::") && one.means === other.means && one.value === other.value);
  return suggestions.filter((one, at) => !suggestions.slice(0, at).some((other) => repeats(one, other)));
}

/** Selectors for a picked element, the best first. */
export async function suggest(
  source: CaptureSource,
  ref: CaptureRef,
  pick: PickedElement,
  scope: PageScope,
  signal?: AbortSignal,
): Promise<Suggestion[]> {
  const { selectors } = source;
  const own = await openPage(source, ref, { signal });
  const others = await otherPages(source, { url: own.url, at: toTimestamp(own.date) }, scope, signal);
  async function tryAll(also: Candidate[]): Promise<[Shortlist[], PageFits[]]> {
    const lists = await selectors.run("shortlists", own, { ...pick, also }, signal);
    const toTry = {
      each: pick.container ? undefined : pick.each,
      besides: pick.besides ?? [],
      lists: lists.map(({ aim, entries }) => ({
        aim,
        candidates: entries.map(({ selector, cost }) => ({ selector, cost })),
      })),
    };
    const results: PageFits[] = [];
    for (const other of others) {
      try {
        const page = await other.open();
        const result = page && (await selectors.run("fits", page, toTry, signal));
        if (result) results.push(result);
      } catch (error) {
        // The preview names the pages that can't be read.
        if (!costsOneInput(error)) throw error;
      }
    }
    return [lists, results];
  }
  const first = await tryAll([]);
  const also = [...new Map(first[1].flatMap((page) => page.also).map((one) => [one.selector, one])).values()];
  const [lists, results] = also.length > 0 ? await tryAll(also) : first;
  return ranked(
    lists,
    results.map(({ fits }) => fits),
  );
}

/** A field, or with `container` the selector of the rows, that matched in one page and gives nothing in another. */
interface LostField {
  selectors: string[];
  each?: string;
  container: boolean;
}

/** A selector that gives in the page `lacking` what the field gave in the page `matched`, and its value there. */
export async function alternative(
  source: CaptureSource,
  { selectors: own, each, container }: LostField,
  matched: CaptureRef,
  lacking: CaptureRef,
  scope: PageScope,
  signal?: AbortSignal,
): Promise<{ selector: string; value: string } | null> {
  const { selectors } = source;
  const traits = await selectors.run(
    "traits",
    await openPage(source, matched, { signal }),
    { selectors: own, each },
    signal,
  );
  if (!traits) return null;
  const page = await openPage(source, lacking, { signal });
  const element = await selectors.run("counterpart", page, { traits, each, container }, signal);
  const [best] =
    element === undefined
      ? []
      : await suggest(source, lacking, { element, each, container, besides: own }, scope, signal);
  if (container) return best && !own.includes(best.selector) ? best : null;
  const bare = best?.selector.replace(/::.*/, "");
  const [ending = ""] = /::(link|attr\(.*\))$/.exec(traits.selector) ?? [];
  const tries = [bare && bare + ending, traits.part === "dateline" && bare, DECLARED[traits.part ?? ""]];
  for (const selector of tries) {
    if (!selector || own.includes(selector)) continue;
    const draft = { ...scope, each, fields: [`value=${selector}`], optional: [] };
    const [found] = await valuesIn(source, lacking, draft, signal);
    if (found?.value) return { selector, value: found.value.slice(0, 300) };
  }
  return null;
}
