// A story's headline. The titles that a page declares mostly have the site's name in them, and an `h1` may be nothing
// else, so each is checked against the other.

import { attributeOf } from "../tree.js";
import { collapse } from "../visibility.js";
import { anyOf, pointsFor } from "./cues.js";
import type { Declarations } from "./declarations.js";
import { encloses, lengthOf, type Outline, type TextBox } from "./outline.js";
import { FOR_SCREEN_READERS } from "./roles.js";

const SEPARATOR = /( [–—·•»«›>~/-]+ | ?[|│｜] ?| ::? |(?<=\p{Script=Han})[_-]{1,2}(?=\p{Script=Han}))/u;
/** Unlike a dash, these are hardly ever a part of a headline. */
const BAR = /[|│｜]| » | :: /;
const MAX_LENGTH = 300;
/** The most headings that are weighed. */
const MAX_HEADINGS = 300;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/\p{Script=Han}|[\p{L}\p{N}]+/gu) ?? [];

/** The share of their words that two texts have in common. */
function likeness(one: Set<string>, other: Set<string>): number {
  let shared = 0;
  for (const word of one) if (other.has(word)) shared++;
  return shared && (2 * shared) / (one.size + other.size);
}

/** `Story - Site` as `Story`. Of the parts between bars the first is the story's, unless another is much longer. */
function withoutSite(title: string, declared: Declarations): string {
  const pieces = title.slice(0, 2 * MAX_LENGTH).split(SEPARATOR);
  const isSite = (part = ""): boolean => !part.trim() || declared.isSiteName(part);
  while (pieces.length > 1 && isSite(pieces.at(-1))) pieces.splice(-2);
  while (pieces.length > 1 && isSite(pieces[0])) pieces.splice(0, 2);
  const parts = pieces.join("").split(BAR);
  return parts.reduce((best, part) => (part.length > 1.5 * best.length ? part : best)).trim();
}

/** The declared titles that aren't just the site's name, surest first. */
function declaredTitles(declared: Declarations): string[] {
  const firstOf = (name: string): string | undefined => declared.meta(name)[0];
  const titles = [
    ...["citation_title", "og:title", "twitter:title"].map(firstOf),
    declared.linkedData("headline")[0],
    ...["dc.title", "title"].map(firstOf),
    declared.tabTitle,
  ];
  return titles
    .map((title = "") => withoutSite(title, declared))
    .filter((title) => title && !declared.isSiteName(title));
}

