// What a user may mean by a click, and how well a selector's matches fit that meaning in any page of the site.

import type { Paragraph } from "../../../formats/html/article/main-text/layout.js";
import { endsSentence, isDataCell, isHeading, SHORT } from "../../../formats/html/article/main-text/story-map.js";
import { isPersonal } from "../../../formats/html/article/names.js";
import { isBlock, textOf } from "../../../formats/html/text.js";
import { type Element, elementsIn, isElement, type Parent } from "../../../formats/html/tree.js";
import { classesOf, isNamed, lineageOf, parentOf } from "./candidates.js";
import { type ElementLikeness, isAlike, isLikeRow, likenessOf, overlap } from "./likeness.js";
import { BYLINE_LENGTH, paragraphsIn, type StoryParts } from "./story-parts.js";

/** The page's main text, its authors, one element, all that are like it, or all that make such rows. */
export type AimKind = "text" | "authors" | "one" | "alike" | "rows";

/** It is plain data, so that other pages can be judged by it in other threads. */
export interface Aim {
  kind: AimKind;
  like: ElementLikeness;
}

/** An aim in one page or container. */
export interface Goal {
  /** From 0 to 1. */
  fit(matches: Element[]): number;
  /** How much a match spoils the fit; 0 for one that is wanted. */
  harm(match: Element): number;
}

const f1 = (shared: number, found: number, wanted: number): number => (2 * shared) / (found + wanted) || 0;
const sizeOf = (paragraphs: Iterable<Paragraph>): number => [...paragraphs].reduce((sum, { size }) => sum + size, 0);

/** A byline or a headline is short, but would spoil the text of every page. It counts for this share of the text. */
const LEAST_HARM = 0.1;

function textGoal({ text, headline, authors }: StoryParts, picked: Element | undefined): Goal {
  const own = picked ? paragraphsIn(text, picked) : [];
  const namesAuthor = ({ text: words }: Paragraph): boolean =>
    words.length < SHORT && authors.some((name) => words.toLowerCase().includes(name));
  // In a very short story, the model takes the byline for a part of the text.
  const main = [...text.main].filter((paragraph) => endsSentence(paragraph) || !namesAuthor(paragraph));
  const wanted = new Set([...main, ...(own.length === 1 ? own : [])]);
  const size = sizeOf(wanted);
  function harmOf(paragraph: Paragraph): number {
    const { box } = paragraph;
    if (wanted.has(paragraph)) return 0;
    const isApparatus =
      namesAuthor(paragraph) || box.element === headline || (box.roles.byline?.start ?? -1) === paragraph.index;
    return Math.max(paragraph.size, isApparatus ? LEAST_HARM * size : 0);
  }
  const harmIn = (paragraphs: Paragraph[]): number => paragraphs.reduce((sum, one) => sum + harmOf(one), 0);
  return {
    fit(matches) {
      const found = [...new Set(matches.flatMap((match) => paragraphsIn(text, match)))];
      const shared = sizeOf(found.filter((paragraph) => wanted.has(paragraph)));
      return f1(shared, shared + harmIn(found), size);
    },
    harm(match) {
      const paragraphs = paragraphsIn(text, match);
      return paragraphs.some((paragraph) => wanted.has(paragraph)) ? 0 : harmIn(paragraphs);
    },
  };
}

/** The elements like this one that stand beside it, itself included. */
function alikeBeside(element: Element, scope: Parent): Element[] {
  const like = likenessOf(element);
  const [, parent, grandparent] = lineageOf(element, scope);
  // Each may have a wrapper of its own, such as an `li`.
  const isWrapped = parent !== undefined && textOf(parent).length <= textOf(element).length + 5;
  return elementsIn((isWrapped ? grandparent : parent) ?? scope, (other) => isAlike(other, like));
}

function authorsGoal(page: StoryParts, picked: Element | undefined): Goal {
  const beside = picked ? alikeBeside(picked, page.document).map(textOf).filter(isPersonal) : [];
  const unknown = beside
    .map((name) => name.toLowerCase())
    .filter((name) => !page.authors.some((one) => name.includes(one)));
  const names = [...new Set([...page.authors, ...page.coauthors, ...unknown])];
  const namesAt = (text: string): string[] => names.filter((name) => text.toLowerCase().includes(name));
  /** A whole story may be as short as a byline. */
  const isStory = (paragraph: Paragraph): boolean =>
    namesAt(paragraph.text).length === 0 && (isHeading(paragraph) || endsSentence(paragraph));
  function namesIn(match: Element): string[] {
    const found = textOf(match).length > BYLINE_LENGTH ? [] : namesAt(textOf(match));
    return found.length > 0 && match !== picked && paragraphsIn(page.text, match).some(isStory) ? [] : found;
  }
  return {
    fit(matches) {
      const shown = matches.filter(textOf);
      const found = new Set<string>();
      // A match that adds no name is another post's author, or the same one again.
      const useful = shown.filter((match) => namesIn(match).filter((name) => !found.has(name) && found.add(name))[0]);
      const bareness = [...found].join("").length / shown.map(textOf).join("").length;
      return (found.size / names.length) * (useful.length / shown.length) * (0.85 + 0.15 * Math.min(1, bareness)) || 0;
    },
    harm: (match) => Number(namesIn(match).length === 0),
  };
}

