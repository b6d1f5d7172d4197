import type { Command } from "commander";
import type { ScrapeOptions } from "../../jobs/scrape/scrape.js";
import {
  CLUSTER,
  examples,
  FIELDS,
  INPUTS,
  number,
  OUTPUT,
  type OutputFlags,
  queueOptions,
  READING,
  withFlags,
} from "../flags.js";
import { perform } from "../perform.js";

export function scrape(program: Command): void {
  const command = program
    .command("scrape")
    .summary("take fields from pages, by selector or as articles")
    .description(
      "Gives a row per page: url, date, read_from, status, the fields, error. " +
        "Breaks off, with exit code 4, where the selectors stop matching.",
    )
    .argument("<inputs...>", INPUTS)
    .option("--changes", "only rows that differ from their URL's previous capture")
    .option("--max-empty <n>", "break off after so many pages in a row with no match (default: 10)", number)
    .option("--keep-going", "never break off; write empty cells instead");
  withFlags(command, ...FIELDS, ...READING, ...CLUSTER, ...OUTPUT, "resume")
    .addHelpText(
      "after",
      examples(
        "scrape links.csv -f title=h1 -f author=.byline -f author=//address -o stories.csv --resume",
        "scrape links.csv --article -o articles.jsonl",
        "scrape nytimes.com --at 2020-11-04 --each article -f headline=h2 -f 'link=a::attr(href)'",
        "scrape example.org/terms --from 2015 --per month -f terms=main --changes",
      ),
    )
    .action((inputs: string[], { field = [], ...flags }: ScrapeOptions & OutputFlags & { field?: string[] }) =>
      perform(flags, async ({ hooks, output }) => {
        const job = await import("../../jobs/scrape/scrape.js");
        const { parseFields } = await import("../../jobs/scrape/plan.js");
        (await import("../../run/tuning.js")).tuneForTrees();
        const options = { ...flags, ...hooks, ...(await queueOptions(flags)), fields: parseFields(field) };
        await job.scrape(inputs, options).writeTo(output, flags);
      }),
    );
}
