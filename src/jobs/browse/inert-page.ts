import { roleOf, type ValueSyntax } from "../../formats/html/addresses/attributes.js";
import { replaceAddresses, spelled } from "../../formats/html/addresses/values.js";
import {
  attributeOf,
  attributeText,
  type Document,
  type Element,
  elementsIn,
  isElement,
  isText,
  nameOf,
  type Parent,
} from "../../formats/html/tree.js";
import { escaped } from "../../formats/markup.js";
import { webUrl, withoutFragment } from "../../model/urls.js";

/** Where an archived page or embed is served. */
export type ReplayAddress = (as: "page" | "embed", url: string) => string;

const words = (list: string): Set<string> => new Set(list.split(/\s+/));

const LEFT_OUT = words("script base meta template noembed noframes set animate");
/** These would load a plug-in, or make the browser read what follows as raw text. */
const RENAMED: Record<string, string> = { object: "span", applet: "span", embed: "span", xmp: "pre", plaintext: "pre" };
const VOID = words("area br col frame hr img input link param source track wbr");
const DROPPED = words(`srcdoc ping action formaction download integrity crossorigin referrerpolicy manifest
  imagesrcset attributionsrc autofocus autoplay sandbox allow csp credentialless`);
const EMBEDS = words("src href xlink:href poster background lowsrc");
const LOADS_LAZILY = words("img source video audio iframe");
const PLAIN_NAME = /^[a-z][\w:.-]*$/i;

const declaredInBase = (elements: Element[], name: string): string | undefined =>
  elements.flatMap((element) => (element.tagName === "base" && attributeOf(element, name)?.value) || [])[0];

/** What the page's relative addresses start from. */
export const baseOf = (elements: Element[], url: string): string =>
  webUrl(declaredInBase(elements, "href") ?? "", url)?.href ?? url;

function embedded(text: string, base: string, locate: ReplayAddress): string {
  const url = text.trim() ? webUrl(text, base) : undefined;
  return url ? locate("embed", withoutFragment(url.href)) + url.hash : "data:,";
}

/** A value whose embeds come from the collection. */
const withEmbeds = (value: string, syntax: ValueSyntax, base: string, locate: ReplayAddress): string =>
  replaceAddresses(value, syntax, (text) => (/^\s*(data:|#)/i.test(text) ? undefined : embedded(text, base, locate)));

/** A style sheet whose images, fonts and imports come from the collection. */
export const inertStyles = (css: string, base: string, locate: ReplayAddress): string =>
  withEmbeds(css, "css", base, locate);

/** The element's attributes as they are once a lazy loader has run, which no script here does. */
function loadedAttributes(element: Element, tag: string): Map<string, string> {
  const attributes = new Map(element.attrs.map((attribute) => [nameOf(attribute), attribute.value]));
  for (const [name, value] of [...attributes]) {
    const { lazyFor, syntax } = roleOf(tag, name, (other) => attributes.get(other)) ?? {};
    if (lazyFor === "style") {
      const image = syntax === "css" ? value : `url(${spelled(value.trim(), "css")})`;
      attributes.set("style", `${attributes.get("style") ?? ""};background-image:${image}`);
    } else if (lazyFor && LOADS_LAZILY.has(tag)) {
      attributes.set(lazyFor, value);
      // Such a loader also swaps the class that keeps the element hidden until then.
      const classes = attributes.get("class");
      if (classes) attributes.set("class", classes.replace(/(?<!\S)lazyload(?!\S)/, "lazyloaded"));
    }
  }
  return attributes;
}

/**
 * The page as HTML that runs nothing and names nothing outside the collection, each element with its number in
 * `data-backtrawl`, which is its place in `elementsIn(page)`. Every `<` that isn't a tag written here is escaped, so no
 * way of parsing it again finds others.
 * Images that are held back have their addresses in `data-backtrawl-src` and `-srcset`, for the app to start them.
 */
export function inertPage(page: Document, url: string, locate: ReplayAddress, holdsImagesBack = false): string {
  const elements = elementsIn(page);
  const numbers = new Map(elements.map((element, number) => [element, number]));
  const base = baseOf(elements, url);
  const usualTarget = declaredInBase(elements, "target");

  function inertValue(tag: string, name: string, value: string): string | undefined {
    if (/^(on|data-backtrawl)/.test(name) || DROPPED.has(name) || !PLAIN_NAME.test(name)) return undefined;
    // Such a name would hide the document's own property from the app: `<img name="body">`.
    if (name === "target" || (name === "name" && /^(img|image|form|iframe)$/.test(tag))) return undefined;
    if (name === "style") return inertStyles(value, base, locate);
    // It holds `preconnect` and its like, which no content policy stops.
    if (name === "rel" && tag === "link") return /\balternate\b/i.test(value) ? undefined : "stylesheet";
    if (name === "srcset") return withEmbeds(value, "srcset", base, locate);
    if (!EMBEDS.has(name)) return value;
    if (!/^(a|area|i?frame)$/.test(tag)) return withEmbeds(value, "url", base, locate);
    const target = value.trim() ? webUrl(value, base) : undefined;
    if (!target) return undefined;
    const page = withoutFragment(target.href);
    const isPlaceHere = value.startsWith("#") || (target.hash !== "" && page === withoutFragment(url));
    return isPlaceHere && !tag.endsWith("frame") ? target.hash || "#" : locate("page", page) + target.hash;
  }

  /** The browser lets no frame of the page open a link in another, so the app does that by these attributes. */
  function framing(element: Element, tag: string): string {
    const value = /^(a|area)$/.test(tag)
      ? (attributeOf(element, "target")?.value ?? usualTarget)
      : /^i?frame$/.test(tag) && attributeOf(element, "name")?.value;
    return value ? ` data-backtrawl-${tag.endsWith("frame") ? "name" : "target"}="${escaped(value)}"` : "";
  }

  function markup(element: Element): string {
    const lower = element.tagName.toLowerCase();
    if (LEFT_OUT.has(lower)) return "";
    if (lower === "link" && !/\bstylesheet\b/i.test(attributeText(element, "rel"))) return "";
    const tag = Object.hasOwn(RENAMED, lower) ? RENAMED[lower] : PLAIN_NAME.test(lower) ? lower : "span";
    const attributes = Array.from(loadedAttributes(element, lower), ([name, written]) => {
      const value = inertValue(lower, name, written);
      const isHeld = holdsImagesBack && lower === "img" && /^src(set)?$/.test(name);
      return value === undefined ? "" : ` ${isHeld ? "data-backtrawl-" : ""}${name}="${escaped(value)}"`;
    });
    const opening = `<${tag} data-backtrawl="${numbers.get(element)}"${framing(element, lower)}${attributes.join("")}>`;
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
