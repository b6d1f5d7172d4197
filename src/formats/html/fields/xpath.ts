import {
  ParseOption,
  XmlAttribute,
  XmlDocument,
  type XmlElement,
  type XmlNode,
  XmlTreeNode,
  XmlXPath,
} from "libxml2-wasm";
import { LimitError, messageOf } from "../../../model/errors.js";
import { type Match, type Search, type Use, withoutHiddenText } from "./matches.js";
import { type Element, isElement, type Node, nameOf, type Parent } from "./tree.js";
import { copiedChildren, toXml } from "./xml.js";
import { xmlName } from "./xml-names.js";
import { type Needs, type Translation, translateXPath } from "./xpath-syntax.js";

/** libxml2-wasm makes a new object at every access, so only a node's address tells which node it is. */
function addressOf(node: XmlNode): number {
  return (node as unknown as { _nodePtr: number })._nodePtr;
}

/** A page's copy in libxml2's memory. Nodes are paired with their originals only as far as matches need. */
class Copy {
  private readonly xml: XmlDocument;
  private readonly originals = new Map<number, Node>();
  private readonly twins = new Map<Node, XmlNode>();

  constructor(
    private readonly page: Parent,
    needs: Needs,
  ) {
    this.xml = XmlDocument.fromBuffer(Buffer.from(toXml(page, needs)), { option: ParseOption.XML_PARSE_HUGE });
    let first: XmlTreeNode = this.xml.root;
    while (first.prev) first = first.prev;
    this.pair(page, first);
    this.twins.set(page, this.xml.root);
  }

  private pair(parent: Parent, first: XmlTreeNode | null): void {
    let twin = first;
    for (const child of copiedChildren(parent)) {
      if (!twin) throw new Error("The page's XML copy has lost a node.");
      this.originals.set(addressOf(twin), child);
      this.twins.set(child, twin);
      twin = twin.next;
    }
  }

  private twinOf(node: Parent): XmlElement {
    const parent = isElement(node) && node.parentNode;
    if (parent && !this.twins.has(node)) this.pair(parent, this.twinOf(parent).firstChild);
    return this.twins.get(node) as XmlElement;
  }

  private originalOf(node: XmlNode): Node {
    const parent = !this.originals.has(addressOf(node)) && node.parent;
    if (parent) this.pair(this.originalOf(parent) as Element, parent.firstChild);
    return this.originals.get(addressOf(node)) as Node;
  }

  private matchOf(node: XmlNode): Match[] {
    if (!(node instanceof XmlAttribute)) return [node instanceof XmlTreeNode ? this.originalOf(node) : this.page];
    const owner = this.originalOf(node.parent as XmlElement) as Element;
    const { name } = node;
    return owner.attrs.filter((each) => xmlName(nameOf(each)) === name).map((attribute) => ({ owner, attribute }));
  }

  find(xpath: XmlXPath, scope: Parent): Match[] {
    const result = this.twinOf(scope).eval(xpath);
    if (Array.isArray(result)) return result.flatMap((node) => this.matchOf(node));
    // These are what `string(//h1)` and `number(//h1)` give on a page without one.
    return result === "" || Number.isNaN(result) ? [] : [String(result)];
  }

  dispose(): void {
    this.xml.dispose();
  }
}

function pageOf(node: Parent): Parent {
  return isElement(node) && node.parentNode ? pageOf(node.parentNode) : node;
}

/** XPath selectors that share one copy of each page. */
export class XPathEngine {
  private readonly needs: Needs = { text: false, attributes: new Set() };
  private copy: Copy | undefined;

  /** Throws an `Error` whose message is the cause. */
  compile(source: string, use: Use): Search {
    const inContainer = use === "field in container";
    const translation = translateXPath(source, inContainer ? "container" : "page");
    if (use === "containers" && translation.type !== "nodes") throw new Error("it must select elements");
    if (use === "nodes" && translation.type === "scalar") throw new Error("it must select a part of the page");
    const narrow = this.search(translation);
    const wide = inContainer ? this.search(translateXPath(source, "widened")) : narrow;
    return (scope, widened) => {
      try {
        return (widened ? wide : narrow)(scope);
      } catch (cause) {
        throw new LimitError(`The XPath ${source} can't be run on this page: ${messageOf(cause)}`, { cause });
      }
    };
  }

  private search({ code, needs, textStarts }: Translation): (scope: Parent) => Match[] {
    this.needs.text ||= needs.text;
    for (const name of needs.attributes) this.needs.attributes.add(name);
    const xpath = XmlXPath.compile(code);
    const starts = textStarts.map((start) => XmlXPath.compile(start));
    return (scope) => {
      this.copy ??= new Copy(pageOf(scope), this.needs);
      const { copy } = this;
      const matches = copy.find(xpath, scope);
      if (starts.length === 0) return matches;
      return withoutHiddenText(matches, [scope, ...starts.flatMap((start) => copy.find(start, scope))]);
    };
  }

  /** Frees the copy. To be called when a page is done with. */
  release(): void {
    this.copy?.dispose();
    this.copy = undefined;
  }
}
