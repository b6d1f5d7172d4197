// The selectors that could serve a pick: which fit in its own page, and how well they fit in another.

import { isHyperlink } from "../../../formats/html/fields/link.js";
import { joinedValue } from "../../../formats/html/fields/matches.js";
import { textOf } from "../../../formats/html/text.js";
import { attributeOf, type Element, elementsIn, isElement, type Parent } from "../../../formats/html/tree.js";
import { UsageError } from "../../../model/errors.js";
import { type Aim, type AimKind, aimsAt, type Goal, goalOf } from "./aims.js";
import { bodySelectors } from "./body.js";
import {
  type Candidate,
  exclusionsOf,
  groupSelectors,
  isSpecific,
  lineageOf,
  POSITIONAL,
  pathsFromOutside,
  selectorsFor,
  without,
} from "./candidates.js";
import { likenessOf, rowAround } from "./likeness.js";
import type { SearchedPage } from "./searched-page.js";
import { BYLINE_LENGTH } from "./story-parts.js";

/** For each aim: the candidates that are tried in the page, and those that go on to the other pages. */
const [MOST_TRIED, MOST_KEPT] = [400, 40];
/** How far below the best a selector may fit in the picked page, and still win by the others. */
const SLACK: Record<AimKind, number> = { text: 0.05, authors: 0.16, one: 0, alike: 0.1, rows: 0.15 };
const CONTAINERS_TRIED = 12;
const CHARACTERS_SHOWN = 300;
/** What a unit of cost is worth in fit. A text's fit moves by hundredths, and that of a single value by halves. */
const COST_WEIGHT: Record<AimKind, number> = { text: 0.003, authors: 0.012, one: 0.02, alike: 0.015, rows: 0.015 };

export interface PickedElement {
  /** The number that the replayed page gives the element. */
  element: number;
  /** The selector of the containers, if fields are looked up inside such. */
  each?: string;
  /** Whether the selector is for those containers. */
  container?: boolean;
  /** Whether the user has widened or narrowed the pick, and so means this very element. */
  exact?: boolean;
  /** Whether it may lie outside the containers, and then gives every row the same value. */
  anywhere?: boolean;
  /** The field's other selectors, if it is to be an alternative. It needs to hold only where they give nothing. */
  besides?: string[];
  /** More selectors to try for its likeliest meaning, as other pages have called for. */
  also?: Candidate[];
}

/** What a selector gives. The last three take an address or a date from the element's markup. */
type Meaning = AimKind | "link" | "image" | "date";

export interface PageSuggestion {
  selector: string;
  means: Meaning;
  /** The number of the element that it was made for. */
  element: number;
  /** Whether that is a heading, or lies in one. */
  isHeading: boolean;
  /** In this page, or in the element's container. */
  matches: number;
  /** The start of what it gives there. */
  value: string;
}

interface Fitting extends Candidate {
  fit: number;
}

/** The selectors that serve one aim in the picked page. Each comes with its forms: the text, the link and so on. */
export interface Shortlist {
  aim: Aim;
  /** `penalty` is what its cost takes off its fit. */
  entries: (Fitting & { penalty: number; isPositional: boolean; forms: PageSuggestion[] })[];
}

const isOutside = (element: Element, scope: Parent): boolean => isElement(scope) && !lineageOf(element).includes(scope);

/** The added cost of taking many elements by bare tags, which the next page may use for anything. */
function vaguenessOf(selector: string, kind: AimKind): number {
  const isVague = !isSpecific(selector) || / (div|span)(:not\(.*\))?$/.test(selector);
  return isVague ? { text: 20, alike: 5, rows: 3, authors: 0, one: 0 }[kind] : 0;
}

/** The selector with one or two ways of leaving out the matches that do harm. */
function narrowed(candidate: Candidate, matches: Element[], goal: Goal): Candidate[] {
  const harms = matches.slice(0, 400).map((match): [Element, number] => [match, goal.harm(match)]);
  const wanted = harms.filter(([, harm]) => harm === 0).map(([match]) => match);
  const exclusions =
    wanted.length > 0
      ? exclusionsOf(
          harms.filter(([, harm]) => harm > 0),
          wanted,
        )
      : [];
  return exclusions.slice(0, 2).map((exclusion) => without(candidate, exclusion));
}

