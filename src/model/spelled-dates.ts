// Dates in the cells of tables, as databases and spreadsheets spell them.
import { isoDate, type Period, parsePeriod } from "./dates.js";
import { UsageError } from "./errors.js";

/** Digits that give a year outside these are something else, such as a count of seconds. */
const YEARS = { first: 1980, last: 2199 };

const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/i;
/** A time of day, with what parts it from its date. */
export const TIME = /(?:T|,?\s+(?:at\s+)?)(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?(?:\s*([ap])\.?m\b\.?)?/i;
const ZONE = /^(?:Z|(?:UTC|GMT)?\s*[+-]\d\d?(?::?\d\d){0,2}|[A-Z]{3,5}|[A-Z]\w+\/[\w/+-]+)?(?:\[[\w/+-]+\])?$/i;

/** Other ways to write a day or a month, each with its plain form. */
const RESPELLINGS: [pattern: RegExp, plain: string][] = [
  // Windows puts direction marks into dates.
  [/\p{Cf}/gu, ""],
  [/[\u2010\u2011]/g, "-"],
  // One dash makes a span, as in 2010–11.
  [/^(\s*\w{1,4})[\u2012\u2013](\w{1,9})[\u2012\u2013](?=\d)/, "$1-$2-"],
  [/\s+/g, " "],
  [/^ | $/g, ""],
  [WEEKDAY, ""],
  // pandas writes whole numbers so, once their column has an empty cell.
  [/^(\d+)\.0$/, "$1"],
  [/^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]/, "$1-$2-$3"],
  [/^(\d{1,4})\. ?(\d\d?)\. ?(\d{1,4})\.?(?= |$)/, "$1.$2.$3"],
  [/^(\d\d?)[/-](\d{4})$/, "$2-$1"],
  [/(?<=\b\d\d?)(?:st|nd|rd|th)\b/i, ""],
  [/^(\d\d?)[ /]?([a-z]{3,9})[ /,]*(\d{4})\b/i, "$1 $2 $3"],
  [/^(\d{4})[ /-]([a-z]{3,9})[ /-](\d\d?)\b/i, "$3 $2 $1"],
  // JavaScript names the zone after its offset.
  [/(?<=GMT[+-]\d{4}) \([^()]*\)$/, ""],
];

/** `25/09/2010` and `9/25/2010` can each be read in one way only. */
function yearFirst(day: string): string {
  const [, a = "", b = "", year] = /^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$/.exec(day) ?? [];
  if (Number(a) > 12 || (year && Number(a) === Number(b))) return `${year}-${b}-${a}`;
  return Number(b) > 12 ? `${year}-${a}-${b}` : day;
}

/** Parts a date into what the clock read, and the zone that it names. */
function clockAndZone(text: string, name: string): { clock: string; zone: string } {
  const spelled = RESPELLINGS.reduce((date, [pattern, plain]) => date.replace(pattern, plain), text);
  if (/^\d{4}\.1$/.test(spelled)) {
    throw new UsageError(
      `${name} "${text}" is ambiguous: a spreadsheet shortens October's .10 so. Write it as YYYY-MM.`,
    );
  }
  const time = TIME.exec(spelled);
  if (!time) {
    const [, clock = spelled, zone = ""] = /^([\d-]{8,10}T\d+)(Z|[+-][\d:]+)$/i.exec(spelled) ?? [];
    return { clock: yearFirst(clock), zone };
  }
  const [whole, hour, minute, second = "00", half] = time;
  // Java and the date command put the year last.
  const [, zone = "", year = ""] = /^(.*?)( \d{4})?$/.exec(spelled.slice(time.index + whole.length)) ?? [];
  const day = parsePeriod(yearFirst(spelled.slice(0, time.index) + year), name);
  if (!ZONE.test(zone.trim()) || isoDate(day.start).slice(0, 10) !== isoDate(day.end).slice(0, 10)) {
    return { clock: text, zone: "" };
  }
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : hour;
  return { clock: `${isoDate(day.start).slice(0, 10)}T${hours}:${minute}:${second}`, zone: zone.trim() };
}

function checkedPeriod(spelling: string, text: string, name: string): Period {
  const period = parsePeriod(spelling, name);
  const year = new Date(period.start).getUTCFullYear();
  if (/^\d+$/.test(spelling) && (year < YEARS.first || year > YEARS.last)) {
    throw new UsageError(`${name} "${text}" would lie in the year ${year}. Write it in ISO 8601.`);
  }
  return period;
}

/** The period that a cell stands for, in UTC. `name` says where it stood, for errors. */
export function periodInCell(text: string, name: string): Period {
  const { clock, zone } = clockAndZone(text, name);
  const offset = zone.replace(/^(UTC|GMT)\s*(?=[+-])|\[.*/gi, "").replace(/^([+-])(\d)(?=:|$)/, "$10$2");
  if (/^(?!(Z|UTC|GMT)$)[a-z]/i.test(offset)) {
    throw new UsageError(`${name} "${text}" names its time zone. Write the offset instead, such as +02:00.`);
  }
  return checkedPeriod(clock + offset, text, name);
}

/** The same by the wall clock, whatever zone the cell names. */
export const wallClockInCell = (text: string, name: string): Period =>
  checkedPeriod(clockAndZone(text, name).clock, text, name);
