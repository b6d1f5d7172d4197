import type { Options } from "css-select";
import { textOf } from "./text.js";
import { attributeOf, type Element, isElement, isText, lowerCase, type Node, type Parent } from "./tree.js";

const childrenOf = (node: Node): Node[] => ("childNodes" in node ? node.childNodes : []);

/** Where an element stands among the elements of its parent. */
export interface Place {
  siblings: Element[];
  index: number;
  /** The same among the siblings of its own tag. */
  namesakes: Element[];
  namesakeIndex: number;
}

const places = new WeakMap<Element, Place>();

/** Counted once for all siblings, so that a long table costs no more per row than a short one. */
export function placeOf(element: Element): Place {
  const known = places.get(element);
  if (known) return known;
  const siblings = element.parentNode?.childNodes.filter(isElement) ?? [element];
  const byTag = new Map<string, Element[]>();
  for (const [index, sibling] of siblings.entries()) {
    const namesakes = byTag.get(sibling.tagName) ?? [];
    byTag.set(sibling.tagName, namesakes);
    places.set(sibling, { siblings, index, namesakes, namesakeIndex: namesakes.push(sibling) - 1 });
  }
  return places.get(element) as Place;
}

/** To be called when a parent's children have changed. */
export function forgetPlaces(parent: Parent): void {
  for (const child of parent.childNodes) if (isElement(child)) places.delete(child);
}

/** Shows parse5's tree to css-select. */
export const adapter: NonNullable<Options<Node, Element>["adapter"]> = {
  isTag: isElement,
  getName: (element) => lowerCase(element.tagName),
  getAttributeValue: (element, name) => attributeOf(element, name)?.value,
  hasAttrib: (element, name) => attributeOf(element, name) !== undefined,
  getChildren: childrenOf,
  getParent: (element) => element.parentNode,
  getSiblings: (node) => ("parentNode" in node && node.parentNode ? node.parentNode.childNodes : [node]),
  getText: (node) => ("childNodes" in node ? textOf(node) : isText(node) ? node.value : ""),
  removeSubsets: (nodes) => nodes,
  prevElementSibling(node) {
    const { siblings, index } = placeOf(node as Element);
    return siblings[index - 1] ?? null;
  },
};
