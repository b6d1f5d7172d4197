// Runs any XPath in libxml2, on a copy of the page.
import {
  ParseOption,
  XmlAttribute,
  XmlDocument,
  type XmlElement,
  type XmlNode,
  XmlTreeNode,
  XmlXPath,
} from "libxml2-wasm";
import { type Child, type Element, isElement, isText, type Node, nameOf, type Parent } from "../../tree.js";
import type { PagePart } from "../matches.js";
import { pageOf } from "../page-index.js";
import type { XPathReads } from "./code.js";
import type { XPathResult, XPathSearch } from "./direct.js";
import { xmlComment, xmlName, xmlText } from "./xml-view.js";

const ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function escaped(text: string, special: RegExp): string {
  return text.replace(special, (character) => ESCAPES[character] ?? `&#${character.charCodeAt(0)};`);
}

/** The children that have a twin in the XML, in order. */
function copiedChildren(parent: Parent): Child[] {
  return parent.childNodes.filter((child) => child.nodeName !== "#documentType");
}

/** A page as XML with the same shape, node for node. Text and attributes that no selector reads are left out. */
function toXml(parent: Parent, reads: XPathReads): string {
  let xml = "";
  const allAttributes = reads.attributes.has("*");
  const copy = (node: Child): void => {
    if (isElement(node)) {
      const tag = xmlName(node.tagName);
      xml += `<${tag}`;
      for (const attribute of reads.attributes.size > 0 ? node.attrs : []) {
        const name = xmlName(nameOf(attribute));
        if (allAttributes || reads.attributes.has(name))
          xml += ` ${name}="${escaped(attribute.value, /[&<"\t\n\r]/g)}"`;
      }
      xml += ">";
      for (const child of node.childNodes) copy(child);
      xml += `</${tag}>`;
    } else if (isText(node)) {
      xml += reads.text ? escaped(node.value, /[&<>\r]/g) : "x";
    } else if ("data" in node) {
      xml += reads.text ? `<!--${xmlComment(node.data)}-->` : "<!---->";
    }
  };
  for (const child of parent.childNodes) copy(child);
  return xmlText(xml);
}

/**
 * libxml2-wasm makes a new object at every access, so only a node's address tells which node it is. The field is
 * private, so the library's version is pinned.
 */
function addressOf(node: XmlNode): number {
  return (node as unknown as { _nodePtr: number })._nodePtr;
}

/** A page's copy in libxml2's memory. Nodes are paired with their originals only as far as matches need. */
class XmlCopy {
  private readonly xml: XmlDocument;
  private readonly originals = new Map<number, Node>();
  private readonly twins = new Map<Node, XmlNode>();

  constructor(
    private readonly page: Parent,
    reads: XPathReads,
  ) {
    this.xml = XmlDocument.fromBuffer(Buffer.from(toXml(page, reads)), { option: ParseOption.XML_PARSE_HUGE });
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

  private matchOf(node: XmlNode): PagePart[] {
    if (!(node instanceof XmlAttribute)) return [node instanceof XmlTreeNode ? this.originalOf(node) : this.page];
    const owner = this.originalOf(node.parent as XmlElement) as Element;
    const { name } = node;
    return owner.attrs.filter((each) => xmlName(nameOf(each)) === name).map((attribute) => ({ owner, attribute }));
  }

  find(xpath: XmlXPath, scope: Parent): XPathResult {
    const result = this.twinOf(scope).eval(xpath);
    return Array.isArray(result) ? result.flatMap((node) => this.matchOf(node)) : result;
  }

  dispose(): void {
    this.xml.dispose();
  }
}

/** Expressions that share one copy of each page. */
export class Libxml2 {
  private readonly reads: XPathReads = { text: false, attributes: new Set() };
  private copy: XmlCopy | undefined;

  compile(code: string, reads: XPathReads): XPathSearch {
    // A copy that was made for earlier expressions may lack what this one reads.
    this.release();
    this.reads.text ||= reads.text;
    for (const name of reads.attributes) this.reads.attributes.add(name);
    const xpath = XmlXPath.compile(code);
    return (scope) => {
      this.copy ??= new XmlCopy(pageOf(scope), this.reads);
      return this.copy.find(xpath, scope);
    };
  }

  /** Frees the copy. */
  release(): void {
    this.copy?.dispose();
    this.copy = undefined;
  }
}
