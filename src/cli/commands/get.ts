import type { Command } from "commander";
import type { GetOptions } from "../../jobs/get/plan.js";
import { isoDate } from "../../model/dates.js";
import { ArchiveDownError, BacktrawlError } from "../../model/errors.js";
import { examples, number, type OutputFlags, withFlags } from "../flags.js";
import { perform } from "../perform.js";

/** There is nothing to resume, so an archive that is down is a failure like any other. */
function asFinal(error: unknown): never {
  throw error instanceof ArchiveDownError ? new BacktrawlError(error.message, { cause: error }) : error;
}

export function get(program: Command): void {
  const command = program
    .command("get")
    .summary("download one page or file, from wherever it still is")
    .description("Gives one body: from the source, else the mirrors, the archive and, with --sha256, the collection.")
    .argument("<url>", "a URL, or a memento's address")
    .option("-o, --output <file>", "write here, once the body is whole (default: stdout)")
    .option("--sha256 <hex>", "take only a copy with this digest")
    .option("--mirror <urls...>", "other addresses of the same file")
    .option("--timeout <seconds>", "how long a server may stay silent (default: 30; an archive, 120)", number);
  withFlags(command, "at", "within", "archive", "mode", "collection", "rate", "userAgent", "force", "quiet")
    .addHelpText(
      "after",
      examples(
        "get https://example.org/report.pdf -o report.pdf",
        "get example.org --at 2009-06 -o front.html",
        "get https://example.org/a.zip --sha256 9f86d0… --mirror https://mirror.example/a.zip -o a.zip",
      ),
    )
    .action((url: string, flags: GetOptions & OutputFlags) =>
      perform(
        flags,
        async ({ hooks, output }) => {
          const job = await import("../../jobs/get/get.js");
          const download = job.get(url, { ...flags, ...hooks });
          const found = await download.writeTo(output, flags).catch(asFinal);
          hooks.onNotice(
            found.readFrom === "live"
              ? `Read live from ${new URL(found.url).host}.`
              : `Read from ${found.readFrom}, captured ${isoDate(found.date)}.`,
          );
        },
        { row: "file", resumeHint: "" },
      ),
    );
}
