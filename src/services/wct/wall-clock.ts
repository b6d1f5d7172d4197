import { DAY, type DateInput, type Period, parsePeriod } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";

/** The clock of a library, whose database holds times with no zone. */
export interface WallClock {
  /** `2010-09-01T00:30:00` with its offset: `2010-09-01T00:30:00+02:00`. */
  withOffset(time: string): string;
  /** What the clock read during a date, as if it were UTC. A date that names its own zone is converted. */
  periodOf(date: DateInput, name: string): Period;
}

function zoneFormat(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw new UsageError(`--timezone "${timeZone}" is unknown. Give a name such as Europe/Amsterdam, or UTC.`);
  }
}

export function wallClock(timeZone: string): WallClock {
  const format = zoneFormat(timeZone);
  const offsetAt = (instant: number): string => /GMT([+-]\d\d:\d\d)/.exec(format.format(instant))?.[1] ?? "+00:00";
  const clockTimeAt = (instant: number): number => instant - Date.parse(`1970-01-01T00:00:00${offsetAt(instant)}`);
  return {
    withOffset(time) {
      // An hour that comes twice is taken as its first, and one that was skipped keeps the offset from before.
      const offsets = [-DAY, DAY].map((shift) => offsetAt(Date.parse(`${time}Z`) + shift));
      const offset = offsets.find((each) => offsetAt(Date.parse(time + each)) === each) ?? offsets[0];
      return time + (offset === "+00:00" ? "Z" : offset);
    },
    periodOf(date, name) {
      const { start, end } = parsePeriod(date, name);
      const zoned = date instanceof Date || /\d[T ].*(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$/i.test(String(date).trim());
      return zoned ? { start: clockTimeAt(start), end: clockTimeAt(end) } : { start, end };
    },
  };
}
