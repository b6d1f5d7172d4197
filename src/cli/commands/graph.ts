import type { Command } from "commander";
import type { GraphOptions } from "../../jobs/graph/graph.js";
import { examples, INPUTS, number, OUTPUT, type OutputFlags, READING, withFlags } from "../flags.js";
import { perform } from "../perform.js";
import { resumeFromStart } from "../resume-from-start.js";

export function graph(program: Command): void {
  const command = program
    .command("graph")
    .summary("count the links between pages, hosts or domains")
    .description("Gives period, source, target, kind, weight. -o with .gexf or .graphml writes the graph for Gephi.")
    .argument("<inputs...>", `links tables, or what links reads: ${INPUTS}`)
    .option("--level <level>", "what a node is: page, host or domain (default)")
    .option("--by <period>", "year, month or day, by harvest_start or else date (default: one period)")
    .option("--kind <kind>", "count only anchor or only embed")
    .option("--min-weight <n>", "leave out edges of fewer links", number)
    .option("--self-links", "keep links that stay inside one node")
    .option("--nodes <file>", "also write the nodes, with degrees and PageRank");
  withFlags(command, ...READING.filter((name) => name !== "carry"), ...OUTPUT)
    .addOption(resumeFromStart())
    .addHelpText(
      "after",
      examples(
        "graph links.parquet --by year --min-weight 3 -o web.gexf",
        "graph harvests/ --level host --kind anchor -o edges.csv --nodes nodes.csv",
      ),
    )
    .action((inputs: string[], flags: GraphOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output }) => {
          const job = await import("../../jobs/graph/graph.js");
          await job.graph(inputs, { ...flags, ...hooks }).writeTo(output, flags);
        },
        { row: "edge", resumeHint: "" },
      ),
    );
}
