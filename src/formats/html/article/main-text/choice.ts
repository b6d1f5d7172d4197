// Which paragraphs to keep, given the model's chance for each. It judges them one by one, and these rules see them together.

import type { Role } from "../roles.js";
import type { Box, Paragraph } from "./layout.js";
import {
  endsSentence,
  FEW_LINES,
  holds,
  isDataCell,
  isHeading,
  isMenu,
  SHORT,
  STUB,
  type StoryMap,
} from "./story-map.js";

class Judged {
  constructor(
    readonly paragraph: Paragraph,
    /** The chance that it is main text. */
    public chance: number,
    /** Whether it is neither a link nor marked as the site's own, and so may be all that a page has to say. */
    public isPlain: boolean,
  ) {}
}

/** A little under a half, as a lost paragraph does more harm than a stray one. */
const LEAST_CHANCE = 0.45;
/** On a page without a full story, such as a recipe or a firm's front page, the text is scattered and less alike. */
const LEAST_CHANCE_IN_DOUBT = 0.3;
const SURE = 0.8;

// Sizes of text, in Latin letters or their worth.
const FULL_STORY = 2000;
/** A page with no more plain text than this has nothing to choose from. */
const SHORT_PAGE = 800;
const LEAST_LEAD = 70;
const LONGEST_LABEL = 60;

const sizeOf = (judged: Judged[]): number => judged.reduce((sum, { paragraph }) => sum + paragraph.size, 0);

function isPlainText({ linked, box }: Paragraph, page: StoryMap): boolean {
  const { navigation, footer, overlay, form } = box.roles;
  // A class such as `nav-open` may be on a wrapper of all the prose, and some sites put each page in a form.
  const isWrapper = (around: Box): boolean =>
    page.share(around) > 0.5 && page.story.within(around) > STUB && (page.headline < 0 || holds(around, page.headline));
  const inMenu = navigation && !isWrapper(navigation);
  const inForm = form && page.sizes.within(form) <= SHORT && page.share(form) < 0.5;
  return linked < 0.5 && !inMenu && !inForm && !footer && !overlay;
}

/** The list, table of data or quotation that a paragraph is an item of. */
function wholeOf(paragraph: Paragraph): Box | undefined {
  const { box } = paragraph;
  if (isDataCell(paragraph)) return box.parent?.parent;
  return box.tag === "li" ? box.parent : [box, box.parent].find((around) => around?.tag === "blockquote");
}

/** Judges all the items of a whole alike, since a table with cells missing would mislead. */
function keepWholes(judged: Judged[]): void {
  const wholes = new Map<Box, Judged[]>();
  for (const item of judged) {
    const whole = wholeOf(item.paragraph);
    if (whole && !wholes.get(whole)?.push(item)) wholes.set(whole, [item]);
  }
  for (const items of wholes.values()) {
    const mean = items.reduce((sum, { paragraph, chance }) => sum + paragraph.size * chance, 0) / sizeOf(items);
    const isPlain = sizeOf(items.filter((item) => item.isPlain)) * 2 > sizeOf(items);
    for (const item of items) {
      item.chance = mean;
      item.isPlain = isPlain;
    }
  }
}

/** Quoted posts are full of links and handles, as clutter is. Amid the story, they are part of it. */
function favourQuotations(judged: Judged[], page: StoryMap): void {
  const sure = judged.filter(({ chance }) => chance > SURE);
  const [first, last] = [sure[0], sure.at(-1)];
  if (!first || !last) return;
  // A story may end with a quotation of a few lines.
  const amid = { start: first.paragraph.index, end: last.paragraph.index + 4 };
  for (const item of judged) {
    const { box, index } = item.paragraph;
    if (box.roles.quotation && holds(amid, index) && holds(page.core, index))
      item.chance = Math.min(1, item.chance * 5);
  }
}

/** The first prose under the headline is the lead, though its box is often called a header or a teaser. */
function favourLead(judged: Judged[], { headline }: StoryMap): void {
  if (headline < 0) return;
  const lead = judged.find(
    ({ paragraph: { index, size, linked } }) => index > headline && size >= LEAST_LEAD && linked < 0.3,
  );
  if (lead?.isPlain && lead.paragraph.index <= headline + 8 && !lead.paragraph.box.roles.byline)
    lead.chance = Math.min(1, lead.chance * 5);
}

