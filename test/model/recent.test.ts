import { expect, test } from "vitest";
import { RecentMap } from "../../dist/model/recent.js";

test("a full map drops the entry that was set or used longest ago", () => {
  const recent = new RecentMap(2).set("a", 1).set("b", 2);
  expect(recent.use("a", () => 0)).toBe(1);
  expect(recent.use("c", () => 3)).toBe(3);
  expect([...recent.keys()]).toEqual(["a", "c"]);
  expect([...recent.set("a", 4).set("d", 5).values()]).toEqual([4, 5]);
});
