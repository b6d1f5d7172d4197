import { collapse } from "../fields/text.js";
import { type Element, isElement } from "../fields/tree.js";
import type { Declarations } from "./declarations.js";
import { SPELLED_DAY } from "./published.js";
import { attribute, labelOf, type StoryElement, shortText } from "./story.js";

const METAS = "citation_author author article:author parsely-author sailthru.author byl dc.creator dcterms.creator";
const BY = /^(?:(?:(?:written|posted|story) )?(?:by|von|par|por)\b:? ?(?:\| )*|authors?: ?)+/i;
const AFTER_NAME = new RegExp(
  String.raw` [|·•–—/-] | ?\b(?:[Pp]ublished|[Uu]pdated|[Pp]osted)\b| on |\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day,|${SPELLED_DAY}|\d`,
);

function declaredNames(names: string[]): string {
  const plain = names
    .map((name) => name.replace(BY, ""))
    .filter((name) => name && !/^(https?:|www\.|\/|\d+$)/.test(name));
  return [...new Set(plain)].join(", ");
}

/** The name in a byline such as "By Ada Byron | 1 October 2020", or "" if it holds none. */
function nameIn(byline: string): string {
  const name = (byline.replace(BY, "").split(AFTER_NAME)[0] ?? "").replace(/[\s,;:(|-]+$/, "");
  const isLabel = /^(?:comments?|about|follow|share|e-?mail|more|authors?|contact|google|twitter|facebook)\b/i.test(
    name,
  );
  return /^\p{L}/u.test(name) && name.length <= 100 && !isLabel ? name : "";
}

function microdataName(element: Element): string {
  const named =
    element.childNodes.filter(isElement).find((child) => attribute(child, "itemprop") === "name") ?? element;
  return collapse(attribute(named, "content")) || shortText(named);
}

const CAPITALIZED_NAMES = /^\p{Lu}[\p{L}.'’-]*(?:,? (?:\p{Lu}[\p{L}.'’-]*|and|&|van|de|von))+$/u;

/** A line that is "By" and names, unlike "By Monday the bridge was gone". */
function unmarkedByline(element: Element): string {
  const text = /^(p|div|span|address|small|em|i|h[2-6])$/.test(element.tagName) ? shortText(element) : "";
  return /^by\b/i.test(text) && CAPITALIZED_NAMES.test(nameIn(text)) ? text : "";
}

/** The marks of a byline, surest first. Each gives the element's text if it bears the mark. */
const BYLINES: ((element: Element) => string)[] = [
  (element) => (/\bauthor\b/.test(attribute(element, "itemprop")) ? microdataName(element) : ""),
  (element) => (/(?:byline|author)[-_]*name/i.test(labelOf(element)) ? shortText(element) : ""),
  (element) => (/\bauthor\b/.test(attribute(element, "rel")) ? shortText(element) : ""),
  (element) => (/byline|\bauthors?\b(?![-_](?:bio|desc))/i.test(labelOf(element)) ? shortText(element) : ""),
  unmarkedByline,
];

/** Who wrote the story: as the page declares it, else as its byline reads. */
export function authorOf(declared: Declarations, story: StoryElement[]): string | undefined {
  const lists = [declared.linkedData("author"), ...METAS.split(" ").map((name) => declared.meta(name))];
  const stated = lists.map(declaredNames).find(Boolean);
  // Many sites put their own name there on every page.
  return stated && stated !== declared.meta("og:site_name")[0] ? stated : (bylineNames(story) ?? stated);
}

function bylineNames(story: StoryElement[]): string | undefined {
  for (const byline of BYLINES) {
    const first = story.find(({ element }) => nameIn(byline(element)))?.element;
    // Co-authors stand side by side, each with the same mark.
    const peers = first?.parentNode?.childNodes.filter(isElement).filter(({ tagName }) => tagName === first.tagName);
    if (peers) return declaredNames(peers.slice(0, 1000).map((peer) => nameIn(byline(peer)))) || undefined;
  }
  return undefined;
}
