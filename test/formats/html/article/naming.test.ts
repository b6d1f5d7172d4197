import { expect, test } from "vitest";
import { namingOf } from "../../../../dist/formats/html/article/naming.js";
import { bodyOf, parsePage } from "../../../../dist/formats/html/tree.js";

const namingsIn = (page: string) => bodyOf(parsePage(page)).childNodes.map(namingOf);

test("an element's names give its markup, roles and label, whatever their serial numbers", () => {
  const [one, other] = namingsIn(`<div id="comment-12" class="postMeta"></div><div id="comment-345" class="postMeta">`);
  expect(one).toMatchObject({
    markup: "<div> comment-0 postMeta",
    roles: ["comments", "article", "details"],
    label: " comment post meta",
    isComments: true,
  });
  expect(other).toBe(one);
});

test("a rel counts for the label only, whether a class of the same name comes before or after it", () => {
  const namings = namingsIn(`<a rel="next"></a><a class="next"></a><a class="prev"></a><a rel="prev"></a>`);
  expect(namings.map(({ label, isMargin }) => [label, isMargin])).toEqual([
    [" next", false],
    [" next", true],
    [" prev", true],
    [" prev", false],
  ]);
});

test("namings are forgotten once there are very many, and mean the same afterwards", () => {
  const [before] = namingsIn(`<p class="byline">`);
  namingsIn(Array.from({ length: 20_000 }, (_, n) => `<p rel="${"x".repeat(250)}${n}"></p>`).join(""));
  const [after] = namingsIn(`<p class="byline">`);
  expect(after).not.toBe(before);
  expect(after).toEqual(before);
});
