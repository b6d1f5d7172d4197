import { isoDate, type Period } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { type By, periodOf } from "../../model/periods.js";
import { periodInCell, wallClockInCell } from "../../model/spelled-dates.js";

/** The period of all rows when time is not divided. */
export const ONE_PERIOD = "all";

function startOf({ start, end }: Period, text: string, by: By | undefined, name: string, flag = "--by"): number {
  if (by && end > periodOf(start, by).end) {
    throw new UsageError(`${name} "${text}" doesn't tell the ${by}. Write it in full, or choose a longer ${flag}.`);
  }
  return start;
}

/** The period in which a harvest began, by the wall clock of its library. `name` says where the text stood. */
export function harvestPeriod(text: string, by: By, name = "harvest_start"): string {
  return periodOf(startOf(wallClockInCell(text, name), text, by, name), by).label;
}

/** A record's date as `links` writes it, in UTC. */
export function recordDate(text: string, by: By | undefined, name: string, flag?: string): string {
  return isoDate(startOf(periodInCell(text, name), text, by, name, flag));
}
