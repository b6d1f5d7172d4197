// When a story was published: as the page declares it, as it reads beside the story, or as its address says.

import { DAY, isoDate } from "../../../model/dates.js";
import { anyOf, pointsFor } from "./cues.js";
import type { Declarations } from "./declarations.js";
import type { Story } from "./outline.js";
import { type ShownDate, shownDates } from "./shown-dates.js";
import { dayOf, readDateValue, withTime } from "./written-dates.js";

/** The `<meta>` tags that are surest to hold the day of publication, in that order. */
const PUBLISHED_METAS = `article:published_time og:article:published_time og:published_time article:published
  datepublished citation_publication_date citation_date parsely-pub-date originalpublicationdate dcterms.issued
  dc.date.issued`.split(/\s+/);
const PUBLISHED_NAME = anyOf(
  "publi(?:sh|cat) pub[-_.]?(?:date|time) ^pdate issued creat(?:ed|ion) release.?time ^release display.?date",
);
const OTHER_NAME = /publisher|unpubli|expir|modif|update|revis|change|event|start|^(?:video|music|book):|id$/;
/** These may as well hold the day on which the page was built. */
const DATE_NAME = /(?:^|[-_.:])(?:date|datum|time|timestamp)$/;
const REVISED_NAME = /modif|update|revis|change/;
const PUBLISHED_KEY = anyOf(`date_?(?:published|created) uploadDate
  (?:first_?|article_?)?pub(?:lish(?:ed)?|lication)?_?(?:date|at|time)`);
const IN_SCRIPT = new RegExp(String.raw`["'](?:${PUBLISHED_KEY.source})\\?["'] ?: ?\\?["']?([^"']{8,40})`, "gi");

/** The points of a shown date that stands by the headline and is marked as the story's. */
const SURE = 7.5;
const LIKELY = 5;
/** A date with fewer points may be of anything. */
const POSSIBLE = 3;

/** The most declared values that are read. */
const MAX_VALUES = 100;

const EASTMOST_OFFSET = (13 / 24) * DAY;
const WESTMOST_OFFSET = (-11 / 24) * DAY;

const dayIn = (date: string): string => date.slice(0, 10);
const daysApart = (one: string, other: string): number => (Date.parse(dayIn(one)) - Date.parse(dayIn(other))) / DAY;

const DAYS_IN_ADDRESS = [
  /(?<![\da-z])(?<year>199\d|20\d\d)([-/_.]?)(?<month>[01]\d)\2(?<day>[0-3]\d)(?![\da-z])/i,
  /\/(?<year>199\d|20\d\d)\/(?<month>\d\d?)\/(?<day>\d\d?)\//,
  /(?<!\d)(?<day>1[3-9]|[23]\d)([-/_.])(?<month>[01]\d)\2(?<year>199\d|20\d\d)(?!\d)/,
];

/** The day that an address names, or else its month or year, as `2020-10` or `2020`. */
function dateInAddress(address: string): string | undefined {
  const path = address.replace(/^\w+:\/\/[^/]*/, "").slice(0, 2000);
  for (const shape of DAYS_IN_ADDRESS) {
    const { year, month, day } = shape.exec(path)?.groups ?? {};
    const found = year && dayOf(Number(year), Number(month), Number(day));
    if (found) return found;
  }
  return /\/((?:199\d|20\d\d)(?:\/[01]\d)?)\//.exec(path)?.[1]?.replace("/", "-");
}

/** What a page gives away of its date. Each date is a day, or a time with its offset. None lies after the capture. */
class DateEvidence {
  readonly dayInAddress: string | undefined;
  /** Best first. */
  readonly shown: (ShownDate & { day: string })[];
  private readonly inAddress: string | undefined;
  private readonly lastDay: string;
  /** The days that the page shows in a way that has one reading only. */
  private readonly plainDays: Set<string>;

  constructor(
    story: Story,
    private readonly declared: Declarations,
    private readonly captured: Date | undefined,
  ) {
    this.lastDay = captured ? dayIn(isoDate(Number(captured) + EASTMOST_OFFSET)) : "9999";
    this.inAddress = declared.addresses.map(dateInAddress).find((date) => date && date <= this.lastDay);
    this.dayInAddress = this.inAddress?.length === 10 ? this.inAddress : undefined;
    const all = shownDates(story, declared.locale);
    this.plainDays = new Set(all.flatMap(({ days }) => (days.length === 1 ? days : [])));
    this.shown = all.flatMap((shown) => {
      const day = this.settle(shown.days);
      // Many mastheads show the day of the visit.
      if (!day || (this.isToday(day) && !shown.isNamed && !story.followsHeadline(shown.position))) return [];
      const points = pointsFor([
        [!!this.inAddress, day.startsWith(this.inAddress ?? "") ? 3 : -1],
        [this.plainDays.size <= 1, 1],
        [shown.isAttribute, -0.5],
      ]);
      return [{ ...shown, day, points: shown.points + points }];
    });
    this.shown.sort((a, b) => b.points - a.points || a.position - b.position);
  }

