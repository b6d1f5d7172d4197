import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { pageEncoding } from "../dist/formats/html/encoding.js";
import { findLinks } from "../dist/formats/html/links/find.js";
import { contentType, page, pageUrl } from "../test/formats/html/links/arbitraries.js";
import { referenceLinks } from "../test/formats/html/links/reference.js";

const FOLDER = new URL("../node_modules/htmlparser-benchmark/files/", import.meta.url);

/** A stretch of a real page, cut anywhere, with made-up markup let in. */
const splicedPage = fc
  .tuple(fc.constantFrom(...readdirSync(FOLDER).sort()), fc.nat(), fc.nat(4000), page)
  .map(([name, offset, cut, inserted]) => {
    const real = readFileSync(new URL(name, FOLDER));
    const stretch = real.subarray(offset % real.length).subarray(0, 8000);
    return Buffer.concat([stretch.subarray(0, cut), inserted, stretch.subarray(cut)]);
  });
const widePage = page.map((bytes) => Buffer.from(`\uFEFF${bytes.toString("latin1")}`, "utf16le"));
const cases = fc.record({ bytes: fc.oneof(page, page, page, splicedPage, widePage), url: pageUrl, contentType });

/** One page through the link scanner. Throws if it fails, or differs from parse5's tokenizer and `URL`. */
export default async function fuzzScanner(seed) {
  const [{ bytes, ...about }] = fc.sample(fc.noBias(cases), { seed, numRuns: 1 });
  const expected = referenceLinks(bytes, about.url, pageEncoding(bytes, about.contentType));
  const { texts, ...links } = findLinks(bytes, about, { text: true });
  assert.deepEqual(findLinks(bytes, about), expected);
  assert.deepEqual(links, expected);
  assert.equal(texts.length, expected.targets.length);
}
