// Finds the dates in running text, in any language.

import { fromTimestamp, isoDate } from "../../../model/dates.js";
import { UsageError } from "../../../model/errors.js";
import { TIME, wallClockInCell } from "../../../model/spelled-dates.js";
import { monthNamed } from "./month-names.js";

export interface DateReading {
  /** The days that it can mean, as `2020-10-01`: two for `03/04/2020` on a page that doesn't settle the order. */
  days: string[];
  /** What follows the day, which may be its time. */
  rest: string;
}

/** The zeros of the Arabic, Persian, Devanagari, Bengali, Thai and full-width digits. */
const ZEROS = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50, 0xff10];
const OTHER_DIGITS = /[\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u09e6-\u09ef\u0e50-\u0e59\uff10-\uff19]/g;

function asciiDigit(digit: string): string {
  const code = digit.charCodeAt(0);
  return String(code - (ZEROS.findLast((zero) => zero <= code) ?? 0));
}

const YEAR = String.raw`(?<year>1[89]\d\d|2[05]\d\d)(?!\d)`;
const DAY = String.raw`(?<day>\d\d?)(?!\d)(?:st|nd|rd|th|er|º|°)?`;
const NAME = String.raw`(?<name>\p{L}[\p{L}\p{M}]{1,14}|(?:\p{sc=Thai}{1,2}\.){2})`;

/** Each starts at the date's first digit. `a` and `b` are day and month, in either order. */
const SHAPES = [
  String.raw`${YEAR}(?<gap>[-/.]) ?(?<month>\d\d?)\k<gap> ?${DAY}`,
  String.raw`${YEAR} ?[年년] ?(?<month>\d\d?) ?[月월] ?${DAY}[日일]?`,
  String.raw`(?<a>\d\d?) ?(?<gap>[-/.|]) ?(?<b>\d\d?) ?\k<gap> ?${YEAR}`,
  String.raw`(?<a>\d\d?)(?<gap>[-/])(?<b>\d\d?)\k<gap>(?<year>\d\d)(?![-/.]?\d)`,
  String.raw`(?<a>\d\d)(?<gap>\.)(?<b>\d\d)\.(?<year>\d\d)(?![-/.]?\d)`,
  String.raw`${DAY} tháng (?<month>\d\d?),? (?:năm )?${YEAR}`,
  String.raw`${DAY}[-/.,]?\s{0,2}(?:(?:de|of) |d['’])?${NAME}[-/.,]{0,2}\s{0,2}(?:del? )?${YEAR}`,
  String.raw`${DAY}\.?[- ]${NAME}\.?(?:-| ['’]?)(?<year>\d\d)(?![:.]?\d| ?[\p{L}%])`,
  String.raw`(?<=(?<lead>(?<!\p{L})${NAME}\.?\s{0,2}))${DAY}(?: ?[,.]\s?|\s)${YEAR}`,
  String.raw`${YEAR}(?:\.| m\.|\. gada)?[- ]${NAME}\.?[- ]${DAY}`,
  String.raw`${YEAR}\. gada ${DAY}\. ${NAME}`,
  // As the date command writes it: Thu Oct 1 08:30:00 UTC 2020.
  String.raw`(?<=(?<lead>(?<!\p{L})${NAME} ))${DAY},? \d\d:\d\d:\d\d (?:[A-Z]{3,4} |[+-]\d{4} )?${YEAR}`,
].map((shape) => new RegExp(shape, "uy"));

/** The start of a number that may start a date. */
const FIRST_NUMBER = /(?<!\d[.,]?)(?:\d\d?|[12]\d{3})(?!\d)(?=\D{1,24}\d)/g;

/** The day as `2020-10-01`, if there is such a day. */
export function dayOf(year: number, month: number, day: number): string | undefined {
  const digits = String(year * 10_000 + month * 100 + day);
  // Publishing systems write the start of Unix time for "no date".
  if (digits.length !== 8 || digits === "19700101" || !fromTimestamp(digits)) return undefined;
  return `${digits.slice(0, 4)}-${digits.slice(4, 6)}-${digits.slice(6)}`;
}

