import { isoDate, parsePeriod } from "../../../model/dates.js";
import { UsageError } from "../../../model/errors.js";
import { attributeOf, type Element } from "../fields/tree.js";
import type { Declarations } from "./declarations.js";
import { attribute, labelOf, type StoryElement, shortText } from "./story.js";

const METAS = `article:published_time og:article:published_time og:published_time article:published datepublished
  citation_publication_date citation_date parsely-pub-date originalpublicationdate dcterms.issued dc.date.issued
  pubdate publishdate publish-date publish_date pub_date pdate sailthru.date dcterms.created dcterms.date dc.date date`;

const MONTH =
  "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)";
const DAY = String.raw`\d\d?(?:st|nd|rd|th)?`;
/** A day with its month's name, which can be read only one way. */
export const SPELLED_DAY = String.raw`\b(?:${DAY}\.? ${MONTH}\.?,? |${MONTH}\.? ${DAY},? )\d{4}\b`;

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
  const texts = [...declared.linkedData("datePublished"), ...METAS.split(/\s+/).flatMap((name) => declared.meta(name))];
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
