import type { Inputs } from "../../run/inputs/inputs.js";
import type { Rows } from "../../run/rows.js";
import { describeJob, writeRows } from "../entry.js";
import { IGNORE_CASE, LISTING, OUTPUT } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { MementoRow, MementosOptions } from "./mementos.js";

export type { MementoRow, MementosOptions };

/** Lists what an archive holds of each URL: by default, its first good capture of each day. */
export function mementos(urls: Inputs, options: MementosOptions = {}): Rows<MementoRow> {
  return stepRows("mementos", urls, options, async () => (await import("./mementos.js")).mementos);
}

describeJob({
  name: "mementos",
  group: "Find",
  summary: "list what an archive holds of some URLs",
  description: "Lists each URL's first good capture of each day: url, date, status, mime, digest, memento.",
  argument: ["<urls...>", "URLs, tables of them, or - for a pipe; a WARC file or folder lists its own captures"],
  flags: {
    Options: [
      ["--status <statuses>", "such as 404 or 3xx, or any (default: 2xx, revisits included)", "repeated"],
      ["--mime <types>", "such as text/html or image/*", "repeated"],
      ["--match <regex>", "only URLs that match; if repeated, any of them", "repeated"],
      IGNORE_CASE,
      ["--limit <n>", "at most so many rows for each input", "number"],
      ["--changed", "leave out a capture with the same content as the one before it"],
    ],
  },
  sharedFlags: [...LISTING, "per", "pick", ...OUTPUT, "resume"],
  examples: [
    "mementos example.org --from 2020-10 --to 2020-12",
    "mementos epa.gov/climatechange/ --scope prefix --per year --mime text/html -o pages.csv",
    "mementos 'example.org/*' --match 'privacy|datenschutz' -i --per year --limit 20",
  ],
  row: "memento",
  step: { job: mementos },
  run: writeRows(mementos),
});
