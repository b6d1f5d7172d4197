import pLimit from "p-limit";
import { repairCollection } from "../../collection/open-catalog.js";
import { UnavailableError } from "../../model/errors.js";
import { siteOf } from "../../model/sites.js";
import { onAbort } from "../../net/waiting.js";
import type { Report } from "../../run/report.js";
import { type CrawlRecord, type Wanted, writeRecord } from "./crawl-record.js";
import type { CrawlOptions } from "./options.js";
import type { Pace } from "./plan.js";
import { crawlSiteWith } from "./site.js";
import type { SiteJob, Start } from "./site-job.js";
import { openSiteQueue, type SiteQueue } from "./site-queue.js";
import { type GivenStarts, land } from "./starts.js";
import { openTools, type SiteHooks, type Tools } from "./tools.js";

const SITES_AT_ONCE = 16;

/** One call of `crawl`, with its options checked. */
export interface Run extends Wanted {
  folder: string;
  pace: Pace;
  options: CrawlOptions;
  inputs: GivenStarts;
  report: Report;
}

export function bySite(starts: Start[]): Map<string, Start[]> {
  const sites = new Map<string, Start[]>();
  for (const start of starts) {
    const site = siteOf(start.url);
    if (!sites.get(site)?.push(start)) sites.set(site, [start]);
  }
  // Where two starts are one page or one host, the first counts, and that should be one that answered.
  for (const own of sites.values()) own.sort((a, b) => Number(Boolean(a.failure)) - Number(Boolean(b.failure)));
  return sites;
}

/** Waits for all the work. A site that is down doesn't hold up the others, but any other fault does. */
async function untilAllEnd<T>(works: Promise<T>[], stop: AbortController): Promise<T[]> {
  const failed = (error: unknown): void => void (error instanceof UnavailableError || stop.abort(error));
  await Promise.all(works.map((work) => work.catch(failed)));
  stop.signal.throwIfAborted();
  return Promise.all(works);
}

/** Starts are grouped by where they lead, so that two names of one site give one crawl. */
async function landStarts(run: Run, record: CrawlRecord, tools: Tools, stop: AbortController): Promise<void> {
  const limit = pLimit(SITES_AT_ONCE);
  const landed = new Map(record.starts.map((start) => [start.given, start]));
  const order = new Set([...landed.keys(), ...run.inputs.starts.map(({ given }) => given)]);
  const due = run.inputs.starts.filter(({ given }) => !landed.has(given) || landed.get(given)?.failure?.passing);
  const context = { ...run, ...tools, began: record.began };
  await untilAllEnd(
    due.map((start) => limit(async () => landed.set(start.given, await land(start, context)))),
    stop,
  );
  record.starts = [...order].map((given) => landed.get(given) as Start);
}

function hooksOf({ options, report }: Run, signal: AbortSignal): SiteHooks {
  let totalInputs = 0;
  return {
    signal,
    onNotice: options.onNotice,
    onFailure: report.fail,
    onStats(stats, found) {
      totalInputs += found;
      report.count(stats);
      report.expect({ totalInputs });
    },
  };
}

/** Follows the starts' redirects if that is due, and crawls every site. False if one had to be given up. */
export async function fetchAll(run: Run, record: CrawlRecord, again: boolean): Promise<boolean> {
  const { folder, plan, pace, options, report } = run;
  const stop = new AbortController();
  const hooks = hooksOf(run, stop.signal);
  const stopListening = onAbort(options.signal, () => stop.abort(options.signal?.reason));
  let queue: SiteQueue | undefined;

  async function withTools(tools: Tools): Promise<boolean[]> {
    if (again || record.starts.length === 0) {
      await landStarts(run, record, tools, stop);
      if (again) record.round++;
      await writeRecord(folder, record);
    }
    const limit = pLimit(SITES_AT_ONCE);
    const crawlOne = (job: SiteJob): Promise<boolean> =>
      queue?.crawlOne(job, hooks) ?? limit(crawlSiteWith, job, tools).then(() => true);
    const shared = { folder, plan, pace, began: record.began, round: record.round };
    return untilAllEnd(
      Array.from(bySite(record.starts), ([site, starts]) => crawlOne({ ...shared, site, starts })),
      stop,
    );
  }

  try {
    if (options.queue !== undefined) {
      const onWorkers = (workers: number): void => report.expect({ workers });
      queue = await openSiteQueue(options.queue, {
        folder,
        signal: stop.signal,
        onNotice: options.onNotice,
        onWorkers,
      });
    }
    const tools = await openTools(run, { ...hooks, limiter: queue?.limiter }, run.inputs.logins);
    const ended = await withTools(tools).finally(tools.close);
    // A worker that was killed may have left a WARC open.
    await repairCollection(folder);
    return !ended.includes(false);
  } finally {
    stopListening();
    await queue?.close();
  }
}
