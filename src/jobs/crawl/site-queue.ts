import { UsageError } from "../../model/errors.js";
import type { RateLimiter } from "../../net/rate-limiter.js";
import type { Queue } from "../../run/queue.js";
import type { SiteJob } from "./site-job.js";
import type { SiteHooks } from "./tools.js";

/** A crawl's way to workers on other machines. */
export interface SiteQueue {
  /** The rate limit that the workers keep to. */
  limiter: RateLimiter;
  /** Has a worker run `crawlSite`. False if the site crashed every worker that took it, which `hooks` is told. */
  crawlOne(job: SiteJob, hooks: SiteHooks): Promise<boolean>;
  close(): Promise<void>;
}

type OpenSiteQueue = (address: string, hooks: Parameters<Queue>[0]) => Promise<SiteQueue>;

let opener: OpenSiteQueue | undefined;

/** Jobs lie below the cluster and can't import it, so it makes itself known. */
export function openSiteQueuesWith(open: OpenSiteQueue): void {
  opener = open;
}

export const openSiteQueue: OpenSiteQueue = (address, hooks) => {
  if (!opener) throw new UsageError('To give a queue by its address, import crawl from "backtrawl".');
  return opener(address, hooks);
};
