import { messageOf, UsageError } from "../../../model/errors.js";
import { compileCss } from "./css.js";
import { type Search, type Use, withoutCode } from "./matches.js";
import type { XPathEngine } from "./xpath.js";

/** Decides only whose complaint is shown when a selector is valid in neither language. */
const LOOKS_LIKE_XPATH =
  /[/@]|^\(|^\.\.|^[\w-]+\(|^(?:ancestor|descendant|following|preceding|parent|self|child)[\w-]*::/;

/** `div > *` or `//div/*[not(self::h1)]`, but not `//*[@id='data']`, which may well mean a script. */
const WILDCARD = /\*(?!=|\[@|\[contains)|node\(\)/;

/** Compiles the selectors of one plan, and loads the XPath engine at the first that needs it. */
export class Selectors {
  private engine: XPathEngine | undefined;

  /** `role` names the selector in errors: `The field "title"`. */
  async compile(selector: string, role: string, use: Use): Promise<Search> {
    const search = await this.inItsLanguage(selector, role, use);
    if (use === "nodes" || !WILDCARD.test(selector) || /script|style/i.test(selector)) return search;
    return (scope, widened) => withoutCode(search(scope, widened));
  }

  private async inItsLanguage(selector: string, role: string, use: Use): Promise<Search> {
    const [, language, source = ""] = /^(?:(css|xpath):)?\s*(.*)$/is.exec(selector.trim()) ?? [];
    const broken = (kind: string, cause: string): UsageError => {
      return new UsageError(`${role} has the selector ${selector}, which is not valid ${kind}: ${cause}.`);
    };
    if (source === "")
      throw new UsageError(`${role} has an empty selector. Give CSS such as h1, or XPath such as //h1.`);
    let cssError: UsageError | undefined;
    if (language?.toLowerCase() !== "xpath") {
      try {
        return compileCss(source, use);
      } catch (error) {
        cssError = broken("CSS", messageOf(error));
        // `p:frist-child` and `div.a..b` are names in XPath, but nobody means them so.
        if (language || (/^(?:[^\s/@([]*[:.][\w.-]+|[\w-]+\.)$/.test(source) && !LOOKS_LIKE_XPATH.test(source)))
          throw cssError;
      }
    }
    this.engine ??= new (await import("./xpath.js")).XPathEngine();
    try {
      return this.engine.compile(source, use);
    } catch (error) {
      if (cssError && !LOOKS_LIKE_XPATH.test(source.replace(/"[^"]*"|'[^']*'/g, ""))) throw cssError;
      throw broken("XPath", messageOf(error));
    }
  }

  /** To be called when a page is done with. */
  release(): void {
    this.engine?.release();
  }
}
