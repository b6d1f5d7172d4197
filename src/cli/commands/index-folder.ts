import type { Command } from "commander";
import { examples, OUTPUT, type OutputFlags, withFlags } from "../flags.js";
import { perform } from "../perform.js";

export function index(program: Command): void {
  const command = program
    .command("index")
    .summary("index a folder of WARC, ARC and WACZ files")
    .description(
      "Writes a CDXJ index for each archive file into the folder's indexes/, and lists file, captures, index.",
    )
    .argument("<folder>", "a collection, or any folder of archive files");
  withFlags(command, ...OUTPUT)
    .addHelpText("after", examples("index my-collection"))
    .action((folder: string, flags: OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output }) => {
          const job = await import("../../jobs/index-folder.js");
          await job.index(folder, hooks).writeTo(output, flags);
        },
        { row: "file" },
      ),
    );
}
