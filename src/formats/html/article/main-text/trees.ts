// Runs the decision trees that scripts/fit-main-text.js fits.

/** A score, or a feature's index, a threshold, the tree for values up to it, and the tree for those above. */
export type DecisionTree = number | [number, number, DecisionTree, DecisionTree];

/** Gives the chance that a paragraph is main text. It measures each feature that it needs once. */
export type ParagraphJudge = (measure: (feature: number) => number) => number;

/** Later trees only refine, so they are not asked about a paragraph whose score is this far from 0. */
const SETTLED = 3.5;

const depthOf = (tree: DecisionTree): number =>
  typeof tree === "number" ? 0 : 1 + Math.max(depthOf(tree[2]), depthOf(tree[3]));

/**
 * Lays the trees out in flat arrays, filled up to one depth, so that node `n` is followed by `2n` and `2n + 1`. Such
 * trees are walked by arithmetic alone, with no branch for the processor to guess.
 */
export function compileTrees(trees: DecisionTree[]): ParagraphJudge {
  const firstLeaf = 2 ** Math.max(0, ...trees.map(depthOf));
  const size = 2 * firstLeaf;
  const tested = new Int32Array(trees.length * size);
  const values = new Float64Array(trees.length * size);
  function add(tree: DecisionTree, base: number, node: number, last: number): void {
    if (node >= firstLeaf) {
      values[base + node] = tree as number;
      return;
    }
    // An early leaf lies on both sides of any test.
    const [feature, threshold, low, high] = typeof tree === "number" ? [last, 0, tree, tree] : tree;
    tested[base + node] = feature;
    values[base + node] = threshold;
    add(low, base, 2 * node, feature);
    add(high, base, 2 * node + 1, feature);
  }
  for (const [index, tree] of trees.entries()) add(tree, index * size, 1, 0);
  const features = new Float64Array(1 + tested.reduce((most, feature) => Math.max(most, feature), 0));

  return (measure) => {
    features.fill(Number.NaN);
    let score = 0;
    for (let base = 0; base < tested.length && Math.abs(score) <= SETTLED; base += size) {
      let node = 1;
      while (node < firstLeaf) {
        const feature = tested[base + node] as number;
        if (Number.isNaN(features[feature])) features[feature] = measure(feature);
        node = 2 * node + +((features[feature] as number) > (values[base + node] as number));
      }
      score += values[base + node] as number;
    }
    return 1 / (1 + Math.exp(-score));
  };
}
