import { isoDate, parsePeriod } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { type By, periodOf } from "../../model/periods.js";

/** The period of all rows when time is not divided. */
export const ONE_PERIOD = "all";
/** Digits that give a year outside these are something else, such as a count of seconds. */
const YEARS = { first: 1980, last: 2199 };

const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/i;
const TIME = /(?:T|,?\s+(?:at\s+)?)(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?(?:\s*([ap])\.?m\b\.?)?/i;
const ZONE = /^(?:Z|(?:UTC|GMT)?\s*[+-]\d\d?(?::?\d\d){0,2}|[A-Z]{3,5}|[A-Z]\w+\/[\w/+-]+)?(?:\[[\w/+-]+\])?$/i;

/** `25/09/2010` and `9/25/2010` can each be read in one way only. */
function yearFirst(day: string): string {
  const [, a = "", b = "", year] = /^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$/.exec(day) ?? [];
  if (Number(a) > 12 || (year && Number(a) === Number(b))) return `${year}-${b}-${a}`;
  return Number(b) > 12 ? `${year}-${a}-${b}` : day;
}

/** Parts a date as databases and spreadsheets spell it into what the clock read, and the zone that it names. */
function clockAndZone(text: string, name: string): { clock: string; zone: string } {
  const spelled = text.trim().replace(/\s+/g, " ").replace(WEEKDAY, "");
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

function startOf(spelling: string, text: string, by: By | undefined, name: string): number {
  const { start, end } = parsePeriod(spelling, name);
  const year = new Date(start).getUTCFullYear();
  if (/^\d+$/.test(text) && (year < YEARS.first || year > YEARS.last)) {
    throw new UsageError(`${name} "${text}" would lie in the year ${year}. Write it in ISO 8601.`);
  }
  if (by && end > periodOf(start, by).end) {
    throw new UsageError(`${name} "${text}" doesn't tell the ${by}. Write it in full, or choose a longer --by.`);
  }
  return start;
}

/** The period in which a harvest began, by the wall clock of its library. `name` says where the text stood. */
export function harvestPeriod(text: string, by: By, name = "harvest_start"): string {
  return periodOf(startOf(clockAndZone(text, name).clock, text, by, name), by).label;
}

/** A record's date as `links` writes it, in UTC. */
export function recordDate(text: string, by: By | undefined, name: string): string {
  const { clock, zone } = clockAndZone(text, name);
  return isoDate(startOf(clock + zone.replace(/^(UTC|GMT)\s*(?=[+-])|\[.*/gi, ""), text, by, name));
}
