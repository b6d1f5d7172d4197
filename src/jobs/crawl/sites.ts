import { resolve } from "node:path";
import pLimit from "p-limit";
import { BacktrawlError, UnavailableError, UsageError } from "../../model/errors.js";
import { siteOf } from "../../model/sites.js";
import { onAbort } from "../../net/waiting.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Report } from "../../run/report.js";
import { withRecipe } from "../scrape/recipe.js";
import { type CrawlRecord, claimFolder, newRecord, readRecord, type Wanted, writeRecord } from "./crawl-record.js";
import type { CrawlOptions } from "./options.js";
import { crawlPlanOf, type Pace, paceOf } from "./plan.js";
import { shareOf } from "./shard.js";
import { crawlSiteWith } from "./site.js";
import type { SiteJob, Start } from "./site-job.js";
import { type GivenStarts, givenStarts, land } from "./starts.js";
import { type Crawled, hasTables, type Totals, writeTables } from "./tables.js";
import { openTools, type SiteHooks, type Tools } from "./tools.js";

const SITES_AT_ONCE = 16;

/** Has a site crawled elsewhere, by `crawlSite`. It is called for all sites at once, and again when a crawl resumes. */
export type CrawlOne = (job: SiteJob, hooks: SiteHooks) => Promise<void>;

interface Run extends Wanted {
  folder: string;
  pace: Pace;
  options: CrawlOptions;
  inputs: GivenStarts;
  report: Report;
  crawlOne: CrawlOne | undefined;
}

function bySite(starts: Start[]): Map<string, Start[]> {
  const sites = new Map<string, Start[]>();
  for (const start of starts) {
    const site = siteOf(start.url);
    if (!sites.get(site)?.push(start)) sites.set(site, [start]);
  }
  // Where two starts are one page or one host, the first counts, and that should be one that answered.
  for (const own of sites.values()) own.sort((a, b) => Number(Boolean(a.failure)) - Number(Boolean(b.failure)));
  return sites;
}

/** A crawl that reached no start at all, as when the network was down, is tried again unasked. */
function asksAgain({ starts, totals }: CrawlRecord, retry: boolean | undefined): boolean {
  if (starts.length > 0 && starts.every(({ failure }) => failure?.passing)) return true;
  return Boolean(retry) && totals?.passing !== 0;
}

