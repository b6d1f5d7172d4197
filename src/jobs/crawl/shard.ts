import { UsageError } from "../../model/errors.js";
import { siteOf } from "../../model/sites.js";
import { isPublicAddress } from "../../net/privacy.js";
import type { CrawlOptions } from "./options.js";
import type { CrawlPlan } from "./plan.js";
import type { GivenStarts } from "./starts.js";

/** One shard's starts and rate. The sites are sorted and dealt out in turn, so the order of the inputs doesn't matter. */
export async function shareOf(
  all: GivenStarts,
  options: CrawlOptions,
  { archive }: CrawlPlan,
): Promise<{ inputs: GivenStarts; options: CrawlOptions }> {
  if (options.shard === undefined) return { inputs: all, options };
  const [number = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(options.shard)?.slice(1).map(Number) ?? [];
  if (number < 1 || number > count) throw new UsageError(`--shard must read K/N, with K from 1 to N, as in 2/8.`);
  const sites = [...new Set(all.starts.map(({ given }) => siteOf(given)))].sort();
  const own = new Set(sites.filter((_, index) => index % count === number - 1));
  const starts = all.starts.filter(({ given }) => own.has(siteOf(given)));
  const isPublic = (await Promise.all(archive.map(isPublicAddress))).includes(true);
  const whole = options.rate ?? (isPublic ? 480 : undefined);
  return {
    inputs: { ...all, starts, unusable: number === 1 ? all.unusable : [] },
    options: { ...options, rate: whole && whole / count },
  };
}
