// The calendar's periods, in UTC, into which `--per` and `--by` divide time.
import { DAY, isoDate, type Period } from "./dates.js";

export const BY_CHOICES = ["day", "week", "month", "quarter", "year"] as const;
export const PER_CHOICES = [...BY_CHOICES, "all"] as const;
export const PICK_CHOICES = ["first", "middle", "last"] as const;

/** A week runs from Monday to Sunday, as in ISO 8601. */
export type By = (typeof BY_CHOICES)[number];
/** With `all`, every capture counts. */
export type Per = (typeof PER_CHOICES)[number];
/** Which of a period's captures stands for it. `middle` is the one nearest its middle, and of two the earlier. */
export type PickRule = (typeof PICK_CHOICES)[number];

interface CalendarPeriod extends Period {
  /** `2020-10-05`, `2020-W41`, `2020-10`, `2020-Q4` or `2020`. Labels of one kind sort by date. */
  label: string;
}

const MONTHS = { month: 1, quarter: 3, year: 12 };

export function periodOf(instant: Date | number, by: By): CalendarPeriod {
  const date = new Date(instant);
  const midnight = Math.floor(Number(date) / DAY) * DAY;
  if (by === "day") return { start: midnight, end: midnight + DAY - 1000, label: isoDate(date).slice(0, 10) };
  if (by === "week") {
    const start = midnight - ((date.getUTCDay() + 6) % 7) * DAY;
    // A week belongs to the year of its Thursday.
    const thursday = start + 3 * DAY;
    const year = new Date(thursday).getUTCFullYear();
    const week = Math.floor((thursday - Date.UTC(year, 0)) / (7 * DAY)) + 1;
    return { start, end: start + 7 * DAY - 1000, label: `${year}-W${String(week).padStart(2, "0")}` };
  }
  const year = date.getUTCFullYear();
  const month = date.getUTCMonth() - (date.getUTCMonth() % MONTHS[by]);
  const label = by === "quarter" ? `${year}-Q${month / 3 + 1}` : isoDate(date).slice(0, by === "year" ? 4 : 7);
  return { start: Date.UTC(year, month), end: Date.UTC(year, month + MONTHS[by]) - 1000, label };
}

/** Every period that lies at least partly in the range, in order. */
export function* periodsIn(range: Period, by: By): Generator<CalendarPeriod> {
  for (let period = periodOf(range.start, by); period.start <= range.end; period = periodOf(period.end + 1000, by)) {
    yield period;
  }
}

/** Every period from the first of these labels to the last, so that time runs evenly where some are missing. */
export function periodsAmong(labels: readonly string[], by: By): CalendarPeriod[] {
  const sorted = labels.toSorted();
  const [first = "", last = ""] = [sorted[0], sorted.at(-1)];
  // A year's last week may end in the next year.
  const end = Date.UTC(Number.parseInt(last, 10) + 1, 0) + 7 * DAY;
  const range = { start: Date.UTC(Number.parseInt(first, 10), 0), end };
  return first ? [...periodsIn(range, by)].filter(({ label }) => label >= first && label <= last) : [];
}

export const middleOf = ({ start, end }: Period): number => (start + end + 1000) / 2;

/** Of a period's captures, the one with the lowest rank is taken. */
export function rankOf(instant: number, period: Period, pick: PickRule): number {
  if (pick !== "middle") return pick === "first" ? instant : -instant;
  const late = instant - middleOf(period);
  return Math.abs(late) + Number(late > 0);
}

/** The part of a period that lies in the range. */
export const clipped = ({ start, end }: Period, range: Period | undefined): Period => ({
  start: Math.max(start, range?.start ?? start),
  end: Math.min(end, range?.end ?? end),
});
