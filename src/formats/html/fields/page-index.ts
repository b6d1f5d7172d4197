import { html } from "parse5";
import { type Child, type Element, isElement, lowerCase, type Node, type Parent } from "../tree.js";
import { isAttribute, type PagePart, parentOf } from "./matches.js";

/** Up to this many siblings, looking through them is faster than a table of their places. */
const FEW_SIBLINGS = 32;

/** Where an element stands among the elements of its parent. */
export interface SiblingPosition {
  siblings: Element[];
  index: number;
  /** The same among the siblings of its own tag. */
  sameTag: Element[];
  sameTagIndex: number;
}

export function pageOf(node: Node): Parent {
  const parent = parentOf(node);
  return parent ? pageOf(parent) : (node as Parent);
}

/** An element's name in lower case. Only SVG has tags with capitals. */
export const tagOf = ({ tagName, namespaceURI }: Element): string =>
  namespaceURI === html.NS.SVG ? lowerCase(tagName) : tagName;

/** Gives true to end the walk. */
export type Visit = (part: PagePart) => boolean;

/** Visits the nodes under `from` in page order, and says whether a visit ended the walk. */
export function descendants(from: PagePart, visit: Visit): boolean {
  if (!("childNodes" in from)) return false;
  for (const child of from.childNodes) {
    if (visit(child) || (isElement(child) && descendants(child, visit))) return true;
  }
  return false;
}

/** Visits each node once that lies under any of `tops`, which are in page order. */
export function descendantsOfAll(tops: readonly PagePart[], withTops: boolean, visit: Visit): void {
  let next = 0;
  const visitAndSkip: Visit = (part) => {
    if (part === tops[next]) next++;
    return visit(part);
  };
  while (next < tops.length) {
    const top = tops[next++] as PagePart;
    if ((withTops && visit(top)) || descendants(top, visitAndSkip)) return;
  }
}

function depthOf(node: Node): number {
  let depth = 0;
  for (let parent = parentOf(node); parent; parent = parentOf(parent)) depth++;
  return depth;
}

/** An element comes before its attributes. */
const attributePlace = (part: PagePart): number => (isAttribute(part) ? part.owner.attrs.indexOf(part.attribute) : -1);

function elementsByTag(page: Parent): Map<string | undefined, Element[]> {
  const all: Element[] = [];
  const byTag = new Map<string | undefined, Element[]>([[undefined, all]]);
  const add = (parent: Parent): void => {
    for (const child of parent.childNodes) {
      if (!isElement(child)) continue;
      all.push(child);
      const tag = tagOf(child);
      if (!byTag.get(tag)?.push(child)) byTag.set(tag, [child]);
      add(child);
    }
  };
  add(page);
  return byTag;
}

/** What the selectors of a plan look up in one page, worked out when first needed. The tree must not change meanwhile. */
export class PageIndex {
  private byTag: Map<string | undefined, Element[]> | undefined;
  private places: Map<Child, number> | undefined;
  private positions: Map<Element, SiblingPosition> | undefined;
  private readonly results = new Map<object, readonly PagePart[]>();

  /** The page's elements in page order: those of this lower-case name, or else all. */
  elements(page: Parent, name: string | undefined): readonly Element[] {
    this.byTag ??= elementsByTag(page);
    return this.byTag.get(name) ?? [];
  }

  /** What a search gives that is the same from anywhere in the page. It is run once for each `key`. */
  once(key: object, search: () => readonly PagePart[]): readonly PagePart[] {
    const result = this.results.get(key) ?? search();
    this.results.set(key, result);
    return result;
  }

  /** Where a node stands in its parent's `childNodes`. */
  placeOf(child: Child, { childNodes }: Parent): number {
    if (childNodes.length <= FEW_SIBLINGS) return childNodes.indexOf(child);
    this.places ??= new Map();
    if (!this.places.has(child)) for (const [place, sibling] of childNodes.entries()) this.places.set(sibling, place);
    return this.places.get(child) as number;
  }

  /** Counted once for all siblings, so that a long table costs no more per row than a short one. */
  positionOf(element: Element): SiblingPosition {
    this.positions ??= new Map();
    const known = this.positions.get(element);
    if (known) return known;
    const siblings = element.parentNode?.childNodes.filter(isElement) ?? [element];
    const byTag = new Map<string, Element[]>();
    for (const [index, sibling] of siblings.entries()) {
      const sameTag = byTag.get(sibling.tagName) ?? [];
      byTag.set(sibling.tagName, sameTag);
      this.positions.set(sibling, { siblings, index, sameTag, sameTagIndex: sameTag.push(sibling) - 1 });
    }
    return this.positions.get(element) as SiblingPosition;
  }

  /** Negative if `one` comes first in the page, and zero if the two are the same. */
  readonly compare = (one: PagePart, other: PagePart): number => {
    let left = isAttribute(one) ? one.owner : one;
    let right = isAttribute(other) ? other.owner : other;
    if (left === right) return attributePlace(one) - attributePlace(other);
    const deeper = parentOf(left) === parentOf(right) ? 0 : depthOf(left) - depthOf(right);
    for (let level = deeper; level > 0; level--) left = parentOf(left) as Parent;
    for (let level = deeper; level < 0; level++) right = parentOf(right) as Parent;
    if (left === right) return deeper;
    while (parentOf(left) !== parentOf(right)) {
      left = parentOf(left) as Parent;
      right = parentOf(right) as Parent;
    }
    const parent = parentOf(left) as Parent;
    return this.placeOf(left as Child, parent) - this.placeOf(right as Child, parent);
  };

  /** To be called when a page is done with. */
  clear(): void {
    this.byTag = undefined;
    this.places = undefined;
    this.results.clear();
    this.positions = undefined;
  }
}
