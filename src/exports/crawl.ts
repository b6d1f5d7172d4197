import "../cluster/crawl-queue.js";

export { crawl } from "../jobs/crawl/crawl.js";
export type { CrawlOptions } from "../jobs/crawl/options.js";
export type { CrawlRow } from "../jobs/crawl/site-rows.js";