/** Waits for all the work. A site that is down doesn't hold up the others, but any other fault does. */
async function untilAllEnd(works: Promise<unknown>[], stop: AbortController): Promise<void> {
  let outage: unknown;
  const failed = (error: unknown): void => {
    if (error instanceof UnavailableError) outage ??= error;
    else stop.abort(error);
  };
  await Promise.all(works.map((work) => work.catch(failed)));
  stop.signal.throwIfAborted();
  if (outage) throw outage;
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

async function fetchAll(run: Run, record: CrawlRecord, again: boolean): Promise<void> {
  const { folder, plan, pace, options, report, crawlOne } = run;
  const stop = new AbortController();
  let totalInputs = 0;
  const hooks: SiteHooks = {
    signal: stop.signal,
    onNotice: options.onNotice,
    onFailure: report.fail,
    onTally(tally, found) {
      totalInputs += found;
      report.count(tally);
      report.expect({ totalInputs });
    },
  };
  const tools = await openTools(run, hooks, run.inputs.logins);
  let stopListening: (() => void) | undefined;
  try {
    stopListening = onAbort(options.signal, () => stop.abort(options.signal?.reason));
    if (again || record.starts.length === 0) {
      await landStarts(run, record, tools, stop);
      if (again) record.round++;
      await writeRecord(folder, record);
    }
    const { began, round } = record;
    const jobs = Array.from(bySite(record.starts), ([site, starts]) => ({
      folder,
      site,
      starts,
      plan,
      pace,
      began,
      round,
    }));
    const limit = pLimit(SITES_AT_ONCE);
    await untilAllEnd(
      jobs.map((job) => (crawlOne ? crawlOne(job, hooks) : limit(crawlSiteWith, job, tools))),
      stop,
    );
  } finally {
    stopListening?.();
    await tools.close();
  }
}

function tellTotals({ options, plan, report }: Run, totals: Totals): void {
  const figure = (count: number): string => count.toLocaleString("en");
  const counts = [
    `pages.csv: ${figure(totals.pages)}`,
    totals.errors > 0 && `with an error: ${figure(totals.errors)}`,
    plan.nearDuplicates && `near duplicates: ${figure(totals.duplicates)}`,
    plan.field && `extracted.csv: ${figure(totals.extracted)}`,
  ];
  options.onNotice?.(
    `Rows in ${options.dir} — ${counts.filter(Boolean).join("; ")}. skipped.csv lists the URLs left out.`,
  );
  if (totals.passing > 0) {
    options.onNotice?.(
      `${figure(totals.passing)} failed for a reason that may pass. Add --retry to ask for them again.`,
    );
  }
  report.count({ skipped: totals.skipped });
}

const crawledIn = ({ folder, plan }: Run, { starts }: CrawlRecord): Crawled => ({
  folder,
  plan,
  sites: [...bySite(starts).keys()],
});

async function crawlClaimed(run: Run): Promise<CrawlRecord> {
  const { folder, options, given, plan } = run;
  const record = readRecord(options.dir, run) ?? newRecord({ given, plan });
  const again = asksAgain(record, options.retry);
  const write = (): Promise<Totals> => writeTables(crawledIn(run, record), options.exact ?? false);
  record.totals = undefined;
  await writeRecord(folder, record);
  try {
    await fetchAll(run, record, again);
  } catch (error) {
    // On a full disk this fails too, and the first fault is the one to tell.
    await write().then(
      (totals) => tellTotals(run, totals),
      () => {},
    );
    throw error;
  }
  record.totals = await write();
  await writeRecord(folder, record);
  return record;
}

/** Crawls each start's site into the folder, here or through `crawlOne`, and ends with one set of tables. */
export async function crawlSites(
  urls: Inputs,
  given: CrawlOptions,
  report: Report,
  crawlOne?: CrawlOne,
): Promise<Crawled> {
  if (typeof given?.dir !== "string" || !given.dir) throw new UsageError("Name the crawl's folder with -d.");
  const asked = withRecipe(given);
  const all = await givenStarts(urls, asked);
  const plan = await crawlPlanOf({ ...asked, ...all.past });
  const { inputs, options } = await shareOf(all, asked, plan);
  if (inputs.logins.length > 0 && (crawlOne || plan.mode === "archive-only")) {
    throw new UsageError("A password in a start URL is never sent to an archive or a queue. Take it out.");
  }
  const wanted = { plan, given: inputs.starts.map((start) => start.given).sort() };
  const run: Run = {
    ...wanted,
    folder: resolve(options.dir),
    pace: paceOf(options),
    options,
    inputs,
    report,
    crawlOne,
  };

  let record = readRecord(options.dir, wanted);
  // A finished crawl's folder may be sealed or read-only, so nothing in it is touched.
  if (record?.totals && hasTables(run.folder, plan) && !asksAgain(record, options.retry)) {
    options.onNotice?.(`The crawl in ${options.dir} is already finished.`);
  } else {
    const release = await claimFolder(options.dir);
    record = await crawlClaimed(run).finally(release);
  }
  for (const failure of inputs.unusable) report.fail(failure);
  for (const { given: input, url, failure } of record.starts) {
    const isRow = plan.match.length === 0 || plan.match.some((pattern) => new RegExp(...pattern).test(url));
    if (failure)
      report.fail(
        { input, error: new (failure.passing ? UnavailableError : BacktrawlError)(failure.error ?? "") },
        isRow,
      );
  }
  if (record.totals) tellTotals(run, record.totals);
  return crawledIn(run, record);
}
