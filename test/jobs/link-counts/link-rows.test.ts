import { expect, test } from "vitest";
import { graph } from "../../../dist/index.js";
import { csvOf, lines, link, saved } from "../../support/links.js";
import { all } from "../../support/lists.js";

const [A, B] = ["http://a.example/", "http://b.example/"];
const edges = async (rows, options = {}) => lines(await all(graph(saved(csvOf(rows)), options)));

test.each([`${B}x; ${A}y`, `"${B}x\n${A}y"`])("the target %j is not counted as one link", async (target) => {
  await expect(edges([link(A, target)])).rejects.toThrow("line 2: target holds several URLs");
});

test("--per tells two files apart under any spelling of read_from", async () => {
  const rows = ["1.warc", "2.warc"].map((file) => link(A, B, { "Read From": file }));
  expect(await edges(rows, { per: "day" })).toEqual(["all a.example b.example anchor 1"]);
});

test("R's NA is an empty cell", async () => {
  expect(await edges([link(A, B, { harvest_start: "NA" })], { by: "year" })).toEqual([
    "2010 a.example b.example anchor 1",
  ]);
});
