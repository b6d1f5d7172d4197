// Selectors for a page's whole main text: a box around it, and which of the box's parts to take.

import type { Paragraph } from "../../../formats/html/article/main-text/layout.js";
import { isBlock } from "../../../formats/html/text.js";
import type { Element } from "../../../formats/html/tree.js";
import {
  type Candidate,
  cheapestFirst,
  isNamed,
  lineageOf,
  namesOf,
  POSITIONAL,
  selectorsFor,
  tagOf,
} from "./candidates.js";
import { paragraphsIn, type StoryParts } from "./story-parts.js";

const BOXES_TRIED = 7;
/** The share of the text that a box, or a kind of paragraph, must hold to be worth a selector. */
const LEAST_SHARE = 0.15;
/** What other stories of the site may have, though this one doesn't. */
const USUAL_PARTS = ["p", "h2", "h3", "ul", "ol", "blockquote"];

/** The keys that hold enough of the text, the largest first. Of equal ones, the first that was met. */
function largest<Key>(paragraphs: Paragraph[], keysOf: (paragraph: Paragraph) => Key[], least: number): Key[] {
  const sizes = new Map<Key, number>();
  const total = paragraphs.reduce((sum, { size }) => sum + size, 0);
  for (const paragraph of paragraphs)
    for (const key of keysOf(paragraph)) sizes.set(key, (sizes.get(key) ?? 0) + paragraph.size);
  return [...sizes]
    .filter(([, size]) => size >= least * total)
    .sort((a, b) => b[1] - a[1])
    .map(([key]) => key);
}

const blockOf = ({ box }: Paragraph): Element => lineageOf(box.element).find(isBlock) ?? box.element;
const anyOf = (tags: string[]): string => (tags.length > 1 ? `:is(${tags.join(", ")})` : (tags[0] ?? "p"));

/** How to say "its paragraphs" after the selector of a box. */
function partsOf(box: Element, paragraphs: Paragraph[]): Candidate[] {
  const inside = paragraphs.filter((paragraph) => lineageOf(blockOf(paragraph)).includes(box, 1));
  const childOf = (paragraph: Paragraph): Element => lineageOf(blockOf(paragraph), box).at(-1) ?? box;
  const levels = [
    { combinator: " ", elementOf: blockOf, cost: 0 },
    { combinator: " > ", elementOf: childOf, cost: 0.3 },
  ];
  const parts = levels.flatMap(({ combinator, elementOf, cost }) => {
    const tags = largest(inside, (paragraph) => [tagOf(elementOf(paragraph))], 0.005).slice(0, 5);
    const names = largest(inside, (paragraph) => namesOf(elementOf(paragraph)).map(({ selector }) => selector), 0.5);
    const lists = [tags, tags.filter((tag) => tag !== "div"), tags.slice(0, 2)].filter(({ length }) => length > 1);
    if (tags[0] === "p") lists.push([...new Set([...USUAL_PARTS, ...tags.filter((tag) => !/^(div|li)$/.test(tag))])]);
    return [
      ...names.slice(0, 3).map((name) => ({ selector: combinator + name, cost: cost + 0.5 })),
      ...lists.map((list) => ({ selector: combinator + anyOf(list), cost: cost + 1 + list.length / 4 })),
    ];
  });
  return [{ selector: "", cost: 1 }, ...parts];
}

/** Candidates for the main text. Each is yet to be tried. */
export function bodySelectors({ text, document }: StoryParts): Candidate[] {
  const paragraphs = [...text.main];
  const around = largest(paragraphs, (paragraph) => lineageOf(blockOf(paragraph)), LEAST_SHARE);
  const whole = new Set(largest(paragraphs, (paragraph) => lineageOf(blockOf(paragraph)), 0.999));
  const boxes = [...around.slice(whole.size), ...whole].filter((box) => box.tagName !== "p" || paragraphs.length < 3);
  const tried = new Set([
    ...boxes.slice(0, 2),
    ...boxes.filter(isNamed).slice(0, BOXES_TRIED),
    ...[...whole].slice(0, 1),
  ]);
  const candidates = [...tried].flatMap((box) => {
    const all = selectorsFor(box, document);
    const nested = all.filter(({ selector, cost }) => cost < POSITIONAL && selector.includes(" ")).slice(0, 2);
    const placed = isNamed(box) ? [] : all.filter(({ cost }) => cost >= POSITIONAL).slice(0, 2);
    const parts = partsOf(box, paragraphs);
    // A box that holds much else may hold readers' comments in the next page.
    const held = paragraphsIn(text, box);
    const risk = (6 * held.filter((paragraph) => !text.main.has(paragraph)).length) / (held.length + 3);
    const doubt = (text.boxes.get(box)?.roles.articleBody ? 0 : 1) + 0.3 * Math.max(0, [...whole].indexOf(box));
    return [...namesOf(box).slice(0, 3), ...nested, ...placed].flatMap((name) =>
      parts.map((part) => ({ selector: name.selector + part.selector, cost: name.cost + part.cost + risk + doubt })),
    );
  });
  // The paragraphs may have a name of their own.
  const own = largest(paragraphs, (paragraph) => namesOf(blockOf(paragraph)).map(({ selector }) => selector), 0.5);
  const bare = own.map((selector) => ({ selector, cost: 4 }));
  return cheapestFirst([...bare, ...candidates]);
}
