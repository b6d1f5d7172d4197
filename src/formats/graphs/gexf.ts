import { isoDate, parsePeriod } from "../../model/dates.js";
import { escaped } from "../markup.js";
import { type EdgeRow, type Graph, MEASURES, type NodeRow, type Spells } from "./graph.js";

/** Both ends belong to an interval, and Gephi refuses values whose intervals touch. */
function intervalOf(period: string): string {
  const { start, end } = parsePeriod(period);
  return `start="${isoDate(start).slice(0, 10)}" end="${isoDate(end).slice(0, 10)}"`;
}

function head(timed: boolean): string {
  const mode = `mode="${timed ? "dynamic" : "static"}"`;
  const time = timed ? ' timeformat="date" timerepresentation="interval"' : "";
  const declared = (name: string, type: string): string => `<attribute id="${name}" title="${name}" type="${type}"/>`;
  const measures = MEASURES.map((name) => declared(name, name === "pagerank" ? "double" : "long"));
  return `<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://gexf.net/1.3" version="1.3">
<meta><creator>backtrawl</creator></meta>
<graph defaultedgetype="directed" ${mode}${time}>
<attributes class="node" ${mode}>${measures.join("")}</attributes>
${timed ? `<attributes class="edge" ${mode}>${declared("weight", "double")}</attributes>\n` : ""}`;
}

/** GEXF 1.3. With time, a node or edge is there once, with a spell and values for each period in which it exists. */
export async function* gexf({ timed, nodes, edges }: Graph): AsyncGenerator<string> {
  const intervals = new Map<string, string>();
  function during({ period }: { period: string }): string {
    if (timed && !intervals.has(period)) intervals.set(period, ` ${intervalOf(period)}`);
    return intervals.get(period) ?? "";
  }
  function content<Row extends { period: string }>(rows: Row[], names: readonly (keyof Row & string)[]): string {
    const values = names.flatMap((name) =>
      rows.map((row) => `<attvalue for="${name}" value="${row[name]}"${during(row)}/>`),
    );
    const spells = timed ? `<spells>${rows.map((row) => `<spell${during(row)}/>`).join("")}</spells>` : "";
    return `<attvalues>${values.join("")}</attvalues>${spells}`;
  }
  function node(rows: Spells<NodeRow>): string {
    const name = escaped(rows[0].id);
    return `<node id="${name}" label="${name}">${content(rows, MEASURES)}</node>\n`;
  }
  let count = 0;
  function edge(rows: Spells<EdgeRow>): string {
    const { source, target, kind } = rows[0];
    const weight = rows.reduce((sum, row) => sum + row.weight, 0);
    const ends = `source="${escaped(source)}" target="${escaped(target)}"`;
    const start = `<edge id="${count++}" ${ends}${kind ? ` kind="${kind}"` : ""} weight="${weight}"`;
    return timed ? `${start}>${content(rows, ["weight"])}</edge>\n` : `${start}/>\n`;
  }

  yield `${head(timed)}<nodes>\n`;
  for await (const some of nodes) yield some.map(node).join("");
  yield "</nodes>\n<edges>\n";
  for await (const some of edges) yield some.map(edge).join("");
  yield "</edges>\n</graph>\n</gexf>\n";
}
