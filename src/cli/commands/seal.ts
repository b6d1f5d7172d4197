import type { Command } from "commander";
import type { SealOptions } from "../../jobs/seal.js";
import { withStamping } from "../evidence-flags.js";
import { examples, type OutputFlags, withFlags } from "../flags.js";
import { perform } from "../perform.js";
import { sealText } from "../verification-text.js";

export function seal(program: Command): void {
  const command = program
    .command("seal")
    .summary("timestamp a collection and its tables")
    .description(
      "Lists every file's SHA-256 in manifest.json, and has that stamped. An earlier proof moves to proofs/.",
    )
    .argument("<folder>", "a collection, or any folder of files");
  withFlags(withStamping(command), "timeout", "quiet")
    .addHelpText("after", examples("seal study", "seal study --tsa https://tsa.example/tsr --ca tsa-root.pem"))
    .action((folder: string, flags: SealOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks }) => {
          const job = await import("../../jobs/seal.js");
          const sealed = await job.seal(folder, { ...flags, ...hooks });
          if (!flags.quiet) process.stdout.write(sealText(folder, sealed));
        },
        { row: "file", resumeHint: "Nothing was lost. Run the same command again." },
      ),
    );
}
