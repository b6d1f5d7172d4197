import { compile } from "css-select";
import { isTraversal, type Selector, SelectorType } from "css-what";
import { adapter, placeOf } from "./css-adapter.js";
import { withOwnPseudos } from "./css-pseudos.js";
import { type CssPart, parseCss } from "./css-syntax.js";
import { type Match, type Search, type Use, withoutHiddenText } from "./matches.js";
import { attributeOf, type Element, isElement, isText, type Node, type Parent, walk } from "./tree.js";

const SCOPE: Selector = { type: SelectorType.Pseudo, name: "scope", data: null };

/** How many of the container's following siblings a selector such as `+ dd` can reach. */
function siblingReach(tokens: Selector[]): number {
  const combinators = tokens.filter(isTraversal).map(({ type }) => type);
  if (combinators[0] !== SelectorType.Adjacent && combinators[0] !== SelectorType.Sibling) return 0;
  return combinators.includes(SelectorType.Sibling) ? Infinity : combinators.length;
}

function elementSearch(written: Selector[]): (scope: Parent, widened: boolean) => Parent[] {
  const tokens = written[0] && isTraversal(written[0]) ? [SCOPE, ...written] : written;
  let current: Node | undefined;
  const { selector, pseudos, scoped } = withOwnPseudos(tokens, (element) => element === current);
  const reach = scoped ? siblingReach(tokens) : 0;
  // Under `:scope`, what is true of an element in one container is false in the next.
  const test = compile<Node, Element>([selector], { adapter, pseudos, relativeSelector: false, cacheResults: !scoped });
  return (scope, widened) => {
    const found: Element[] = [];
    const visit = (node: Node): void => {
      if (isElement(node) && test(node)) found.push(node);
    };
    current = isElement(scope) ? scope : scope.childNodes.find(isElement);
    if (scoped || widened) visit(scope);
    walk(scope, visit);
    if (reach > 0 && isElement(scope)) {
      const { siblings, index } = placeOf(scope);
      for (const sibling of siblings.slice(index + 1, index + 1 + reach)) {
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
  const nodes = new Set<Node>();
  for (const parent of parents) {
    if (nodes.has(parent)) continue;
    nodes.add(parent);
    walk(parent, (node) => nodes.add(node));
  }
  return [...nodes];
}

function partSearch({ tokens, wants, deep }: CssPart): Search {
  const bare = tokens.length === 0;
  const search = bare ? (scope: Parent): Parent[] => [scope] : elementSearch(tokens);
  if (wants === "element") return search;
  return (scope, widened) => {
    const found = search(scope, widened);
    if (wants === "text") {
      if (deep) return withoutHiddenText(withDescendants(found).filter(isText), found);
      return inPageOrder(
        found.map((parent) => parent.childNodes.filter(isText)),
        scope,
      );
    }
    const owners = deep || (bare && (widened || !isElement(scope))) ? withDescendants(found) : found;
    return owners.filter(isElement).flatMap((owner) => {
      const attribute = attributeOf(owner, wants.attribute);
      return attribute ? [{ owner, attribute }] : [];
    });
  };
}

/** Merges lists that are each in page order. */
function inPageOrder(lists: Match[][], scope: Parent): Match[] {
  const filled = lists.filter((list) => list.length > 0);
  if (filled.length < 2) return filled[0] ?? [];
  const keyOf = (match: Match): unknown =>
    typeof match === "object" && "attribute" in match ? match.attribute : match;
  const left = new Map(filled.flat().map((match) => [keyOf(match), match]));
  const merged: Match[] = [];
  const take = (key: unknown): void => {
    const match = left.get(key);
    if (match && left.delete(key)) merged.push(match);
  };
  const visit = (node: Node): void => {
    take(node);
    if (isElement(node)) node.attrs.forEach(take);
  };
  visit(scope);
  walk(scope, visit);
  // What is left lies in the container's following siblings.
  return [...merged, ...left.values()];
}

/** Compiles a CSS selector list. Throws an `Error` whose message is the cause. */
export function compileCss(source: string, use: Use): Search {
  const parts = parseCss(source);
  if (use === "containers" && parts.some(({ wants }) => wants !== "element"))
    throw new Error("it must select elements");
  const searches = parts.map(partSearch);
  return (scope, widened) =>
    inPageOrder(
      searches.map((search) => search(scope, widened)),
      scope,
    );
}
