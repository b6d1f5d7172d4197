import { type CompiledSelector, isNode, joinedValue } from "../../formats/html/fields/matches.js";
import { Selectors } from "../../formats/html/fields/selectors.js";
import { attributeOf, type Document, type Element, isElement, type Parent } from "../../formats/html/tree.js";
import { UsageError } from "../../model/errors.js";
import { elementsOf } from "./inert-page.js";

const ANCESTORS_TRIED = 6;
const NAMES_TRIED = 4;
const SIMPLE = /^[a-z_][\w-]*$/i;
/** Attributes that say what an element is for, and so outlast a new design. */
const SEMANTIC_ATTRIBUTES = ["itemprop", "data-testid", "property", "rel", "name"];
const LANDMARKS = /^(h1|article|main|time|address|figcaption|figure|blockquote|header|footer|nav|aside|table)$/;
/** Names that a build tool or a database made up, which the next page won't have. */
const GENERATED = /\d{2}|\d[a-z]+\d|^(css|sc|jsx|svelte|ember)-|(_|^)(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{5,}$/i;
/** Names for a look or a temporary state, not for a meaning. */
const COSMETIC =
  /^(is-|has-|js-|col-|(m|p)[trblxy]?-\d|[wh]-|(text|font|bg)-(xs|sm|md|lg|\d?xl|bold|left|right|center|white|black))|^(active|current|selected|first|last|odd|even|left|right|center|bold|clear(fix)?|row|flex|grid)$/i;
const VALUE_ATTRIBUTES: Record<string, string> = { a: "href", img: "src", time: "datetime" };

interface PickedElement {
  /** The number that the replayed page gives the element. */
  element: number;
  /** The selector of the containers, if fields are looked up inside such. */
  each?: string;
  /** Whether the selector is for those containers. */
  container?: boolean;
}

export interface Suggestion {
  selector: string;
  /** In this page, or in the element's container. */
  matches: number;
  value: string;
}

/** A selector, and how likely it is to break: the lower the sturdier. */
type Candidate = [selector: string, cost: number];

const parentOf = ({ parentNode }: Element): Element | undefined =>
  parentNode && isElement(parentNode) ? parentNode : undefined;
const tagOf = ({ tagName }: Element): string => (SIMPLE.test(tagName) ? tagName.toLowerCase() : "*");

/** Selectors that look at the element alone, not at its ancestors. */
function namesOf(element: Element): Candidate[] {
  const tag = tagOf(element);
  const sturdy = (attribute: string): string[] =>
    (attributeOf(element, attribute)?.value.split(/\s+/) ?? []).filter(
      (name) => SIMPLE.test(name) && !GENERATED.test(name),
    );
  const whole = (attribute: string): string[] =>
    sturdy(attribute).filter((name) => name === attributeOf(element, attribute)?.value);
  const names: Candidate[] = [
    ...SEMANTIC_ATTRIBUTES.flatMap((name) => whole(name).map((value): Candidate => [`[${name}="${value}"]`, 1])),
    ...whole("id").map((id): Candidate => [`#${id}`, 2]),
    ...sturdy("class").map((name): Candidate => [`.${name}`, COSMETIC.test(name) ? 9 : 2.5]),
    [tag, LANDMARKS.test(tag) ? 3 : /^(div|span|\*|b|i|font|td|tr)$/.test(tag) ? 6 : 4],
  ];
  return names.sort((a, b) => a[1] - b[1]).slice(0, NAMES_TRIED);
}

function candidatesFor(element: Element, scope: Parent): Candidate[] {
  const own = namesOf(element);
  const candidates = [...own];
  const between: Candidate[] = [];
  let path = "";
  let depth = 0;
  for (let child = element, parent = parentOf(child); parent; child = parent, parent = parentOf(parent)) {
    const alike = parent.childNodes.filter(
      (node) => isElement(node) && (tagOf(child) === "*" || node.tagName === child.tagName),
    );
    const place =
      alike.length > 1 ? `:nth-${tagOf(child) === "*" ? "child" : "of-type"}(${alike.indexOf(child) + 1})` : "";
    path = ` > ${tagOf(child)}${place}${path}`;
    if (parent === scope) break;
    if (++depth > ANCESTORS_TRIED) continue;
    for (const [outer, cost] of namesOf(parent)) {
      for (const [inner, more] of [...own, ...between])
        candidates.push([`${outer} ${inner}`, cost + more + depth / 10]);
      candidates.push([outer + path, 20 + 2 * cost + depth]);
    }
    const [[step, stepCost] = ["", 0]] = namesOf(parent);
    for (const [inner, more] of own.slice(0, 2)) between.push([`${step} ${inner}`, stepCost + more]);
  }
  candidates.push([(isElement(scope) ? ":scope" : "html") + path, 100]);
  return candidates.sort((a, b) => a[1] - b[1]);
}

function containerOf(element: Element, containers: CompiledSelector, page: Parent): Parent {
  const all = new Set(containers(page, false));
  for (let around: Element | undefined = element; around; around = parentOf(around)) if (all.has(around)) return around;
  throw new UsageError("That element lies outside the containers that make the rows. Pick one inside.");
}

/** Selectors for an element, the best first. Each was tried on the page with `scrape`'s own engine. */
export async function suggest(page: Document, pick: PickedElement): Promise<Suggestion[]> {
  const element = elementsOf(page)[pick.element];
  if (!element) throw new UsageError("The page has no such element. Reload it.");
  const selectors = new Selectors();
  try {
    const each = pick.container || !pick.each ? undefined : await selectors.compile(pick.each, "--each", "containers");
    const scope = each ? containerOf(element, each, page) : page;
    const attempt = async (selector: string): Promise<Suggestion & { found: boolean }> => {
      const matches = (await selectors.compile(selector, "A selector", each ? "field in container" : "field"))(
        scope,
        false,
      );
      const found = matches.some((match) => match === element || (typeof match === "object" && !isNode(match)));
      return {
        selector,
        matches: matches.length,
        value: joinedValue(matches.slice(0, 20), false).slice(0, 200),
        found,
      };
    };
    const [unique, shared]: [Suggestion[], Suggestion[]] = [[], []];
    const candidates: Candidate[] = element === scope ? [[":scope", 0]] : candidatesFor(element, scope);
    for (const [selector, cost] of candidates) {
      if (unique.length === 2 || (unique.length === 1 && cost >= 20)) break;
      const { found, ...suggestion } = await attempt(selector);
      if (!found) continue;
      if (suggestion.matches === 1) unique.push(suggestion);
      else if (cost < 20 && shared.every(({ matches }) => matches > suggestion.matches)) shared.push(suggestion);
    }
    // A user who picks one paragraph of a text, or one card of a list, usually wants them all.
    const positional = /:nth-/.test(unique[0]?.selector ?? "");
    const meansAll = pick.container || (positional && /^(p|li)$/.test(element.tagName));
    const groups = pick.container ? shared.slice(0, 2) : shared.reverse().slice(0, 2);
    const ranked = meansAll ? [...groups, ...unique] : [...unique, ...groups];
    const attribute = pick.container ? undefined : VALUE_ATTRIBUTES[element.tagName];
    if (!attribute || !ranked[0] || !attributeOf(element, attribute)) return ranked;
    const { found: _, ...other } = await attempt(`${ranked[0].selector}::attr(${attribute})`);
    return ranked[0].value ? [...ranked, other] : [other, ...ranked];
  } finally {
    selectors.release();
  }
}

/** For each selector, the numbers of the elements that it matches in the page. */
export async function matchedElements(
  page: Document,
  { wanted, each }: { wanted: string[]; each?: string },
): Promise<number[][]> {
  const numbers = new Map<unknown, number>(elementsOf(page).map((element, number) => [element, number]));
  const selectors = new Selectors();
  try {
    const containers = each ? (await selectors.compile(each, "--each", "containers"))(page, false) : undefined;
    const scopes: Parent[] = containers?.filter(isNode).filter(isElement) ?? [page];
    const matched: number[][] = [];
    for (const selector of wanted) {
      const search = await selectors.compile(selector, "A field", each ? "field in container" : "field");
      const matches = scopes.flatMap((scope) => search(scope, false));
      matched.push(
        matches.flatMap(
          (match) => numbers.get(typeof match === "object" && "owner" in match ? match.owner : match) ?? [],
        ),
      );
    }
    return matched;
  } finally {
    selectors.release();
  }
}
