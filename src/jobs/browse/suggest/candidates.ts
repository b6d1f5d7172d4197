// The CSS selectors that could name an element, each with a cost: the lower, the easier to read and the harder to break.

import { textOf } from "../../../formats/html/text.js";
import { attributeOf, attributeText, type Element, isElement, type Parent } from "../../../formats/html/tree.js";

const ANCESTORS_TRIED = 6;
const NAMES_TRIED = 4;
const SIMPLE = /^[a-z_][\w-]*$/i;
/** Attributes that say what an element is for, and so outlast a new design. */
const SEMANTIC_ATTRIBUTES = ["itemprop", "data-testid", "property", "rel", "name"];
/** What `rel` says of a link without saying what it is for. */
const LINK_POLICY = /^(nofollow|noopener|noreferrer|external)$/;
const LANDMARKS = /^(h1|article|main|time|address|figcaption|figure|blockquote|header|footer|nav|aside|table)$/;
/** Names that a build tool or a database made up, which the next page won't have. */
const SCRAMBLED = /^(?=.{5,7}$)[A-Za-z][a-z]*([A-Z][a-z]*){2,}$/;
const GENERATED = /\d{2}|\d[a-z]+\d|^(css|sc|jsx|svelte|ember)-|(_|^)(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{5,}$/i;
/** The author's part of a name that a build tool has added a hash to: `Story_body` in `Story_body__3xYz1`. */
const STEM = /^([a-z]{3,}(?:[_-]{1,2}(?!sc-)[a-z]{3,})*)[_-]{1,3}(?=[\w-]*\d)(?=[\d_-]*[a-z])[\w-]{5,}$/i;
/** Names for a look, a temporary state or one post's subject, not for a meaning. */
const COSMETIC =
  /^((is|has|js|col|flex|d|hidden|visible|tag|category|format|status)-|(m|p)[trblxy]?-\d|[wh]-|(text|font|bg)-(xs|sm|md|lg|\d?xl|bold|left|right|center|white|black))|^(active|current|selected|first|last|odd|even|left|right|center|bold|clear(fix)?|cf|row|columns?|hidden|flex|grid|drop-?cap)$/i;
const LABEL = /^[\p{L} ]{2,30}(?= ?:?$)/u;

/** From this cost on, a selector counts places, and breaks when anything is put in before its element. */
export const POSITIONAL = 20;

export interface Candidate {
  selector: string;
  cost: number;
}

export const cheapestFirst = <Item extends Candidate>(candidates: Item[]): Item[] =>
  candidates.sort((a, b) => a.cost - b.cost);

export const parentOf = ({ parentNode }: Element): Element | undefined =>
  parentNode && isElement(parentNode) ? parentNode : undefined;

/** The element and those around it, the innermost first, up to but without `scope`, the body or the root. */
export function lineageOf(element: Element, scope?: Parent): Element[] {
  const lineage: Element[] = [];
  for (
    let at: Element | undefined = element;
    at && at !== scope && !/^(body|html)$/.test(at.tagName);
    at = parentOf(at)
  )
    lineage.push(at);
  return lineage;
}

export const tagOf = ({ tagName }: Element): string => (SIMPLE.test(tagName) ? tagName.toLowerCase() : "*");

const wordsIn = (element: Element, attribute: string): string[] =>
  attributeOf(element, attribute)?.value.trim().split(/\s+/) ?? [];

const isSturdy = (name: string): boolean => SIMPLE.test(name) && !GENERATED.test(name) && !SCRAMBLED.test(name);

/** The classes that say what an element is. */
export const classesOf = (element: Element): string[] =>
  wordsIn(element, "class").filter((name) => isSturdy(name) && !COSMETIC.test(name));

/** Selectors that look at the element alone, not at its ancestors. */
export function namesOf(element: Element): Candidate[] {
  const tag = tagOf(element);
  const whole = (attribute: string): string[] => {
    const value = attributeText(element, attribute);
    return isSturdy(value) && !LINK_POLICY.test(value) ? [value] : [];
  };
  const classes = wordsIn(element, "class");
  const names = [
    ...SEMANTIC_ATTRIBUTES.flatMap((name) =>
      whole(name).map((value) => ({ selector: `[${name}="${value}"]`, cost: 1 })),
    ),
    ...whole("id").map((id) => ({ selector: `#${id}`, cost: /\d$/.test(id) ? 7 : 2 })),
    ...classes.filter(isSturdy).map((name) => ({
      selector: `.${name}`,
      cost: COSMETIC.test(name) ? 9 : 2.5 + Number(name.includes("--")) + Math.max(0, name.length - 24) / 20,
    })),
    ...classes.flatMap((name) => {
      const stem = !isSturdy(name) && STEM.exec(name)?.[1];
      return stem && !/^(css|jsx|svelte|ember)$/.test(stem) ? [{ selector: `[class*="${stem}"]`, cost: 5 }] : [];
    }),
  ];
  const plain = /^(div|span|\*|b|i|font|td|tr)$/.test(tag);
  const byTag = { selector: tag, cost: LANDMARKS.test(tag) ? 3 : plain ? 6 : 4 };
  return cheapestFirst([...cheapestFirst(names).slice(0, NAMES_TRIED), byTag]);
}

/** Whether a selector names anything, or only lists tags that every page is full of. */
export const isSpecific = (selector: string): boolean =>
  /[.#[]/.test(selector.replace(/:not\(.*\)/, "")) || selector.split(" ").some((part) => LANDMARKS.test(part));

export const isNamed = (element: Element): boolean =>
  namesOf(element).some(({ selector, cost }) => cost <= 5 && isSpecific(selector));

function elementBefore(element: Element): Element | undefined {
  const siblings = element.parentNode?.childNodes ?? [];
  return siblings.slice(0, siblings.indexOf(element)).findLast(isElement);
}

/** `th:contains("Price") + td`, for a value that follows its label. */
function byLabel(element: Element): Candidate[] {
  const before = elementBefore(element);
  if (!before) return [];
  const text = textOf(before);
  const label = (/^(th|dt|label)$/.test(before.tagName) || text.endsWith(":")) && LABEL.exec(text)?.[0].trim();
  return label ? [{ selector: `${tagOf(before)}:contains("${label}") + ${tagOf(element)}`, cost: 5 }] : [];
}

/** The step from an element's parent to it alone. */
function stepTo(child: Element, parent: Element): string {
  const tag = tagOf(child);
  const alike = parent.childNodes.filter((node) => isElement(node) && (tag === "*" || node.tagName === child.tagName));
  return alike.length > 1 ? `${tag}:nth-${tag === "*" ? "child" : "of-type"}(${alike.indexOf(child) + 1})` : tag;
}

/** Selectors that match the element, and perhaps others, inside `scope`. The cheapest comes first. */
export function selectorsFor(element: Element, scope: Parent): Candidate[] {
  if (element === scope) return [{ selector: ":scope", cost: 0 }];
  const own = namesOf(element);
  const costs = new Map<string, number>();
  const add = (selector: string, cost: number): unknown =>
    costs.set(selector, Math.min(cost, costs.get(selector) ?? cost));
  for (const { selector, cost } of [...own, ...byLabel(element)]) add(selector, cost);
  for (const name of classesOf(element).slice(0, 2)) add(`${tagOf(element)}.${name}`, 4.5);
  const between: Candidate[] = [];
  let path = "";
  let depth = 0;
  for (let child = element, parent = parentOf(child); parent; child = parent, parent = parentOf(parent)) {
    path = ` > ${stepTo(child, parent)}${path}`;
    if (parent === scope) {
      if (depth === 0) add(`:scope > ${tagOf(element)}`, 8);
      break;
    }
    const names = namesOf(parent);
    // Far up, only a name that says much is worth trying.
    const outers = ++depth > ANCESTORS_TRIED ? names.filter(({ cost }) => cost <= 3).slice(0, 1) : names;
    if (depth > 3 * ANCESTORS_TRIED) continue;
    for (const { selector: outer, cost } of outers) {
      for (const inner of [...own, ...between]) add(`${outer} ${inner.selector}`, cost + inner.cost + depth / 10);
      for (const inner of depth === 1 ? own : []) add(`${outer} > ${inner.selector}`, cost + inner.cost + 1);
      // On a page of several posts, the first is the page's own.
      for (const inner of own.slice(0, 1)) add(`${outer}:first-of-type ${inner.selector}`, cost + inner.cost + 9);
      add(outer + path, POSITIONAL + 2 * cost + depth);
    }
    const [step] = names;
    for (const inner of step && depth <= ANCESTORS_TRIED ? own.slice(0, 2) : [])
      between.push({ selector: `${step?.selector} ${inner.selector}`, cost: (step?.cost ?? 0) + inner.cost });
  }
  add((isElement(scope) ? ":scope" : "html") + path, 100);
  return cheapestFirst(Array.from(costs, ([selector, cost]) => ({ selector, cost })));
}

/** `:has(> h3)` and its like, for an element that only its content tells from others. */
const byContent = (element: Element): Candidate[] =>
  element.childNodes
    .filter(isElement)
    .slice(0, NAMES_TRIED)
    .flatMap((child) => namesOf(child).slice(0, 1))
    .map(({ selector, cost }) => ({ selector: `:has(> ${selector})`, cost: cost + 2 }));

/** Further selectors for the element and its siblings, where no name tells them from a menu or a row of headers. */
export function groupSelectors(element: Element, scope: Parent): Candidate[] {
  const all = selectorsFor(element, scope);
  const holding = all
    .slice(0, NAMES_TRIED)
    .filter(({ cost }) => cost < POSITIONAL)
    .flatMap((own) =>
      byContent(element).map(({ selector, cost }) => ({ selector: own.selector + selector, cost: own.cost + cost })),
    );
  const placed = all
    .filter(({ cost }) => cost >= POSITIONAL)
    .map(({ selector, cost }) => ({ selector: selector.replace(/:nth-[\w-]+\(\d+\)$/, ""), cost }));
  return [...holding, ...placed];
}

/** XPaths that lead from a container to an element elsewhere in the page, as CSS can't. */
export function pathsFromOutside(element: Element): Candidate[] {
  const stepsTo = (to: Element): Candidate[] =>
    namesOf(to).map(({ selector, cost }) => {
      const test = selector
        .replace(/^\[class\*=(.*)\]$/, "[contains(@class, $1)]")
        .replace(/^\[(?!contains)/, "[@")
        .replace(/^#(.*)/, '[@id="$1"]')
        .replace(/^\.(.*)/, '[contains(@class, "$1")]');
      return { selector: tagOf(to) + (test.startsWith("[") ? test : ""), cost };
    });
  const own = stepsTo(element);
  const nested = lineageOf(element)
    .slice(1, ANCESTORS_TRIED)
    .flatMap(stepsTo)
    .flatMap((outer) =>
      own.map((inner) => ({ selector: `${outer.selector}//${inner.selector}`, cost: outer.cost + inner.cost })),
    );
  return cheapestFirst([...own, ...nested]).map(({ selector, cost }) => ({
    selector: `ancestor::html//${selector}`,
    cost,
  }));
}

/** What could go into `:not()` to leave out the `strays` and keep the `wanted`. What leaves out most comes first. */
export function exclusionsOf(strays: [Element, weight: number][], wanted: Element[]): Candidate[] {
  const marksOf = (element: Element): Candidate[] => [
    ...lineageOf(element).flatMap((around) =>
      namesOf(around).map(({ selector, cost }) => ({
        selector: around === element ? selector : `${selector} *`,
        cost,
      })),
    ),
    // A byline with no name of its own may hold one, or follow the headline.
    ...byContent(element),
    ...(elementBefore(element)?.tagName === "h1" ? [{ selector: "h1 + *", cost: 5 }] : []),
  ];
  const kept = new Set(wanted.flatMap(marksOf).map(({ selector }) => selector));
  const found = new Map<string, Candidate & { weight: number }>();
  for (const [stray, weight] of strays) {
    for (const mark of new Map(marksOf(stray).map((each) => [each.selector, each])).values()) {
      if (kept.has(mark.selector) || mark.cost > 5) continue;
      found.set(mark.selector, { ...mark, weight: weight + (found.get(mark.selector)?.weight ?? 0) });
    }
  }
  return [...found.values()].sort((a, b) => b.weight - a.weight || a.cost - b.cost);
}

/** The selector, without the elements that `exclusion` matches. */
export const without = ({ selector, cost }: Candidate, exclusion: Candidate): Candidate => ({
  selector: /:not\([^()]*\)$/.test(selector)
    ? `${selector.slice(0, -1)}, ${exclusion.selector})`
    : `${selector}:not(${exclusion.selector})`,
  cost: cost + exclusion.cost + 1,
});
