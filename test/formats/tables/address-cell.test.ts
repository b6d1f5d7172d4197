import { expect, test } from "vitest";
import { surplusInUrl } from "../../../dist/formats/tables/address-cell.js";

const A = "https://a.example/";

test.each([
  [`${A}x; ${A}y`, "several URLs"],
  [`${A}x\nb.example`, "several URLs"],
  [`${A}x,${A}y`, "several URLs"],
  [`${A}?x=1 www.b.example`, "several URLs"],
  ["a.example;b.example/x", "several URLs"],
  [`${A}x Bakery`, "text after a space"],
  [`${A}x\treport.pdf`, "text after a space"],
  [`${A}x.pdf # old`, "text after a space"],
  [`${A}x,`, "put # after it"],
])("%j holds more than a URL", (cell, problem) => {
  expect(surplusInUrl(cell)).toContain(problem);
});

test.each([
  `${A}0,,123,00.html`,
  `${A}a;jsessionid=1.node2`,
  `${A}?urls=${A},${A}x`,
  `${A}Annual report, 2020.pdf?v=2`,
  "https://me:a,b@a.example/",
  `https://web.archive.org/web/2020/${A}`,
])("%s is one URL", (cell) => {
  expect(surplusInUrl(cell)).toBeUndefined();
});
