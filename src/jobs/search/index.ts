import type { FrequencyRow } from "../../formats/charts/frequencies-svg.js";
import type { By } from "../../model/periods.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Rows } from "../../run/rows.js";
import { describeJob, writeRows } from "../entry.js";
import { BROWSER, CLUSTER, ENCODING, IGNORE_CASE, INPUTS, OUTPUT, READING } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { FrequencyRows } from "./frequencies.js";
import type { HitRow, SearchOptions } from "./search.js";

export type { FrequencyRow, HitRow, SearchOptions };

/** Counts each term's hits, and all pages and words, in each period. */
export function search(inputs: Inputs, options: SearchOptions & { by: By }): FrequencyRows;
/** Gives a row for each hit in the visible text of HTML, PDF and plain text. */
export function search(inputs: Inputs, options: SearchOptions & { by?: undefined }): Rows<HitRow>;
export function search(inputs: Inputs, options: SearchOptions): Rows<HitRow | FrequencyRow>;
export function search(inputs: Inputs, options: SearchOptions): Rows<HitRow | FrequencyRow> {
  return stepRows<HitRow | FrequencyRow, SearchOptions>("search", inputs, options ?? {}, async () =>
    options?.by === undefined ? (await import("./search.js")).passages : (await import("./frequencies.js")).frequencies,
  );
}

describeJob({
  name: "search",
  group: "Extract",
  summary: "find words in pages, or count them over time",
  description:
    "Gives a row per hit in the visible text of HTML, PDF and plain text: url, date, read_from, term, before, match, after. " +
    "With --by: period, term, hits, pages, all_pages, all_words, or a chart for -o with .svg or .html.",
  argument: ["<inputs...>", INPUTS],
  flags: {
    Options: [
      ["-e, --term <term>", "a whole word or phrase, in any letter case; * is the rest of a word", "repeated"],
      ["--regex", "the terms are regular expressions"],
      IGNORE_CASE,
      ["--context <characters>", "how much text to give on each side of a hit (default: 60)", "number"],
      ["--article", "look only in each page's main text"],
      ["--by <period>", "count the hits by day, week, month, quarter or year"],
      ENCODING,
    ],
  },
  sharedFlags: [...READING, "via", ...BROWSER, "assets", ...CLUSTER, ...OUTPUT, "resume"],
  examples: [
    "search harvests/ -e 'climate change' -e 'global warm*' -o passages.csv --resume",
    "search harvests/ -e 'climate change' --by year -o climate.svg --resume",
    "search example.org --from 2010 --per month --regex -e 'CO2|carbon (tax|price)' -i",
  ],
  rowFor: ({ by }: SearchOptions) => (by === undefined ? "hit" : "row"),
  work: new URL("./work.js", import.meta.url),
  tuning: "bytes",
  step: { job: search },
  run: writeRows((inputs: Inputs, options: SearchOptions) => search(inputs, options)),
});
