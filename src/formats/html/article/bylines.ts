// The bylines that a page shows, each with points for how likely it is to be the story's own.

import { attributeOf, attributeText, isText } from "../tree.js";
import { pointsFor } from "./cues.js";
import { AUTHOR_CUE, END_OF_CUE, isPersonal, namesIn, startsWithCue } from "./names.js";
import { encloses, lengthOf, type Story, type TextBox } from "./outline.js";
import { datesIn } from "./written-dates.js";

export class Byline {
  constructor(
    readonly names: string[],
    readonly box: TextBox,
    public points: number,
  ) {}
}

/** The longest text that is a byline rather than a part of the story. */
const MAX_LENGTH = 300;
/** The most elements, and the most lines, that are weighed. */
const MAX_BYLINES = 300;

/** Whoever made something other than the story. */
const CREDIT_LABEL = /photo|caption|credit|copyright|licen[sc]e|quote|testimonial|\breview/;
const CREDIT_WORDS = /foto|photo|bild|image|illustr|©|design|powered|theme|übersetz|translat|edited|reviewed/i;
/** Words in lower case, as in "Report an error". */
const PHRASE = /^\p{Ll}+ | (?!van |von |de[lrn] |dos |bin |desk|staff|team|bureau|report|editor)\p{Ll}{3,}(?: |$)/u;

const hasDate = (text: string, locale: string): boolean => !datesIn(text, locale).next().done;

function isCredit(story: Story, box: TextBox, position: number): boolean {
  // A headline and its byline may be set as the caption of the opening picture.
  const isMarked = (at: TextBox | undefined): boolean =>
    !!at && CREDIT_LABEL.test(`${at.element.tagName} ${at.label}`) && !(story.headline && encloses(at, story.headline));
  return isMarked(box) || isMarked(box.parent) || CREDIT_WORDS.test(story.outline.lineBefore(position, 14));
}

/** What any byline earns by its place, and by reading like a person's name. */
function commonPoints(story: Story, box: TextBox, position: number, [name = ""]: string[]): number {
  const distance = story.distanceTo(position);
  return pointsFor([
    [distance <= 200, 1],
    [distance <= 800, 1],
    [distance <= 800 || story.contains(position), 1],
    [isPersonal(name), 1],
    [PHRASE.test(name), -2],
    [story.inMargin(box) && !story.followsHeadline(position), -2.5],
    [isCredit(story, box, position), -3],
  ]);
}

const NAME_LABEL = /name|\bfn\b/;
/** A part of a byline that isn't the name. */
const OTHER_LABEL = /\b(?:avatar|job|role|position|date|time|bio|description|label|prefix|social|twitter|email)\b/;
const AUTHOR_PAGE =
  /\/(?:authors?|autor(?:en|es|in|e)?|auteurs?|journalists?|contributors?|staff|by)\/[^/]|[?&]author=/i;
const PERSON_PAGE = /^mailto:|\/(?:users?|profiles?|profil|members?|team|redaktion|people|persone?n?)\/[^/]/i;
const EMPHASIS = /^(?:a|h[2-6]|strong|b)$/;

const isAuthorBox = (box: TextBox | undefined): boolean => !!box && box.naming.isAuthor && lengthOf(box) < 1000;

/** What the markup says for an element holding an author's name, or 0 if it says nothing. */
function markupPoints(box: TextBox): number {
  const { element, label, parent } = box;
  const address = element.tagName === "a" ? attributeText(element, "href") : undefined;
  if (address !== undefined && label && /\b(?:tag|category)\b/.test(label)) return 0;
  if (address !== undefined && (attributeOf(element, "rel")?.value === "author" || AUTHOR_PAGE.test(address)))
    return 3.5;
  if (isAuthorBox(box)) return NAME_LABEL.test(label) ? 3.5 : OTHER_LABEL.test(label) ? 0 : 2;
  if (isAuthorBox(parent) || isAuthorBox(parent?.parent) || isAuthorBox(parent?.parent?.parent)) {
    if (NAME_LABEL.test(label)) return 2.5;
    return EMPHASIS.test(element.tagName) && !OTHER_LABEL.test(label) ? 1.5 : 0;
  }
  if (element.tagName === "address" && parent?.inMain) return 1;
  if (label && NAME_LABEL.test(label) && (/user ?name/.test(label) || parent?.label.includes("vcard"))) return 1;
  return address && PERSON_PAGE.test(address) ? 0.25 : 0;
}

