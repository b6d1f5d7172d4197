import { defaultTreeAdapter } from "parse5";
import { forgetPlaces } from "./css-adapter.js";
import { isNode, type Match, type Search } from "./matches.js";
import { Selectors } from "./selectors.js";
import { isBlock, isHidden } from "./text.js";
import { type Document, isElement, isText, type Parent } from "./tree.js";

function removeChildren(parent: Parent, dropped: Set<Match>): void {
  const children = parent.childNodes;
  parent.childNodes = [];
  for (const child of children) {
    if (!dropped.has(child)) {
      // Text on both sides of a gap becomes one node, as it would be had the page been written so.
      if (isText(child)) defaultTreeAdapter.insertText(parent, child.value);
      else parent.childNodes.push(child);
    } else if (isElement(child) && !isElement(parent)) {
      parent.childNodes.push(Object.assign(child, { childNodes: [], attrs: [] }));
    } else if (isElement(child) && isBlock(child) && !isHidden(child)) {
      defaultTreeAdapter.insertText(parent, " ");
    }
  }
  forgetPlaces(parent);
}

function remove(matches: Match[]): void {
  const parents = new Set<Parent>();
  for (const match of matches) {
    if (isNode(match)) {
      if ("parentNode" in match && match.parentNode) parents.add(match.parentNode);
    } else if (typeof match !== "string") {
      match.owner.attrs = match.owner.attrs.filter((attribute) => attribute !== match.attribute);
    }
  }
  const dropped = new Set(matches);
  for (const parent of parents) removeChildren(parent, dropped);
}

/** A function that takes the selectors' matches out of a page. Every selector sees the whole page, whatever its place. */
export async function compileDrop(drop: string[]): Promise<(page: Document) => void> {
  const selectors = new Selectors();
  const searches: Search[] = [];
  for (const selector of drop) searches.push(await selectors.compile(selector, "--drop", "nodes"));
  return (page) => {
    try {
      remove(searches.flatMap((search) => search(page, false)));
    } finally {
      selectors.release();
    }
  };
}
