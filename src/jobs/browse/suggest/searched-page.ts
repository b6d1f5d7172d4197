import { type CompiledSelector, isNode, type Match } from "../../../formats/html/fields/matches.js";
import { Selectors } from "../../../formats/html/fields/selectors.js";
import type { AddressResolver } from "../../../formats/html/links/find.js";
import { textOf } from "../../../formats/html/text.js";
import { type Document, type Element, elementsIn, isElement, type Parent } from "../../../formats/html/tree.js";
import { StoryParts } from "./story-parts.js";

/** A page with the means to run selectors on it, by `scrape`'s own engine. */
export class SearchedPage extends StoryParts {
  private readonly selectors = new Selectors();
  private readonly compiled = new Map<string, CompiledSelector>();

  constructor(document: Document, url: string, resolve: AddressResolver) {
    super(document, url);
    this.selectors.resolve = resolve;
  }

  async matches(selector: string, scope: Parent): Promise<Match[]> {
    const use = isElement(scope) ? "field in container" : "field";
    const search = this.compiled.get(use + selector) ?? (await this.selectors.compile(selector, "A field", use));
    this.compiled.set(use + selector, search);
    return search(scope, false);
  }

  /** The elements that match, or whose attribute, text or link does. */
  async elements(selector: string, scope: Parent): Promise<Element[]> {
    const owners = (await this.matches(selector, scope)).map((match) => {
      if (typeof match === "string") return undefined;
      if (!isNode(match)) return match.owner;
      return !isElement(match) && "parentNode" in match ? match.parentNode : match;
    });
    return owners.filter((owner) => !!owner && isElement(owner));
  }

  /** The containers that make the rows, or else the page. */
  async scopes(each: string | undefined): Promise<Parent[]> {
    if (!each) return [this.document];
    const search = await this.selectors.compile(each, "--each", "containers");
    return search(this.document, false).filter(isNode).filter(isElement);
  }

  /** The element that the first of the selectors to give anything matches first. */
  async firstMatch({
    selectors,
    each,
  }: {
    selectors: string[];
    each?: string;
  }): Promise<{ element: Element; scope: Parent; selector: string } | undefined> {
    const scopes = (await this.scopes(each)).slice(0, 50);
    for (const selector of selectors) {
      for (const scope of scopes) {
        const elements = await this.elements(selector, scope);
        const element = elements.find(textOf) ?? (selector.includes("::") ? elements[0] : undefined);
        if (element) return { element, scope, selector };
      }
    }
    return undefined;
  }

  release(): void {
    this.selectors.release();
  }
}

/** For each selector, the numbers of the elements that it matches in the page. */
export async function matchedElements(
  page: SearchedPage,
  { wanted, each }: { wanted: string[]; each?: string },
): Promise<number[][]> {
  const numbers = new Map(elementsIn(page.document).map((element, number) => [element, number]));
  const scopes = await page.scopes(each);
  const matched: number[][] = [];
  for (const selector of wanted) {
    const found: Element[][] = [];
    for (const scope of scopes) found.push(await page.elements(selector, scope));
    matched.push(found.flat().flatMap((element) => numbers.get(element) ?? []));
  }
  return matched;
}
