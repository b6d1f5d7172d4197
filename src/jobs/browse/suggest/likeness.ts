// Which elements are of one kind: the links of a byline, the tags of a post, the teasers of a front page.

import { namingOf } from "../../../formats/html/article/naming.js";
import type { Role } from "../../../formats/html/article/roles.js";
import { textLines, textOf } from "../../../formats/html/text.js";
import { type Element, elementsIn, isElement, type Parent } from "../../../formats/html/tree.js";
import { classesOf, lineageOf, namesOf, parentOf } from "./candidates.js";

const MARGINS: Role[] = ["navigation", "footer", "sidebar", "comments"];
/** These differ from one teaser to the next. */
const PHRASING = /^(b|i|em|strong|br|wbr|sub|sup|source|script|style|noscript|svg|path|use|g)$/;
const PARTS_COMPARED = 60;
const LEAST_SHARED = 0.4;

/** What an element is like, as plain data that can be compared with another page's elements. */
export interface ElementLikeness {
  tag: string;
  classes: string[];
  /** Its parent's tag, and the name of the nearest ancestor that has one. */
  setting: string;
  /** The name of the menu, footer, sidebar or comments that it lies in. */
  margin: string;
  /** The tags and classes inside it. */
  parts: string[];
}

/** Empty for an element that only its tag describes, unless that says much, as `article` does. */
function nameOf(element: Element): string {
  const [name] = classesOf(element);
  return name ? `.${name}` : (namesOf(element).find(({ cost }) => cost <= 3)?.selector ?? "");
}

/** The nearest of the element's ancestors for which `describe` gives a text. Results are kept for its siblings. */
function nearest(describe: (element: Element) => string): (element: Element) => string {
  const known = new WeakMap<Element, string>();
  return function above(element): string {
    const parent = parentOf(element);
    if (!parent || parent.tagName === "body") return "";
    const found = known.get(parent) ?? (describe(parent) || above(parent));
    known.set(parent, found);
    return found;
  };
}

const nameAbove = nearest(nameOf);
const marginAbove = nearest((element) =>
  namingOf(element).roles.some((role) => MARGINS.includes(role)) ? nameOf(element) || element.tagName : "",
);
const settingOf = (element: Element): string => `${nameAbove(element)} ${parentOf(element)?.tagName}`;

function partsOf(element: Element): string[] {
  const inside = element.childNodes.filter(isElement).slice(0, PARTS_COMPARED);
  for (const part of inside) {
    if (inside.length < PARTS_COMPARED) inside.push(...part.childNodes.filter(isElement).slice(0, PARTS_COMPARED));
  }
  const parts = inside.filter(({ tagName }) => !PHRASING.test(tagName));
  return [...new Set(parts.flatMap((part) => [part.tagName, ...classesOf(part).slice(0, 1)]))];
}

export const likenessOf = (element: Element): ElementLikeness => ({
  tag: element.tagName,
  classes: classesOf(element),
  setting: settingOf(element),
  margin: marginAbove(element),
  parts: partsOf(element),
});

/** The share of all items that both lists have. Two empty lists agree. */
export function overlap(one: string[], other: string[]): number {
  const shared = one.filter((item) => other.includes(item)).length;
  return one.length + other.length === 0 ? 1 : shared / (one.length + other.length - shared);
}

/** Whether the element is marked up as the other was, and in the same setting. */
export const isAlike = (element: Element, like: ElementLikeness): boolean =>
  element.tagName === like.tag && classesOf(element)[0] === like.classes[0] && settingOf(element) === like.setting;

/** Whether the element would make a row as the other does. Teasers vary more than that, and stand in several lists. */
export function isLikeRow(element: Element, like: ElementLikeness): boolean {
  if (element.tagName !== like.tag || marginAbove(element) !== like.margin) return false;
  const classes = classesOf(element);
  const isNamedAlike = like.tag === "article" || (classes[0] !== undefined && classes[0] === like.classes[0]);
  if (!isNamedAlike && (settingOf(element) !== like.setting || overlap(classes, like.classes) === 0)) return false;
  const parts = partsOf(element);
  // A row of headers is no row, though it has the same place.
  if (like.tag === "tr") return parts.includes("td") === like.parts.includes("td");
  const isPlain = [...parts, ...like.parts].every((part) => /^(a|span|img)$/.test(part));
  return isPlain || overlap(parts, like.parts) >= (isNamedAlike ? LEAST_SHARED / 2 : LEAST_SHARED);
}

/** Whether an element is marked as one of many, though it stands alone in this page. */
const isPost = (element: Element): boolean =>
  /^(li|tr|article)$/.test(element.tagName) ||
  classesOf(element).some((name) => /^(post|h?entry|teaser|card)$/.test(name));

/** The teaser, comment or table row that a picked element is a part of. */
export function rowAround(picked: Element, page: Parent): Element {
  const rowsLike = (element: Element): Element[] => {
    const like = likenessOf(element);
    return elementsIn(page, (other) => isLikeRow(other, like));
  };
  const lineage = lineageOf(picked);
  const title = lineage.slice(0, 3).find(({ tagName }) => /^(a|h\d)$/.test(tagName));
  const titleLike = title && likenessOf(title);
  // What holds several such titles is a list, not a row.
  const isList = (around: Element): boolean =>
    titleLike !== undefined && elementsIn(around, (other) => isAlike(other, titleLike)).length > 2;
  const end = lineage.findIndex(isList);
  const repeated = lineage.slice(0, end < 0 ? 12 : end).filter((around) => rowsLike(around).length > 1);
  const isRecord = (around: Element): boolean =>
    /^(li|tr|article)$/.test(around.tagName) || (around.tagName !== "td" && textLines(around).length > 1);
  const first = repeated.find(isRecord) ?? repeated[0];
  if (!first) return lineage.find(isPost) ?? picked;
  // A teaser's header repeats too. The row is the widest element that still holds only one of them.
  const others = new Set(rowsLike(first));
  const holdsOne = (around: Element): boolean => elementsIn(around, (other) => others.has(other)).length <= 1;
  const wider = repeated
    .slice(repeated.indexOf(first))
    .filter((around) => holdsOne(around) && rowsLike(around).length >= 0.7 * others.size);
  const text = textOf(wider.at(-1) ?? first);
  const costOf = (around: Element): number => namesOf(around)[0]?.cost ?? 0;
  // Of those with equally good names, the widest: a heading says more than the link in it.
  return (
    wider
      .filter((around) => textOf(around) === text)
      .reverse()
      .sort((a, b) => costOf(a) - costOf(b))[0] ?? first
  );
}
