// The job that crawls one site, with the code of a local crawl. Its results go straight into the crawl's folder.

import { fileURLToPath } from "node:url";
import { crawlSite } from "../jobs/crawl/site.js";
import type { SiteJob } from "../jobs/crawl/site-job.js";
import { type PlainFailure, plainError } from "../model/failures.js";
import { addStats, type Stats } from "../run/progress.js";
import type { Bench } from "./kind.js";

const TELL_EVERY = 1000;

export interface Advance {
  stats: Stats;
  found: number;
}

/** A notice, or what was done since the last message. */
export type SiteMessage = string | Advance;

export function paths({ folder, plan }: SiteJob): string[] {
  const local = plan.archive.filter((address) => address.startsWith("file:"));
  return [folder, ...local.map((address) => fileURLToPath(address))];
}

/** Gives what was done after the last message, and any damage that was met in a local archive. */
export async function* work(job: SiteJob, { signal, limiter, tell }: Bench): AsyncGenerator<Advance | PlainFailure> {
  const damage: PlainFailure[] = [];
  let untold: Advance = { stats: {}, found: 0 };
  const timer = setInterval(() => {
    tell(untold);
    untold = { stats: {}, found: 0 };
  }, TELL_EVERY);
  // The worker's own --threads says how many cores it may use.
  const pace = { ...job.pace, threads: 1 };
  await crawlSite(
    { ...job, pace },
    {
      signal,
      limiter,
      onNotice: tell,
      onFailure: ({ input, error }) => damage.push({ input, error: plainError(error) }),
      onStats(stats, found) {
        addStats(untold.stats, stats);
        untold.found += found;
      },
    },
  ).finally(() => clearInterval(timer));
  yield* [untold, ...damage];
}
