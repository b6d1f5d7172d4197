import type { Command } from "commander";
import type { PlatformsOptions } from "../../jobs/platforms/platforms.js";
import { examples, INPUTS, OUTPUT, type OutputFlags, READING, withFlags } from "../flags.js";
import { perform } from "../perform.js";
import { resumeFromStart } from "../resume-from-start.js";

export function platforms(program: Command): void {
  const command = program
    .command("platforms")
    .summary("count the links to social media")
    .description("Gives period, platform, links, pages, sites, share. -o with .svg or .html draws the shares.")
    .argument("<inputs...>", `links tables, or what links reads: ${INPUTS}`)
    .option("--by <period>", "year, month or day, by harvest_start or else date (default: one period)")
    .option("--kind <kind>", "count only anchor or only embed")
    .option("--accounts", "a row per account, apart from share buttons and widgets")
    .option("--list <file>", "a table of platform and host, instead of the built-in list");
  withFlags(command, ...READING.filter((name) => name !== "carry"), ...OUTPUT)
    .addOption(resumeFromStart())
    .addHelpText(
      "after",
      examples(
        "platforms links.parquet --by year -o platforms.svg",
        "platforms harvests.csv --accounts -o accounts.csv",
      ),
    )
    .action((inputs: string[], flags: PlatformsOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output }) => {
          const job = await import("../../jobs/platforms/platforms.js");
          await job.platforms(inputs, { ...flags, ...hooks }).writeTo(output, flags);
        },
        { resumeHint: "" },
      ),
    );
}