const hasValue = (element: Element): boolean =>
  textOf(element) !== "" ||
  element.tagName === "img" ||
  elementsIn(element, ({ tagName }) => tagName === "img").length > 0;

function oneGoal(like: ElementLikeness, picked: Element | undefined): Goal {
  return {
    fit(matches) {
      const [match] = matches;
      if (!match || !(picked || hasValue(match))) return 0;
      // A vague selector matches something in every page, but not the same thing.
      const isNamedAlike = /^(h1|time|address)$/.test(like.tag) || overlap(classesOf(match), like.classes) > 0;
      return (match.tagName === like.tag && isNamedAlike ? 1 : 0.3) / (matches.length > 1 ? 2 : 1);
    },
    harm: (match) => Number(picked ? match !== picked : !isAlike(match, like)),
  };
}

function groupGoal(members: Element[]): Goal {
  const wanted = new Set(members);
  return {
    fit: (matches) => f1(matches.filter((match) => wanted.has(match)).length, matches.length, wanted.size),
    harm: (match) => Number(!wanted.has(match)),
  };
}

/** `picked` is the element that was clicked, if it lies in this scope. */
export function goalOf({ kind, like }: Aim, page: StoryParts, scope: Parent, picked?: Element): Goal {
  if (kind === "text") return textGoal(page, picked);
  if (kind === "authors") return authorsGoal(page, picked);
  if (kind === "one") return oneGoal(like, picked);
  return groupGoal(elementsIn(scope, (element) => (kind === "rows" ? isLikeRow : isAlike)(element, like)));
}

/** The block of the main text that a click fell in, unless it fell on something with a meaning of its own. */
function proseAt(element: Element, { text, headline }: StoryParts): Element | undefined {
  const lineage = lineageOf(element);
  const block = lineage.find(isBlock) ?? parentOf(lineage.at(-1) ?? element);
  if (!block || (headline && lineage.includes(headline))) return undefined;
  const paragraphs = paragraphsIn(text, block);
  const first = paragraphs.find((paragraph) => text.main.has(paragraph)) ?? paragraphs[0];
  if (!first || (isHeading(first) && first.size < SHORT) || isDataCell(first)) return undefined;
  const inline = lineage.slice(0, Math.max(0, lineage.indexOf(block)));
  const isMarked = (around: Element): boolean => /^(a|img|time)$/.test(around.tagName) || isNamed(around);
  const isPhrase =
    textOf(element).length < SHORT && !(textOf(element) === first.text && endsSentence(first) && !first.linked);
  if (sizeOf(text.main) < SHORT || (isPhrase && inline.some(isMarked))) return undefined;
  const { byline, caption, comments } = first.box.roles;
  const isSentence = first.size >= SHORT || endsSentence(first);
  // A name, or one of several values in a line.
  if (!isSentence && (isPersonal(first.text) || textOf(element).length < first.text.length)) return undefined;
  if (text.main.has(first)) {
    const isOwnKind = isNamed(block) && alikeBeside(block, parentOf(block) ?? block).length < 2;
    return isSentence || (!isOwnKind && !byline && !/^(li|dd|dt)$/.test(block.tagName)) ? block : undefined;
  }
  // The model may have passed over a lead.
  const [start] = text.main;
  const isLead = start !== undefined && first.index < start.index && start.index - first.index < 12;
  return isLead && isSentence && first.linked < 0.5 && !byline && !caption && !comments ? block : undefined;
}

/** What a click on the element may mean, the likeliest first, each with the element to find selectors for. */
export function aimsAt(element: Element, page: StoryParts, scope: Parent): [AimKind, Element][] {
  const isGroup = element !== scope && alikeBeside(element, scope).length > 1;
  // Whoever picks one tag or one paragraph wants them all, but cells and spans side by side hold different things.
  const meansAll = isGroup && (/^(p|li|a)$/.test(element.tagName) || classesOf(element).length > 0);
  const kinds: AimKind[] = meansAll && !/^t[dh]$/.test(element.tagName) ? ["alike", "one"] : ["one", "alike"];
  const aims = kinds.map((kind): [AimKind, Element] => [kind, element]);
  if (isElement(scope)) return aims;
  const text = textOf(element).toLowerCase();
  const prose = proseAt(element, page);
  const isByline = text.length <= BYLINE_LENGTH && page.authors.some((name) => text.includes(name));
  const isCoauthor =
    isGroup && alikeBeside(element, scope).some((other) => page.authors.includes(textOf(other).toLowerCase()));
  const isMention = (prose && text.length > SHORT / 2) || element === page.headline;
  if ((isByline || isCoauthor) && !isMention) return [["authors", element], ...aims];
  return prose ? [["text", prose], ...aims] : aims;
}
