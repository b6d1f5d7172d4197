import { decodeHTMLStrict } from "entities/decode";
import { html } from "parse5";
import { textOf } from "../text.js";
import { attributeText, type Document, type Element, isElement, isText, walk } from "../tree.js";
import { collapse, singleSpaced } from "../visibility.js";

type Thing = Record<string, unknown>;

const isThing = (value: unknown): value is Thing => typeof value === "object" && value !== null;
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);

/** Publishers wrap JSON in CDATA or comments, as well as breaking lines inside its strings. */
const WRAPPING = /(?:\/[/*] ?)?(?:<!\[CDATA\[|\]\]>|<!--|-->)(?: ?\*\/)?/g;

const sourceOf = (script: Element): string =>
  script.childNodes.map((child) => (isText(child) ? child.value : "")).join("");

function thingsIn(script: Element): Thing[] {
  const source = sourceOf(script);
  try {
    const tops = listOf(JSON.parse(singleSpaced(source.replace(WRAPPING, "")).replace(/; ?$/, "")));
    const inner = tops.filter(isThing).flatMap((top) => [top, ...listOf(top["@graph"]), ...listOf(top.mainEntity)]);
    return inner.filter(isThing);
  } catch {
    // The page's other declarations, and its text, still stand.
    return [];
  }
}

/** The elements that declare something, by their names. */
function declaringElements(document: Document): Map<string, Element[]> {
  const found = new Map(["html", "title", "meta", "link", "script", "a"].map((name) => [name, [] as Element[]]));
  walk(document, (node) => {
    if (isElement(node) && node.namespaceURI === html.NS.HTML) found.get(node.tagName)?.push(node);
  });
  return found;
}

/** In the body, an `itemprop` may be that of a teaser or a comment. */
function metaName(meta: Element): string {
  const inHead = meta.parentNode?.nodeName === "head";
  const names = ["property", "name", "http-equiv", ...(inHead ? ["itemprop"] : [])];
  return names.map((name) => attributeText(meta, name).trim().toLowerCase()).find(Boolean) ?? "";
}

/** `news.example.org` as itself, `www.news.example.org`, `news` and `example`. */
function namesInHost(url: string): string[] {
  const host = /\/\/(?:www\d?\.)?([^/:]{0,253})/.exec(url)?.[1] ?? "";
  return [
    host,
    `www.${host}`,
    ...host
      .split(".")
      .slice(0, -1)
      .filter(({ length }) => length > 2),
  ];
}

/** A name as letters and digits only, so that `Daily Example` and `daily-example` compare equal. */
const squashed = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

/** What a page says of itself for machines: JSON-LD, `<meta>` and `<title>`. */
export class Declarations {
  readonly tabTitle: string;
  /** The page's language and region in lower case, such as `en-gb`, or "". */
  readonly locale: string;
  /** Where the page was read, and where it says that it belongs. */
  readonly addresses: string[];
  private readonly siteNames: Set<string>;
  private readonly scripts: Element[];
  private readonly metas = new Map<string, string[]>();
  private readonly byId = new Map<unknown, Thing>();
  private readonly article: Thing | undefined;
  private readonly webPage: Thing | undefined;

  constructor(document: Document, url: string) {
    const elements = declaringElements(document);
    const all = (name: string): Element[] => elements.get(name) ?? [];
    this.tabTitle = all("title").map(textOf).find(Boolean) ?? "";
    this.scripts = all("script");
    for (const meta of all("meta")) this.addMeta(meta);

    const things = this.scripts.filter((script) => /ld\+json/i.test(attributeText(script, "type"))).flatMap(thingsIn);
    for (const thing of things) if (thing["@id"] && thing.name) this.byId.set(thing["@id"], thing);
    const ofType = (type: RegExp): Thing[] =>
      things.filter((thing) => listOf(thing["@type"]).some((name) => typeof name === "string" && type.test(name)));
    const articles = ofType(/(Article|Posting|Report|Review|Recipe)$/i);
    // A page may describe its teasers too.
    this.article = articles.find((thing) => thing.url === url || thing.mainEntityOfPage === url) ?? articles[0];
    this.webPage = ofType(/Page$/)[0] ?? ofType(/^(?:VideoObject|CreativeWork|Blog|PodcastEpisode)$/)[0];

    const languages = all("html").flatMap((root) => [attributeText(root, "lang"), attributeText(root, "xml:lang")]);
    const language = [...languages, ...this.meta("og:locale"), ...this.meta("content-language")].find(Boolean) ?? "";
    this.locale = language.trim().toLowerCase().replace("_", "-");

    const canonical = all("link").find((link) => attributeText(link, "rel") === "canonical");
    this.addresses = [url, canonical && attributeText(canonical, "href"), this.meta("og:url")[0]].filter(
      (address) => address !== undefined,
    );

    const homeLinks = all("a").filter(
      (link) => attributeText(link, "href") === "/" || attributeText(link, "rel") === "home",
    );
    const siteNames = [
      ...["og:site_name", "application-name"].flatMap((name) => this.meta(name)),
      ...this.linkedData("publisher"),
      ...homeLinks.slice(0, 20).map(textOf),
      ...namesInHost(url),
    ];
    this.siteNames = new Set(siteNames.map(squashed).filter(Boolean));
  }

  private addMeta(meta: Element): void {
    const [name, content] = [metaName(meta), collapse(attributeText(meta, "content"))];
    if (name && content && !this.metas.get(name)?.push(content)) this.metas.set(name, [content]);
  }

  /** The contents of the `<meta>` tags with this name. */
  meta(name: string): string[] {
    return this.metas.get(name) ?? [];
  }

  /** The contents of those whose names match `pattern` and not `but`. */
  metasNamed(pattern: RegExp, but?: RegExp): string[] {
    return [...this.metas].flatMap(([name, contents]) => (pattern.test(name) && !but?.test(name) ? contents : []));
  }

  /** What the pattern's first group matches in the page's scripts, up to `most` times. */
  inScripts(pattern: RegExp, most: number): string[] {
    const found: string[] = [];
    for (const script of this.scripts) {
      for (const match of sourceOf(script).matchAll(pattern)) if (found.push(match[1] ?? "") === most) return found;
    }
    return found;
  }

  /** Whether a text is the name of the site, as the page declares it or as its host spells it. */
  isSiteName(text: string): boolean {
    return this.siteNames.has(squashed(text));
  }

  /** A JSON-LD property's texts. A person or an organization stands as its name. */
  linkedData(property: string): string[] {
    return listOf(this.article?.[property] ?? this.webPage?.[property])
      .map((value) => (isThing(value) ? (value.name ?? value["@value"] ?? this.byId.get(value["@id"])?.name) : value))
      .flatMap(listOf)
      .flatMap((value) => (typeof value === "string" && value.trim() ? [collapse(decodeHTMLStrict(value))] : []));
  }
}
