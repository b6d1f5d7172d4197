// The nodes of a page's tree, in parse5's default shape, but made by constructors. Once many objects of one literal have
// outlived a collection, V8 puts all later ones straight into its old generation. A single dead node there keeps its
// whole tree alive until the next full collection.

import type { DefaultTreeAdapterTypes as Dom, html, Token } from "parse5";

/** An array that no literal has made. */
export const childList = (...children: Dom.ChildNode[]): Dom.ChildNode[] => children;

export class Attribute implements Token.Attribute {
  constructor(
    public name: string,
    public value: string,
  ) {}
}

export class ElementNode implements Dom.Element {
  nodeName: string;
  tagName: string;
  attrs: Token.Attribute[];
  namespaceURI: html.NS;
  childNodes: Dom.ChildNode[] = childList();
  parentNode: Dom.ParentNode | null = null;

  constructor(name: string, namespace: html.NS, attributes: Token.Attribute[]) {
    this.nodeName = name;
    this.tagName = name;
    this.attrs = attributes;
    this.namespaceURI = namespace;
  }
}

export class TextNode implements Dom.TextNode {
  nodeName = "#text" as const;
  value: string;
  parentNode: Dom.ParentNode | null = null;

  constructor(value: string) {
    this.value = value;
  }
}

export class CommentNode implements Dom.CommentNode {
  nodeName = "#comment" as const;
  data: string;
  parentNode: Dom.ParentNode | null = null;

  constructor(data: string) {
    this.data = data;
  }
}