/** What an element that shows nothing holds for search engines. */
function unseenText({ element }: TextBox): string {
  return (attributeOf(element, "content") ?? element.childNodes.find(isText))?.value.trim() ?? "";
}

/** The elements whose markup says that they name an author. */
function* markedBylines(story: Story, locale: string): Generator<Byline> {
  const { outline } = story;
  let weighed = 0;
  for (const box of outline.boxes) {
    const markup = lengthOf(box) <= MAX_LENGTH && markupPoints(box);
    if (!markup || story.inComments(box)) continue;
    if (++weighed > MAX_BYLINES) return;
    const text = outline.textOf(box) || unseenText(box);
    const names = namesIn(text, locale);
    if (names.length === 0) continue;
    const points = markup + (startsWithCue(text) ? 1 : 0) + commonPoints(story, box, box.start, names);
    yield new Byline(names, box, points);
  }
}

const CUE_ENDS = new RegExp(String.raw`(?:${END_OF_CUE})\s{0,2}`, "gi");
const CUE = new RegExp(String.raw`(?<=(?<!\p{L})((?:${AUTHOR_CUE})\s{0,2}))`, "iuy");

/** The cue that ends at a position, if one does. */
function cueBefore(text: string, position: number): string | undefined {
  CUE.lastIndex = position;
  return CUE.exec(text)?.[1];
}

/** Whether a cue starts a byline. In a sentence, "by" is just a word. */
function startsByline(before: string, cue: string, after: string, isDated: boolean): boolean {
  if (CREDIT_WORDS.test(before.slice(-40))) return false;
  const endsStandfirst =
    /[.!?] $/.test(before) && /^\p{Lu}/u.test(cue) && after.length < 70 && !/\p{Ll}{3}[.,] \p{Ll}/u.test(after);
  if (before.length >= 80) return endsStandfirst;
  return isDated || /[:：]/.test(cue) || !/\p{L}[ ,-]+$/u.test(before);
}

/** Whether a line is just a name and a date: "ada on 1 May 2020". */
function endsInDate(line: string, locale: string): boolean {
  const [date] = line.length < 70 ? datesIn(line, locale) : [];
  return !!date && date.start < 40 && date.start > 3 && !/\p{L}{4}|\.\s*$/u.test(line.slice(date.end));
}

/** The lines that read like a byline: "By Ada Byron", "Posted on 1 May 2020 by ada". */
function* writtenBylines(story: Story, locale: string): Generator<Byline> {
  const { outline } = story;
  let weighed = 0;
  for (const { index, 0: end } of outline.text.matchAll(CUE_ENDS)) {
    const start = index + end.length;
    const after = outline.lineAfter(start, 150);
    const cue = after.length < 150 && cueBefore(outline.text, start);
    if (!cue) continue;
    const before = outline.lineBefore(start - cue.length, 80);
    const isDated = /\d:\d\d/.test(before) || hasDate(before.slice(-45), locale) || endsInDate(after, locale);
    const box = startsByline(before, cue, after, isDated) && outline.boxAt(start);
    if (!box || story.inComments(box) || story.inHeadline(start)) continue;
    if (++weighed > MAX_BYLINES) return;
    const hasOwnElement = box.start === start && lengthOf(box) <= MAX_LENGTH;
    const goesOn = /^ ?(?:,|&|and |und |et |y )/.test(outline.lineAfter(box.end, 5));
    const names = namesIn(hasOwnElement && !goesOn ? outline.textOf(box) : after, locale);
    const isBare = /^\p{L}+\s*$/u.test(cue) && !isDated;
    const isNickname = !before && after.trim() === names[0] && !after.trim().includes(" ");
    if (names.length === 0 || (isBare && !hasOwnElement && !isPersonal(names[0]) && !isNickname)) continue;
    yield new Byline(names, box, (isBare ? 1.5 : 2.5) + commonPoints(story, box, start, names));
  }
}

