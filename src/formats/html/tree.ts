import {
  type DefaultTreeAdapterMap,
  type DefaultTreeAdapterTypes as Dom,
  defaultTreeAdapter,
  type html,
  Parser,
  type Token,
} from "parse5";
import { LimitError } from "../../model/errors.js";
import { CommentNode, childList, ElementNode, TextNode } from "./nodes.js";
import { feedTokens } from "./tokens.js";

export type Document = Dom.Document;
export type Element = Dom.Element;
export type Node = Dom.Node;
export type Parent = Dom.ParentNode;
export type Child = Dom.ChildNode;

/** The parser searches all open elements at most tags, and libxml2 stops at 2,048 levels. */
const MAX_DEPTH = 2000;
/** The parser reopens unclosed `<b>`s in every paragraph, so a small page can make a huge tree. */
const MAX_ELEMENTS = 1_000_000;
const MAX_ATTRIBUTES = 1000;

export function isElement(node: Node): node is Element {
  // Faster than `in`, which V8 handles slowly once it has met many kinds of node.
  return (node as Element).tagName !== undefined;
}

export function isText(node: Node): node is Dom.TextNode {
  return node.nodeName === "#text";
}

/** SVG keeps capitals (`viewBox`) that R and Scrapy don't. Like the parser, this leaves other alphabets alone. */
export function lowerCase(name: string): string {
  return /[A-Z]/.test(name) ? name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : name;
}

/** An attribute's name as the page wrote it, in lower case. */
export function nameOf(attribute: Token.Attribute): string {
  return attribute.prefix ? `${attribute.prefix}:${attribute.name}` : lowerCase(attribute.name);
}

/** Empty if the element has no such attribute. */
export const attributeText = (element: Element, name: string): string => attributeOf(element, name)?.value ?? "";

export function attributeOf(element: Element, name: string): Token.Attribute | undefined {
  for (const attribute of element.attrs) {
    if (attribute.prefix ? nameOf(attribute) === name : sameName(attribute.name, name)) return attribute;
  }
  return undefined;
}

function sameName(written: string, wanted: string): boolean {
  if (written === wanted) return true;
  // No name starts with a capital.
  return (
    written.length === wanted.length && written.charCodeAt(0) === wanted.charCodeAt(0) && lowerCase(written) === wanted
  );
}

/** Visits the nodes under `parent` in page order. As in a browser, a template's content is not under it. */
export function walk(parent: Parent, visit: (node: Child) => void): void {
  for (const child of parent.childNodes) {
    visit(child);
    if (isElement(child)) walk(child, visit);
  }
}

/** The elements under `parent` that pass the test, in page order. */
export function elementsIn(parent: Parent, test: (element: Element) => boolean = () => true): Element[] {
  const found: Element[] = [];
  walk(parent, (node) => void (isElement(node) && test(node) && found.push(node)));
  return found;
}

function pastLimit(problem: string, limit: number): LimitError {
  const count = limit.toLocaleString("en");
  return new LimitError(`The page ${problem.replace("#", count)}, which is the limit. Its text can't be read.`);
}

const tooDeep = (): LimitError => pastLimit("is nested more than # elements deep", MAX_DEPTH);

export function bodyOf(page: Document): Element | undefined {
  const children = page.childNodes.find(isElement)?.childNodes ?? [];
  return children.filter(isElement).find(({ tagName }) => tagName === "body");
}

function checkAttributes({ length }: Token.Attribute[]): void {
  if (length > MAX_ATTRIBUTES) throw pastLimit("has a tag with more than # attributes", MAX_ATTRIBUTES);
}

/** Misnested tags can make the tree deeper than the parser's stack of open elements ever was. */
function checkDepth(parent: Parent, depth: number): void {
  if (depth > MAX_DEPTH) throw tooDeep();
  for (const child of parent.childNodes) if (isElement(child)) checkDepth(child, depth + 1);
  if ("content" in parent) checkDepth(parent.content, depth);
}

/** Tags whose first attribute is a mark, which is taken off before the tree is built. */
interface MarkedTags {
  attribute: string;
  /** Told of a mark's value, with the tag's element, or with the open element if the parser ignores the tag. */
  found(value: string, place: Parent): void;
}

const treeAdapter: typeof defaultTreeAdapter = {
  ...defaultTreeAdapter,
  createElement: (name, namespace, attributes) => new ElementNode(name, namespace, attributes),
  createCommentNode: (data) => new CommentNode(data),
  appendChild(parent, child) {
    // Most elements have one child, and an empty array that is pushed to makes room for 17.
    if (parent.childNodes.length === 0) parent.childNodes = childList(child);
    else parent.childNodes.push(child);
    child.parentNode = parent;
  },
  insertText(parent, text) {
    const last = parent.childNodes.at(-1);
    if (last && isText(last)) last.value += text;
    else treeAdapter.appendChild(parent, new TextNode(text));
  },
  adoptAttributes(element, attributes) {
    defaultTreeAdapter.adoptAttributes(element, attributes);
    checkAttributes(element.attrs);
  },
};

/** parse5's tree builder, held to the limits. */
class TreeBuilder extends Parser<DefaultTreeAdapterMap> {
  elements = 0;
  private newest: Element | undefined;

  constructor(
    scriptingEnabled: boolean,
    private readonly marks: MarkedTags | undefined,
  ) {
    super({ scriptingEnabled, treeAdapter });
  }

  override _createElement(name: string, namespace: html.NS, attributes: Token.Attribute[]): Element {
    if (++this.elements > MAX_ELEMENTS) throw pastLimit("has more than # elements", MAX_ELEMENTS);
    checkAttributes(attributes);
    this.newest = treeAdapter.createElement(name, namespace, attributes);
    return this.newest;
  }

  override onItemPush(node: Parent, tagId: number, isTop: boolean): void {
    if (this.openElements.depth > MAX_DEPTH) throw tooDeep();
    super.onItemPush(node, tagId, isTop);
  }

  override onStartTag(tag: Token.TagToken): void {
    const { marks } = this;
    const mark = marks && tag.attrs[0]?.name === marks.attribute ? tag.attrs.shift() : undefined;
    super.onStartTag(tag);
    if (!marks || !mark) return;
    const element = this.newest?.attrs === tag.attrs ? this.newest : undefined;
    marks.found(mark.value, element ?? this.openElements.current ?? this.document);
  }
}

/**
 * The tree that a browser builds of a page, given as text or in UTF-8, by default with scripting off. It is shallow
 * enough to recurse over.
 */
export function parsePage(page: string | Buffer, marks?: MarkedTags, { scriptingEnabled = false } = {}): Document {
  const builder = new TreeBuilder(scriptingEnabled, marks);
  feedTokens(typeof page === "string" ? Buffer.from(page) : page, builder);
  if (builder.elements > MAX_DEPTH) checkDepth(builder.document, 0);
  return builder.document;
}
