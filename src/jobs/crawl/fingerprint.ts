import { hash } from "node:crypto";
import { textOf } from "../../formats/html/text.js";
import { bodyOf, type Element, isElement, type Parent, parsePage } from "../../formats/html/tree.js";
import { type Fingerprint, fingerprintOf, shinglesOf } from "../../formats/simhash.js";

export interface PageFingerprint extends Fingerprint {
  /** A digest of what a duplicate must have to the letter: the title, the main headings and the fields. */
  identity: string;
  /** The shingles of what the page itself marks as no content of its own. */
  margins: Uint32Array;
}

/** The texts of the outermost elements with such a name. */
function textsIn(parent: Parent, names: RegExp): string[] {
  const found = (element: Element): string | string[] =>
    names.test(element.tagName) ? textOf(element) : textsIn(element, names);
  return parent.childNodes.filter(isElement).flatMap(found);
}

/** An `h1` often holds only the site's name or logo. */
function mainHeadings(body: Element): string[] {
  const headings = textsIn(body, /^h[12]$/).filter(Boolean);
  return headings.length > 0 ? headings : textsIn(body, /^h3$/);
}

/**
 * `html` is in UTF-8. `cells` are the page's fields, and a page in which any differs is no duplicate: one word can turn a
 * verdict round.
 */
export function pageFingerprint(html: Buffer, cells: unknown[]): PageFingerprint | undefined {
  const page = parsePage(html);
  const body = bodyOf(page);
  if (!body) return undefined;
  const fingerprint = fingerprintOf(textOf(body));
  if (!fingerprint) return undefined;
  const facts = [textsIn(page, /^title$/)[0], mainHeadings(body), cells];
  return {
    ...fingerprint,
    identity: hash("sha256", JSON.stringify(facts)).slice(0, 32),
    margins: shinglesOf(textsIn(body, /^(nav|aside|footer)$/).join(" ")),
  };
}
