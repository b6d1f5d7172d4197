import type { Command } from "commander";
import type { HarvestsOptions } from "../../jobs/harvests.js";
import { examples, OUTPUT, type OutputFlags, repeated, withFlags } from "../flags.js";
import { perform } from "../perform.js";
import { resumeFromStart } from "../resume-from-start.js";

export function harvests(program: Command): void {
  const command = program
    .command("harvests")
    .summary("list a Web Curator Tool's harvests and their files")
    .description(
      "Reads the tool's PostgreSQL database. Gives wct_target_id, wct_instance_id, harvest_start, name, warc.",
    )
    .option("--db <url>", "postgres://user@host/Dwct; PGPASSWORD and the other PG* variables apply")
    .option("--schema <name>", "the schema of the tool's tables (default: db_wct)")
    .option("--started <periods>", "periods in which a harvest started: 2010-09,2013-09", repeated)
    .option("--from <date>", "the first start")
    .option("--to <date>", "the last start, included whole")
    .option("--timezone <zone>", "the zone of the database's times and of these dates (default: UTC)")
    .option("--tag <text>", "text in an annotation, the subject or a group's name, in any letter case", repeated)
    .option("--target <id or name>", "only this target's harvests", repeated)
    .option("--state <states>", "such as endorsed,archived, or any (default: those with content)", repeated)
    .option("--store <folder>", "find each harvest's files here, and give a row for each", repeated);
  withFlags(command, ...OUTPUT)
    .addOption(resumeFromStart())
    .addHelpText(
      "after",
      examples(
        "harvests --db postgres://reader@db/Dwct --started 2010-09,2013-09 --timezone Europe/Amsterdam",
        "harvests --db postgres://reader@db/Dwct --tag elections --store /data/wct/store -o harvests.csv",
      ),
    )
    .action((flags: HarvestsOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output }) => {
          const job = await import("../../jobs/harvests.js");
          await job.harvests({ ...flags, ...hooks }).writeTo(output, flags);
        },
        { resumeHint: "" },
      ),
    );
}