const HEADING_POINTS = new Map(Object.entries({ h1: 4, h2: 1.5, h3: 0.5, h4: 0, h5: 0, h6: 0 }));
const SITE_TITLE = /\b(?:(?:site|blog) ?(?:title|name|description)|logo|brand\w*|masthead)\b/;
const UNSEEN = new RegExp(String.raw`${FOR_SCREEN_READERS.source}|\b(?:invisible|hidden|offscreen)\b`);
const HOME_PAGE = /^(?:(?:https?:)?\/\/[^/?#]+)?(?:\/(?:index\.\w+)?)?$/;
/** The points for having just the words of a declared title. */
const ECHO_POINTS = 6;
/** A heading with fewer points is a section's or the site's. */
const ENOUGH_POINTS = 3.5;

/** Whether one of the next few lines is long. */
function hasProseAfter({ text }: Outline, { end }: TextBox): boolean {
  const after = text.slice(end, end + 600);
  for (let line = 0, start = 0; line < 15 && start < after.length; line++) {
    const next = after.indexOf("\n", start) + 1 || after.length + 1;
    if (next - start > 150) return true;
    start = next;
  }
  return false;
}

/** What its markup and its place say for an element being the headline. */
function headingPoints(outline: Outline, box: TextBox, wordCount: number): number {
  const { tagName } = box.element;
  const link = outline.boxAt(box.start)?.link;
  const address = link && lengthOf(link) >= lengthOf(box) - 1 && attributeOf(link.element, "href")?.value;
  return pointsFor([
    [true, HEADING_POINTS.get(tagName) ?? -1],
    [box.naming.isStoryTitle, 2],
    [hasProseAfter(outline, box), 1.5],
    [box.inMain, 1],
    [wordCount < 5, (wordCount - 5) / 5],
    [!!(box.margin ?? box.comments), tagName === "h1" ? -1.5 : -3],
    [UNSEEN.test(box.label), -1.5],
    [lengthOf(box) < 60 && SITE_TITLE.test(`${box.label} ${box.parent?.label}`), -4],
    [!!address, HOME_PAGE.test(address || "") ? -6 : -0.5],
  ]);
}

function headlineOf(outline: Outline, declared: Declarations, titles: string[]): TextBox | undefined {
  const parts = titles.flatMap((title) =>
    title.split(SEPARATOR, 20).filter((part) => part.length >= Math.min(title.length / 3, 30)),
  );
  const echoes = [...new Set([...titles, ...parts])];
  const wordSets = echoes.map((echo) => new Set(wordsOf(echo)));
  const shortest = Math.min(...echoes.map(({ length }) => length));
  const candidates = outline.boxes.filter((box) => {
    if (lengthOf(box) === 0 || lengthOf(box) > MAX_LENGTH) return false;
    if (box.naming.isStoryTitle || HEADING_POINTS.has(box.element.tagName)) return outline.textOf(box) !== "";
    // Pages laid out in tables set their headlines in <b> or <font>.
    return lengthOf(box) >= shortest && echoes.includes(outline.textOf(box));
  });
  let headline: TextBox | undefined;
  let toBeat = titles.length > 0 ? ENOUGH_POINTS : ENOUGH_POINTS / 2;
  for (const box of candidates.slice(0, MAX_HEADINGS)) {
    // Most headings can't win whatever their words are.
    if (headingPoints(outline, box, Infinity) + ECHO_POINTS <= toBeat) continue;
    const text = outline.textOf(box);
    const words = new Set(wordsOf(text));
    const echo = Math.max(0, ...wordSets.map((other) => likeness(words, other)));
    const points = headingPoints(outline, box, words.size) + ECHO_POINTS * echo ** 2;
    if (points <= toBeat || declared.isSiteName(text)) continue;
    headline = box;
    // Of near equals, the first wins.
    toBeat = points + 0.25;
  }
  return headline;
}

const EXTRA_LABEL = anyOf(String.raw`kicker topline overline dachzeile eyebrow roofline supertitle editsection
  \b(?:date|badge|label)\b`);

/** A heading's text without the kicker, date or edit link that an element inside it may hold. */
function withoutExtras(outline: Outline, heading: TextBox, titles: string[]): string {
  const whole = outline.textOf(heading);
  const without = (box: TextBox): string =>
    `${outline.text.slice(heading.start, box.start)} ${outline.text.slice(box.end, heading.end)}`.trim();
  const inner = outline.boxes.filter((box) => lengthOf(box) > 0 && encloses(heading, box) && without(box)).slice(0, 50);
  const isExtra = ({ label }: TextBox): boolean => EXTRA_LABEL.test(label) || FOR_SCREEN_READERS.test(label);
  const extra = inner.find((box) => isExtra(box) && lengthOf(box) < 0.6 * whole.length);
  if (extra) return without(extra);
  const keys = titles.map((title) => wordsOf(title).join(" "));
  const readings = [whole, ...inner.flatMap((box) => [outline.textOf(box), without(box)])];
  return readings.find((text) => keys.includes(wordsOf(text).join(" "))) ?? whole;
}

/** The story's title, and the element that shows it, if one does. */
export function titleOf(outline: Outline, declared: Declarations): { title: string; headline: TextBox | undefined } {
  const titles = declaredTitles(declared);
  const headline = headlineOf(outline, declared, titles);
  const title = headline
    ? withoutExtras(outline, headline, titles)
    : (titles[0] ?? withoutSite(declared.tabTitle, declared));
  return { title: collapse(title).replace(/^[:|–—»] | [:|–—«-]$/g, ""), headline };
}
