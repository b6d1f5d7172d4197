import { compile, type Options } from "css-select";
import { isTraversal, type Selector, SelectorType } from "css-what";
import nthCheck from "nth-check";
import type { Token } from "parse5";
import type { AddressResolver } from "../links/find.js";
import { textOf } from "../text.js";
import { attributeOf, type Element, isElement, isText, type Node, type Parent, walk } from "../tree.js";
import type { CssPart } from "./css-syntax.js";
import { isHyperlink, linkOf } from "./link.js";
import {
  type CompiledSelector,
  isAttribute,
  isLink,
  isNode,
  type Match,
  needsElements,
  type PagePart,
  parentOf,
  type SelectorUse,
  withoutHiddenText,
} from "./matches.js";
import { descendantsOfAll, type PageIndex, type SiblingPosition, tagOf } from "./page-index.js";

const childrenOf = (node: Node): Node[] => ("childNodes" in node ? node.childNodes : []);

/** Shows parse5's tree to css-select. */
const adapterFor = (index: PageIndex): Options<Node, Element>["adapter"] => ({
  isTag: isElement,
  getName: tagOf,
  getAttributeValue: (element, name) => attributeOf(element, name)?.value,
  hasAttrib: (element, name) => attributeOf(element, name) !== undefined,
  getChildren: childrenOf,
  getParent: (element) => element.parentNode,
  getSiblings: (node) => ("parentNode" in node && node.parentNode ? node.parentNode.childNodes : [node]),
  getText: (node) => ("childNodes" in node ? textOf(node) : isText(node) ? node.value : ""),
  removeSubsets: (nodes) => nodes,
  prevElementSibling(node) {
    const { siblings, index: at } = index.positionOf(node as Element);
    return siblings[at - 1] ?? null;
  },
});

type ElementTest = (element: Element) => boolean;

/** css-select counts the siblings anew for each element, which takes minutes on a table of 100,000 rows. */
const POSITIONS = new Map<string, (at: SiblingPosition) => number>([
  ["nth-child", (at) => at.index],
  ["nth-last-child", (at) => at.siblings.length - 1 - at.index],
  ["nth-of-type", (at) => at.sameTagIndex],
  ["nth-last-of-type", (at) => at.sameTag.length - 1 - at.sameTagIndex],
]);

interface RewrittenSelector {
  selector: Selector[];
  pseudos: Record<string, ElementTest>;
  /** Whether the selector names `:scope`. */
  scoped: boolean;
}

/** A copy of a selector in which `:scope` and the `:nth-…` family are tests of ours. */
function withOwnPseudos(tokens: Selector[], isScope: ElementTest, index: PageIndex): RewrittenSelector {
  const pseudos: Record<string, ElementTest> = {};
  let scoped = false;
  const own = (test: ElementTest): Selector => {
    const name = `own ${Object.keys(pseudos).length}`;
    pseudos[name] = test;
    return { type: SelectorType.Pseudo, name, data: null };
  };
  const rewrite = (token: Selector): Selector => {
    if (token.type !== SelectorType.Pseudo) return { ...token };
    const { name, data } = token;
    if (Array.isArray(data)) return { ...token, data: data.map((inner) => inner.map(rewrite)) };
    if (name === "scope") {
      scoped = true;
      return own(isScope);
    }
    const position = POSITIONS.get(name);
    if (position && !data) throw new Error(`:${name} needs a position, as in :${name}(2)`);
    if (!position || !data || /\sof\s/i.test(data)) return { ...token };
    const fits = nthCheck(data);
    return own((element) => fits(position(index.positionOf(element))));
  };
  const selector = tokens.map(rewrite);
  return { selector, pseudos, scoped };
}

const SCOPE: Selector = { type: SelectorType.Pseudo, name: "scope", data: null };

/** How many of the container's following siblings a selector such as `+ dd` can reach. */
function siblingReach(tokens: Selector[]): number {
  const combinators = tokens.filter(isTraversal).map(({ type }) => type);
  if (combinators[0] !== SelectorType.Adjacent && combinators[0] !== SelectorType.Sibling) return 0;
  return combinators.includes(SelectorType.Sibling) ? Infinity : combinators.length;
}

/** The tag that a selector's matches must have, in the lower case that css-select gives it. */
function subjectTag(tokens: Selector[]): string | undefined {
  const token = tokens.findLast((token) => token.type === SelectorType.Tag || isTraversal(token));
  return token?.type === SelectorType.Tag ? token.name.toLowerCase() : undefined;
}

