import type { Command } from "commander";
import type { CaptureOptions } from "../../jobs/capture/capture.js";
import { withStamping, withUploads } from "../evidence-flags.js";
import { examples, INPUTS, OUTPUT, type OutputFlags, withFlags } from "../flags.js";
import { perform } from "../perform.js";

export function capture(program: Command): void {
  const command = program
    .command("capture")
    .summary("download files, with a timestamped manifest and a mirror")
    .description(
      "Gives a row per URL: url, file, sha256, bytes, fetched_utc, status, mirror, warc, capture_id, archive, wayback. " +
        "Of a table from save, it takes the refused URLs.",
    )
    .argument("<inputs...>", INPUTS)
    .requiredOption("-d, --dir <folder>", "keep the files and their proof here")
    .option("--no-warc", "write no WARC")
    .option("--allow-html", "keep a web page that comes for a URL that ends like a file");
  withFlags(withUploads(withStamping(command)), "column", "carry", "userAgent", ...OUTPUT)
    .addHelpText(
      "after",
      examples(
        "capture https://stats.example/tables/custody.zip -d evidence",
        'capture saved.csv -d evidence --item custody-tables --meta "title=Custody tables"',
      ),
    )
    .action((inputs: string[], flags: CaptureOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output, say }) => {
          const job = await import("../../jobs/capture/capture.js");
          await job.capture(inputs, { ...flags, ...hooks, onPublic: say }).writeTo(output, flags);
        },
        { row: "URL", resumeHint: "Go on with the same command: finished files are kept." },
      ),
    );
}
