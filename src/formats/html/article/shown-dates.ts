// The dates that a page shows, each with points for how likely it is to be the story's own.

import { attributeOf } from "../tree.js";
import { anyOf, pointsFor } from "./cues.js";
import { lengthOf, type Story, type TextBox } from "./outline.js";
import { type DateReading, datesIn, readDateValue } from "./written-dates.js";

export interface ShownDate extends DateReading {
  box: TextBox;
  /** Where it stands in the outline's text. */
  position: number;
  points: number;
  /** A date is taken for that of publication unless it is said to be that of a change. */
  kind: "publication" | "revision";
  /** Whether words or markup say that it is the day of publication or of a change. */
  isNamed: boolean;
  /** Whether it comes from an attribute, which readers don't see. */
  isAttribute: boolean;
}

const PUBLISHED_LABEL = anyOf(String.raw`publi[sc] \bpub\s?date posted created date\sheader
  \b(?:post|entry|article|story|news|blog)\s?(?:date|time)`);
const REVISED_LABEL = anyOf("update modif revis edited lastmod changed");
const DATE_LABEL = anyOf(String.raw`(?<!vali|candi)date datum fecha \btime meta byline \binfo author submitted`);
const OTHER_LABEL = anyOf(String.raw`\b(?:events?|(?:start|end|current)\sdate|calendar|termine?|today|clock)\b
  \bbirth caption\b \b(?:references?|blockquote|tweet)\b`);

const PUBLISHED_WORDS = anyOf(String.raw`publi posted written released created submitted filed issued
  \bdat(?:e|um|a)\s?: \b(?:first|originally|erstmals)\s?$ veröffentlich erstellt geschrieben verfasst gepostet
  erschienen eingestellt eingetragen mitteilung meldung posté mise?\sen\sligne écrit rédigé escrit postad fecha pubblic
  scritto geplaatst dodano utworz julkaistu yayın опублик 发布 發布 发表 發表 时间 日期 公開 投稿 掲載 配信 입력 등록 نشر`);
const REVISED_WORDS = anyOf(String.raw`update modifi revis edited changed reviewed aktuali[sz] änder bearbeit \bstand\b
  mise?\sà\sjour actuali[sz] atualiz aggiorn bijgewerkt gewijzigd [uo]pp?dater päivitetty güncel обновл 更新 수정`);
/** What German puts after the date. */
const CLOSING_VERB = /^[^.]{0,20} (?:veröffentlicht|erstellt|geschrieben|gepostet|geändert|bearbeitet|aktualisiert)/;
/** What stands before the date of something else, or before the last day of a span such as "9-23 May 2020". */
const OTHER_WORDS = anyOf(String.raw`(?<![\d:.])\d\d?\.?\s?[–-]\s?$ \breviewer\b
  \b(?:retrieved|accessed|abgerufen|consulté|archived|until|bis|since|seit|ab|zum)\b\D{0,12}$
  \b(?:today\sis|heute\sist|joined|registriert|born|deadline)\b\D{0,12}$`);
const REST_OF_SENTENCE = /^,? \p{Ll}\D*\p{L}{2}[.!?] ?$/u;
const CLOCK = /^\D{1,8}\d\d?[:h]\d\d(?! ?[–-] ?\d)/;

/** The longest text that is a dateline rather than a part of the story. */
const MAX_DATELINE = 250;
/** The most dates that are weighed in attributes, and as many in the text. */
const MAX_DATES = 2000;

/** The names and labels of an element and of the small ones around it, innermost first. */
function labelsAround(box: TextBox): string[] {
  const labels: string[] = [];
  for (let at: TextBox | undefined = box; at && lengthOf(at) <= MAX_DATELINE && labels.length < 5; at = at.parent) {
    labels.push(`${at.element.tagName} ${at.label}${attributeOf(at.element, "pubdate") ? " pubdate" : ""}`);
  }
  return labels;
}

/** The words that may say what a date is of. They may have a line of their own, but end at an earlier date. */
function cueFor(story: Story, start: number, before: string, after: string): string {
  const lead = before || story.outline.lineBefore(start - 1, 40).replace(/^.{30,}/, "");
  return (
    lead.slice(-45).replace(/^.*(?:\d{4}|(?=\b(?:first|originally|erstmals)\b))/i, "") +
    (CLOSING_VERB.exec(after)?.[0] ?? "")
  );
}

/** A dateline is short, or opens a paragraph. */
function linePoints(before: string, after: string): number {
  const others = before.length + after.length;
  if (others <= 40) return 2;
  if (others <= 100 || (before.length <= 25 && /^[.)]? ?[–—|:-]/.test(after))) return 1;
  return before.length > 40 && !CLOSING_VERB.test(after) ? -3 : 0;
}

