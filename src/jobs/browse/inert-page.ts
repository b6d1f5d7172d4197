import {
  attributeOf,
  type Document,
  type Element,
  isElement,
  isText,
  nameOf,
  type Parent,
  walk,
} from "../../formats/html/tree.js";
import { escaped } from "../../formats/markup.js";
import { webUrl } from "../../model/urls.js";

/** Where an archived page or embed is served. */
export type ReplayAddress = (as: "page" | "embed", url: string) => string;

const words = (list: string): Set<string> => new Set(list.split(/\s+/));

const LEFT_OUT = words("script base meta template noembed noframes set animate");
/** These would load a plug-in, or make the browser read what follows as raw text. */
const RENAMED: Record<string, string> = { object: "span", applet: "span", embed: "span", xmp: "pre", plaintext: "pre" };
const VOID = words("area br col frame hr img input link param source track wbr");
const DROPPED = words(`srcdoc ping action formaction target download integrity crossorigin referrerpolicy manifest
  imagesrcset attributionsrc autofocus autoplay sandbox allow csp credentialless data-backtrawl`);
const EMBEDS = words("src href xlink:href poster background lowsrc");
const PLAIN_NAME = /^[a-z][\w:.-]*$/i;
const CSS_URL = /(\burl\(\s*|@import\s*(?=["']))(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'()]+))/gi;

/** Each element's number is its place in this list. */
export function elementsOf(page: Document): Element[] {
  const elements: Element[] = [];
  walk(page, (node) => void (isElement(node) && elements.push(node)));
  return elements;
}

function embedded(text: string, base: string, locate: ReplayAddress): string {
  if (/^\s*(data:|#)/i.test(text)) return text;
  const url = text.trim() ? webUrl(text, base) : undefined;
  return url ? locate("embed", url.href) : "data:,";
}

/** A style sheet whose images, fonts and imports come from the collection. */
export function inertStyles(css: string, base: string, locate: ReplayAddress): string {
  return css.replace(CSS_URL, (whole, opening, double, single, bare) => {
    const text: string = double ?? single ?? bare;
    return /^\s*(data:|#)/i.test(text) ? whole : `${opening}"${embedded(text, base, locate)}"`;
  });
}

/**
 * The page as HTML that runs nothing and names nothing outside the collection, each element with its number in
 * `data-backtrawl`. Every `<` that isn't a tag written here is escaped, so no way of parsing it again finds others.
 */
export function inertPage(page: Document, url: string, locate: ReplayAddress): string {
  const elements = elementsOf(page);
  const numbers = new Map(elements.map((element, number) => [element, number]));
  const declared = elements.find((element) => element.tagName === "base" && attributeOf(element, "href"));
  const base = (declared && webUrl(attributeOf(declared, "href")?.value ?? "", url)?.href) ?? url;

  function inertValue(tag: string, name: string, value: string): string | undefined {
    if (name.startsWith("on") || DROPPED.has(name) || !PLAIN_NAME.test(name)) return undefined;
    // Such a name would hide the document's own property from the app: `<img name="body">`.
    if (name === "name" && /^(img|image|form|iframe)$/.test(tag)) return undefined;
    if (name === "style") return inertStyles(value, base, locate);
    // It holds `preconnect` and its like, which no content policy stops.
    if (name === "rel" && tag === "link") return /\balternate\b/i.test(value) ? undefined : "stylesheet";
    if (name === "srcset") {
      return value.replace(/([^\s,]\S*[^\s,]|[^\s,])(,|[^,]*)/g, (_, one, rest) => embedded(one, base, locate) + rest);
    }
    if (!EMBEDS.has(name)) return value;
    if (!/^(a|area|i?frame)$/.test(tag)) return embedded(value, base, locate);
    const target = value.trim() ? webUrl(value, base) : undefined;
    return value.startsWith("#") ? value : target && locate("page", target.href);
  }

  function markup(element: Element): string {
    const lower = element.tagName.toLowerCase();
    if (LEFT_OUT.has(lower)) return "";
    if (lower === "link" && !/\bstylesheet\b/i.test(attributeOf(element, "rel")?.value ?? "")) return "";
    const tag = Object.hasOwn(RENAMED, lower) ? RENAMED[lower] : PLAIN_NAME.test(lower) ? lower : "span";
    const attributes = element.attrs.map((attribute) => {
      const value = inertValue(lower, nameOf(attribute), attribute.value);
      return value === undefined ? "" : ` ${nameOf(attribute)}="${escaped(value)}"`;
    });
    const opening = `<${tag} data-backtrawl="${numbers.get(element)}"${attributes.join("")}>`;
    if (VOID.has(lower)) return opening;
    if (lower === "iframe") return `${opening}</iframe>`;
    if (lower !== "style") return `${opening}${content(element)}</${tag}>`;
    const css = element.childNodes.map((child) => (isText(child) ? child.value : "")).join("");
    return `${opening}${inertStyles(css.replace(/<!--|-->/g, ""), base, locate).replace(/<(?=[a-z/!?])/gi, "\\3c ")}</style>`;
  }

  const content = (parent: Parent): string =>
    parent.childNodes
      .map((node) => (isElement(node) ? markup(node) : isText(node) ? escaped(node.value) : ""))
      .join("");

  // Old layouts depend on the browser's quirks, which a doctype turns off.
  return `${page.mode === "quirks" ? "" : "<!doctype html>"}${content(page)}`;
}
