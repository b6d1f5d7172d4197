import type { Command } from "commander";
import type { LinksOptions } from "../../jobs/links/links.js";
import { CLUSTER, examples, INPUTS, OUTPUT, type OutputFlags, queueOptions, READING, withFlags } from "../flags.js";
import { perform } from "../perform.js";

export function links(program: Command): void {
  const command = program
    .command("links")
    .summary("list every link in some pages")
    .description("Gives a row per link: read_from, date, source, target, kind, tag, memento.")
    .argument("<inputs...>", INPUTS)
    .option("--kind <kind>", "anchor (a, link, area) or embed (images, scripts, frames…)")
    .option("--same-site", "only links that stay on their page's registrable domain")
    .option("--match <regex>", "only links whose target matches")
    .option("--unique", "each target once, whatever its fragment, scheme or www.")
    .option("--text", "add each link's text");
  withFlags(command, ...READING, ...CLUSTER, ...OUTPUT, "resume")
    .addHelpText(
      "after",
      examples(
        "links nytimes.com --from 2020-10 --to 2020-12 --same-site --unique --match /2020/",
        "links harvests/ -o links.parquet --resume",
        "links harvests/ --queue redis://head -o links.parquet --resume",
      ),
    )
    .action((inputs: string[], flags: LinksOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output }) => {
          const job = await import("../../jobs/links/links.js");
          (await import("../../run/tuning.js")).tuneForBytes();
          await job.links(inputs, { ...flags, ...hooks, ...(await queueOptions(flags)) }).writeTo(output, flags);
        },
        { row: "link" },
      ),
    );
}
