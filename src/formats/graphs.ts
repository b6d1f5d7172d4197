// A link graph, and its writing as GEXF and GraphML.

import { isoDate, parsePeriod } from "../model/dates.js";
import type { Cell, Column } from "../model/rows.js";
import { escaped } from "./markup.js";

export type EdgeRow = {
  /** `2010`, `2010-Q3`, `2010-09`, `2010-W35`, `2010-09-03`, or `all` when time is not divided. */
  period: string;
  source: string;
  target: string;
  /** Null for links from a table that has no kinds. */
  kind: "anchor" | "embed" | null;
  /** The number of links. */
  weight: number;
};

export type NodeRow = {
  period: string;
  id: string;
  label: string;
  /** How many nodes link to this one, and how many it links to. */
  in_degree: number;
  out_degree: number;
  /** The same, counted in links. */
  in_weight: number;
  out_weight: number;
  /** A period's ranks add up to 1. */
  pagerank: number;
};

export const MEASURES = ["in_degree", "out_degree", "in_weight", "out_weight", "pagerank"] as const;

/** What the user knows of the nodes, which holds in every period. */
export interface NodeAttributes {
  columns: Column[];
  /** A node's cells in those columns. */
  of(id: string): Cell[];
}

/** A graph to be written. Each of its nodes and edges comes with its rows, one for each period and in their order. */
export interface Graph {
  /** Whether time is divided. */
  timed: boolean;
  attributes: NodeAttributes;
  nodes: AsyncIterable<Spells<NodeRow>[]>;
  edges: AsyncIterable<Spells<EdgeRow>[]>;
}

export type Spells<Row> = [Row, ...Row[]];

/** GEXF and GraphML name types alike. */
const XML_TYPES = { text: "string", integer: "long", number: "double", boolean: "boolean" } as const;

/** A user's column may have any name, so it is known by its place. */
const attributeId = (at: number): string => `a${at}`;

/** An XML reader would turn a line break in an attribute into a space. */
const inAttribute = (text: string): string => escaped(text).replace(/[\t\n\r]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** Both ends belong to an interval, and Gephi refuses values whose intervals touch. */
function intervalOf(period: string): string {
  const { start, end } = parsePeriod(period);
  return `start="${isoDate(start).slice(0, 10)}" end="${isoDate(end).slice(0, 10)}"`;
}

function gexfHead(timed: boolean, columns: Column[]): string {
  const mode = `mode="${timed ? "dynamic" : "static"}"`;
  const time = timed ? ' timeformat="date" timerepresentation="interval"' : "";
  const declared = (name: string, type: string, id = name): string =>
    `<attribute id="${id}" title="${inAttribute(name)}" type="${type}"/>`;
  const own = columns.map(({ name, type = "text" }, at) => declared(name, XML_TYPES[type], attributeId(at))).join("");
  const measures = MEASURES.map((name) => declared(name, name === "pagerank" ? "double" : "long"));
  return `<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://gexf.net/1.3" version="1.3">
<meta><creator>backtrawl</creator></meta>
<graph defaultedgetype="directed" ${mode}${time}>
<attributes class="node" ${mode}>${measures.join("")}${timed ? "" : own}</attributes>
${timed && own ? `<attributes class="node" mode="static">${own}</attributes>\n` : ""}${timed ? `<attributes class="edge" ${mode}>${declared("weight", "double")}</attributes>\n` : ""}`;
}

/** GEXF 1.3. With time, a node or edge is there once, with a spell and values for each period in which it exists. */
export async function* gexf({ timed, attributes, nodes, edges }: Graph): AsyncGenerator<string> {
  const intervals = new Map<string, string>();
  function during({ period }: { period: string }): string {
    if (timed && !intervals.has(period)) intervals.set(period, ` ${intervalOf(period)}`);
    return intervals.get(period) ?? "";
  }
  function content<Row extends { period: string }>(
    rows: Row[],
    names: readonly (keyof Row & string)[],
    fixed = "",
  ): string {
    const values = names.flatMap((name) =>
      rows.map((row) => `<attvalue for="${name}" value="${row[name]}"${during(row)}/>`),
    );
    const spells = timed ? `<spells>${rows.map((row) => `<spell${during(row)}/>`).join("")}</spells>` : "";
    return `<attvalues>${values.join("")}${fixed}</attvalues>${spells}`;
  }
  function node(rows: Spells<NodeRow>): string {
    const name = escaped(rows[0].id);
    const own = attributes
      .of(rows[0].id)
      .map((cell, at) =>
        cell === null ? "" : `<attvalue for="${attributeId(at)}" value="${inAttribute(String(cell))}"/>`,
      );
    return `<node id="${name}" label="${name}">${content(rows, MEASURES, own.join(""))}</node>\n`;
  }
  let count = 0;
  function edge(rows: Spells<EdgeRow>): string {
    const { source, target, kind } = rows[0];
    const weight = rows.reduce((sum, row) => sum + row.weight, 0);
    const ends = `source="${escaped(source)}" target="${escaped(target)}"`;
    const start = `<edge id="${count++}" ${ends}${kind ? ` kind="${kind}"` : ""} weight="${weight}"`;
    return timed ? `${start}>${content(rows, ["weight"])}</edge>\n` : `${start}/>\n`;
  }

  yield `${gexfHead(timed, attributes.columns)}<nodes>\n`;
  for await (const some of nodes) yield some.map(node).join("");
  yield "</nodes>\n<edges>\n";
  for await (const some of edges) yield some.map(edge).join("");
  yield "</edges>\n</graph>\n</gexf>\n";
}

const graphmlKey = (owner: string, name: string, type: string, id = name): string =>
  `<key id="${id}" for="${owner}" attr.name="${inAttribute(name)}" attr.type="${type}"/>\n`;

const data = (name: string, value: Cell): string =>
  value === null ? "" : `<data key="${name}">${escaped(String(value))}</data>`;

const graphmlEdge = ({ period, source, target, kind, weight }: EdgeRow): string =>
  `<edge source="${escaped(source)}" target="${escaped(target)}">${data("period", period)}${data("kind", kind)}${data("weight", weight)}</edge>\n`;

/** GraphML knows no time: an edge is there once for each period, and nodes have measures only if there is one period. */
export async function* graphml({ timed, attributes, nodes, edges }: Graph): AsyncGenerator<string> {
  const measures = timed ? [] : MEASURES;
  const keys = [
    graphmlKey("node", "label", "string"),
    ...measures.map((name) => graphmlKey("node", name, name === "pagerank" ? "double" : "long")),
    ...attributes.columns.map(({ name, type = "text" }, at) =>
      graphmlKey("node", name, XML_TYPES[type], attributeId(at)),
    ),
    graphmlKey("edge", "period", "string"),
    graphmlKey("edge", "kind", "string"),
    graphmlKey("edge", "weight", "double"),
  ];
  function node([row]: Spells<NodeRow>): string {
    const values = [
      data("label", row.label),
      ...measures.map((name) => data(name, row[name])),
      ...attributes.of(row.id).map((cell, at) => data(attributeId(at), cell)),
    ];
    return `<node id="${escaped(row.id)}">${values.join("")}</node>\n`;
  }

  yield `<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
${keys.join("")}<graph edgedefault="directed">\n`;
  for await (const some of nodes) yield some.map(node).join("");
  for await (const some of edges) yield some.flat().map(graphmlEdge).join("");
  yield "</graph>\n</graphml>\n";
}
