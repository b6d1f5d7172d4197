import { expect, test } from "vitest";
import { bitsApart, differLittle, fingerprintOf } from "../../src/formats/simhash.js";

const words = (stem, count) => Array.from({ length: count }, (_, index) => stem + index).join(" ");
const alike = (a, b) => differLittle(fingerprintOf(a), fingerprintOf(b));
const apart = (a, b) => bitsApart(fingerprintOf(a).simhash, fingerprintOf(b).simhash);

test("a small edit moves few bits, and another text about half", () => {
  expect(apart(words("a", 500), `${words("a", 500)} Tuesday`)).toBeLessThan(10);
  expect(apart(words("a", 500), words("b", 500))).toBeGreaterThan(44);
});

test("a passage of its own sets a page apart, however large the template", () => {
  const template = words("menu", 5000);
  expect(alike(`${template} on Monday at 9`, `${template} on Friday at 10`)).toBe(true);
  expect(alike(`${template} ${words("a", 15)}`, template)).toBe(false);
  expect(alike(template, `${template} ${words("a", 15)}`)).toBe(false);
});

test("a text without spaces counts by the character, and a short one is not judged", () => {
  const text = Array.from({ length: 300 }, (_, index) => String.fromCodePoint(0x4e00 + index)).join("");
  expect(alike(text, `${text.slice(0, 100)}龍${text.slice(101)}`)).toBe(true);
  expect(fingerprintOf("Previous, next")).toBeUndefined();
});

test("another headline sets a page apart, and a longer one does not", () => {
  const headed = (headline) => fingerprintOf(`${headline} ${words("menu", 500)}`, headline);
  expect(differLittle(headed("Ann Lee, our chemist"), headed("Bo Ek, our porter"))).toBe(false);
  expect(differLittle(headed("Ann Lee, our chemist"), headed("Print this page: Ann Lee, our chemist"))).toBe(true);
});