/** Early blogs sign a post "Filed under: News — ada @ 9:30". */
function* timedBylines(story: Story, locale: string): Generator<Byline> {
  let weighed = 0;
  for (const { index, 1: name = "" } of story.outline.text.matchAll(/— (.{2,30}) @ \d\d?:\d\d/g)) {
    const [box, names] = [story.outline.boxAt(index), namesIn(name, locale)];
    if (!box || story.inComments(box) || names.length === 0) continue;
    if (++weighed > MAX_BYLINES) return;
    yield new Byline(names, box, 2 + commonPoints(story, box, index, names));
  }
}

const FULL_NAME = /^(\p{Lu}\p{Ll}+)(?:-\p{L}+)?(?: \p{Lu}\.)? \p{Lu}(?:\p{Ll}+|\p{Lu}{4,})(?:-\p{L}+)?$/u;
const BARE_POINTS = 3.5;
const POST = /editor|writer|reporter|correspond|redakt|journalist|sprecher|vorsitz|referent|director|president/i;
const SIGNATURE = /^(?:i|em|cite|address|font)$/;

/**
 * A person's name with no mark or cue, beside the headline or under the last paragraph. It stands by the date, in
 * italics, or above the person's post.
 */
function* bareBylines(story: Story, locale: string): Generator<Byline> {
  const { outline, headline } = story;
  let weighed = 0;
  for (const { index, 0: line } of outline.text.matchAll(/^.{5,60}$/gm)) {
    // Above the headline, two capitalized words beside a date are mostly a section's name.
    const isAbove =
      index < (headline?.start ?? 0) && story.distanceTo(index + line.length) < 100 && /\d:\d\d/.test(line);
    if (!isAbove && (!story.contains(index) || index < (headline?.end ?? 0))) continue;
    const isBeside = isAbove || story.followsHeadline(index);
    const [previous, next] = [outline.lineBefore(index - 1, 150), outline.lineAfter(index + line.length + 1, 150)];
    if (!isBeside && (previous.length < 150 || next.length >= 100)) continue;
    const [date] = datesIn(line, locale);
    const parts = date ? `${line.slice(0, date.start)}|${line.slice(date.end)}`.split(/[|·•]/) : [line];
    const name = parts.map((part) => part.replace(/^\P{L}+|\P{L}+$/gu, "")).find((part) => FULL_NAME.test(part)) ?? "";
    const [, givenName] = FULL_NAME.exec(name) ?? [];
    const box = givenName && isPersonal(namesIn(name, locale)[0]) && outline.boxAt(index + line.indexOf(name));
    if (!box || box.link || story.inComments(box) || story.inMargin(box)) continue;
    const isDated = !!date || [previous, next].some((text) => text.length < 50 && hasDate(text, locale));
    const isSignature = SIGNATURE.test(box.element.tagName);
    if (!(isBeside ? isDated : isSignature) && !(next.length < 80 && POST.test(next))) continue;
    if (++weighed > 5) return;
    // A word that the page also writes in lower case is no name.
    if (!outline.text.includes(` ${givenName.toLowerCase()} `)) yield new Byline([name], box, BARE_POINTS);
  }
}

/** Best first. */
export function bylinesIn(story: Story, locale: string): Byline[] {
  const found = [...markedBylines(story, locale), ...writtenBylines(story, locale), ...timedBylines(story, locale)];
  const plausible = found.filter(({ points }) => points >= 2);
  const [only, rival] = new Set(plausible.map(({ names }) => names[0]));
  // A person who has no rival on the page may be named far from the headline.
  if (isPersonal(only) && !rival)
    for (const byline of plausible) if (story.distanceTo(byline.box.start) > 800) byline.points++;
  if (found.every(({ points }) => points < BARE_POINTS)) found.push(...bareBylines(story, locale));
  return found.sort((a, b) => b.points - a.points);
}
