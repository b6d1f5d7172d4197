import { expect, test } from "vitest";
import { fromTimestamp, isoDate, parsePeriod, parseRange, parseWithin } from "../../dist/model/dates.js";

test.each([
  ["2020", "2020-01-01T00:00:00Z", "2020-12-31T23:59:59Z"],
  [2020, "2020-01-01T00:00:00Z", "2020-12-31T23:59:59Z"],
  ["2020-02", "2020-02-01T00:00:00Z", "2020-02-29T23:59:59Z"],
  ["202012", "2020-12-01T00:00:00Z", "2020-12-31T23:59:59Z"],
  ["2020/10/1", "2020-10-01T00:00:00Z", "2020-10-01T23:59:59Z"],
  ["1 October 2020", "2020-10-01T00:00:00Z", "2020-10-01T23:59:59Z"],
  ["Oct 2020", "2020-10-01T00:00:00Z", "2020-10-31T23:59:59Z"],
  ["20201001000041", "2020-10-01T00:00:41Z", "2020-10-01T00:00:41Z"],
  ["2020-10-01 00:30", "2020-10-01T00:30:00Z", "2020-10-01T00:30:59Z"],
  ["2020-10-01T00:30:00.5+02:00", "2020-09-30T22:30:00Z", "2020-09-30T22:30:00Z"],
  ["20201001T003000-0530", "2020-10-01T06:00:00Z", "2020-10-01T06:00:00Z"],
  [new Date(1e12), "2001-09-09T01:46:40Z", "2001-09-09T01:46:40Z"],
])("%s is the period from %s to %s", (date, start, end) => {
  expect(Object.values(parsePeriod(date)).map(isoDate)).toEqual([start, end]);
});

test.each(["03/04/2020", "3.4.20", "03-04-2020 10:00"])("%s is refused as ambiguous", (date) => {
  expect(() => parsePeriod(date)).toThrow(/ambiguous/);
});

test.each(["2021-02-29", "2020-13", "20201", "2020-10-01T24:00", "yesterday", "", new Date(Number.NaN)])(
  "%s is no date",
  (date) => expect(() => parsePeriod(date)).toThrow(/not a date/),
);

test("a range may be open or one period long, but not reversed", () => {
  expect(parseRange(undefined, undefined)).toEqual({ start: -Infinity, end: Infinity });
  expect(parseRange("2020-10-15", "2020-10").end).toBe(Date.parse("2020-10-31T23:59:59Z"));
  expect(() => parseRange("2021", "2020")).toThrow(/Swap/);
});

test("a span needs its unit", () => {
  expect([parseWithin("90s"), parseWithin("1.5h"), parseWithin("ANY")]).toEqual([90_000, 5_400_000, Infinity]);
  for (const span of ["30", "3m", "-1d"]) expect(() => parseWithin(span)).toThrow(/not a span/);
});

test("a timestamp with month 00 names no instant", () => {
  expect(fromTimestamp("20000012170449")).toBeUndefined();
});
