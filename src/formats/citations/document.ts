// What a document cites: its links, and the URLs and DOIs in its text.

import { decodeHTMLStrict } from "entities";
import type { Flaw } from "../../model/flaws.js";
import { webUrl, withoutFragment } from "../../model/urls.js";
import { documentKind } from "../document-kind.js";
import { utf8Page } from "../html/encoding.js";
import { savedAddress } from "../html/saved-address.js";
import { isBlock } from "../html/text.js";
import { attributeOf, attributeText, isElement, isText, type Parent, parsePage, walk } from "../html/tree.js";
import { decodeServed } from "../text.js";
import { type Citation, citationsInText, withNextWord } from "./text.js";

export interface Citations {
  /** In the order of the document, with repeats. */
  cited: Citation[];
  /** Says that a part of the document can't be read. */
  flaw?: Flaw;
}

const INVISIBLE = /[\u200b-\u200f\u2060\ufeff]/g;
const TILDE = /\\textasciitilde(\{\}| )?|\\~\{\}|\$\\sim\$|\\string~/g;
const BREAK_HINT = /\\(allowbreak|linebreak)(\{\}| )?|<wbr\s*\/?>/g;
const ESCAPED = /\{\\([_%&#~$])\}|\\([_%&#~$*().!+=-])/g;
const NOT_PROSE = new Set(["script", "style", "template", "head", "svg"]);

const inText = (text: string): Citation[] => citationsInText(text).map(({ start, end, ...citation }) => citation);

/** Plain text, Markdown, LaTeX and BibTeX are read alike, since no URL holds a backslash. */
function inSource(source: string): Citation[] {
  const text = source
    .replace(/\r\n?/g, "\n")
    .replace(INVISIBLE, "")
    .replace(TILDE, "~")
    .replace(BREAK_HINT, "")
    .replace(/\\textunderscore(\{\}| )?/g, "_")
    .replace(ESCAPED, "$1$2");
  return inText(decodeHTMLStrict(text));
}

/** Anchors, and the text outside them. A relative link counts where the page tells its own address. */
function inHtml(bytes: Buffer): Citation[] {
  const page = parsePage(utf8Page(bytes, "text/html"));
  const own = savedAddress(bytes, "text/html");
  let base: string | undefined;
  walk(page, (node) => {
    if (isElement(node) && node.tagName === "base") base ??= webUrl(attributeText(node, "href"), own)?.href;
  });
  const cited: Citation[] = [];
  let text = "";
  function endText(): void {
    for (const citation of inText(text.replace(INVISIBLE, ""))) cited.push(citation);
    text = "";
  }
  function read(parent: Parent): void {
    for (const node of parent.childNodes) {
      if (isText(node)) text += node.value;
      if (!isElement(node) || NOT_PROSE.has(node.tagName)) continue;
      const isAnchor = node.tagName === "a" || node.tagName === "area";
      const address = attributeOf(node, isAnchor ? "href" : "cite")?.value.trim() ?? "";
      const url = /^(#|$)/.test(address) ? undefined : webUrl(address, base ?? own);
      const isParted = url || isBlock(node) || node.tagName === "sup";
      if (isParted) endText();
      if (url) cited.push({ url: withoutFragment(url.href) });
      if (!(url && isAnchor)) read(node);
      if (isParted) endText();
    }
  }
  read(page);
  endText();
  return cited;
}

/** A URL as it may be printed: without its scheme, escapes or hyphens. */
const printedForm = (url: string): string =>
  url.toLowerCase().replace(/^https?:\/\/(www\.|dx\.)?|%[\da-f]{2}|[^a-z\d]/g, "");

/** A link annotation knows its address better than the text under it, which may be split or cut short. */
async function inPdf(bytes: Buffer): Promise<Citations> {
  const { lines, flaw } = await (await import("../pdf/read.js")).linkedLines(bytes);
  const texts = lines.map(({ text }) =>
    text
      .replace(/[\ufb00-\ufb06]/g, (letters) => letters.normalize("NFKC"))
      .replace(/[˜∼]/g, "~")
      .replace(/[‐‑−]/g, "-")
      .replace(INVISIBLE, ""),
  );
  const whole = texts.join("\n");
  const printed = citationsInText(whole);
  const linksOf = (line: number): string[] =>
    (lines[line]?.links ?? []).flatMap((address) => {
      const url = webUrl(address.trim());
      return url ? withoutFragment(url.href) : inText(address).map((citation) => citation.url);
    });
  const cited: Citation[] = [];
  let [next, lineEnd] = [0, -1];
  for (const [line, text] of texts.entries()) {
    lineEnd += text.length + 1;
    const links = linksOf(line);
    for (let found = printed[next]; found && found.start < lineEnd; found = printed[++next]) {
      const { start, end, ...citation } = found;
      const form = printedForm(citation.url);
      const runsOn = end > lineEnd;
      const at = links.findIndex((link) => printedForm(link).includes(form) || form.startsWith(printedForm(link)));
      const link = links[at];
      // Some programs make a link of an address's first line alone.
      const isCutLink = link && runsOn && printedForm(link).length < form.length && !linksOf(line + 1).includes(link);
      for (const url of links.splice(0, at + 1).slice(0, isCutLink ? -1 : undefined)) cited.push({ url });
      if (!link || isCutLink) cited.push({ ...citation, ...withNextWord(whole, found) });
    }
    for (const url of links) cited.push({ url });
  }
  return { cited, flaw };
}

/** Throws a `BacktrawlError` for a PDF that can't be opened, and a `LimitError` for a document past the limits. */
export async function citationsIn(bytes: Buffer, name: string): Promise<Citations> {
  if (documentKind(bytes, undefined) === "pdf" || /\.pdf$/i.test(name)) return inPdf(bytes);
  if (/\.x?html?$/i.test(name)) return { cited: inHtml(bytes) };
  const text = decodeServed(bytes);
  return { cited: /^\s*(<[!?][^<>]*>\s*)*<(!doctype html|html)/i.test(text) ? inHtml(bytes) : inSource(text) };
}
