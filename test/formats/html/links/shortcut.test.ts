import { decodeHTMLAttribute } from "entities/decode";
import fc from "fast-check";
import { expect, test } from "vitest";
import { findLinks } from "../../../../dist/formats/html/links/find.js";
import { Markup } from "../../../../dist/formats/html/links/markup.js";
import { Shortcut } from "../../../../dist/formats/html/links/shortcut.js";
import { PackedText } from "../../../../dist/model/packed.js";
import { link, pageUrl } from "./arbitraries.js";

const bases = pageUrl.filter((url) => !url.endsWith("?"));

function shortcut(text, base) {
  const page = new Markup(Buffer.from(`'${text}'`));
  const targets = new PackedText(0);
  const resolver = new Shortcut(new URL(base), page, targets);
  resolver.resolve(1, page.length - 1);
  resolver.flush();
  return targets.strings()[0];
}

test("whatever the shortcut resolves, it resolves as URL does", () => {
  let taken = 0;
  fc.assert(
    fc.property(link.filter(Boolean), bases, (text, base) => {
      const target = shortcut(text, base);
      if (target === undefined) return;
      taken++;
      expect(target).toBe(new URL(decodeHTMLAttribute(text), base).href);
    }),
    { seed: 1, numRuns: 10_000 },
  );
  expect(taken).toBeGreaterThan(1000);
});

test("no character in any part of a link gets past the shortcut unencoded", () => {
  const base = "https://site.example/a/b?q#f";
  for (let code = 0; code < 256; code++) {
    for (const shape of [
      "http://a*b.example/",
      "//a.b*/",
      "http://a.b*",
      "*",
      "*/x",
      "/*",
      "/a*b",
      "?*",
      "#*",
      "x/*/",
      "/abcd*efghi",
      "?abcdef*ghi",
      "#abcd*efghi",
      "http://a.b*c",
      "http*//a.b/",
      "./*",
      "../*",
    ]) {
      const text = shape.split("*").join(String.fromCharCode(code));
      expect([undefined, URL.parse(text, base)?.href], text).toContain(shortcut(text, base));
    }
  }
});

test("links joined from the pieces that the shortcut looks twice at resolve as URL does", () => {
  const pieces =
    "http: https: // / . .. ./ ../ %2e %2E % ? # & &amp; &amp &copy &#38; &lt = ; : @ ' a abcde xn-- - 1 0x a.b";
  const joined = fc
    .array(fc.constantFrom(" ", ...pieces.split(" ")), { minLength: 1, maxLength: 7 })
    .map((all) => all.join(""));
  let taken = 0;
  const property = fc.property(joined, bases, (text, base) => {
    const target = shortcut(text, base);
    if (target === undefined) return;
    taken++;
    expect(target).toBe(new URL(decodeHTMLAttribute(text), base).href);
  });
  fc.assert(property, { seed: 2, numRuns: 30_000 });
  expect(taken).toBeGreaterThan(5000);
});

test.each([10, 8000, 9000])("links of any length and number resolve against a base of %i characters", (length) => {
  const url = `http://site.example/${"b".repeat(length)}/page`;
  const lengths = [1, 30_000, 15, 16, 17, 19_000, 19_000, 19_000, 21_800, 70_000, ...Array(200).fill(400)];
  const texts = lengths.flatMap((count) => [`a${" ".repeat(count)}z`, "x".repeat(count), "{}"]);
  const page = Buffer.from(texts.map((text) => `<a href="${text}">`).join(""));
  const { targets } = findLinks(page, { url, contentType: "text/html" });
  expect(targets).toEqual(texts.map((text) => new URL(text, url).href));
});
