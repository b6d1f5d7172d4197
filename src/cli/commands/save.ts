import type { Command } from "commander";
import type { SaveOptions } from "../../jobs/save/save.js";
import { examples, INPUTS, number, OUTPUT, type OutputFlags, withFlags } from "../flags.js";
import { perform } from "../perform.js";

export function save(program: Command): void {
  const command = program
    .command("save")
    .summary("ask the Wayback Machine to capture URLs now")
    .description(
      "Gives a row per URL: url, status, memento, refused, error. Needs IA_S3_ACCESS_KEY and IA_S3_SECRET_KEY.",
    )
    .argument("<inputs...>", INPUTS)
    .option("--within <span>", "a capture this recent will do: 12h, 30d (default), or 0 to save in any case")
    .optionsGroup("Network:")
    .option("--archive <address>", "another Wayback Machine to ask, at an address that ends in /web")
    .option("--rate <n>", "captures to start a minute (default: 6, at most 7)", number)
    .option("--timeout <seconds>", "how long one capture may take (default: 600)", number);
  withFlags(command, "column", "carry", "userAgent", ...OUTPUT, "resume")
    .addHelpText(
      "after",
      examples("save sources.csv -o saved.csv --resume", "save sources.csv | backtrawl capture - -d evidence"),
    )
    .action((inputs: string[], flags: SaveOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output }) => {
          const job = await import("../../jobs/save/save.js");
          await job.save(inputs, { ...flags, ...hooks }).writeTo(output, flags);
        },
        { row: "URL" },
      ),
    );
}
