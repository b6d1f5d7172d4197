import { serialize, serializeOuter, type Token } from "parse5";
import { isHidden, textOf } from "../text.js";
import { type Element, isElement, isText, type Node, type Parent } from "../tree.js";
import { collapse } from "../visibility.js";

interface AttributeMatch {
  owner: Element;
  attribute: Token.Attribute;
}

/** What `::link` finds for the element `owner`. */
export interface LinkMatch {
  owner: Element;
  link: Element;
  address: string;
}

export type PagePart = Node | AttributeMatch;

/** What a selector finds. A string is what an XPath expression computed. */
export type Match = PagePart | LinkMatch | string;

export type Computed = "integer" | "number" | "boolean";

/**
 * Finds a selector's matches in a page or a container, in page order. With `widened`, a container itself may match
 * the selector, and a bare `::attr()` may match what lies inside it.
 */
export interface CompiledSelector {
  (scope: Parent, widened: boolean): Match[];
  /** Set for an XPath that computes a number or a truth value, which its one match spells. */
  computes?: Computed;
}

/** What a selector is for, which limits what it may select. */
export type SelectorUse = "field" | "field in container" | "containers" | "zones" | "nodes";

export const needsElements = (use: SelectorUse): boolean => use === "containers" || use === "zones";

export const isLink = (match: Match): match is LinkMatch => typeof match !== "string" && "address" in match;

export const isAttribute = (part: PagePart): part is AttributeMatch => "attribute" in part;

export function isNode(match: Match): match is Node {
  return typeof match !== "string" && "nodeName" in match;
}

export function parentOf(node: Node): Parent | null {
  return "parentNode" in node ? node.parentNode : null;
}

/** A match's text, or with `html` its markup. */
export function valueFrom(match: Match, html: boolean): string {
  if (typeof match === "string") return collapse(match);
  if (isLink(match)) return match.address;
  if ("attribute" in match) return collapse(match.attribute.value);
  if (html) return (parentOf(match) ? serializeOuter : serialize)(match as Parent, { scriptingEnabled: false });
  if ("childNodes" in match) return textOf(match);
  return collapse(isText(match) ? match.value : "data" in match ? match.data : "");
}

/** The matches' values as one. A match that is already part of another's value is not repeated, nor is a shared link. */
export function joinedValue(matches: Match[], html: boolean, between = " "): string {
  if (matches.length === 1) return valueFrom(matches[0] as Match, html);
  const parents = new Set(matches.filter((match) => isNode(match) && "childNodes" in match));
  const links = new Set<Element>();
  const isRepeat = (match: Node): boolean => {
    let around = parentOf(match);
    while (around && !parents.has(around)) around = parentOf(around);
    if (!around) return false;
    for (let node = match; node !== around && !html; node = parentOf(node) as Parent) {
      if (isElement(node) && isHidden(node)) return false;
    }
    return true;
  };
  return matches
    .filter((match) => parents.size === 0 || !isNode(match) || !isRepeat(match))
    .filter((match) => !isLink(match) || (!links.has(match.link) && links.add(match.link)))
    .map((match) => valueFrom(match, html))
    .filter(Boolean)
    .join(between);
}

/** Leaves out the scripts and styles that a wildcard took along with other elements. */
export function withoutCode(matches: Match[]): Match[] {
  const rest = matches.filter((match) => !isNode(match) || !/^(script|style|template)$/.test(match.nodeName));
  return rest.length > 0 ? rest : matches;
}

/** Leaves out the white space between tags, which would make empty rows of its own. */
export function withoutIndentation(matches: Match[]): Match[] {
  return matches.filter((match) => {
    return !isNode(match) || !isText(match) || match.parentNode?.childNodes.length === 1 || /\S/.test(match.value);
  });
}

/**
 * For selectors such as `//div//text()`, which sweep up scripts along with the prose. Leaves out the text that is
 * hidden within the `starts` of the sweep, so that `//script//text()` still gives a script.
 */
export function withoutHiddenText(matches: Match[], starts: Match[]): Match[] {
  const shown = new Map<Match, boolean>(starts.map((start) => [start, true]));
  const isShown = (parent: Parent | null): boolean => {
    if (!parent || !isElement(parent)) return true;
    const known = shown.get(parent) ?? (!isHidden(parent) && isShown(parent.parentNode));
    shown.set(parent, known);
    return known;
  };
  return matches.filter((match) => !isNode(match) || !isText(match) || isShown(match.parentNode));
}
