import type { Command } from "commander";
import type { VerifyOptions } from "../../jobs/verify/verify.js";
import { withTrust } from "../evidence-flags.js";
import { examples, type OutputFlags, withFlags } from "../flags.js";
import { perform } from "../perform.js";
import { verificationText } from "../verification-text.js";

export function verify(program: Command): void {
  const command = program
    .command("verify")
    .summary("check a sealed folder's files and timestamp, offline")
    .description(
      "Exits 0 only if every digest holds, no file is unlisted and a trusted authority stamped the manifest.",
    )
    .argument("<folder>", "a folder from capture, seal or arccap");
  withTrust(command).option("--digests-only", "ask for no trusted stamp, as for a folder captured with --tsa none");
  withFlags(command, "quiet")
    .addHelpText("after", examples("verify evidence", "verify evidence --ca university-root.pem"))
    .action((folder: string, flags: VerifyOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks }) => {
          const job = await import("../../jobs/verify/verify.js");
          const found = await job.verify(folder, { ...flags, ...hooks });
          process.stdout.write(verificationText(folder, found, flags.digestsOnly));
          process.exitCode = found.ok ? 0 : 1;
        },
        { row: "file" },
      ),
    );
}
