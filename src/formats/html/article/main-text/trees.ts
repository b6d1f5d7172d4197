// Runs the decision trees that scripts/fit-main-text.js fits.

/** A score, or a feature's index, a threshold, the tree for values up to it, and the tree for those above. */
export type DecisionTree = number | [number, number, DecisionTree, DecisionTree];

/** Gives the chance that a paragraph is main text. It measures each feature that it needs once. */
export type ParagraphJudge = (measure: (feature: number) => number) => number;

const LEAF = -1;
/** Later trees only refine, so they are not asked about a paragraph whose score is this far from 0. */
const SETTLED = 3.5;

/** Lays the trees' nodes out in flat arrays, which are several times as quick to walk as nested ones. */
export function compileTrees(trees: DecisionTree[]): ParagraphJudge {
  const nodes: { feature: number; value: number; above: number }[] = [];
  // The branch for low values follows its node directly.
  function add(tree: DecisionTree): number {
    const node = { feature: LEAF, value: typeof tree === "number" ? tree : tree[1], above: 0 };
    const index = nodes.push(node) - 1;
    if (typeof tree !== "number") {
      node.feature = tree[0];
      add(tree[2]);
      node.above = add(tree[3]);
    }
    return index;
  }
  const roots = trees.map(add);
  const tested = Int32Array.from(nodes, ({ feature }) => feature);
  const values = Float64Array.from(nodes, ({ value }) => value);
  const above = Int32Array.from(nodes, (node) => node.above);
  const features = new Float64Array(1 + tested.reduce((most, feature) => Math.max(most, feature), LEAF));

  return (measure) => {
    features.fill(Number.NaN);
    let score = 0;
    for (let node of roots) {
      for (let feature = tested[node] as number; feature !== LEAF; feature = tested[node] as number) {
        if (Number.isNaN(features[feature])) features[feature] = measure(feature);
        node = (features[feature] as number) <= (values[node] as number) ? node + 1 : (above[node] as number);
      }
      score += values[node] as number;
      if (Math.abs(score) > SETTLED) break;
    }
    return 1 / (1 + Math.exp(-score));
  };
}
