import { expect, test } from "vitest";
import { isoDate, parsePeriod, parseRange } from "../../dist/model/dates.js";
import { BY_CHOICES, middleOf, periodOf, periodsIn } from "../../dist/model/periods.js";

test.each([
  ["2020-10-07T12:00:00Z", "day", "2020-10-07", "2020-10-07", "2020-10-07"],
  ["2020-10-07T12:00:00Z", "week", "2020-W41", "2020-10-05", "2020-10-11"],
  ["2021-01-03T23:59:59Z", "week", "2020-W53", "2020-12-28", "2021-01-03"],
  ["2019-12-30T00:00:00Z", "week", "2020-W01", "2019-12-30", "2020-01-05"],
  ["2020-02-29T12:00:00Z", "month", "2020-02", "2020-02-01", "2020-02-29"],
  ["2020-11-07T12:00:00Z", "quarter", "2020-Q4", "2020-10-01", "2020-12-31"],
  ["2020-11-07T12:00:00Z", "year", "2020", "2020-01-01", "2020-12-31"],
])("%s lies in the %s %s", (date, by, label, first, last) => {
  const period = periodOf(new Date(date), by);
  expect(period.label).toBe(label);
  expect(isoDate(period.start)).toBe(`${first}T00:00:00Z`);
  expect(isoDate(period.end)).toBe(`${last}T23:59:59Z`);
});

test.each(BY_CHOICES)("the %ss of a range follow one another, and so do their labels", (by) => {
  const range = parseRange("2014-02-03", "2022-11-30");
  const periods = [...periodsIn(range, by)];
  expect(periods[0]).toEqual(periodOf(range.start, by));
  expect(periods.at(-1)).toEqual(periodOf(range.end, by));
  expect(periods.slice(1).map(({ start }) => start)).toEqual(periods.slice(0, -1).map(({ end }) => end + 1000));
  const labels = periods.map(({ label }) => label);
  expect(labels).toEqual([...new Set(labels)].sort());
  expect(labels.map((label) => ({ ...parsePeriod(label), label }))).toEqual(periods);
});

test("the middle of a day is noon", () => {
  expect(isoDate(middleOf(periodOf(new Date("2020-10-07"), "day")))).toBe("2020-10-07T12:00:00Z");
});
