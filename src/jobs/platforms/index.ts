import type { Inputs } from "../../run/inputs/inputs.js";
import { describeJob, writeRows } from "../entry.js";
import { INPUTS, LINK_COUNTS, OUTPUT, READING } from "../flags.js";
import { stepRows } from "../study/step-rows.js";
import type { PlatformRow, PlatformRows, PlatformsOptions } from "./platforms.js";

export type { PlatformRow, PlatformsOptions };

/** Counts the links to social media. Takes links tables, and any input that `links` takes. */
export function platforms(inputs: Inputs, options: PlatformsOptions = {}): PlatformRows {
  return stepRows("platforms", inputs, options, async () => (await import("./platforms.js")).platforms);
}

describeJob({
  name: "platforms",
  group: "Extract",
  summary: "count the links to social media",
  description: "Gives period, platform, links, pages, sites, share. -o with .svg or .html draws the shares.",
  argument: ["<inputs...>", `links tables, or what links reads: ${INPUTS}`],
  flags: {
    Options: [
      ...LINK_COUNTS,
      ["--accounts", "a row per account, apart from share buttons and widgets"],
      ["--list <file>", "a table of platform and host, instead of the built-in list"],
    ],
  },
  sharedFlags: [...READING.filter((name) => name !== "carry"), ...OUTPUT, "restart"],
  examples: ["platforms links.parquet --by year -o platforms.svg", "platforms harvests.csv --accounts -o accounts.csv"],
  resumeHint: "",
  step: { job: platforms },
  run: writeRows(platforms),
});
