import { textOf } from "../../formats/html/fields/text.js";
import { bodyOf, isElement, isText, parsePage, walk } from "../../formats/html/fields/tree.js";
import { type Fingerprint, fingerprintOf } from "../../formats/simhash.js";

/** Of the text that a reader sees, with the title and each `h1` as its headline. */
export function pageFingerprint(html: string): Fingerprint | undefined {
  const page = parsePage(html);
  const headlines: string[] = [];
  const inHeadline = new Set<unknown>();
  walk(page, (node) => {
    const within = inHeadline.has(node.parentNode);
    if (isElement(node) && (within || node.tagName === "h1" || node.tagName === "title")) inHeadline.add(node);
    if (isText(node) && within) headlines.push(node.value);
  });
  const body = bodyOf(page);
  return body && fingerprintOf(textOf(body), headlines.join(" "));
}
