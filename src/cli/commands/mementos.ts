import type { Command } from "commander";
import type { MementosOptions } from "../../jobs/mementos.js";
import { examples, LISTING, OUTPUT, type OutputFlags, repeated, withFlags } from "../flags.js";
import { perform } from "../perform.js";

export function mementos(program: Command): void {
  const command = program
    .command("mementos")
    .summary("list what an archive holds of some URLs")
    .description("Lists each URL's first good capture of each day: url, date, status, mime, digest, memento.")
    .argument("<urls...>", "URLs, tables of them, or - for stdin; a WARC file or folder lists its own captures")
    .option("--status <statuses>", "such as 404 or 3xx, or any (default: 2xx, revisits included)", repeated)
    .option("--mime <types>", "such as text/html or image/*", repeated)
    .option("--changed", "leave out a capture with the same content as the one before it");
  withFlags(command, ...LISTING, "per", ...OUTPUT, "resume")
    .addHelpText(
      "after",
      examples(
        "mementos nytimes.com --from 2020-10 --to 2020-12",
        "mementos epa.gov/climatechange/ --scope prefix --per year --mime text/html -o pages.csv",
      ),
    )
    .action((urls: string[], flags: MementosOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output }) => {
          const job = await import("../../jobs/mementos.js");
          await job.mementos(urls, { ...flags, ...hooks }).writeTo(output, flags);
        },
        { row: "memento" },
      ),
    );
}
