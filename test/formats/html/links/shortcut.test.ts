import fc from "fast-check";
import { expect, test } from "vitest";
import { shortcutFrom } from "../../../../src/formats/html/links/shortcut.js";
import { link, pageUrl } from "./arbitraries.js";

const bases = pageUrl.filter((url) => !url.endsWith("?"));

test("whatever the shortcut resolves, it resolves as URL does", () => {
  let taken = 0;
  fc.assert(
    fc.property(link.filter(Boolean), bases, (text, base) => {
      const target = shortcutFrom(new URL(base))(text);
      if (target === undefined) return;
      taken++;
      expect(target).toBe(new URL(text, base).href);
    }),
    { seed: 1, numRuns: 10_000 },
  );
  expect(taken).toBeGreaterThan(1000);
});

test("no character in any part of a link gets past the shortcut unencoded", () => {
  const base = "https://site.example/a/b?q#f";
  const shortcut = shortcutFrom(new URL(base));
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
    ]) {
      const text = shape.split("*").join(String.fromCharCode(code));
      expect([undefined, URL.parse(text, base)?.href], text).toContain(shortcut(text));
    }
  }
});
