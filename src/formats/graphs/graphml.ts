import { escaped } from "../markup.js";
import { type EdgeRow, type Graph, MEASURES, type NodeRow, type Spells } from "./graph.js";

const key = (owner: string, name: string, type: string): string =>
  `<key id="${name}" for="${owner}" attr.name="${name}" attr.type="${type}"/>\n`;

const data = (name: string, value: string | number | null): string =>
  value === null ? "" : `<data key="${name}">${escaped(value)}</data>`;

const edge = ({ period, source, target, kind, weight }: EdgeRow): string =>
  `<edge source="${escaped(source)}" target="${escaped(target)}">${data("period", period)}${data("kind", kind)}${data("weight", weight)}</edge>\n`;

/** GraphML knows no time: an edge is there once for each period, and nodes have measures only if there is one period. */
export async function* graphml({ timed, nodes, edges }: Graph): AsyncGenerator<string> {
  const measures = timed ? [] : MEASURES;
  const keys = [
    key("node", "label", "string"),
    ...measures.map((name) => key("node", name, name === "pagerank" ? "double" : "long")),
    key("edge", "period", "string"),
    key("edge", "kind", "string"),
    key("edge", "weight", "double"),
  ];
  const node = ([row]: Spells<NodeRow>): string =>
    `<node id="${escaped(row.id)}">${data("label", row.label)}${measures.map((name) => data(name, row[name])).join("")}</node>\n`;

  yield `<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
${keys.join("")}<graph edgedefault="directed">\n`;
  for await (const some of nodes) yield some.map(node).join("");
  for await (const some of edges) yield some.flat().map(edge).join("");
  yield "</graph>\n</graphml>\n";
}
