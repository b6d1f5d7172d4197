import { expect, test } from "vitest";
import { isoDate } from "../../dist/model/dates.js";
import { periodInCell } from "../../dist/model/spelled-dates.js";

const startOf = (cell) => isoDate(periodInCell(cell, "The cell").start);

test.each([
  "14JUN2017",
  "June 14th, 2017",
  "14. 6. 2017",
  "2017年6月14日",
  "2017\u201306\u201314",
  "\u200e2017-06-14",
  "20170614.0",
  "2017-06-14 02:00 UTC+2",
  "Wed Jun 14 2017 02:00:00 GMT+0200 (Central European Summer Time)",
])("the cell %j is 14 June 2017", (cell) => {
  expect(startOf(cell)).toBe("2017-06-14T00:00:00Z");
});

test.each(["2010\u201311", "2020-10-05 10:00\u201311:00", "2020.1", "2017-06-14 02:00 CEST", "03/04/2020"])(
  "the cell %j is refused, since it could mean another date",
  (cell) => {
    expect(() => startOf(cell)).toThrow(/^The cell/);
  },
);
