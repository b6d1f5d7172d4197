// The text of a document in which terms are looked for, and what may keep them from being found.
import type { Flaw } from "../../model/flaws.js";
import { type DocumentKind, documentKind } from "../document-kind.js";
import { decodePage, undecodableFlaw, utf8Page } from "../html/encoding.js";
import type { PageInfo } from "../html/links/markup.js";
import { visibleText } from "../html/scanned/visible-text.js";
import { isPlaceholder, shellFlaw } from "../html/shell.js";
import { parsePage } from "../html/tree.js";
import { collapse } from "../html/visibility.js";
import { mayBeWrapped, unwrappedMarkup } from "../wrapped-words.js";
import { type Term, termMatcher } from "./matcher.js";

interface SearchSource extends PageInfo {
  /** Takes only the main text of HTML. */
  article?: boolean;
}

interface Searchable {
  kind: DocumentKind;
  /** With one space for each run of white space. */
  text: string;
  flaw?: Flaw;
}

async function htmlText(bytes: Buffer, source: SearchSource): Promise<string> {
  if (!source.article) return visibleText(bytes, source);
  const { readArticle } = await import("../html/article.js");
  const { text } = readArticle(parsePage(utf8Page(bytes, source.contentType, source.encoding)), source);
  return collapse(text ?? "");
}

/** Throws as `documentText` does. */
export async function searchableText(bytes: Buffer, source: SearchSource): Promise<Searchable> {
  const kind = documentKind(bytes, source.contentType) ?? "html";
  if (kind !== "html") {
    const { text, flaw } = await (await import("../document.js")).documentText(bytes, source);
    return { kind, text: collapse(text), flaw };
  }
  const text = await htmlText(bytes, source);
  const page = mayBeWrapped(text) ? decodePage(bytes, source.contentType, source.encoding) : "";
  const unwrapped = unwrappedMarkup(page);
  if (unwrapped.length === page.length) return { kind, text };
  const decoded = { ...source, contentType: "text/html", encoding: "utf-8" };
  return { kind, text: await htmlText(Buffer.from(unwrapped), decoded) };
}

/**
 * What makes a search of this text doubtful. Bytes that can't be decoded do where they change what `resultOf` gives,
 * and anywhere in the text if a term isn't ASCII, since they may be its letters.
 */
export async function searchFlaw(
  bytes: Buffer,
  source: SearchSource,
  { kind, text, flaw }: Searchable,
  terms: readonly Term[],
  resultOf: (text: string) => unknown,
): Promise<Flaw | undefined> {
  if (kind === "pdf") return flaw;
  if (!text.includes("\uFFFD")) {
    if (kind !== "html" || !isPlaceholder(text)) return undefined;
    return shellFlaw(bytes, source.article ? visibleText(bytes, source) : text);
  }
  const mayBeHidden = terms.some(({ name }) => /\P{ASCII}/u.test(name));
  const decoded = { ...source, contentType: kind === "html" ? "text/html" : "text/plain", encoding: "utf-8" };
  const encoding = kind === "html" ? source.encoding : (await import("../document.js")).plainEncoding(bytes, source);
  return undecodableFlaw(bytes, { ...source, encoding }, async (page) => {
    const other = await searchableText(Buffer.from(page), decoded);
    return mayBeHidden ? other.text : resultOf(other.text);
  });
}

/** For `--containing`: whether a document has a hit, and if it has none, what makes that doubtful. */
export function containsAny(
  terms: readonly Term[],
): (bytes: Buffer, source: PageInfo) => Promise<{ hasHit: boolean; flaw?: Flaw }> {
  const find = termMatcher(terms);
  const hasHit = (text: string): boolean => find(text).hits.length > 0;
  return async (bytes, source) => {
    const searched = await searchableText(bytes, source);
    return hasHit(searched.text)
      ? { hasHit: true }
      : { hasHit: false, flaw: await searchFlaw(bytes, source, searched, terms, hasHit) };
  };
}
