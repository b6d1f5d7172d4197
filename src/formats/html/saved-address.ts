// The address that a saved page had on the web, as far as the file tells.

import { webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import { decodePage } from "./encoding.js";
import { attributeText, type Element, elementsIn, parsePage } from "./tree.js";

/** What Chrome and Internet Explorer, SingleFile and HTTrack write at the top of a page. */
const NOTE =
  /<!--\s*(?:saved from url=\(\d+\)(\S+?)\s*-->|Page saved with SingleFile\s+url: (\S+)|Mirrored from (\S+) by HTTrack)/i;
const DECLARES = /canonical|og:url/i;
const HEAD_END = /<\/head\s*>/i;

const attribute = (element: Element | undefined, wanted: string): string =>
  element ? attributeText(element, wanted).trim() : "";

/** The page's canonical link, or else the address that the saving program noted, or else its `og:url`. Always http(s). */
export function savedAddress(bytes: Buffer, contentType: string): string | undefined {
  const page = decodePage(bytes, contentType);
  const [head = ""] = page.split(HEAD_END, 1);
  const [, ofBrowser, ofSingleFile, mirrored] = NOTE.exec(head) ?? [];
  const noted = webUrl(ofBrowser ?? ofSingleFile ?? mirrored?.replace(/^(?!https?:)/, "http://") ?? "");
  const elements = DECLARES.test(head) ? elementsIn(parsePage(head)) : [];
  const find = (tag: string, name: string, value: RegExp): Element | undefined =>
    elements.find((element) => element.tagName === tag && value.test(attribute(element, name)));
  const shared = webUrl(attribute(find("meta", "property", /^og:url$/i), "content"));
  const base = webUrl(attribute(find("base", "href", /./), "href")) ?? noted ?? shared;
  const canonical = attribute(find("link", "rel", /(^|\s)canonical(\s|$)/i), "href");
  const address = (canonical ? webUrl(canonical, base?.href) : undefined) ?? noted ?? shared;
  return address && withoutCredentials(withoutFragment(address.href));
}
