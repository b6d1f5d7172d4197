import { expect, test } from "vitest";
import { matchesAny, patternsOf } from "../../dist/model/patterns.js";

const matcher = (given, options = {}) => matchesAny(structuredClone(patternsOf("--match", given, options)));

test("one match is enough, in any letter case where that is asked for", () => {
  const texts = ["news", "NEWS", "Sport", "arts"];
  expect(texts.filter(matcher(["news", "sport"]))).toEqual(["news"]);
  expect(texts.filter(matcher(["news", "(?i)sport"]))).toEqual(["news", "Sport"]);
  expect(texts.filter(matcher([/news/gy, /sport/i], { ignoreCase: true }))).toEqual(["news", "NEWS", "Sport"]);
  expect(texts.filter(matcher(undefined))).toEqual(texts);
});

test.each([
  ["/x/i", "Write --match 'x' -i, or '\\/x/i'"],
  ["/a|b/gi", "Write --match 'a|b' -i,"],
  ["/x/g", "Write --match 'x', or"],
  ["*.pdf", "write .* instead of *"],
  ["(", "--match is not a regular expression"],
])("%s is refused with the right form", (text, message) => {
  expect(() => matcher(text)).toThrow(message);
});

test.each(["/news/", "/news/2020", "/en/us", "/static/img", "/docs/ui", "/i", "news/i"])("%s is a path", (path) => {
  expect(path).toSatisfy(matcher(path));
});

test("a path that ends like flags can be escaped, and is stored as it is without the escape", () => {
  expect(patternsOf("--match", "\\/x/i", {})).toEqual([[/\/x\/i/.source, ""]]);
  expect("http://a.example/x/i").toSatisfy(matcher(/\/x\/i/));
});
