import { expect, test } from "vitest";
import { wallClock } from "../../../dist/services/wct/wall-clock.js";

test.each([
  ["Europe/Amsterdam", "2010-09-01T00:30:00", "+02:00"],
  ["Europe/Amsterdam", "2010-12-01T00:30:00", "+01:00"],
  ["Europe/Amsterdam", "2010-10-31T02:30:00", "+02:00"],
  ["Europe/Amsterdam", "2010-10-31T03:00:00", "+01:00"],
  ["Europe/Amsterdam", "2010-03-28T02:30:00", "+01:00"],
  ["Pacific/Auckland", "2010-09-26T03:00:00", "+13:00"],
  ["America/St_Johns", "2010-01-01T00:00:00", "-03:30"],
  ["UTC", "2010-01-01T00:00:00", "Z"],
])("in %s, %s has the offset %s", (zone, time, offset) => {
  expect(wallClock(zone).withOffset(time)).toBe(time + offset);
});

test("a date is on the wall clock unless it names a zone", () => {
  const { periodOf } = wallClock("Europe/Amsterdam");
  const midnight = Date.UTC(2010, 8, 1);
  for (const date of ["2010-09", "2010-09-01", "1 Sep 2010", "2010-08-31T22:00Z", new Date("2010-08-31T22:00Z")]) {
    expect(periodOf(date, "").start).toBe(midnight);
  }
});

test("an unknown zone is refused", () => {
  expect(() => wallClock("Amsterdam")).toThrow("Europe/Amsterdam");
});
