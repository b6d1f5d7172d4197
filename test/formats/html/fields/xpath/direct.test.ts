import { readdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { PageIndex } from "../../../../../dist/formats/html/fields/page-index.js";
import { translateXPath } from "../../../../../dist/formats/html/fields/xpath/code.js";
import { compileDirect } from "../../../../../dist/formats/html/fields/xpath/direct.js";
import { Libxml2 } from "../../../../../dist/formats/html/fields/xpath/libxml2.js";
import { parseXPath } from "../../../../../dist/formats/html/fields/xpath/syntax.js";
import { isElement, parsePage, walk } from "../../../../../dist/formats/html/tree.js";
import { expressions, smallPages, smallVocabulary } from "./arbitraries.js";

const ROOTS = ["page", "container", "widened"];

const COMMON = [
  "//title/text()",
  "//meta[@name='description']/@content",
  "//div[contains(@class, 'content')]//p",
  "//*[contains(concat(' ', normalize-space(@class), ' '), ' nav ')]//a/@href",
  "//h1 | //h2 | //img/@alt",
  "(//h1 | //h2)[1]",
  "(//p)[last()]",
  "//ul/li[position() > 1][a][last()]//text()",
  "//h2[starts-with(translate(., 'ABC', 'abc'), 'a')]/following-sibling::*[1]",
  "//a[. = 'Home' or text() = 'News']/ancestor::div[1]/@id",
  "//h1/following::p[string-length(normalize-space()) > 80][1]",
  "//h1/preceding::a[2]/..",
  "//table/tr[2]/td[not(@class) and not(.//img)]",
  "//img[@width > 100]/@src",
  "//label[@for = //input/@id]",
  "/html/body/div[2]/div",
  "//comment()[contains(., 'end')]",
  "id('content')//*[self::h2 or self::h3]",
  "substring-before(//title, ' - ')",
  "count(//script[@src]) div count(//script)",
];

const keysOf = (result) => (Array.isArray(result) ? result.map((part) => part.attribute ?? part) : [result]);

/** Gives the share of the runs that found anything. */
function expectAgreement(sources: string[], pages: string[], roots: string[]): number {
  const index = new PageIndex();
  const libxml2 = new Libxml2();
  const cases = sources.flatMap((source, number) => {
    const root = roots[number % roots.length];
    const { code, reads } = translateXPath(parseXPath(source), root);
    const direct = compileDirect(code, index);
    return direct ? [{ code, root, direct, judge: libxml2.compile(code, reads) }] : [];
  });
  expect(cases.length).toBeGreaterThan(sources.length * 0.75);
  let found = 0;
  for (const html of pages) {
    const page = parsePage(html);
    const elements = [];
    walk(page, (node) => isElement(node) && elements.push(node));
    for (const [number, { code, root, direct, judge }] of cases.entries()) {
      const scope = root === "page" ? page : elements[number % elements.length];
      const [own, right] = [keysOf(direct(scope)), keysOf(judge(scope))];
      const same = own.length === right.length && own.every((key, at) => Object.is(key, right[at]));
      if (!same) expect.fail(`${code} differs from libxml2 on ${JSON.stringify(html.slice(0, 2000))}`);
      if (own[0]) found++;
    }
    index.clear();
    libxml2.release();
  }
  return found / (cases.length * pages.length);
}

/** In `(a | b)[1]`, libxml2 ends the search for `b` at the first match of `a`, so that a `last()` in `b` counts too few. */
const MISJUDGED = /\|.*last\(\).*\)\[(1|last\(\))\]/;

function generated(vocabulary, numRuns: number): string[] {
  return fc.sample(expressions(vocabulary), { seed: 1, numRuns }).filter((source) => {
    try {
      return !MISJUDGED.test(source) && parseXPath(source);
    } catch {
      // The generator also joins pieces that XPath's grammar doesn't let meet.
      return false;
    }
  });
}

describe("the page's own tree gives what libxml2 gives", () => {
  test("for generated expressions on generated pages", () => {
    const sources = generated(smallVocabulary, 1600);
    expect(sources.length).toBeGreaterThan(1400);
    expect(expectAgreement(sources, fc.sample(smallPages, { seed: 1, numRuns: 12 }), ROOTS)).toBeGreaterThan(0.25);
  });

  test("on real pages", () => {
    const folder = join(dirname(createRequire(import.meta.url).resolve("htmlparser-benchmark/package.json")), "files");
    const files = readdirSync(folder)
      .sort()
      .map((name) => join(folder, name));
    const small = files.filter((file) => statSync(file).size < 50_000).slice(0, 5);
    const pages = small.map((file) => readFileSync(file, "utf8"));
    const vocabulary = {
      tags: ["div", "p", "a", "li", "span", "meta", "script"],
      attributes: ["class", "id", "href"],
      texts: ["", " ", "content", "http", "1"],
    };
    // On a real page, libxml2 takes seconds for a search that starts anew from every node.
    const quick = generated(vocabulary, 150).filter(
      (source) => !/(following|preceding)::|\/\/.*\/\/|\[.*(\/|\.\.)/.test(source),
    );
    expect(expectAgreement([...COMMON, ...quick], pages, ["page"])).toBeGreaterThan(0.25);
  });

  test("for numbers, which libxml2 rounds in its own way", () => {
    const numbers = fc.sample(fc.stringMatching(/^ ?-?\d{0,25}\.?0{0,3}\d{0,25}(e[+-]?\d{0,3})? ?$/), {
      seed: 1,
      numRuns: 500,
    });
    const powers = Array.from({ length: 700 }, (_, at) => `1e${at - 350}`);
    const sources = [...numbers, ...powers].map((text) => `number('${text}')`);
    expect(expectAgreement(sources, [""], ["page"])).toBeGreaterThan(0.5);
  });
});

test("the first of a union is right where libxml2's is wrong", () => {
  const { code } = translateXPath(parseXPath("string((//h1 | //p[last()])[1])"), "page");
  expect(compileDirect(code, new PageIndex())(parsePage("<p>first</p><h1>headline</h1><p>last</p>"))).toBe("headline");
});

const runsDirectly = (source: string, root: string) =>
  compileDirect(translateXPath(parseXPath(source), root).code, new PageIndex()) !== undefined;

test.each(COMMON)("%s needs no libxml2", (source) => {
  expect(ROOTS.filter((root) => runsDirectly(source, root))).toEqual(ROOTS);
});

test.each(["//a/@href/following::p", "//p[. = ../h1]", "concat(1 div 3, '')", "position()"])(
  "%s is left to libxml2",
  (source) => {
    expect(runsDirectly(source, "page")).toBe(false);
  },
);
