import fc from "fast-check";
import { expect, test } from "vitest";
import { formatCdxj, surtKey } from "../../dist/formats/cdxj.js";
import { parseCdxj } from "../support/cdxj.js";

test.each([
  ["https://www.Example.org", "org,example)/"],
  ["example.org:8080/a", "org,example:8080)/a"],
  ["http://user:secret@www2.example.org:80/A//b/#top", "org,example)/a/b"],
  ["http://example.org/?b=1&a-b=1&a=2&a", "org,example)/?a&a=2&a-b=1&b=1"],
  ["http://example.org/a?", "org,example)/a"],
  ["http://example.org/%7Eme/%2541 b/é/100%", "org,example)/~me/a%20b/%c3%a9/100%25"],
  ["http://bücher.example./", "example,xn--bcher-kva)/"],
  ["http://127.0.0.1:81/x", "1,0,0,127:81)/x"],
  [`http://example.org/a.php?PHPSESSID=${"0a".repeat(16)}&page=2`, "org,example)/a.php?page=2"],
  [`http://example.org/(S(${"a".repeat(24)}))/b.aspx`, "org,example)/b.aspx"],
  ["dns:example.org", "dns:example.org"],
])("%s sorts under %s", (url, key) => {
  expect(surtKey(url)).toBe(key);
});

test("any text gives a line that reads back the same", () => {
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: "binary" }), fc.webUrl({ withQueryParameters: true })), (url) => {
      const line = { key: surtKey(url), timestamp: "20201001000041", fields: { url } };
      expect(line.key).toMatch(/^[!-~]+$/);
      expect(parseCdxj(formatCdxj(line))).toEqual(line);
    }),
    { seed: 1 },
  );
});
