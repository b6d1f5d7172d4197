// The fetching of one run: its starts' redirects, and then each site, in this process or on a queue's workers.
import pLimit from "p-limit";
import { repairCollection } from "../../collection/open-catalog.js";
import { UnavailableError } from "../../model/errors.js";
import { type PlainFailure, reviveError } from "../../model/failures.js";
import { keyedSemaphore, onAbort } from "../../net/waiting.js";
import type { Report } from "../../run/progress.js";
import type { Coordinator } from "../../run/queue/coordinator.js";
import { openQueue } from "../../run/queue/open.js";
import { CrashedError } from "../../run/queue/task.js";
import { type CrawlContext, type CrawlHooks, openContext } from "./context.js";
import { startGroups, withoutOverlaps } from "./dates.js";
import { type CrawlIdentity, type CrawlRecord, writeRecord } from "./folder.js";
import type { CrawlOptions } from "./options.js";
import type { CrawlSettings } from "./plan.js";
import { crawlSite, type SiteProgress } from "./site.js";
import type { SiteJob, Start } from "./site-job.js";
import { followStart, type GivenStarts } from "./starts.js";

const SITES_AT_ONCE = 16;

/** One call of `crawl`, with its options checked. */
export interface CrawlRun extends CrawlIdentity {
  folder: string;
  settings: CrawlSettings;
  options: CrawlOptions;
  inputs: GivenStarts;
  report: Report;
  isResumed: boolean;
}

/** Waits for all the work. A site that is down doesn't hold up the others, but any other fault does. */
async function untilAllEnd<T>(works: Promise<T>[], stop: AbortController): Promise<T[]> {
  const failed = (error: unknown): void => void (error instanceof UnavailableError || stop.abort(error));
  await Promise.all(works.map((work) => work.catch(failed)));
  stop.signal.throwIfAborted();
  return Promise.all(works);
}

/** Starts are grouped by where they lead, so that two names of one site give one crawl. */
async function followStarts(
  run: CrawlRun,
  record: CrawlRecord,
  context: CrawlContext,
  stop: AbortController,
  again: boolean,
): Promise<void> {
  const limit = pLimit(SITES_AT_ONCE);
  const followed = new Map(record.starts.map((start) => [start.given, start]));
  const order = new Set([...followed.keys(), ...run.inputs.starts.map(({ given }) => given)]);
  const due = run.inputs.starts.filter(({ given }) => {
    const start = followed.get(given);
    return !start || start.isStandIn || (again && start.failure?.passing);
  });
  const lock = keyedSemaphore();
  await untilAllEnd(
    due.map((start) => limit(async () => followed.set(start.given, await followStart(start, run.plan, context, lock)))),
    stop,
  );
  // A start that is not noted is asked for again by the next run.
  const walls = due.flatMap(({ given }) => followed.get(given)?.failure?.wall ?? []);
  await context.logins?.judge(walls, { isLenient: run.isResumed, isLast: true, signal: context.signal });
  record.starts = withoutOverlaps(
    [...order].map((given) => followed.get(given) as Start),
    run.plan,
  );
}

function hooksOf({ options, report }: CrawlRun, signal: AbortSignal): CrawlHooks {
  let totalInputs = 0;
  return {
    signal,
    onNotice: options.onNotice,
    onFailure: report.fail,
    onOpen: options.watcher?.opened,
    onStats(stats, found) {
      totalInputs += found;
      report.count(stats);
      report.expect({ totalInputs });
    },
  };
}

/** Has a worker crawl the site. False if it crashed every worker that took it, which is reported. */
async function crawlOnQueue(queue: Coordinator, job: SiteJob, hooks: CrawlHooks): Promise<boolean> {
  const { signal, onNotice, onStats, onFailure } = hooks;
  function hear(message: unknown): void {
    const item = message as string | SiteProgress | PlainFailure;
    if (typeof item === "string") onNotice?.(item);
    else if ("stats" in item) onStats?.(item.stats, item.found);
    else onFailure?.({ input: item.input, error: reviveError(item.error) });
  }
  try {
    for (const item of await queue.submit({ job: "crawl", task: "own" }, job, { signal, onMessage: hear })) hear(item);
    return true;
  } catch (cause) {
    if (!(cause instanceof CrashedError)) throw cause;
    const error = new CrashedError(
      `Its crawl crashed every worker that took it, and is unfinished (${cause.message}).`,
    );
    onFailure?.({ input: job.starts[0]?.given ?? job.site, error });
    return false;
  }
}

/** Follows the starts' redirects if that is due, and crawls every site. False if one had to be given up. */
export async function fetchAll(run: CrawlRun, record: CrawlRecord, again: boolean): Promise<boolean> {
  const { folder, plan, settings, options, report } = run;
  const stop = new AbortController();
  const hooks = hooksOf(run, stop.signal);
  const stopListening = onAbort(options.signal, () => stop.abort(options.signal?.reason));
  let queue: Coordinator | undefined;

  async function withContext(context: CrawlContext): Promise<boolean[]> {
    if (plan.render && !queue) await context.reader.prepareBrowser();
    if (again || record.starts.length === 0 || record.starts.some(({ isStandIn }) => isStandIn)) {
      await followStarts(run, record, context, stop, again);
      if (again) record.round++;
      await writeRecord(folder, record);
    }
    const limit = pLimit(SITES_AT_ONCE);
    const crawlOne = (job: SiteJob): Promise<boolean> =>
      queue ? crawlOnQueue(queue, job, hooks) : limit(crawlSite, job, context).then(() => true);
    const shared = { folder, settings, began: record.began, round: record.round, isResumed: run.isResumed };
    return untilAllEnd(
      startGroups(record.starts, plan).map((group) => crawlOne({ ...shared, ...group })),
      stop,
    );
  }

  try {
    queue = await openQueue({ ...options, queueFolder: folder }, report, stop.signal);
    const context = await openContext(
      { ...run, began: record.began },
      { ...hooks, limiter: queue?.limiter },
      run.inputs.credentials,
    );
    const ended = await withContext(context).finally(context.close);
    // A worker that was killed may have left a WARC open.
    await repairCollection(folder);
    return !ended.includes(false);
  } finally {
    stopListening();
    await queue?.close();
  }
}
