import type { Command } from "commander";
import type { PlatformRow, PlatformsOptions } from "../../jobs/platforms/platforms.js";
import { UsageError } from "../../model/errors.js";
import { examples, INPUTS, OUTPUT, type OutputFlags, READING, withFlags } from "../flags.js";
import { perform, type Shell } from "../perform.js";

async function show(inputs: string[], flags: PlatformsOptions & OutputFlags, shell: Shell): Promise<void> {
  const rows = (await import("../../jobs/platforms/platforms.js")).platforms(inputs, { ...flags, ...shell.hooks });
  const { pictureFormat, writePicture } = await import("../picture.js");
  if (!pictureFormat(flags)) return rows.writeTo(shell.output, flags);
  if (flags.accounts) throw new UsageError("The chart shows platforms, not accounts. Write --accounts to a table.");
  (await import("../../jobs/tally/outputs.js")).checkOutput(shell.output, inputs, flags.force);
  const { platformsSvg } = await import("../../formats/charts/platforms-svg.js");
  await writePicture(flags, shell, "Sites that link to each platform", async () => {
    const all: PlatformRow[] = [];
    for await (const row of rows) all.push(row);
    return platformsSvg(all);
  });
}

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
    .addHelpText(
      "after",
      examples(
        "platforms links.parquet --by year -o platforms.svg",
        "platforms harvests.csv --accounts -o accounts.csv",
      ),
    )
    .action((inputs: string[], flags: PlatformsOptions & OutputFlags) =>
      perform(flags, (shell) => show(inputs, flags, shell), { resumeHint: "" }),
    );
}
