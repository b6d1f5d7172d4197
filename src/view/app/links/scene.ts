// A period's graph with a place and a community for each domain. Both come from the graph of all time, so that a
// domain keeps them while the slider moves.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { ApiResponses } from "../server-types.js";
import type { GraphLayout, LayoutTask } from "./layout-worker.js";

export type Drawn = ApiResponses["graph"];

export interface Scene extends Omit<GraphLayout, "settled"> {
  graph: Drawn;
}

/** How far from its neighbour a domain may lie that the layout lacks. */
const NEAR = 0.06;

/** A point in the unit circle that depends on the name alone. */
function pointOf(name: string): [x: number, y: number] {
  let hash = 0;
  for (const letter of name) hash = Math.imul(hash ^ (hash >>> 15) ^ letter.charCodeAt(0), 0x9e3779b1);
  const [radius, angle] = [Math.sqrt((hash & 0xffff) / 0x10000), ((hash >>> 16) / 0x8000) * Math.PI];
  return [radius * Math.cos(angle), radius * Math.sin(angle)];
}

/** Where all time has no room for one of the period's domains, it joins its heaviest neighbour. */
function sceneOf(graph: Drawn, known: Map<string, number>, layout: GraphLayout): Scene {
  const places = new Float32Array(2 * graph.domains.length).fill(Number.NaN);
  const communities = new Int32Array(graph.domains.length).fill(-1);
  const isPlaced = (node: number): boolean => !Number.isNaN(places[2 * node]);
  function place(node: number, beside?: number): void {
    const point = pointOf(graph.domains[node]?.[0] ?? "");
    const near = (value: number, axis: number): number => (places[2 * (beside ?? 0) + axis] ?? 0) + NEAR * value;
    places.set(beside === undefined ? point : point.map(near), 2 * node);
    communities[node] = communities[beside ?? -1] ?? -1;
  }
  for (const [node, [name]] of graph.domains.entries()) {
    const own = known.get(name);
    if (own === undefined) continue;
    for (const axis of [0, 1]) places[2 * node + axis] = layout.places[2 * own + axis] ?? 0;
    communities[node] = layout.communities[own] ?? -1;
  }
  for (const isLastPass of places.includes(Number.NaN) ? [false, true] : []) {
    for (const [source, target] of graph.edges) {
      if (isLastPass && !isPlaced(source) && !isPlaced(target)) place(source);
      if (isPlaced(source) && !isPlaced(target)) place(target, source);
      else if (isPlaced(target) && !isPlaced(source)) place(source, target);
    }
  }
  for (const node of graph.domains.keys()) if (!isPlaced(node)) place(node);
  return { graph, places, communities };
}

export function useScene(whole: Drawn, graph: Drawn): { scene: Scene | undefined; settled: boolean } {
  const [layout, setLayout] = useState<GraphLayout & { known: Map<string, number> }>();
  useEffect(() => {
    const known = new Map(whole.domains.map(([name], node) => [name, node]));
    const worker = new Worker("/app/layout-worker.js", { type: "module" });
    worker.onmessage = ({ data }) => setLayout({ ...data, known });
    worker.postMessage({ nodes: whole.domains.length, edges: whole.edges } satisfies LayoutTask);
    return () => worker.terminate();
  }, [whole]);
  const scene = useMemo(() => layout && sceneOf(graph, layout.known, layout), [graph, layout]);
  return { scene, settled: layout?.settled ?? false };
}
