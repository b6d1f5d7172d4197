import { decodeHTMLStrict } from "entities";
import { textOf } from "../text.js";
import { attributeOf, type Document, type Element, isElement, isText, walk } from "../tree.js";
import { collapse } from "../visibility.js";

type Thing = Record<string, unknown>;

const isThing = (value: unknown): value is Thing => typeof value === "object" && value !== null;
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);

/** Publishers wrap JSON in CDATA or comments, as well as breaking lines inside its strings. */
const WRAPPING = /(?:\/[/*] ?)?(?:<!\[CDATA\[|\]\]>|<!--|-->)(?: ?\*\/)?/g;

function thingsIn(script: Element): Thing[] {
  const source = script.childNodes.map((child) => (isText(child) ? child.value : "")).join("");
  try {
    const tops = listOf(JSON.parse(source.replace(WRAPPING, "").replace(/\s+/g, " ").replace(/; ?$/, "")));
    const inner = tops.filter(isThing).flatMap((top) => [top, ...listOf(top["@graph"]), ...listOf(top.mainEntity)]);
    return inner.filter(isThing);
  } catch {
    // The page's other declarations, and its text, still stand.
    return [];
  }
}

/** What a page says of itself for machines: JSON-LD, `<meta>` and `<title>`. */
export class Declarations {
  tabTitle = "";
  private readonly metas = new Map<string, string[]>();
  private readonly byId = new Map<unknown, Thing>();
  private readonly article: Thing | undefined;
  private readonly webPage: Thing | undefined;

  constructor(document: Document, url: string) {
    const scripts: Thing[][] = [];
    walk(document, (node) => {
      if (!isElement(node)) return;
      if (node.tagName === "meta") this.addMeta(node);
      else if (node.tagName === "title" && node.namespaceURI.endsWith("xhtml")) this.tabTitle ||= textOf(node);
      else if (node.tagName === "script" && /ld\+json/i.test(attributeOf(node, "type")?.value ?? "")) {
        scripts.push(thingsIn(node));
      }
    });
    const things = scripts.flat();
    for (const thing of things) if (thing["@id"] && thing.name) this.byId.set(thing["@id"], thing);
    const ofType = (type: RegExp): Thing[] => {
      return things.filter((thing) =>
        listOf(thing["@type"]).some((name) => typeof name === "string" && type.test(name)),
      );
    };
    const articles = ofType(/(Article|Posting|Report|Review|Recipe)$/i);
    // A page may describe its teasers too.
    this.article = articles.find((thing) => thing.url === url || thing.mainEntityOfPage === url) ?? articles[0];
    this.webPage = ofType(/Page$/)[0];
  }

  private addMeta(meta: Element): void {
    const content = collapse(attributeOf(meta, "content")?.value ?? "");
    const name = (attributeOf(meta, "property") ?? attributeOf(meta, "name"))?.value.trim().toLowerCase();
    if (name && content && !this.metas.get(name)?.push(content)) this.metas.set(name, [content]);
  }

  /** The contents of the `<meta>` tags with this name. */
  meta(name: string): string[] {
    return this.metas.get(name) ?? [];
  }

  /** A JSON-LD property's texts. A person or an organization stands as its name. */
  linkedData(property: string): string[] {
    return listOf(this.article?.[property] ?? this.webPage?.[property])
      .map((value) => (isThing(value) ? (value.name ?? value["@value"] ?? this.byId.get(value["@id"])?.name) : value))
      .flatMap(listOf)
      .flatMap((value) => (typeof value === "string" && value.trim() ? [collapse(decodeHTMLStrict(value))] : []));
  }
}