  /** Which of its readings a date such as `03/04/2020` has, where the capture's date or the rest of the page tells. */
  private settle(days: string[]): string | undefined {
    const possible = days.filter((day) => day <= this.lastDay);
    if (possible.length < 2) return possible[0];
    const [day, other] = possible.filter((day) => this.plainDays.has(day) || day.startsWith(this.inAddress ?? "?"));
    return other ? undefined : day;
  }

  /** The day with the time in `rest`. A time after the capture is wrong, and so is its day if that had not begun. */
  private timed(day: string, rest: string): string | undefined {
    const date = withTime(day, rest);
    if (date === day || !this.captured || Date.parse(date) <= Number(this.captured)) return date;
    return Date.parse(date.replace(/T.{8}/, "T00:00:00")) <= Number(this.captured) ? day : undefined;
  }

  /** Whether it may have been this day at the site when the page was captured. */
  isToday(date: string): boolean {
    const since = Number(this.captured) - Date.parse(dayIn(date));
    return since >= -EASTMOST_OFFSET && since < DAY - WESTMOST_OFFSET;
  }

  /** The dates in some declared values. */
  read(values: string[]): string[] {
    return values.slice(0, MAX_VALUES).flatMap((value) => {
      const { days = [], rest = "" } = readDateValue(value, this.declared.locale) ?? {};
      const day = this.settle(days);
      return (day && this.timed(day, rest)) ?? [];
    });
  }

  /** The best date of a kind that the page shows, if it has at least so many points. */
  bestShown(kind: ShownDate["kind"], least: number): string | undefined {
    const dates = this.shown.filter((shown) => shown.kind === kind && shown.points >= least);
    const [best] = dates;
    if (!best) return undefined;
    const hasRival = dates.some(({ day, points }) => day !== best.day && points === best.points);
    if (hasRival && best.points < LIKELY) return undefined;
    // An attribute may add the time to a day in the text.
    const spellings = dates.filter(({ day, position }) => day === best.day && Math.abs(position - best.position) < 40);
    return (
      spellings.map(({ day, rest }) => this.timed(day, rest)).find((date) => date?.includes("T")) ??
      this.timed(best.day, best.rest)
    );
  }
}

/** A declared date, unless readers saw another day. */
function asReadersSaw(date: string, evidence: DateEvidence): string {
  const visible = evidence.shown.filter(({ isAttribute }) => !isAttribute);
  const seen = visible.find(({ kind, points }) => kind === "publication" && points >= LIKELY);
  if (date.endsWith("Z")) {
    // Many systems declare UTC, whose day is not the site's in the evening or the small hours.
    const shift = date.slice(11, 13) < "11" ? -1 : 1;
    const local = seen?.day ?? evidence.dayInAddress;
    if (local && daysApart(local, date) === shift) return local;
  }
  const isBorneOut = evidence.dayInAddress === dayIn(date) || visible.some(({ day }) => day === dayIn(date));
  return !isBorneOut && seen && seen.points >= SURE && !evidence.isToday(seen.day) ? seen.day : date;
}

/** The day as `2020-10-01`, or with its time as `2020-10-01T08:30:00+02:00` where the page gives the offset. */
export function publishedOf(story: Story, declared: Declarations, captured: Date | undefined): string | undefined {
  const evidence = new DateEvidence(story, declared, captured);
  const stated = evidence.read([
    ...declared.linkedData("datePublished"),
    ...PUBLISHED_METAS.flatMap((name) => declared.meta(name)),
    ...declared.metasNamed(PUBLISHED_NAME, OTHER_NAME),
  ]);
  const [first] = stated;
  if (first) {
    // Of two spellings of one instant, that with an offset is in the site's own time.
    const own = stated.find((date) => /T.*[+-]/.test(date) && Date.parse(date) === Date.parse(first));
    return asReadersSaw(own ?? first, evidence);
  }
  // A server that builds the page for each visit may stamp it with that day.
  const stamped = (values: string[]): string | undefined =>
    evidence.read(values).find((date) => !evidence.isToday(date));
  return (
    evidence.bestShown("publication", SURE) ??
    evidence.dayInAddress ??
    evidence.bestShown("publication", LIKELY) ??
    evidence.read(declared.inScripts(IN_SCRIPT, MAX_VALUES))[0] ??
    stamped(declared.metasNamed(DATE_NAME, OTHER_NAME)) ??
    // Where a page names only its last change, that is when this version was published.
    evidence.bestShown("revision", LIKELY) ??
    evidence.bestShown("publication", POSSIBLE) ??
    stamped([...declared.linkedData("dateModified"), ...declared.metasNamed(REVISED_NAME)])
  );
}