function elementSearch(written: Selector[], index: PageIndex): (scope: Parent, widened: boolean) => Parent[] {
  const tokens = written[0] && isTraversal(written[0]) ? [SCOPE, ...written] : written;
  let current: Node | undefined;
  const { selector, pseudos, scoped } = withOwnPseudos(tokens, (element) => element === current, index);
  const reach = scoped ? siblingReach(tokens) : 0;
  const adapter = adapterFor(index);
  // Under `:scope`, what is true of an element in one container is false in the next.
  const test = compile<Node, Element>([selector], { adapter, pseudos, relativeSelector: false, cacheResults: !scoped });
  const tag = subjectTag(tokens);
  return (scope, widened) => {
    const found: Element[] = [];
    const visit = (node: Node): void => {
      if (isElement(node) && test(node)) found.push(node);
    };
    current = isElement(scope) ? scope : scope.childNodes.find(isElement);
    if (scoped || widened) visit(scope);
    if (isElement(scope)) walk(scope, visit);
    else index.elements(scope, tag).forEach(visit);
    if (reach > 0 && isElement(scope)) {
      const { siblings, index: at } = index.positionOf(scope);
      for (const sibling of siblings.slice(at + 1, at + 1 + reach)) {
        visit(sibling);
        walk(sibling, visit);
      }
    }
    current = undefined;
    return found;
  };
}

/** The elements and all nodes under them, each once. */
function withDescendants(parents: Parent[]): Node[] {
  const nodes: Node[] = [];
  descendantsOfAll(parents, true, (node) => nodes.push(node as Node) < 0);
  return nodes;
}

function partSearch({ tokens, wants, deep }: CssPart, index: PageIndex, resolve: AddressResolver): CompiledSelector {
  const bare = tokens.length === 0;
  const search = bare ? (scope: Parent): Parent[] => [scope] : elementSearch(tokens, index);
  if (wants === "element") return search;
  return (scope, widened) => {
    const found = search(scope, widened);
    if (wants === "link") {
      return (deep ? withDescendants(found).filter(isHyperlink) : found).flatMap((each) => linkOf(each, resolve) ?? []);
    }
    if (wants === "text") {
      if (deep) return withoutHiddenText(withDescendants(found).filter(isText), found);
      return inPageOrder(
        found.map((parent) => parent.childNodes.filter(isText)),
        scope,
        index,
      );
    }
    const owners = deep || (bare && (widened || !isElement(scope))) ? withDescendants(found) : found;
    return owners.filter(isElement).flatMap((owner) => {
      const attribute = attributeOf(owner, wants.attribute);
      return attribute ? [{ owner, attribute }] : [];
    });
  };
}

type Located = Exclude<Match, string>;

function isWithin(node: Node | null, scope: Parent): boolean {
  return node === scope || (node !== null && isWithin(parentOf(node), scope));
}

/** Merges lists that are each in page order. An element's link comes after it, and before its attributes. */
function inPageOrder(lists: Match[][], scope: Parent, index: PageIndex): Match[] {
  const filled = lists.filter((list) => list.length > 0);
  if (filled.length < 2) return filled[0] ?? [];
  const seen = new Set<Node | Token.Attribute>();
  const linked = new Set<Node | Token.Attribute>();
  const inside: Located[] = [];
  const inLaterSiblings: Located[] = [];
  for (const match of filled.flat() as Located[]) {
    const [known, key] = isLink(match) ? [linked, match.owner] : [seen, isAttribute(match) ? match.attribute : match];
    if (known.has(key)) continue;
    known.add(key);
    (!isElement(scope) || isWithin(isNode(match) ? match : match.owner, scope) ? inside : inLaterSiblings).push(match);
  }
  const placeOf = (match: Located): PagePart => (isLink(match) ? match.owner : match);
  inside.sort((a, b) => index.compare(placeOf(a), placeOf(b)) || Number(isLink(a)) - Number(isLink(b)));
  return inside.concat(inLaterSiblings);
}

/** Compiles a CSS selector list. Throws an `Error` whose message is the cause. */
export function compileCss(
  parts: CssPart[],
  use: SelectorUse,
  index: PageIndex,
  resolve: AddressResolver,
): CompiledSelector {
  if (needsElements(use) && parts.some(({ wants }) => wants !== "element")) throw new Error("it must select elements");
  if (use === "nodes" && parts.some(({ wants }) => wants === "link"))
    throw new Error("::link is not a part of the page");
  const searches = parts.map((part) => partSearch(part, index, resolve));
  const [only] = searches;
  if (only && searches.length === 1) return only;
  return (scope, widened) =>
    inPageOrder(
      searches.map((search) => search(scope, widened)),
      scope,
      index,
    );
}
