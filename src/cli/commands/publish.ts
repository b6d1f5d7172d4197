import type { Command } from "commander";
import type { PublishOptions } from "../../jobs/publish.js";
import { withUploads } from "../evidence-flags.js";
import { examples, OUTPUT, type OutputFlags, withFlags } from "../flags.js";
import { perform } from "../perform.js";

export function publish(program: Command): void {
  const command = program
    .command("publish")
    .summary("upload a sealed folder")
    .description("Checks the folder's digests, sends what has not been sent yet, and gives capture's columns.")
    .argument("<folder>", "a folder from capture, seal or arccap")
    .option("--all", "also send files that merely lay in the folder when capture sealed it");
  withFlags(withUploads(command), "userAgent", ...OUTPUT)
    .addHelpText(
      "after",
      examples(
        'publish evidence --item custody-tables --meta "title=Custody tables"',
        'publish evidence --upload rmorie --reason "Custody table cited in chapter 3"',
      ),
    )
    .action((folder: string, flags: PublishOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output, say }) => {
          const job = await import("../../jobs/publish.js");
          await job.publish(folder, { ...flags, ...hooks, onPublic: say }).writeTo(output, flags);
        },
        { row: "file", resumeHint: "Go on with the same command: no file is sent twice." },
      ),
    );
}
