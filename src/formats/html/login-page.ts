// Tells a login form, and a link that logs out, by a page's markup.

import { pageKey, webUrl } from "../../model/urls.js";
import { isLogoutLabel, mentionsLogin } from "../login-words.js";
import { isHidden, textOf } from "./text.js";
import {
  attributeOf,
  attributeText,
  bodyOf,
  type Element,
  isElement,
  isText,
  type Parent,
  parsePage,
  walk,
} from "./tree.js";
import { collapse } from "./visibility.js";

/** The addresses of the links that are called "log out": by their text, their label or their picture's. */
export function logoutLinks(html: string, url: string): string[] {
  const written: string[] = [];
  let base: string | undefined;
  walk(parsePage(html), (node) => {
    if (!isElement(node) || !attributeOf(node, "href")) return;
    if (node.tagName === "base") base ??= webUrl(attributeText(node, "href"), url)?.href;
    if (node.tagName !== "a" && node.tagName !== "area") return;
    const labels = [textOf(node)];
    const addLabels = (element: Element): number =>
      labels.push(...["title", "aria-label", "alt"].map((name) => collapse(attributeText(element, name))));
    addLabels(node);
    walk(node, (inner) => isElement(inner) && addLabels(inner));
    if (labels.some(isLogoutLabel)) written.push(attributeText(node, "href"));
  });
  // Where a script logs out, the link only leads to the page itself or to the home page.
  const isPage = (link: URL): boolean => pageKey(link.href) === pageKey(url) || link.pathname + link.search === "/";
  const links = written.flatMap((href) => (/^\s*#/.test(href) ? [] : (webUrl(href, base ?? url) ?? [])));
  return links.flatMap((link) => (isPage(link) ? [] : link.href));
}

/** A quick test, which a script's text may pass too. */
export const hasPasswordField = (html: string): boolean => /type\s*=\s*["']?password/i.test(html);

const MARGIN_TAGS = /^(aside|nav|header|footer|menu)$/;
const MARGIN_NAMES =
  /(?:^|[\s_-])(?:side(?:bar)?|margin|widget|dropdown|modal|popup|header|topbar|nav(?:bar|igation)?|menu|footer|banner|complementary|contentinfo)(?:$|[\s_-])/i;
/** The most characters that stand beside a form: if nothing speaks of logging in, if the text does, and if a heading does. */
const MOST_BESIDE = { unexplained: 30, explained: 400, announced: 1500 };
const MOST_LINKS_BESIDE = 2;

interface LoginSigns {
  /** Where the form with one password field lies. Forms that set a password have two, or say so. */
  form?: "main" | "margin";
  /** The title and the first heading of the highest rank. */
  headings: string;
  /** Outside its margins and forms. */
  links: number;
  /** What the page says outside its margins, forms, headings and links. */
  text: string;
  /** Whether some of that is in an `article` or `main` that holds no such form. */
  hasArticle: boolean;
}

function passwordsIn(parent: Parent): number {
  let count = 0;
  walk(parent, (node) => {
    if (!isElement(node) || node.tagName !== "input" || attributeText(node, "type").toLowerCase() !== "password")
      return;
    count += /new-password/i.test(attributeText(node, "autocomplete")) ? 2 : 1;
  });
  return count;
}

function partsOf(html: string): LoginSigns {
  const page = parsePage(html, undefined, { scriptingEnabled: true });
  const parts: LoginSigns = { headings: "", links: 0, text: "", hasArticle: false };
  const first: { h1?: string; h2?: string } = {};
  const counted = new Set<Parent>();
  function read(parent: Parent, inMargin: boolean, form: Element | undefined, inArticle: boolean): void {
    for (const node of parent.childNodes) {
      if (isText(node) && !inMargin) parts.text += node.value;
      if (!isElement(node) || isHidden(node)) continue;
      const { tagName } = node;
      if (tagName === "input" && attributeText(node, "type").toLowerCase() === "password" && parts.form !== "main") {
        const group = form ?? parent;
        const isAlone = !counted.has(group) && passwordsIn(group) === 1;
        counted.add(group);
        if (isAlone) parts.form = inMargin ? "margin" : "main";
      }
      if ((tagName === "h1" || tagName === "h2") && !inMargin) first[tagName] ??= textOf(node);
      if (tagName === "a" && !inMargin && !form) parts.links++;
      const names = ["id", "class", "role"].map((name) => attributeText(node, name)).join(" ");
      const isMargin = MARGIN_TAGS.test(tagName) || (tagName !== "main" && MARGIN_NAMES.test(names));
      const isArticle = !inArticle && /^(article|main)$/.test(tagName);
      const [{ text }, isForm] = [parts, tagName === "form"];
      // A class such as `has-sidebar` may stand on what holds the whole page, so `main` ends a margin.
      read(node, tagName !== "main" && (inMargin || isMargin), isForm ? node : form, inArticle || isArticle);
      const added = parts.text.length - text.length;
      // ASP.NET wraps the whole page in one form.
      const isControl = /^(a|label|button|select|h[1-6])$/.test(tagName) || (isForm && added < MOST_BESIDE.explained);
      if (isControl) parts.text = text;
      if (isArticle && parts.text.slice(text.length).trim() && passwordsIn(node) === 0) parts.hasArticle = true;
    }
  }
  const body = bodyOf(page);
  if (body) read(body, false, undefined, false);
  parts.headings = first.h1 ?? first.h2 ?? "";
  walk(page, (node) => {
    if (isElement(node) && node.tagName === "title") parts.headings += ` ${textOf(node)}`;
  });
  return { ...parts, text: collapse(parts.text) };
}

/**
 * Whether the page is there to ask for a login, unlike one that merely has a login box beside its content.
 * If it `isSuspected`, as when a redirect led to it, any short page around a form counts.
 * Throws a `LimitError` for a page past the parser's limits.
 */
export function isLoginForm(html: string, isSuspected = false): boolean {
  if (!hasPasswordField(html)) return false;
  const { form, headings, links, text, hasArticle } = partsOf(html);
  if (!form) return false;
  if (mentionsLogin(headings)) return text.length <= MOST_BESIDE[form === "main" ? "announced" : "unexplained"];
  if (form === "margin") return false;
  if (mentionsLogin(text) || (isSuspected && !hasArticle)) return text.length <= MOST_BESIDE.explained;
  return text.length <= MOST_BESIDE.unexplained && !hasArticle && links <= MOST_LINKS_BESIDE;
}

/** What a short page around a login form says, by which it is known again at another address. Undefined for other pages. */
export function wordsAroundForm(html: string): string | undefined {
  if (!isLoginForm(html, true)) return undefined;
  const { headings, text } = partsOf(html);
  return `${headings}\n${text}`;
}

/** Whether the page says next to nothing, as when a script draws its form, or sends the reader on. */
export const isBarePage = (html: string): boolean => partsOf(html).text.length <= MOST_BESIDE.explained;
