import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { assertSameTree, tagSoup } from "./trees.js";

test("real pages get the tree that parse5 alone gives them", () => {
  const folder = "node_modules/htmlparser-benchmark/files";
  const names = readdirSync(folder).filter((_, index) => index % 25 === 0);
  expect(names.length).toBeGreaterThan(5);
  for (const name of names) assertSameTree(readFileSync(`${folder}/${name}`, "utf8"));
});

test("so does any tag soup", () => {
  fc.assert(fc.property(tagSoup, fc.boolean(), assertSameTree), { seed: 1, numRuns: 4000 });
});

test("of many attributes with one name, the first counts", () => {
  const attributes = Array.from({ length: 60 }, (_, n) => `a${n % 25}=${n}`);
  assertSameTree(`<p ${attributes.join(" ")}>`);
});
