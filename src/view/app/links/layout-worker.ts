// Finds a graph's communities and lays it out, off the page's thread, and reports the nodes' places as they settle.
import { UndirectedGraph } from "graphology";
import louvain from "graphology-communities-louvain";
import forceAtlas2 from "graphology-layout-forceatlas2";

const ITERATIONS = 300;
const MOST_SECONDS = 20;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

export interface LayoutTask {
  nodes: number;
  edges: [source: number, target: number, links: number][];
}

export interface GraphLayout {
  /** `x, y` for each node, about as far out as -1 and 1. */
  places: Float32Array;
  /** For each node its community, of which the largest is 0. */
  communities: Int32Array;
  settled: boolean;
}

/** By the Louvain method, with the links of both directions added up and nothing left to chance. */
function communitiesIn(graph: UndirectedGraph): Int32Array {
  const found = louvain(graph, { getEdgeWeight: "links", randomWalk: false });
  const communities = Int32Array.from(graph.nodes(), (node) => found[node] ?? 0);
  const sizes = new Map<number, number>();
  for (const community of communities) sizes.set(community, (sizes.get(community) ?? 0) + 1);
  const ranks = new Map([...sizes].sort((a, b) => b[1] - a[1]).map(([community], rank) => [community, rank]));
  return communities.map((community) => ranks.get(community) ?? 0);
}

function placesIn(graph: UndirectedGraph): Float32Array {
  const places = new Float32Array(graph.mapNodes((_, { x, y }) => [x, y]).flat());
  const middles = [0, 1].map((axis) => {
    const own = places.filter((_, at) => at % 2 === axis).sort();
    return ((own[Math.floor(own.length / 10)] ?? 0) + (own.at(-1 - Math.floor(own.length / 10)) ?? 0)) / 2;
  });
  const offsets = places.map((value, at) => value - (middles[at % 2] ?? 0));
  // Small islands drift far out, and would squeeze everything else into a dot. So they are pulled in.
  const radii = offsets.map((value, at) => Math.hypot(value, offsets[at ^ 1] ?? 0));
  const rim = radii.toSorted()[Math.floor(radii.length * 0.9)] ?? 0;
  const pull = (radius: number): number => (radius > rim ? (rim * (1.3 - (0.3 * rim) / radius)) / radius : 1);
  const centred = offsets.map((value, at) => value * pull(radii[at] ?? 0));
  const reach = centred.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-6);
  return centred.map((value) => value / reach);
}

addEventListener("message", ({ data: { nodes, edges } }: MessageEvent<LayoutTask>) => {
  const graph = new UndirectedGraph();
  // A spiral, not chance, so that the same graph always looks the same.
  for (let node = 0; node < nodes; node++) {
    const [radius, angle] = [10 * Math.sqrt(node + 1), node * GOLDEN_ANGLE];
    graph.addNode(node, { x: radius * Math.cos(angle), y: radius * Math.sin(angle) });
  }
  for (const [source, target, links] of edges)
    graph.updateEdge(source, target, (own) => ({ links: (own.links ?? 0) + links }));
  const communities = communitiesIn(graph);
  const settings = { ...forceAtlas2.inferSettings(graph), barnesHutTheta: 1.2 };
  const iterations = nodes > 1000 ? 10 : ITERATIONS;
  const deadline = performance.now() + MOST_SECONDS * 1000;
  for (let done = 0, settled = false; !settled; done += iterations) {
    if (nodes > 1000 || done > 0) {
      settled = done >= ITERATIONS || performance.now() > deadline;
      postMessage({ places: placesIn(graph), communities, settled } satisfies GraphLayout);
    }
    if (!settled) forceAtlas2.assign(graph, { iterations, settings });
  }
});
