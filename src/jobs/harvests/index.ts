import type { Rows } from "../../run/rows.js";
import { type CommandOptions, describeJob, lazyRows } from "../entry.js";
import { OUTPUT } from "../flags.js";
import type { HarvestRow, HarvestsOptions } from "./harvests.js";

export type { HarvestRow, HarvestsOptions };

/** Lists harvests from a Web Curator Tool database, and their files. One whose files are missing is a failure. */
export function harvests(options: HarvestsOptions = {}): Rows<HarvestRow> {
  return lazyRows(async () => (await import("./harvests.js")).harvests(options));
}

describeJob({
  name: "harvests",
  group: "Extract",
  summary: "list a Web Curator Tool's harvests and their files",
  description: "Reads the tool's PostgreSQL database. Gives wct_target_id, wct_instance_id, harvest_start, name, warc.",
  flags: {
    Options: [
      ["--db <url>", "postgres://user@host/Dwct; PGPASSWORD and the other PG* variables apply"],
      ["--schema <name>", "the schema of the tool's tables (default: db_wct)"],
      ["--started <periods>", "periods in which a harvest started: 2010-09,2013-09", "repeated"],
      ["--from <date>", "the first start"],
      ["--to <date>", "the last start, included whole"],
      ["--timezone <zone>", "the zone of the database's times and of these dates (default: UTC)"],
      ["--tag <text>", "text in an annotation, the subject or a group's name, in any letter case", "repeated"],
      ["--target <id or name>", "only this target's harvests", "repeated"],
      ["--state <states>", "such as endorsed,archived, or any (default: those with content)", "repeated"],
      ["--store <folder>", "find each harvest's files here, and give a row for each", "repeated"],
    ],
  },
  sharedFlags: [...OUTPUT, "restart"],
  examples: [
    "harvests --db postgres://reader@db/Dwct --started 2010-09,2013-09 --timezone Europe/Amsterdam",
    "harvests --db postgres://reader@db/Dwct --tag elections --store /data/wct/store -o harvests.csv",
  ],
  resumeHint: "",
  run: (_, options: CommandOptions<HarvestsOptions>, { output }) => harvests(options).writeTo(output, options),
});