/** The chance that plain text needs. It is lower on a page where little or nothing looks like a story. */
function barFor(judged: Judged[]): number {
  const plain = judged.filter(({ isPlain }) => isPlain);
  const best = plain.reduce((most, { chance }) => Math.max(most, chance), 0);
  if (sizeOf(plain) <= FEW_LINES) return best / 10;
  const hasStory = sizeOf(judged.filter(({ chance }) => chance > SURE)) >= FULL_STORY;
  return Math.min(hasStory ? LEAST_CHANCE : LEAST_CHANCE_IN_DOUBT, best / 2);
}

const BESIDE_STORY: Role[] = ["comments", "sidebar", "otherStories", "sharing", "promotion"];
const COPYRIGHT = /©|\(c\) ?\d|copyright\W+\d|rights reserved/i;

/** What is added where the model finds little: all of a short page, and the prose of a page of many boxes. */
function restOfPage(judged: Judged[], chosen: Judged[], page: StoryMap): Judged[] {
  const plain = judged.filter(({ isPlain }) => isPlain);
  const own = plain.filter(({ paragraph }) => {
    const { box, text, size } = paragraph;
    const isBeside = BESIDE_STORY.some((role) => box.roles[role] && page.share(box.roles[role]) < 0.5);
    return !isBeside && !isMenu(paragraph) && !(size <= FEW_LINES && COPYRIGHT.test(text));
  });
  if (sizeOf(plain) <= SHORT_PAGE && own.length <= 6) return own;
  // A brief story stands right under its headline, and the prose further on is not its own.
  const start = chosen[0]?.paragraph.index ?? -1;
  const isBrief = page.headline >= 0 && start > page.headline && start <= page.headline + 8 && sizeOf(chosen) > SHORT;
  return isBrief ? [] : own.filter(({ paragraph }) => paragraph.size >= SHORT);
}

/** A heading, or a label such as "Further reading:", goes the way of what it introduces. */
function matchHeadings(judged: Judged[], kept: Set<number>): void {
  for (const { paragraph, chance, isPlain } of judged.toReversed()) {
    const { index, text, size } = paragraph;
    const isLabel = text.endsWith(":");
    if (kept.has(index + 1)) {
      if ((isLabel || isHeading(paragraph)) && isPlain && chance > 0.05 && kept.has(index + 2)) kept.add(index);
    } else if (isLabel && size < LONGEST_LABEL && !isDataCell(paragraph)) kept.delete(index);
  }
}

/** A sentence amid the story, and set like the rest, is a part of it though much of it is a link. */
function keepLinkedSentences(candidates: Paragraph[], kept: Set<number>, { kin, mainKin }: StoryMap): void {
  for (const paragraph of candidates) {
    const { index, linked } = paragraph;
    const isAmid = kin[index] === mainKin && kept.has(index - 1) && kept.has(index + 1);
    if (isAmid && linked > 0.3 && linked < 0.9 && endsSentence(paragraph)) kept.add(index);
  }
}

export function chosenFrom(candidates: Paragraph[], chances: number[], page: StoryMap): Paragraph[] {
  const judged = candidates.map((paragraph, n) => new Judged(paragraph, chances[n] ?? 0, isPlainText(paragraph, page)));
  keepWholes(judged);
  favourQuotations(judged, page);
  favourLead(judged, page);
  const bar = barFor(judged);
  const likely = judged.filter(({ chance, isPlain }) => chance >= (isPlain ? bar : LEAST_CHANCE));
  const rest = sizeOf(likely) <= SHORT_PAGE ? restOfPage(judged, likely, page) : [];
  const kept = new Set([...likely, ...rest].map(({ paragraph }) => paragraph.index));
  keepLinkedSentences(candidates, kept, page);
  matchHeadings(judged, kept);
  const chosen = candidates.filter(({ index }) => kept.has(index));
  // Headings at the end belong to something that was left out.
  const last = chosen.findLastIndex((paragraph) => !isHeading(paragraph) || paragraph.size > SHORT);
  return last < 0 ? chosen : chosen.slice(0, last + 1);
}
