import type { Command } from "commander";
import type { WorkerOptions } from "../../cluster/worker.js";
import { examples, number, repeated } from "../flags.js";
import { perform } from "../perform.js";

export function worker(program: Command): void {
  program
    .command("worker")
    .summary("do the work of runs that have --queue")
    .description(
      "Takes jobs from links, scrape and crawl until it is stopped. " +
        "It must have their files under the same paths, and the same version.",
    )
    .requiredOption("--queue <address>", "redis://host:port; a password may be in BACKTRAWL_QUEUE_PASSWORD")
    .option("--root <folder>", "refuse paths outside these folders (default: the working folder)", repeated)
    .option("--threads <n>", "jobs at once (default: one per core)", number)
    .option("-q, --quiet", "show nothing but what stops it")
    .addHelpText(
      "after",
      examples("worker --queue redis://head", "worker --queue redis://head --root /archive --root /scratch/study"),
    )
    .action((flags: WorkerOptions & { quiet?: boolean }) =>
      perform(flags, async ({ hooks }) => (await import("../../cluster/worker.js")).worker({ ...flags, ...hooks })),
    );
}
