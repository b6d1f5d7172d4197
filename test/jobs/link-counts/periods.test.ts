import { expect, test } from "vitest";
import { harvestPeriod, recordDate } from "../../../dist/jobs/link-counts/periods.js";

test.each([
  "2010-09-01T00:30:00+02:00",
  "2010-09-01T23:30:00-0800",
  "2010-09-01 00:30:00.123+02",
  "2010-09-01 00:30:00.000 +0200",
  "2010-09-01 0:30",
  "2010-09-01 00:30:00 CEST",
  "2010-09-01 00:30:00 Europe/Amsterdam",
  "2010-09-01T00:30+02:00[Europe/Amsterdam]",
  "2010/9/1",
  "2010. 09. 01.",
  "2010–09–01",
  "\u200e2010/\u200e09/\u200e01",
  "2010年9月1日 0:30",
  "20100901.0",
  "01sep2010",
  "01/Sep/2010",
  "2010-Sep-01",
  "September 1st, 2010",
  "1 September, 2010",
  "Wed Sep 01 2010 00:30:00 GMT+0200 (Central European Summer Time)",
  "2010.09.01 00:30",
  "20100901003000",
  "20100901T003000+0200",
  "01-SEP-2010 12.30.00.000000 AM",
  "Sep 1, 2010 12:30 AM",
  "Wednesday, 1 September 2010",
  "Wed, 01 Sep 2010 00:30:00 +0200",
  "Wed Sep 01 00:30:00 CEST 2010",
])("a harvest that started %s belongs to 1 September", (text) => {
  expect(harvestPeriod(text, "day")).toBe("2010-09-01");
});

test("day and month may come in either order where only one is possible", () => {
  for (const text of ["25-09-2010 09:00", "9/25/2010 9:00 PM", "25.09.2010", "25. 9. 2010"]) {
    expect(harvestPeriod(text, "day")).toBe("2010-09-25");
  }
});

test.each([
  ["01/09/2010", "ambiguous"],
  ["01-09-2010 00:30", "ambiguous"],
  ["25/09/10", "ambiguous"],
  ["01-SEP-10", "not a date"],
  ["2010-09-31", "not a date"],
  ["2010-09-01 25:00", "not a date"],
  ["2010-09-01 00:30 or the day after", "not a date"],
  ["40422.02", "not a date"],
  ["1301011200", "year 1301"],
  ["2010", "doesn't tell the month"],
])("%s is refused as %s", (text, problem) => {
  expect(() => harvestPeriod(text, "month")).toThrow(problem);
});

test("a record's own date is taken to UTC", () => {
  expect(recordDate("2010-09-01 00:30:00+02", "month", "date")).toBe("2010-08-31T22:30:00Z");
  expect(recordDate("Sep 1, 2010 1:30 PM", "month", "date")).toBe("2010-09-01T13:30:00Z");
  expect(() => recordDate("2010-09-01 00:30:00 IST", "month", "date")).toThrow("Write the offset");
  expect(recordDate("2010-09-01 00:30 UTC+2", "month", "date")).toBe("2010-08-31T22:30:00Z");
});

test("a month tells the quarter, but not the week", () => {
  expect(harvestPeriod("2010-09", "quarter")).toBe("2010-Q3");
  expect(() => harvestPeriod("2010-09", "week")).toThrow("doesn't tell the week");
});

test("a month may come first, but is not guessed from a number that may have lost its zero", () => {
  for (const text of ["10/2010", "2010.10"]) expect(harvestPeriod(text, "month")).toBe("2010-10");
  expect(() => harvestPeriod("2010.1", "month")).toThrow("ambiguous");
});
