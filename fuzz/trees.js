import fc from "fast-check";
import { assertSameTree, tagSoup } from "../test/formats/html/trees.js";

/** Made-up pages through the tree builder. Throws if a tree differs from the one that parse5's own tokenizer leads to. */
export default async function fuzzTrees(seed) {
  fc.assert(fc.property(tagSoup, fc.boolean(), assertSameTree), { seed, numRuns: 100 });
}
