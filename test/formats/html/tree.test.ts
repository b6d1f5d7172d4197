import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { parse, serialize } from "parse5";
import { expect, test } from "vitest";
import { parsePage } from "../../../dist/formats/html/tree.js";

function expectSameTree(page: string) {
  expect(serialize(parsePage(page))).toBe(serialize(parse(page, { scriptingEnabled: false })));
}

test("real pages get the tree that parse5 alone gives them", () => {
  const folder = "node_modules/htmlparser-benchmark/files";
  const names = readdirSync(folder).filter((_, index) => index % 25 === 0);
  expect(names.length).toBeGreaterThan(5);
  for (const name of names) expectSameTree(readFileSync(`${folder}/${name}`, "utf8"));
});

test("so does any tag soup", () => {
  const tags = "p b pre table tr colgroup svg script style title textarea select head body".split(" ");
  const piece = fc.constantFrom(
    ...tags.flatMap((tag) => [`<${tag}>`, `</${tag}>`]),
    ...['<a x="', '"', '">', "<!--", "-->", "<![CDATA[", "]]>", "&amp;", "&not", "&#10;", "\r\n", "a b ", "\ud83d"],
    ..."<>&-x \n\r\0😀",
  );
  const soup = fc.array(piece, { maxLength: 25, size: "max" }).map((pieces) => pieces.join(""));
  fc.assert(fc.property(soup, expectSameTree), { seed: 1, numRuns: 2000 });
});
