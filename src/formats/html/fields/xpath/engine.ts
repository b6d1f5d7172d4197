import { LimitError, messageOf } from "../../../../model/errors.js";
import type { Parent } from "../../tree.js";
import { type CompiledSelector, type Match, needsElements, type SelectorUse, withoutHiddenText } from "../matches.js";
import type { PageIndex } from "../page-index.js";
import { type Translation, translateXPath, type XPathReads } from "./code.js";
import { compileDirect, type XPathResult, type XPathSearch } from "./direct.js";
import type { Libxml2 } from "./libxml2.js";
import { parseXPath, selectsNodes } from "./syntax.js";

function matchesOf(result: XPathResult): Match[] {
  if (typeof result === "object") return [...result];
  // These are what `string(//h1)` and `number(//h1)` give on a page without one.
  return result === "" || Number.isNaN(result) ? [] : [String(result)];
}

/** Compiles XPath selectors to run on the page's own tree, and loads libxml2 at the first that can't. */
export class XPathEngine {
  private libxml2: Libxml2 | undefined;

  constructor(private readonly index: PageIndex) {}

  /** Throws an `Error` whose message is the cause. */
  async compile(source: string, use: SelectorUse): Promise<CompiledSelector> {
    const expression = parseXPath(source);
    const { type } = expression;
    if (needsElements(use) && type !== "nodes") throw new Error("it must select elements");
    if (use === "nodes" && !selectsNodes(expression)) throw new Error("it must select a part of the page");
    const inContainer = use === "field in container";
    const narrow = await this.selector(translateXPath(expression, inContainer ? "container" : "page"));
    const wide = inContainer ? await this.selector(translateXPath(expression, "widened")) : narrow;
    const search: CompiledSelector = (scope, widened) => {
      try {
        return (widened ? wide : narrow)(scope);
      } catch (cause) {
        throw new LimitError(`The XPath ${source} can't be run on this page: ${messageOf(cause)}`, { cause });
      }
    };
    if (type === "integer" || type === "number" || type === "boolean") search.computes = type;
    return search;
  }

  private async selector({ code, reads, textStarts }: Translation): Promise<(scope: Parent) => Match[]> {
    const search = await this.search(code, reads);
    const starts: XPathSearch[] = [];
    for (const start of textStarts) starts.push(await this.search(start, reads));
    return (scope) => {
      const matches = matchesOf(search(scope));
      if (starts.length === 0 || matches.length === 0) return matches;
      return withoutHiddenText(matches, [scope, ...starts.flatMap((start) => matchesOf(start(scope)))]);
    };
  }

  private async search(code: string, reads: XPathReads): Promise<XPathSearch> {
    const direct = compileDirect(code, this.index);
    if (direct) return direct;
    const { Libxml2 } = await import("./libxml2.js");
    this.libxml2 ??= new Libxml2();
    return this.libxml2.compile(code, reads);
  }

  /** To be called when a page is done with. */
  release(): void {
    this.libxml2?.release();
  }
}
