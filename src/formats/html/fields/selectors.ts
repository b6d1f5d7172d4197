import { defaultTreeAdapter } from "parse5";
import { messageOf, UsageError } from "../../../model/errors.js";
import type { AddressResolver } from "../links/find.js";
import { isBlock, isHidden } from "../text.js";
import { type Document, isElement, isText, type Parent } from "../tree.js";
import { parseCss } from "./css-syntax.js";
import { type CompiledSelector, isNode, type Match, type SelectorUse, withoutCode } from "./matches.js";
import { PageIndex } from "./page-index.js";
import type { XPathEngine } from "./xpath/engine.js";

/** Decides only whose complaint is shown when a selector is valid in neither language. */
const LOOKS_LIKE_XPATH =
  /[/@]|^\(|^\.\.|^[\w-]+\(|^(?:ancestor|descendant|following|preceding|parent|self|child)[\w-]*::/;

/** `div > *` or `//div/*[not(self::h1)]`, but not `//*[@id='data']`, which may well mean a script. */
const WILDCARD = /\*(?!=|\[@|\[contains)|node\(\)/;

/** Compiles the selectors of one plan, and loads each language's engine at the first that needs it. */
export class Selectors {
  private readonly index = new PageIndex();
  private engine: XPathEngine | undefined;
  /** How `::link` makes the addresses of the current page absolute. */
  resolve: AddressResolver | undefined;

  /** `role` names the selector in errors: `The field "title"`. */
  async compile(selector: string, role: string, use: SelectorUse): Promise<CompiledSelector> {
    const search = await this.inItsLanguage(selector, role, use);
    if (
      search.computes ||
      use === "nodes" ||
      use === "zones" ||
      !WILDCARD.test(selector) ||
      /script|style/i.test(selector)
    )
      return search;
    return (scope, widened) => withoutCode(search(scope, widened));
  }

  private async inItsLanguage(selector: string, role: string, use: SelectorUse): Promise<CompiledSelector> {
    const [, language, source = ""] = /^(?:(css|xpath):)?\s*(.*)$/is.exec(selector.trim()) ?? [];
    const broken = (kind: string, cause: string): UsageError => {
      return new UsageError(`${role} has the selector ${selector}, which is not valid ${kind}: ${cause}.`);
    };
    if (source === "")
      throw new UsageError(`${role} has an empty selector. Give CSS such as h1, or XPath such as //h1.`);
    let cssError: UsageError | undefined;
    if (language?.toLowerCase() !== "xpath") {
      try {
        const parts = parseCss(source);
        const { compileCss } = await import("./css.js");
        return compileCss(parts, use, this.index, (value) => (this.resolve ? this.resolve(value) : value));
      } catch (error) {
        cssError = broken("CSS", messageOf(error));
        // `p:frist-child` and `div.a..b` are names in XPath, but nobody means them so.
        if (language || (/^(?:[^\s/@([]*[:.][\w.-]+|[\w-]+\.)$/.test(source) && !LOOKS_LIKE_XPATH.test(source)))
          throw cssError;
      }
    }
    this.engine ??= new (await import("./xpath/engine.js")).XPathEngine(this.index);
    try {
      return await this.engine.compile(source, use);
    } catch (error) {
      if (cssError && !LOOKS_LIKE_XPATH.test(source.replace(/"[^"]*"|'[^']*'/g, ""))) throw cssError;
      throw broken("XPath", messageOf(error));
    }
  }

  /** To be called when a page is done with. */
  release(): void {
    this.index.clear();
    this.engine?.release();
    this.resolve = undefined;
  }
}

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
}

function remove(matches: Match[]): void {
  const parents = new Set<Parent>();
  for (const match of matches) {
    if (isNode(match)) {
      if ("parentNode" in match && match.parentNode) parents.add(match.parentNode);
    } else if (typeof match !== "string" && "attribute" in match) {
      match.owner.attrs = match.owner.attrs.filter((attribute) => attribute !== match.attribute);
    }
  }
  const dropped = new Set(matches);
  for (const parent of parents) removeChildren(parent, dropped);
}

/** A function that takes the selectors' matches out of a page. Every selector sees the whole page, whatever its place. */
export async function compileDrop(drop: string[]): Promise<(page: Document) => void> {
  const selectors = new Selectors();
  const searches: CompiledSelector[] = [];
  for (const selector of drop) searches.push(await selectors.compile(selector, "--drop", "nodes"));
  return (page) => {
    try {
      remove(searches.flatMap((search) => search(page, false)));
    } finally {
      selectors.release();
    }
  };
}
