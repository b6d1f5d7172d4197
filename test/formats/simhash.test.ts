import { expect, test } from "vitest";
import { bitsApart, differLittle, fingerprintOf, shinglesOf } from "../../dist/formats/simhash.js";

const words = (stem, count) => Array.from({ length: count }, (_, index) => stem + index).join(" ");
const alike = (a, b, template = "") => differLittle(shinglesOf(a), shinglesOf(b), new Set(shinglesOf(template)));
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

test("an edit is weighed against the text outside the template", () => {
  const [template, story] = [words("menu", 500), words("story", 100)];
  expect(alike(`${template} Ann Lee`, `${template} Bo Ek`, template)).toBe(false);
  expect(alike(`${template} ${story} Ann Lee`, `${template} ${story} Bo Ek`, template)).toBe(true);
  expect(alike(`${template} Ann Lee`, `${template} Ann Lee`, template)).toBe(true);
});
