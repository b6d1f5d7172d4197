// Where a page's story seems to lie, by a first rough guess at each paragraph. The model's features are measured on it.

import { tagNames } from "../../visibility.js";
import type { Box, Layout, Paragraph } from "./layout.js";

/** What a page says of its story elsewhere, which shows where the story begins. */
export interface StoryHints {
  title: string;
  description: string;
}

/** The paragraphs from `start` up to `end`. */
export type ParagraphRange = Pick<Box, "start" | "end">;

const HEADINGS = tagNames("h1 h2 h3 h4 h5 h6");

export const holds = ({ start, end }: ParagraphRange, index: number): boolean => start <= index && index < end;
export const isHeading = ({ box }: Paragraph): boolean => HEADINGS.has(box.blockTag);
/** Several short links, and next to nothing else. */
export const isMenu = ({ links, linked, size }: Paragraph): boolean => links >= 3 && linked > 0.85 && size < 20 * links;
export const endsSentence = ({ text }: Paragraph): boolean =>
  /\p{Sentence_Terminal}["'”“’»«)\]」』]*$/u.test(text.slice(-5));

// Sizes of text, in Latin letters or their worth.
/** The longest that a heading or a cell of data is taken to be. */
export const SHORT = 100;
export const FEW_LINES = 200;
/** A text under this length is hardly a story. It may be only what shows until a script has run. */
export const STUB = 500;

/** Whether a paragraph is all of a short cell, as in a table of data and not one that lays out the page. */
export const isDataCell = ({ box, size }: Paragraph): boolean =>
  (box.tag === "td" || box.tag === "th") && box.end - box.start === 1 && size <= SHORT;

/** Sums of one number per paragraph, over any stretch in constant time. */
class PrefixSums {
  private readonly running = [0];
  /** Never 0, since shares are taken of it. */
  readonly total: number;

  constructor(paragraphs: Paragraph[], numberOf: (paragraph: Paragraph) => number) {
    let sum = 0;
    for (const paragraph of paragraphs) {
      sum += numberOf(paragraph);
      this.running.push(sum);
    }
    this.total = sum || 1;
  }

  between(start: number, end: number): number {
    const { running } = this;
    return (running[Math.min(end, running.length - 1)] ?? 0) - (running[Math.max(start, 0)] ?? 0);
  }

  within({ start, end }: ParagraphRange): number {
    return this.between(start, end);
  }
}

/** Whether a paragraph is the title, or the most of it. */
export function showsTitle({ text }: Paragraph, title: string): boolean {
  return text.length * 2 > title.length && text.length <= title.length && title.includes(text.replaceAll("\n", " "));
}

/** The title may be in a breadcrumb or a list of stories too, so a heading goes first. */
function headlineIn(paragraphs: Paragraph[], title: string): Paragraph | undefined {
  const echoes = paragraphs.filter((paragraph) => showsTitle(paragraph, title));
  const isTop = ({ box }: Paragraph): boolean => box.blockTag === "h1";
  return (
    echoes.find(isTop) ??
    echoes.find(isHeading) ??
    echoes.find(({ linked, box }) => linked === 0 && !box.roles.navigation) ??
    paragraphs.find(isTop)
  );
}

/** From 0 to 1: a story's paragraphs are long, unlinked, and not marked as something else. */
function guessAt({ size, linked, index, box: { roles } }: Paragraph, headline: number, inArticle: boolean): number {
  // What holds the headline is no aside, whatever it is called.
  const isAside = (box: Box | undefined): boolean => box !== undefined && !holds(box, headline);
  const { footer, overlay, otherStories, sidebar, navigation, caption } = roles;
  let guess = Math.min(1, size / 120) * (1 - linked) ** 2;
  // Readers' comments are prose too, and often far more of it than the story.
  if (isAside(roles.comments)) guess *= 0.1;
  else if ([footer, overlay, otherStories, sidebar, navigation, caption].some(isAside)) guess *= 0.25;
  // Where an `<article>` holds the headline, the others are other stories.
  if (inArticle && isAside(roles.articleTag)) guess *= 0.3;
  return index < headline ? guess / 2 : guess;
}

/** Paragraphs that are set alike. */
class Kin {
  count = 0;
  size = 0;
  story = 0;

  constructor(readonly first: Paragraph) {}
}

/** The markup of some nested boxes, from the innermost outwards. */
class Setting {
  kin: Kin | undefined;
  private outer: Map<string | undefined, Setting> | undefined;

  /** The setting that has one more box around it. */
  within(box: Box | undefined): Setting {
    this.outer ??= new Map();
    const known = this.outer.get(box?.markup);
    if (known) return known;
    const setting = new Setting();
    this.outer.set(box?.markup, setting);
    return setting;
  }
}

/** A box or a stretch grows only by what is more than this share story. */
const LEAST_PURITY = 0.4;

export class StoryMap {
  readonly paragraphs: Paragraph[];
  /** The index of the headline, and of the paragraph that the description quotes, or -1. */
  readonly headline: number;
  readonly lead: number;
  readonly guesses: number[];
  readonly sizes: PrefixSums;
  readonly linked: PrefixSums;
  /** Sizes weighed by their guesses: the amount of story. */
  readonly story: PrefixSums;
  /** The box with the most story and the least else. */
  readonly core: ParagraphRange;
  /** The same for any run of paragraphs, whatever boxes it crosses. */
  readonly run: ParagraphRange;
  /** Each paragraph's kin, and the kin with the most story. */
  readonly kin: Kin[];
  readonly mainKin: Kin | undefined;
  /** For each paragraph, the last heading up to it. */
  readonly headings: (Paragraph | undefined)[] = [];
  /** How often each text occurs. */
  readonly repeats = new Map<string, number>();
  /** The amount of story in each box's own children. */
  readonly storyInChildren = new Map<Box | undefined, number>();
  /** For each box, the nearest one around it that holds more paragraphs. */
  private readonly wider: Box[] = [];

  constructor({ paragraphs, boxes }: Layout, { title, description }: StoryHints) {
    this.paragraphs = paragraphs;
    this.headline = headlineIn(paragraphs, title)?.index ?? -1;
    const opening = description.slice(0, 40);
    this.lead = opening.length < 20 ? -1 : paragraphs.findIndex(({ text }) => text.includes(opening));
    const inArticle = paragraphs[this.headline]?.box.roles.articleTag !== undefined;
    this.guesses = paragraphs.map((paragraph) => guessAt(paragraph, this.headline, inArticle));
    this.sizes = new PrefixSums(paragraphs, ({ size }) => size);
    this.linked = new PrefixSums(paragraphs, ({ size, linked }) => size * linked);
    this.story = new PrefixSums(paragraphs, (paragraph) => this.storyIn(paragraph));
    this.core = boxes.reduce((best, box) => (box.end > box.start && this.gain(box) >= this.gain(best) ? box : best));
    this.run = this.bestRun();
    this.kin = this.groupKin();
    for (const kin of this.kin) if (kin.story > (this.mainKin?.story ?? -1)) this.mainKin = kin;
    for (const paragraph of paragraphs) {
      const { text, box } = paragraph;
      this.headings.push(isHeading(paragraph) ? paragraph : this.headings.at(-1));
      this.repeats.set(text, (this.repeats.get(text) ?? 0) + 1);
      this.storyInChildren.set(box.parent, (this.storyInChildren.get(box.parent) ?? 0) + this.storyIn(paragraph));
    }
    for (const box of boxes) {
      const { parent = box } = box;
      const isWrapper = parent.end - parent.start === box.end - box.start;
      this.wider.push(isWrapper ? (this.wider[parent.index] ?? parent) : parent);
    }
  }

  /** The share of the page's story that lies in a stretch. */
  share(stretch: ParagraphRange): number {
    return this.story.within(stretch) / this.story.total;
  }

  /** The share of a stretch's text that is story. */
  purity(stretch: ParagraphRange): number {
    return this.story.within(stretch) / (this.sizes.within(stretch) || 1);
  }

  /** The box that is `steps` out from a paragraph, counting only those that add other paragraphs. */
  around({ box }: Paragraph, steps: number): Box {
    let found = box;
    for (let step = box.end - box.start > 1 ? 1 : 0; step < steps; step++) found = this.wider[found.index] ?? found;
    return found;
  }

  private storyIn({ size, index }: Paragraph): number {
    return size * (this.guesses[index] ?? 0);
  }

  private gain(stretch: ParagraphRange): number {
    return this.story.within(stretch) - LEAST_PURITY * this.sizes.within(stretch);
  }

  private bestRun(): ParagraphRange {
    let best = { start: 0, end: 0 };
    let start = 0;
    for (let end = 1; end <= this.paragraphs.length; end++) {
      const gain = this.gain({ start, end });
      if (gain <= 0) start = end;
      else if (gain > this.gain(best)) best = { start, end };
    }
    return best;
  }

  /** Groups by the markup of a paragraph's box and the two around it, which joins a story that adverts cut up. */
  private groupKin(): Kin[] {
    const root = new Setting();
    return this.paragraphs.map((paragraph) => {
      const { box } = paragraph;
      const setting = root.within(box).within(box.parent).within(box.parent?.parent);
      setting.kin ??= new Kin(paragraph);
      const { kin } = setting;
      kin.count++;
      kin.size += paragraph.size;
      kin.story += this.storyIn(paragraph);
      return kin;
    });
  }
}