/** The candidates that fit best in the picked page, and include the element. */
async function fitting(
  page: SearchedPage,
  scope: Parent,
  element: Element,
  kind: AimKind,
  goal: Goal,
  also: Candidate[],
): Promise<Fitting[]> {
  const lineage = new Set<Parent>(kind === "text" || kind === "authors" ? lineageOf(element) : []).add(element);
  const results = new Map<string, Fitting & { matches: Element[]; hasPick: boolean }>();
  const worth = ({ fit, cost }: Fitting): number => fit - cost * COST_WEIGHT[kind];
  const best = (count: number, wantsPick: boolean) =>
    [...results.values()]
      .filter(({ hasPick }) => hasPick || !wantsPick)
      .sort((a, b) => worth(b) - worth(a))
      .slice(0, count);
  /** One that was narrowed from another has its vagueness in its cost already. */
  async function attempt(candidates: Candidate[], areNarrowed = false): Promise<void> {
    for (const candidate of candidates) {
      if (results.has(candidate.selector)) continue;
      const matches = await page.elements(candidate.selector, scope);
      const hasPick = matches.some((match) => lineage.has(match));
      const cost = candidate.cost + (areNarrowed || isElement(scope) ? 0 : vaguenessOf(candidate.selector, kind));
      results.set(candidate.selector, { ...candidate, cost, fit: goal.fit(matches), matches, hasPick });
    }
  }
  const own = (around: Element, most: number): Candidate[] => {
    const all = selectorsFor(around, scope);
    const named = all.filter(({ cost }) => cost < POSITIONAL).slice(0, most);
    return kind === "text" ? named : [...named, ...all.filter(({ cost }) => cost >= POSITIONAL)];
  };

  if (kind === "text") await attempt([...bodySelectors(page).slice(0, MOST_TRIED), ...own(element, 20)]);
  else if (isOutside(element, scope)) await attempt(pathsFromOutside(element));
  else await attempt(own(element, MOST_TRIED / 4));
  if (kind === "rows" || kind === "alike") await attempt(groupSelectors(element, scope));
  // Co-authors may be plain text beside the link that was clicked.
  for (const around of kind === "authors" ? lineageOf(element).slice(1, 4) : []) {
    const wider = textOf(around).length <= BYLINE_LENGTH ? own(around, 20) : [];
    await attempt(wider.map(({ selector, cost }) => ({ selector, cost: cost + 4 })));
  }
  for (let round = 0; round < 2 && kind !== "one"; round++) {
    for (const tried of best(5, false)) await attempt(narrowed(tried, tried.matches, goal), true);
  }
  if (kind === "text") {
    // A lead often stands outside the box of the rest.
    const lacking = best(Infinity, false)
      .filter(({ hasPick }) => !hasPick)
      .slice(0, 4);
    const isClean = ({ matches }: { matches: Element[] }): boolean => matches.every((match) => goal.harm(match) === 0);
    await attempt(
      selectorsFor(element, scope)
        .filter(({ cost }) => cost >= POSITIONAL)
        .slice(0, 2),
    );
    const leads = [...results.values()].filter((tried) => tried.hasPick && isClean(tried));
    for (const lead of leads.sort((a, b) => a.cost - b.cost).slice(0, 3))
      await attempt(
        lacking.map((rest) => ({ selector: `${lead.selector}, ${rest.selector}`, cost: lead.cost + rest.cost })),
      );
  }
  await attempt(also, true);
  const all = best(Infinity, true);
  const top = Math.max(...all.map(({ fit }) => fit));
  const good = all.filter(({ fit }) => fit >= top - SLACK[kind]);
  // These cost more, and show their worth only in other pages.
  const isReserve = ({ selector }: Candidate): boolean =>
    selector.includes(":first-of-type") || also.some((one) => one.selector === selector);
  return [
    ...good.slice(0, MOST_KEPT),
    ...good
      .slice(MOST_KEPT)
      .filter(isReserve)
      .slice(0, MOST_KEPT / 2),
  ].map(({ selector, cost, fit }) => ({ selector, cost, fit }));
}

