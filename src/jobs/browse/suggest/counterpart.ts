// Finds, in a page where a field no longer matches, the element that has taken the place of the one it matched before.

import { isPersonal } from "../../../formats/html/article/names.js";
import { namingOf } from "../../../formats/html/article/naming.js";
import { wordsOfName } from "../../../formats/html/article/roles.js";
import { isHidden, textOf } from "../../../formats/html/text.js";
import { type Element, elementsIn, isElement } from "../../../formats/html/tree.js";
import { aimsAt } from "./aims.js";
import { lineageOf, parentOf } from "./candidates.js";
import { likenessOf, overlap, rowAround } from "./likeness.js";
import type { SearchedPage } from "./searched-page.js";

const MOST_WEIGHED = 5000;
const LEAST_POINTS = 3.5;
const LONGEST_TEXT = 300;
/** In elements. */
const JUST_BELOW = 5;

/** What an element is like, in terms that may outlast a new design. */
interface ElementTraits {
  tag: string;
  /** The start of its text, and of the text before it in its parent, which may be a label. */
  text: string;
  label: string;
  /** The words of its names, and what they say it is for. */
  words: string[];
  roles: string[];
  isInMargin: boolean;
}

/** What a selector matched in a page where it held. */
export interface FieldTraits extends ElementTraits {
  /** The part of a story that it was, if any. */
  part: "text" | "headline" | "byline" | "dateline" | undefined;
}

function traitsOf(element: Element): ElementTraits {
  const siblings = parentOf(element)?.childNodes.filter(isElement) ?? [];
  const before = siblings.length < 50 ? siblings[siblings.indexOf(element) - 1] : undefined;
  const { markup, roles } = namingOf(element);
  return {
    tag: element.tagName,
    text: textOf(element).slice(0, LONGEST_TEXT),
    label: before ? textOf(before).slice(0, 40).replace(/ ?:$/, "") : "",
    words: wordsOfName(markup.replace(/^<.*?>/, ""))
      .split(" ")
      .filter(Boolean),
    // An `address` is how HTML marks a byline.
    roles: [...new Set(roles.map((role) => (role === "contact" ? "byline" : role)))],
    isInMargin: likenessOf(element).margin !== "",
  };
}

/** Undefined if the selectors match no element of the page. */
export async function fieldTraits(
  page: SearchedPage,
  field: { selectors: string[]; each?: string },
): Promise<(FieldTraits & { selector: string }) | undefined> {
  const match = await page.firstMatch(field);
  if (!match) return undefined;
  const { element, scope, selector } = match;
  const isAround = (part: Element | undefined): boolean =>
    part !== undefined && lineageOf(part).slice(0, 3).includes(element);
  const [[kind] = []] = aimsAt(element, page, scope);
  let part: FieldTraits["part"];
  if (isElement(scope)) part = undefined;
  else if (kind === "authors") part = "byline";
  else if (kind === "text") part = "text";
  else if (isAround(page.headline)) part = "headline";
  else if (isAround(page.dateline)) part = "dateline";
  return { ...traitsOf(element), part, selector };
}

const patternOf = (text: string): string => text.replace(/\d+/g, "0").replace(/\p{L}+/gu, "a");

function pointsOf(now: ElementTraits, before: ElementTraits): number {
  const lengths = [now.text.length, before.text.length];
  const cues: [boolean | number, number][] = [
    [now.text === before.text, 4],
    [/\d/.test(before.text) && patternOf(now.text) === patternOf(before.text), 2.5],
    [before.label.length > 2 && now.label === before.label, 3],
    [before.words.length > 0 && Math.sqrt(overlap(now.words, before.words)), 3],
    [now.roles.some((role) => before.roles.includes(role)), 2],
    [now.tag === before.tag, /^(div|span|p|a)$/.test(now.tag) ? 0.5 : 2.5],
    [now.tag !== before.tag && /^h\dh\d$/.test(now.tag + before.tag), 2.5],
    [Math.min(...lengths) / Math.max(...lengths) || 0, 1.5],
    [now.isInMargin !== before.isInMargin, -2],
  ];
  return cues.reduce((sum, [share, points]) => sum + Number(share) * points, 0);
}

/** A person's name just below the headline, which nothing marks as the author's. */
function nameBelow({ document, headline }: SearchedPage): Element | undefined {
  const elements = elementsIn(document);
  const start = headline ? elements.indexOf(headline) + 1 : elements.length;
  return elements
    .slice(start, start + JUST_BELOW)
    .find((element) => isPersonal(textOf(element)) && !lineageOf(element).some(({ tagName }) => /^h\d$/.test(tagName)));
}

/** The number of the element that is likeliest to hold what the field held, if any is likely enough. */
export async function counterpartIn(
  page: SearchedPage,
  { traits, each, container }: { traits: FieldTraits; each?: string; container?: boolean },
): Promise<number | undefined> {
  const [scope] = await page.scopes(container ? undefined : each);
  if (!scope) return undefined;
  const { part } = traits;
  let found = part === "text" ? [...page.text.main].find(({ size }) => size > 60)?.box.element : part && page[part];
  if (!found) {
    const isShown = (element: Element): boolean => lineageOf(element).length > 0 && !lineageOf(element).some(isHidden);
    const weighed = elementsIn(scope, isShown)
      .slice(0, MOST_WEIGHED)
      .filter((element) => !part || part === "headline" || element !== page.headline)
      .map((element) => ({ element, now: traitsOf(element) }))
      .filter(({ now }) => now.text !== "" || (traits.text === "" && now.tag === traits.tag))
      .map(({ element, now }) => ({ element, points: pointsOf(now, traits) }));
    const [best] = weighed.sort((a, b) => b.points - a.points);
    found = best && best.points >= LEAST_POINTS ? best.element : undefined;
  }
  if (part === "byline") found ??= nameBelow(page);
  return found && elementsIn(page.document).indexOf(container ? rowAround(found, page.document) : found);
}
