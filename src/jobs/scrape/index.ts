import { UsageError } from "../../model/errors.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Rows } from "../../run/rows.js";
import { type CommandOptions, describeJob } from "../entry.js";
import { BROWSER, CLUSTER, CONTAINING, FIELDS, INPUTS, OUTPUT, READING } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { ARTICLE_FIELDS, Fields } from "./plan.js";
import type { ScrapeOptions, ScrapeRow } from "./scrape.js";

export type { Fields, ScrapeOptions, ScrapeRow };

/** Only the pages know the names of a table's columns. */
type TableCells<Table> = [Table] extends [undefined] ? unknown : Record<string, string | null>;

/**
 * Gives the fields of each page. A page that can't be read is a row with `error`.
 * Throws a `SelectorsStoppedError` where the pages stop matching.
 */
export function scrape<
  F extends Fields = Fields,
  Article extends boolean = false,
  Table extends string | undefined = undefined,
>(
  inputs: Inputs,
  options: ScrapeOptions<F, Article, Table>,
): Rows<ScrapeRow<keyof F | (Article extends true ? (typeof ARTICLE_FIELDS)[number] : never)> & TableCells<Table>> {
  return stepRows("scrape", inputs, options, async () => (await import("./scrape.js")).scrape<never>);
}

describeJob({
  name: "scrape",
  group: "Extract",
  summary: "take fields from pages, by selector or as articles",
  description:
    "Gives a row per page: url, date, read_from, status, the fields, error. " +
    "Breaks off, with exit code 4, where the selectors stop matching.",
  argument: ["[inputs...]", `${INPUTS}; or none, with a recipe that names its pages`],
  flags: {
    Options: [
      CONTAINING,
      ["--table <selector>", "a row per body row of this table; its headers name the columns"],
      ["--panel", "a row for every input and period, with the columns input and period"],
      ["--changes", "only rows that differ from their URL's previous capture"],
      ["--diff", "with --changes: add the sentences added and removed, and the similarity"],
      ["--mime <types>", "of what an archive lists, only these types, such as text/html", "repeated"],
      ["--unique", "each capture once, however many inputs lead to it"],
      ["--max-empty <n>", "break off after so many pages in a row with no match (default: 10)", "number"],
      ["--keep-going", "never break off; write empty cells instead"],
      ["-i, --ignore-case", "changes nothing, since --via always matches in any letter case"],
    ],
  },
  sharedFlags: [...FIELDS, ...READING, "via", ...BROWSER, "assets", ...CLUSTER, ...OUTPUT, "resume"],
  examples: [
    "scrape links.csv -f title=h1 -f author=.byline -f author=//address -o stories.csv --resume",
    "scrape links.csv --article -o articles.jsonl",
    "scrape example.org --at 2020-11-04 --each article -f headline=h2 -f link=h2::link",
    "scrape example.org/results --from 2016 --per year --table '#results' -f title=h1",
    "scrape example.org/terms --from 2015 --per month -f terms=main --changes --diff",
    "scrape orgs.csv --from 2012 --to 2021 --per year --panel --via privacy --carry name -f text=main",
  ],
  work: new URL("./work.js", import.meta.url),
  tuning: "trees",
  step: { job: scrape },
  run: async (
    inputs: string[],
    { field = [], ...options }: CommandOptions<ScrapeOptions & { field?: string[] }>,
    { output },
  ) => {
    if (inputs.length === 0 && options.recipe === undefined) {
      throw new UsageError("Name the pages to scrape: URLs, files, folders or tables. See backtrawl scrape --help.");
    }
    await scrape(inputs, { ...options, fields: (await import("./plan.js")).parseFields(field) }).writeTo(
      output,
      options,
    );
  },
});
