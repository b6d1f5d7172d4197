// XPath's axes and node tests on parse5's tree.
import { attributeOf, type Child, type Element, isElement, isText, type Node, type Parent } from "../../tree.js";
import { isAttribute, type PagePart, parentOf } from "../matches.js";
import { descendants, type PageIndex, tagOf, type Visit } from "../page-index.js";
import type { Axis, Step } from "./syntax.js";
import { htmlName } from "./xml-view.js";

/** Visits an axis from its nearest node on, and says whether a visit ended it. */
type AxisWalk = (from: PagePart, visit: Visit, index: PageIndex) => boolean;

const NO_CHILDREN: Child[] = [];

const childrenOf = (part: PagePart): Child[] => ("childNodes" in part ? part.childNodes : NO_CHILDREN);

const above = (part: PagePart): Parent | null => (isAttribute(part) ? part.owner : parentOf(part));

function descendantsBackwards(from: PagePart, visit: Visit): boolean {
  const children = childrenOf(from);
  for (let place = children.length - 1; place >= 0; place--) {
    const child = children[place] as Child;
    if (descendantsBackwards(child, visit) || visit(child)) return true;
  }
  return false;
}

function ancestors(from: PagePart, visit: Visit): boolean {
  for (let parent = above(from); parent; parent = parentOf(parent)) if (visit(parent)) return true;
  return false;
}

function siblings(direction: 1 | -1): AxisWalk {
  return (from, visit, index) => {
    const parent = parentOf(from as Node);
    if (!parent) return false;
    const { childNodes } = parent;
    let place = index.placeOf(from as Child, parent) + direction;
    for (; place >= 0 && place < childNodes.length; place += direction) {
      if (visit(childNodes[place] as Child)) return true;
    }
    return false;
  };
}

const laterSiblings = siblings(1);
const earlierSiblings = siblings(-1);

const ancestorsAndSelf = (from: PagePart, visit: Visit): boolean => visit(from) || ancestors(from, visit);
const descendantsAndSelf = (from: PagePart, visit: Visit): boolean => visit(from) || descendants(from, visit);

/** XML has no node for the doctype. */
const isXmlNode = (part: PagePart): boolean => isAttribute(part) || part.nodeName !== "#documentType";

/** From a comment after `</html>`, libxml2 leaves out the `html` element if the page starts with that. */
function opensPage(part: PagePart): boolean {
  const parent = above(part);
  return !!parent && !isElement(parent) && childrenOf(part).length > 0 && parent.childNodes.find(isXmlNode) === part;
}

const AXES: Record<Axis, AxisWalk> = {
  self: (from, visit) => visit(from),
  child: (from, visit) => childrenOf(from).some(visit),
  attribute: (owner, visit) => "attrs" in owner && owner.attrs.some((attribute) => visit({ owner, attribute })),
  parent(from, visit) {
    const parent = above(from);
    return parent !== null && visit(parent);
  },
  ancestor: ancestors,
  "ancestor-or-self": ancestorsAndSelf,
  descendant: descendants,
  "descendant-or-self": descendantsAndSelf,
  "following-sibling": laterSiblings,
  "preceding-sibling": earlierSiblings,
  following(from, visit, index) {
    const subtree: Visit = (sibling) => descendantsAndSelf(sibling, visit);
    return ancestorsAndSelf(from, (level) => laterSiblings(level, subtree, index));
  },
  preceding(from, visit, index) {
    const subtree: Visit = (sibling) => descendantsBackwards(sibling, visit) || (!opensPage(sibling) && visit(sibling));
    return ancestorsAndSelf(from, (level) => earlierSiblings(level, subtree, index));
  },
};

export const isReverse = (axis: Axis): boolean => /^(ancestor|preceding)/.test(axis);

/** The name that a step asks for, as HTML spells it. */
export const nameIn = ({ test }: Step): string | undefined => (/[*(]/.test(test) ? undefined : htmlName(test));

export function walkOf(step: Step): AxisWalk {
  const name = nameIn(step);
  if (step.axis !== "attribute" || name === undefined) return AXES[step.axis];
  return (owner, visit) => {
    const attribute = "attrs" in owner && attributeOf(owner, name);
    return !!attribute && visit({ owner: owner as Element, attribute });
  };
}

/** Which of the nodes on its axis a step takes. `walkOf` has already picked an attribute by its name. */
export function nodeTestOf(step: Step): Visit {
  const { axis, test } = step;
  const name = nameIn(step);
  if (test === "node()") return isXmlNode;
  if (test === "text()") return (part) => isText(part as Node);
  if (test === "comment()") return (part) => (part as Node).nodeName === "#comment";
  if (test === "processing-instruction()") return () => false;
  if (axis === "attribute") return () => true;
  if (name === undefined) return (part) => isElement(part as Node);
  return (part) => "tagName" in part && tagOf(part) === name;
}
