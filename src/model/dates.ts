import { UsageError } from "./errors.js";

export const DAY = 86_400_000;

/** A stretch of time, as the milliseconds of its first and its last second. An instant has both the same. */
export interface Period {
  start: number;
  end: number;
}

/** Holds every capture, and has edges that a timestamp can spell. */
export const ALL_TIME: Period = { start: Date.UTC(1000, 0), end: Date.UTC(9999, 0) };

/** A date as users give it: `2020`, `2020-10`, `2020-10-01`, `20201001000041`, ISO 8601, or a `Date`. */
export type DateInput = string | number | Date;

const DIGITS = /^(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?$/;
const SPELLED =
  /^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ]\s*(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,]\d+)?)?)?\s*(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?)?$/i;
const BASIC = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)?(\d\d)?(Z|[+-]\d\d(?:\d\d)?)?$/i;
const MONTH_NAMES = "january february march april may june july august september october november december".split(" ");

/** `1 October 2020`, `Oct 1, 2020` and `October 2020` as ISO dates; anything else as it is. */
function withNumberedMonth(text: string): string {
  const parts = /^(?:(\d\d?)\.?[ -])?([a-z]{3,9})\.?[ -](?:(\d\d?),? )?(\d{4})$/i.exec(text);
  const [, before, name = "?", after, year] = parts ?? [];
  const month = MONTH_NAMES.findIndex((full) => full.startsWith(name.toLowerCase())) + 1;
  return month ? [year, month, before ?? after].filter(Boolean).join("-") : text;
}

/** The instant that the fields name, if they name one: 31 April doesn't. */
function instantNamedBy(fields: number[]): number | undefined {
  const [year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0] = fields;
  const date = new Date(Date.UTC(year, month - 1, day, hour, minute, second));
  const real = date.getUTCFullYear() === year && date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return real && minute < 60 && second < 60 ? date.getTime() : undefined;
}

function offsetOf(zone: string | undefined): number {
  const [, sign, hours, minutes = "0"] = /^([+-])(\d\d):?(\d\d)?$/.exec(zone ?? "") ?? [];
  return sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000 : 0;
}

/** `2020-W41` and `2020-Q4`. 4 January always lies in the first week, and a week belongs to the year of its Thursday. */
function weekOrQuarter(text: string): Period | undefined {
  const [year = 0, week, quarter] = /^(\d{4})-?(?:W(\d\d?)|Q([1-4]))$/i.exec(text)?.slice(1).map(Number) ?? [];
  if (quarter) return { start: Date.UTC(year, 3 * quarter - 3), end: Date.UTC(year, 3 * quarter) - 1000 };
  if (!week) return undefined;
  const start = Date.UTC(year, 0, 4 + 7 * (week - 1) - ((new Date(Date.UTC(year, 0, 4)).getUTCDay() + 6) % 7));
  return new Date(start + 3 * DAY).getUTCFullYear() === year ? { start, end: start + 7 * DAY - 1000 } : undefined;
}

/** The period that a date stands for, in UTC: `2020-10` is all of October. `name` says where it stood, for errors. */
export function parsePeriod(date: DateInput, name = "The date"): Period {
  const text = date instanceof Date ? (date.toJSON() ?? "Invalid Date") : String(date).trim();
  if (/^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b/.test(text)) {
    throw new UsageError(`${name} "${text}" is ambiguous: day or month may come first. Write it as YYYY-MM-DD.`);
  }
  const labelled = weekOrQuarter(text);
  if (labelled) return labelled;
  const parts = DIGITS.exec(text) ?? SPELLED.exec(withNumberedMonth(text)) ?? BASIC.exec(text) ?? [];
  const fields = parts.slice(1, 7).filter(Boolean).map(Number);
  const start = instantNamedBy(fields);
  if (start === undefined) {
    throw new UsageError(`${name} "${text}" is not a date. Write it as 2020, 2020-10, 2020-10-01 or in ISO 8601.`);
  }
  const [year = 0, month = 1, day = 1, ...time] = fields.with(-1, (fields.at(-1) ?? 0) + 1);
  const offset = offsetOf(parts[7]);
  return { start: start - offset, end: Date.UTC(year, month - 1, day, ...time) - 1000 - offset };
}

/** The first instant of a timestamp, in milliseconds. */
export const instantOf = (timestamp: string | number): number => parsePeriod(timestamp).start;

/** From the start of `from` to the end of `to`. An edge that isn't given lies at infinity. */
export function parseRange(from: DateInput | undefined, to: DateInput | undefined): Period {
  const start = from === undefined ? -Infinity : parsePeriod(from, "--from").start;
  const end = to === undefined ? Infinity : parsePeriod(to, "--to").end;
  if (start > end) throw new UsageError(`--from ${isoDate(start)} lies after --to ${isoDate(end)}. Swap them.`);
  return { start, end };
}

const UNITS: Record<string, number> = { s: 1000, min: 60_000, h: 3_600_000, d: DAY, w: 7 * DAY, y: 365 * DAY };

/** `30d`, `12h` or `any` in milliseconds. */
export function parseWithin(within = "30d"): number {
  const text = String(within).trim().toLowerCase();
  if (text === "any") return Infinity;
  if (text === "0") return 0;
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)\s*(s|min|h|d|w|y)$/.exec(text) ?? [];
  if (!amount) throw new UsageError(`--within "${within}" is not a span. Write 90s, 15min, 12h, 30d, 2w, 1y or any.`);
  return Number(amount) * (UNITS[unit] ?? 0);
}

/** How far an instant lies outside a period; 0 inside it. */
export function distance(instant: Date | number, period: Period): number {
  return Math.max(period.start - Number(instant), Number(instant) - period.end, 0);
}

/** `2020-10-01T00:00:41Z` */
export function isoDate(instant: Date | number): string {
  return `${new Date(instant).toISOString().slice(0, 19)}Z`;
}

/** The date of a saved page, which is unknown. It is invalid, so that it can never be written as if it were known. */
export const NO_DATE: Date = new Date(Number.NaN);

export const knownDate = (date: Date): Date | undefined => (Number.isNaN(date.getTime()) ? undefined : date);

/** A page's `date` in a table. */
export const dateCell = (date: Date): string | null => (knownDate(date) ? isoDate(date) : null);

/** `20201001000041` */
export function toTimestamp(instant: Date | number): string {
  return isoDate(instant).replace(/\D/g, "");
}

/** The shortest timestamp that stands for the period, or for its start if none does. */
export function shortestTimestamp(period: Period): string {
  const [start, end] = [toTimestamp(period.start), toTimestamp(period.end)];
  const length = [14, 12, 10, 8, 6, 4].find((digits) => start.slice(0, digits) === end.slice(0, digits));
  return start.slice(0, length);
}

/** The first instant of a timestamp of 4 to 14 digits, or undefined if it names none. */
export function fromTimestamp(timestamp: string): Date | undefined {
  const instant = instantNamedBy((DIGITS.exec(timestamp) ?? []).slice(1).filter(Boolean).map(Number));
  return instant === undefined ? undefined : new Date(instant);
}
