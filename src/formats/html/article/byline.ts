// When a story was published, and who wrote it.

import { isoDate, parsePeriod } from "../../../model/dates.js";
import { UsageError } from "../../../model/errors.js";
import { attributeOf, type Element, isElement } from "../tree.js";
import { collapse } from "../visibility.js";
import type { Declarations } from "./declarations.js";
import { attribute, labelOf, type StoryElement, shortText } from "./story.js";

const DATE_METAS = `article:published_time og:article:published_time og:published_time article:published datepublished
  citation_publication_date citation_date parsely-pub-date originalpublicationdate dcterms.issued dc.date.issued
  pubdate publishdate publish-date publish_date pub_date pdate sailthru.date dcterms.created dcterms.date dc.date date`;

const MONTH =
  "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)";
const DAY = String.raw`\d\d?(?:st|nd|rd|th)?`;
/** A day with its month's name, which can be read only one way. */
const SPELLED_DAY = String.raw`\b(?:${DAY}\.? ${MONTH}\.?,? |${MONTH}\.? ${DAY},? )\d{4}\b`;

const WHOLE_DAY = new RegExp(
  String.raw`${SPELLED_DAY}|\b\d{4}([-/.])\d\d?\1\d\d?(?!\d)|^\d{8}(?=$|T|\d{4}$|\d{6}$)`,
  "i",
);
const TIME = /^(?:T|,? (?:at )?|)(\d\d?):?(\d\d)(?::?(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)? ?(.*)$/i;
const ZONES: Record<string, string> = {
  EDT: "-04",
  EST: "-05",
  CDT: "-05",
  MDT: "-06",
  MST: "-07",
  PDT: "-07",
  PST: "-08",
};

function instantOf(date: string): string | undefined {
  try {
    const iso = isoDate(parsePeriod(date).start);
    // Publishing systems write year 1 or the start of Unix time for "no date".
    return iso < "1000" || iso.startsWith("1970-01-01") ? undefined : iso;
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/**
 * The first date in a text, if it can be read only one way. A time without a known zone is left off:
 * it is mostly the publisher's local time.
 */
function dateIn(text: string): string | undefined {
  const found = WHOLE_DAY.exec(text);
  if (!found) return undefined;
  const day = instantOf(found[0].replace(/(?<=\d)(st|nd|rd|th)|,/gi, ""))?.slice(0, 10);
  const [, hour, minute, second = "00", half, rest = ""] = TIME.exec(text.slice(found.index + found[0].length)) ?? [];
  const named = /^(?:(?:GMT|UTC)?([+-]\d\d(?::?\d\d)?)|(Z|GMT|UTC))(?![\w:+-])/i.exec(rest);
  const zone = named?.[1] ?? named?.[2] ?? ZONES[/^\w+/.exec(rest)?.[0] ?? ""];
  if (!day || !hour || !zone) return day;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : hour;
  return instantOf(`${day}T${hours}:${minute}:${second}${zone}`) ?? day;
}

const REVISED = /updated|modified|revised|edited/i;

function dateOf(element: Element): string | undefined {
  const machine = attribute(element, "datetime") || attribute(element, "content") || attribute(element, "title");
  return dateIn(machine.trim().slice(0, 200)) ?? dateIn(shortText(element).split(REVISED)[0] ?? "");
}

function isRevision(element: Element): boolean {
  const marks = `${labelOf(element)} ${attribute(element, "itemprop")}`;
  if (REVISED.test(marks)) return !/publish/i.test(marks);
  const siblings = element.parentNode?.childNodes.slice(0, 20) ?? [];
  const before = siblings[siblings.indexOf(element) - 1];
  return before !== undefined && "value" in before && REVISED.test(before.value.trimEnd().slice(-20));
}

/** The marks of a story's date, surest first. */
const MARKS: ((candidate: StoryElement) => boolean)[] = [
  ({ element }) => /\bdatePublished\b/i.test(attribute(element, "itemprop")) || !!attributeOf(element, "pubdate"),
  ({ element }) => /publish|pub[-_]?date|(?:post|entry|article|story)[-_]?date/i.test(labelOf(element)),
  ({ element, inMain }) => inMain && element.tagName === "time",
  ({ element }) => /byline|dateline|timestamp|posted/i.test(labelOf(element)),
];

/** Marks that a masthead, a list of stories or an event bears too. */
function isLooseMark({ element }: StoryElement): boolean {
  return element.tagName === "time" || /(?:^|\s)(?:date|meta)(?:\s|$)/i.test(labelOf(element));
}

/** When the story was first published: as the page declares it, else as it reads beside the story. */
export function publishedOf(declared: Declarations, story: StoryElement[]): string | undefined {
  const texts = [
    ...declared.linkedData("datePublished"),
    ...DATE_METAS.split(/\s+/).flatMap((name) => declared.meta(name)),
  ];
  const stated = texts.map((text) => dateIn(text.slice(0, 200))).find(Boolean);
  if (stated) return stated;
  const datesOf = (mark: (candidate: StoryElement) => boolean): string[] => {
    return story.filter(mark).flatMap(({ element }) => (isRevision(element) ? [] : (dateOf(element) ?? [])));
  };
  for (const mark of MARKS) {
    const [date] = datesOf(mark);
    if (date) return date;
  }
  const loose = datesOf(isLooseMark);
  return new Set(loose.map((date) => date.slice(0, 10))).size === 1 ? loose.toSorted().at(-1) : undefined;
}

const AUTHOR_METAS =
  "citation_author author article:author parsely-author sailthru.author byl dc.creator dcterms.creator";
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
  const lists = [declared.linkedData("author"), ...AUTHOR_METAS.split(" ").map((name) => declared.meta(name))];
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
