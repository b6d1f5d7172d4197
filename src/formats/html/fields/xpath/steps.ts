// Takes a path's steps. Every list of nodes is in page order, and holds each node once.
import type { Node, Parent } from "../../tree.js";
import { isAttribute, type PagePart, parentOf } from "../matches.js";
import { descendantsOfAll, type PageIndex } from "../page-index.js";
import { isReverse, nameIn, nodeTestOf, walkOf } from "./axes.js";
import type { Step } from "./syntax.js";

export type NodeSet = readonly PagePart[];

/** Computes a value for a node, which is at `position` among `size` nodes. */
export type Evaluate<Value> = (part: PagePart, position: number, size: number) => Value;

export interface Predicate {
  holds: Evaluate<boolean>;
  /** Whether it looks at the position or the size. */
  counts: boolean;
  /** The 2 of `[2]`. */
  only?: number;
}

/** With `anyOne`, it may stop at the first node that it finds, since the caller only asks whether there is one. */
type TakeStep = (from: NodeSet, anyOne: boolean) => NodeSet;

export function filtered(nodes: NodeSet, predicates: Predicate[]): NodeSet {
  let left = nodes;
  for (const { holds, only } of predicates) {
    const { length } = left;
    if (only === undefined) left = left.filter((part, at) => holds(part, at + 1, length));
    else left = left[only - 1] ? left.slice(only - 1, only) : [];
  }
  return left;
}

export function union(left: NodeSet, right: NodeSet, { compare }: PageIndex): NodeSet {
  if (left.length === 0 || right.length === 0) return left.length === 0 ? right : left;
  const merged: PagePart[] = [];
  let taken = 0;
  for (const part of left) {
    for (let other = right[taken]; other; other = right[++taken]) {
      const order = compare(other, part);
      if (order > 0) break;
      if (order < 0) merged.push(other);
    }
    merged.push(part);
  }
  return merged.concat(right.slice(taken));
}

/** Predicates before the first that counts need no list of nodes, so they are tried during the walk. */
function split(predicates: Predicate[]): { passes: (part: PagePart) => boolean; counting: Predicate[] } {
  const first = predicates.findIndex(({ counts }) => counts);
  const plain = first < 0 ? predicates : predicates.slice(0, first);
  const passes = (part: PagePart): boolean => {
    for (const { holds } of plain) if (!holds(part, 0, 0)) return false;
    return true;
  };
  return { passes, counting: predicates.slice(plain.length) };
}

/** Any step, taken from one node after the other. */
function stepFromEach(step: Step, predicates: Predicate[], index: PageIndex): TakeStep {
  const walk = walkOf(step);
  const isWanted = nodeTestOf(step);
  const { passes, counting } = split(predicates);
  const backwards = isReverse(step.axis);
  const keepsOrder = step.axis === "attribute" || step.axis === "self";
  const mayRepeat = !keepsOrder && step.axis !== "child";
  const fromOne = (part: PagePart, anyOne: boolean): NodeSet => {
    const enough = counting.length === 0 && anyOne ? 1 : (counting[0]?.only ?? Infinity);
    const found: PagePart[] = [];
    walk(part, (next) => isWanted(next) && passes(next) && found.push(next) >= enough, index);
    const kept = filtered(found, counting);
    return backwards ? kept.toReversed() : kept;
  };
  return (from, anyOne) => {
    if (from.length === 1) return fromOne(from[0] as PagePart, anyOne);
    const all: PagePart[] = [];
    const seen = mayRepeat ? new Set<PagePart>() : undefined;
    for (const part of from) {
      for (const next of fromOne(part, anyOne)) {
        if (anyOne) return [next];
        if (!seen?.has(next)) all.push(next);
        seen?.add(next);
      }
    }
    return keepsOrder ? all : all.sort(index.compare);
  };
}

/** Keeps the nodes that pass the predicates when they are counted among the children of their own parent. */
function filteredByParent(nodes: NodeSet, predicates: Predicate[]): NodeSet {
  const byParent = new Map<Parent | null, PagePart[]>();
  for (const node of nodes) {
    const parent = parentOf(node as Node);
    if (!byParent.get(parent)?.push(node)) byParent.set(parent, [node]);
  }
  const kept = new Set([...byParent.values()].flatMap((children) => filtered(children, predicates)));
  return nodes.filter((node) => kept.has(node));
}

/** A search under all the nodes at once, which visits nothing twice and needs no sorting. It counts as `//p[2]` does. */
function stepDown(step: Step, predicates: Predicate[], index: PageIndex): TakeStep {
  const name = nameIn(step);
  const isWanted = nodeTestOf(step);
  const { passes, counting } = split(predicates);
  const withSelf = step.axis === "descendant-or-self";
  const search = (from: NodeSet, anyOne: boolean): NodeSet => {
    const [first] = from;
    if ((name !== undefined || step.test === "*") && first && !isAttribute(first) && first.nodeName === "#document") {
      const named = index.elements(first, name);
      if (!anyOne) return named.filter(passes);
      const one = named.find(passes);
      return one ? [one] : [];
    }
    const found: PagePart[] = [];
    descendantsOfAll(from, withSelf, (part) => isWanted(part) && passes(part) && found.push(part) > 0 && anyOne);
    return found;
  };
  return counting.length === 0 ? search : (from) => filteredByParent(search(from, false), counting);
}

const EVERY_NODE: Step = { slash: "/", axis: "descendant-or-self", test: "node()", predicates: [] };

export function compileStep(step: Step, predicates: Predicate[], index: PageIndex): TakeStep {
  const { slash, axis } = step;
  if (slash === "//" && axis === "child") return stepDown(step, predicates, index);
  if (!predicates.some(({ counts }) => counts)) {
    if (axis.startsWith("descendant")) return stepDown(step, predicates, index);
    if (slash === "//" && axis === "self") return stepDown({ ...step, axis: "descendant-or-self" }, predicates, index);
  }
  const take = stepFromEach(step, predicates, index);
  if (slash !== "//") return take;
  const everyNode = stepDown(EVERY_NODE, [], index);
  return (from, anyOne) => take(everyNode(from, false), anyOne);
}