function placePoints(story: Story, box: TextBox, position: number): number {
  const distance = story.distanceTo(position);
  if (distance <= 200) return story.inMargin(box) ? 2 : 4;
  const points = distance <= 700 ? 2.5 : story.contains(position) ? 1 : 0;
  return story.inMargin(box) ? points - 3.5 : points;
}

/** Weighs the date that stands from `start` to `end` in the page's text. */
function weigh(
  story: Story,
  box: TextBox,
  start: number,
  end: number,
): Omit<ShownDate, keyof DateReading | "isAttribute"> {
  const [before, after] = [story.outline.lineBefore(start, 150), story.outline.lineAfter(end, 150)];
  const cue = cueFor(story, start, before, after);
  const labels = labelsAround(box);
  const mark = labels.find((label) => PUBLISHED_LABEL.test(label) || REVISED_LABEL.test(label));
  const [saysPublished, saysRevised] = [PUBLISHED_WORDS.test(cue), REVISED_WORDS.test(cue)];
  const hasCue = saysPublished || saysRevised;
  const isRevision = saysRevised || (!!mark && !PUBLISHED_LABEL.test(mark) && !saysPublished);
  const isInLinkedText = !!box.link && lengthOf(box.link) > end - start + 30;
  const points = pointsFor([
    [!!mark, 3],
    [!mark && labels.some((label) => DATE_LABEL.test(label)), 2],
    [/date published|pubdate/.test(mark ?? ""), 1],
    [hasCue, 3],
    // A footer may date the page itself.
    [hasCue && story.inMargin(box) && (isRevision || story.outline.text.length - end < 500), 2.5],
    [!hasCue && REST_OF_SENTENCE.test(after), -3],
    [CLOCK.test(after), 1],
    [OTHER_WORDS.test(cue) || labels.some((label) => OTHER_LABEL.test(label)), -4],
    [story.inHeadline(start), -3],
    [isInLinkedText, -3],
    // As in "Annual report (1 May 2020)", which dates the report.
    [/\p{L} \($/u.test(before) && after.startsWith(")"), -5],
  ]);
  return {
    box,
    position: start,
    points: points + linePoints(before, after) + placePoints(story, box, start),
    kind: isRevision ? "revision" : "publication",
    isNamed: !!mark || hasCue,
  };
}

const DATE_ATTRIBUTE = /^(?:datetime|data-(?:date|time|publish|created))/;

/** Whether an element's attribute may hold a date. */
function mayHoldDate({ element, label }: TextBox, attribute: string): boolean {
  if (attribute !== "content" && attribute !== "title")
    return attribute.length >= "datetime".length && DATE_ATTRIBUTE.test(attribute);
  return element.tagName === "time" || element.tagName === "abbr" || /date|publish|time/.test(label);
}

/** Takes points from dates whose markup recurs with other days, as in a list of stories, posts or events. */
function withListsDiscounted(dates: ShownDate[], story: Story): ShownDate[] {
  const markupOf = ({ box }: ShownDate): string =>
    [box, box.parent].map((at) => `${at?.element.tagName}${at?.label}`).join();
  const daysByMarkup = new Map<string, Set<string>>();
  for (const date of dates) {
    const markup = markupOf(date);
    daysByMarkup.set(markup, (daysByMarkup.get(markup) ?? new Set<string>()).add(date.days.join()));
  }
  return dates.map((date) => {
    const isListed =
      (daysByMarkup.get(markupOf(date))?.size ?? 0) >= 3 && !date.isNamed && story.distanceTo(date.position) > 200;
    return isListed ? { ...date, points: date.points - 2.5 } : date;
  });
}

/** The dates in the page's attributes and text, outside readers' comments. */
export function shownDates(story: Story, locale: string): ShownDate[] {
  const { outline } = story;
  const found: ShownDate[] = [];
  for (const box of outline.boxes) {
    if (found.length >= MAX_DATES) break;
    if (lengthOf(box) > MAX_DATELINE || story.inComments(box)) continue;
    for (const { name, value } of box.element.attrs) {
      const reading = mayHoldDate(box, name) && readDateValue(value, locale);
      if (reading) found.push({ ...reading, ...weigh(story, box, box.start, box.end), isAttribute: true });
    }
  }
  for (const { start, end, ...reading } of datesIn(outline.text, locale)) {
    if (found.length >= 2 * MAX_DATES) break;
    const box = outline.boxAt(start);
    if (box && !story.inComments(box)) found.push({ ...reading, ...weigh(story, box, start, end), isAttribute: false });
  }
  return withListsDiscounted(found, story);
}
