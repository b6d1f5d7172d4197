import type { Inputs } from "../../run/inputs/inputs.js";
import type { Rows } from "../../run/rows.js";
import { describeJob, writeRows } from "../entry.js";
import { BROWSER, CLUSTER, ENCODING, IGNORE_CASE, INPUTS, OUTPUT, READING } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { LinkRow, LinksOptions } from "./links.js";

export type { LinkRow, LinksOptions };

/** Gives a row for each link in each page. */
export function links(inputs: Inputs, options: LinksOptions = {}): Rows<LinkRow> {
  return stepRows("links", inputs, options, async () => (await import("./links.js")).links);
}

describeJob({
  name: "links",
  group: "Extract",
  summary: "list every link in some pages",
  description: "Gives a row per link: read_from, date, source, target, kind, tag, memento.",
  argument: ["<inputs...>", INPUTS],
  flags: {
    Options: [
      ["--kind <kind>", "anchor (a, link, area) or embed (images, scripts, frames…)"],
      ["--same-site", "only links that stay on their page's registrable domain"],
      ["--match <regex>", "only links whose target matches; if repeated, any of them", "repeated"],
      ["--match-text <regex>", "only links whose text matches; if repeated, any of them", "repeated"],
      IGNORE_CASE,
      ["--in <selector>", "only links inside the elements that this CSS or XPath matches", "repeated"],
      ["--element <names>", "only links of these elements, such as a, img or iframe", "repeated"],
      ["--unique", "each target once, whatever its fragment, scheme or www."],
      ["--text", "add each link's text"],
      ENCODING,
    ],
  },
  sharedFlags: [...READING, "via", ...BROWSER, "assets", ...CLUSTER, ...OUTPUT, "resume"],
  examples: [
    "links example.org --from 2020-10 --to 2020-12 --same-site --unique --match /2020/",
    "links example.org --in main --element a --match-text 'annual report' -i",
    "links harvests/ -o links.parquet --resume",
    "links https://data.example.org/crawl/00001.warc.gz -o links.csv",
    "links harvests/ --queue redis://head -o links.parquet --resume",
  ],
  row: "link",
  work: new URL("./work.js", import.meta.url),
  step: { job: links },
  run: writeRows(links),
});