/** The endings that take something else than the text from an element. */
function endingsFor(element: Element, kind: AimKind): [Meaning, string][] {
  if (kind === "text" || kind === "rows") return [];
  if (element.tagName === "img") return [["image", "::link"]];
  const endings: [Meaning, string][] = attributeOf(element, "datetime") ? [["date", "::attr(datetime)"]] : [];
  const hasLink = lineageOf(element).some(isHyperlink) || elementsIn(element, isHyperlink).length > 0;
  return hasLink ? [...endings, ["link", "::link"]] : endings;
}

/** For each thing that the pick may mean, the selectors that give it in this page. */
export async function shortlists(page: SearchedPage, pick: PickedElement): Promise<Shortlist[]> {
  const elements = elementsIn(page.document);
  const picked = elements[pick.element];
  if (!picked) throw new UsageError("The page has no such element. Reload it.");
  const scopes = new Set(await page.scopes(pick.container ? undefined : pick.each));
  const around = [...lineageOf(picked), page.document].find((around) => scopes.has(around));
  const [scope = around] = around || !pick.anywhere ? [] : scopes;
  if (!scope) throw new UsageError("That element lies outside the containers that make the rows. Pick one inside.");
  let aims: [AimKind, Element][];
  if (pick.container) aims = [["rows", pick.exact ? picked : rowAround(picked, scope)]];
  else if (!around) aims = [["one", picked]];
  else aims = aimsAt(picked, page, scope).filter(([kind]) => !pick.exact || kind === "one" || kind === "alike");
  const lists: Shortlist[] = [];
  for (const [kind, element] of aims) {
    const aim = { kind, like: likenessOf(element) };
    const isHeading = lineageOf(element).some(({ tagName }) => /^h[1-4]$/.test(tagName));
    const subject = { element: elements.indexOf(element), isHeading };
    const entries: Shortlist["entries"] = [];
    const also = (lists.length === 0 && pick.also) || [];
    for (const entry of await fitting(page, scope, element, kind, goalOf(aim, page, scope, element), also)) {
      const forms: PageSuggestion[] = [];
      for (const [means, ending] of [[kind, ""] as const, ...(around ? endingsFor(element, kind) : [])]) {
        const selector = entry.selector + ending;
        const matches = await page.matches(selector, scope);
        const value = joinedValue(matches.slice(0, 20), false).slice(0, CHARACTERS_SHOWN);
        if (value || !ending) forms.push({ selector, means, ...subject, matches: matches.length, value });
      }
      // An image, or a link around one, has no text to give.
      const useful = forms.length > 1 ? forms.filter(({ value }) => value) : forms;
      const [penalty, isPositional] = [entry.cost * COST_WEIGHT[kind], entry.cost >= POSITIONAL];
      entries.push({ ...entry, penalty, isPositional, forms: useful });
    }
    lists.push({ aim, entries });
  }
  return lists;
}

/** The selectors of each shortlist, to try on another page. */
export interface SelectorsToTry {
  each: string | undefined;
  besides: string[];
  lists: { aim: Aim; candidates: Candidate[] }[];
}

export interface PageFits {
  /** For each list, the fit of each selector. */
  fits: number[][];
  /** The first list's best selectors, without what they wrongly match in this page. */
  also: Candidate[];
}

/** How well each selector of each list fits in a page. Undefined for one that needs no alternative. */
export async function fitsIn(
  page: SearchedPage,
  { each, besides, lists }: SelectorsToTry,
): Promise<PageFits | undefined> {
  if (await page.firstMatch({ selectors: besides, each })) return undefined;
  const scopes = (await page.scopes(each)).slice(0, CONTAINERS_TRIED);
  const fits: number[][] = [];
  const also: Candidate[] = [];
  for (const { aim, candidates } of lists) {
    const byScope: number[][] = [];
    for (const scope of scopes) {
      const goal = goalOf(aim, page, scope);
      const inScope: number[] = [];
      for (const candidate of candidates) {
        const matches = await page.elements(candidate.selector, scope);
        const fit = goal.fit(matches);
        const isLeading = inScope.push(fit) <= 2 && fits.length === 0 && also.length < 4;
        if (isLeading && fit > 0.3 && fit < 0.98) also.push(...narrowed(candidate, matches, goal));
      }
      byScope.push(inScope);
    }
    fits.push(
      candidates.map((_, at) => byScope.reduce((sum, inScope) => sum + (inScope[at] ?? 0) / byScope.length, 0)),
    );
  }
  return { fits, also };
}