function fullYear(digits: string): number {
  const year = Number(digits);
  if (digits.length === 2) return year + (year < 90 ? 2000 : 1900);
  // Thai years count from the Buddha's death.
  return year >= 2500 ? year - 543 : year;
}

function daysOf(fields: Record<string, string | undefined>, locale: string): string[] {
  const { day, month, name, a, b, gap } = fields;
  const year = fullYear(fields.year ?? "");
  const language = locale.split("-")[0] ?? "";
  if (!a) {
    const found = dayOf(year, name ? (monthNamed(name, language) ?? 0) : Number(month), Number(day));
    return found ? [found] : [];
  }
  const [dayFirst, monthFirst] = [dayOf(year, Number(b), Number(a)), dayOf(year, Number(a), Number(b))];
  // Sites all over the world leave their software's `en` or `en-US` in place, so those settle nothing.
  const putsDayFirst = gap === "." || !/^(?:|en|en-us|en-ca|en-ph|zh.*|ja.*|ko.*)$/.test(locale);
  const days = dayFirst && putsDayFirst ? [dayFirst] : [dayFirst, monthFirst];
  return [...new Set(days)].filter((found) => found !== undefined);
}

/** The dates in a text. `locale` is the page's, in lower case, such as `en-gb`. */
export function* datesIn(written: string, locale: string): Generator<DateReading & { start: number; end: number }> {
  const text = written.replace(OTHER_DIGITS, asciiDigit);
  for (let from = 0; ; ) {
    FIRST_NUMBER.lastIndex = from;
    const index = FIRST_NUMBER.exec(text)?.index;
    if (index === undefined) return;
    from = FIRST_NUMBER.lastIndex;
    for (const shape of SHAPES) {
      shape.lastIndex = index;
      const fields = shape.exec(text)?.groups;
      if (!fields) continue;
      const days = daysOf(fields, locale);
      if (days.length === 0) continue;
      const end = shape.lastIndex;
      from = end;
      yield { days, rest: text.slice(end, end + 40), start: index - (fields.lead?.length ?? 0), end };
      break;
    }
  }
}

const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)?)?(?!\d)/;

/** The date in an attribute or in JSON, which may also be `20201001T083000Z`, or Unix time. */
export function readDateValue(value: string, locale: string): DateReading | undefined {
  const text = value
    .slice(0, 200)
    .trim()
    .replace(/^1\d{9}(?=(?:\d{3})?(?!\d)).*/, (digits) => isoDate(1000 * Number(digits.slice(0, 10))))
    .replace(COMPACT, (_, year, month, day, hour, minute, second = "00") => {
      return `${year}-${month}-${day}${hour ? `T${hour}:${minute}:${second}` : ""}`;
    });
  const [date] = datesIn(text, locale);
  return date;
}

/** The names of zones that mean one offset only. */
const ZONES: Record<string, string> = {
  ...{ Z: "Z", UTC: "Z", GMT: "Z", CET: "+01:00", CEST: "+02:00", MEZ: "+01:00", MESZ: "+02:00", JST: "+09:00" },
  ...{ EDT: "-04:00", EST: "-05:00", CDT: "-05:00", MDT: "-06:00", MST: "-07:00", PDT: "-07:00", PST: "-08:00" },
};

function offsetIn(text: string): string | undefined {
  const [, sign, hours = "", minutes = "00"] =
    /^ ?(?:GMT|UTC)?([+-])(0\d|1[0-4]):?([0-5]\d)?(?![\w:])/.exec(text) ?? [];
  if (sign) return hours + minutes === "0000" ? "Z" : `${sign}${hours}:${minutes}`;
  return ZONES[/^ ?([A-Z]+)(?![\w+-])/.exec(text)?.[1] ?? ""];
}

/**
 * The day with the time that follows it in `rest`, as `2020-10-01T08:30:00+02:00`. A time without a known zone is left
 * off, since it names no instant.
 */
export function withTime(day: string, rest: string): string {
  const time = TIME.exec(rest);
  const offset = time?.index === 0 && offsetIn(rest.slice(time[0].length));
  if (!offset) return day;
  try {
    return isoDate(wallClockInCell(day + time[0], "The date").start).replace("Z", offset);
  } catch (error) {
    if (error instanceof UsageError) return day;
    throw error;
  }
}
