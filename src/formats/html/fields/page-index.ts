import { html } from "parse5";
import { type Child, type Element, isElement, lowerCase, type Node, type Parent } from "../tree.js";
import { isAttribute, type PagePart, parentOf } from "./matches.js";

/** Up to this many siblings, looking through them is faster than a table of their places. */
const FEW_SIBLINGS = 32;

export function pageOf(node: Node): Parent {
  const parent = parentOf(node);
  return parent ? pageOf(parent) : (node as Parent);
}

/** `name` is in lower case. Only SVG has tags with capitals. */
export function hasTag({ tagName, namespaceURI }: Element, name: string): boolean {
  return tagName === name || (namespaceURI === html.NS.SVG && lowerCase(tagName) === name);
}

function depthOf(node: Node): number {
  let depth = 0;
  for (let parent = parentOf(node); parent; parent = parentOf(parent)) depth++;
  return depth;
}

/** An element comes before its attributes. */
const attributePlace = (part: PagePart): number => (isAttribute(part) ? part.owner.attrs.indexOf(part.attribute) : -1);

function elementsByTag(page: Parent): Map<string, Element[]> {
  const byTag = new Map<string, Element[]>();
  const listFor = (tagName: string): Element[] => {
    const list = byTag.get(lowerCase(tagName)) ?? [];
    byTag.set(lowerCase(tagName), list).set(tagName, list);
    return list;
  };
  const add = (parent: Parent): void => {
    for (const child of parent.childNodes) {
      if (!isElement(child)) continue;
      (byTag.get(child.tagName) ?? listFor(child.tagName)).push(child);
      add(child);
    }
  };
  add(page);
  return byTag;
}

/** What the selectors of a plan look up in one page, worked out when first needed. The tree must not change meanwhile. */
export class PageIndex {
  private byTag: Map<string, Element[]> | undefined;
  private places: Map<Child, number> | undefined;

  /** The page's elements of this lower-case name, in page order. */
  named(page: Parent, name: string): readonly Element[] {
    this.byTag ??= elementsByTag(page);
    return this.byTag.get(name) ?? [];
  }

  /** Where a node stands in its parent's `childNodes`. */
  placeOf(child: Child, { childNodes }: Parent): number {
    if (childNodes.length <= FEW_SIBLINGS) return childNodes.indexOf(child);
    this.places ??= new Map();
    if (!this.places.has(child)) for (const [place, sibling] of childNodes.entries()) this.places.set(sibling, place);
    return this.places.get(child) as number;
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
  }
}
