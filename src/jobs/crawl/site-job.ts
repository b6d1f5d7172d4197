import type { Outcome } from "./outcome.js";
import type { CrawlPlan, Pace } from "./plan.js";

/** A start URL, after its redirects. */
export interface Start {
  /** As the user gave it, without a password. */
  given: string;
  url: string;
  /** What its scope counts from. */
  folder: string;
  /** The page that linked or redirected here, for the address guard. */
  linkedFrom?: string;
  /** Set when it gave no page. */
  failure?: Outcome;
}

/** One site's crawl, as JSON. Any machine that can reach the folder may run it, and run it again to resume it. */
export interface SiteJob {
  /** The crawl's folder, absolute. */
  folder: string;
  /** A registrable domain, or a host that has none. */
  site: string;
  starts: Start[];
  plan: CrawlPlan;
  pace: Pace;
  /** When the crawl first began, in milliseconds. */
  began: number;
  /** Goes up each time that passing failures are to be asked for again. */
  round: number;
}
