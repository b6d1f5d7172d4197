import { hash } from "node:crypto";
import { join, resolve } from "node:path";
import { BacktrawlError, UnavailableError, UsageError } from "../../model/errors.js";
import { figure } from "../../model/figures.js";
import { matchesAny } from "../../model/patterns.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Report } from "../../run/progress.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { withRecipe } from "../scrape/recipe.js";
import { startGroups } from "./dates.js";
import { type CrawlRun, fetchAll } from "./fetch-all.js";
import {
  type CrawlRecord,
  claimFolder,
  hasEarlierArticles,
  isFrozen,
  largerLimits,
  newRecord,
  planOfVersion1,
  readRecord,
  withStoredDefaults,
  writeRecord,
} from "./folder.js";
import { savedHtml } from "./html-files.js";
import type { CrawlOptions } from "./options.js";
import { type CrawlPlan, crawlPlanOf, crawlSettingsOf } from "./plan.js";
import { REASONS } from "./rules.js";
import { sealedRows } from "./sealed-rows.js";
import { isCrawlPrivate, markCrawlPrivate, TABLE_FILES } from "./site-state.js";
import { carriedNames, givenStarts, shareOf } from "./starts.js";
import {
  type Crawled,
  type CrawlRow,
  type CrawlTotals,
  failuresIn,
  fromSites,
  hasTables,
  pageColumns,
  pageRows,
  writeTables,
} from "./tables.js";

export function crawl(urls: Inputs, options: CrawlOptions): Rows<CrawlRow> {
  const columns = pageColumns({ htmlFiles: options?.htmlFiles ?? false }, carriedNames(withRecipe(options ?? {})));
  return summaryRows(columns, options ?? {}, async function* (report) {
    // Rows are counted as they are given.
    const crawled = await crawlSites(urls, options, {
      ...report,
      count: (stats) => report.count({ ...stats, rows: 0 }),
    });
    if (isCrawlPrivate(crawled.folder)) report.count({ isPrivate: true });
    const sealed = sealedRows(crawled.folder, columns);
    if (sealed) return yield* sealed;
    for await (const rows of fromSites(crawled, (state, site) => pageRows(state, site, crawled))) {
      for (const row of rows)
        yield Object.fromEntries(columns.map(({ name }) => [name, row[name as keyof CrawlRow]])) as CrawlRow;
    }
  });
}

/**
 * Whether transient failures are asked for again. That parses the site's kept pages once more, so a crawl that is only
 * resumed leaves it for the next run, unless it reached no start at all, as when the network was down.
 */
function asksAgain({ folder, options }: CrawlRun, { starts, totals }: CrawlRecord): boolean {
  if (options.retry) return totals?.passing !== 0;
  const hasFailures = totals
    ? totals.passing > 0
    : starts.length > 0 && starts.every(({ failure }) => failure?.passing);
  return hasFailures && !isFrozen(folder);
}

const carriedDigest = ({ inputs: { carried } }: CrawlRun): string | undefined =>
  carried.names.length > 0 ? hash("sha256", JSON.stringify(carried)) : undefined;

/** Whether running the crawl would change nothing. */
function isFinished(run: CrawlRun, record: CrawlRecord): boolean {
  const { totals, plan, carried } = record;
  if (!totals || asksAgain(run, record)) return false;
  if (totals.standIns && (run.options.retry || !isFrozen(run.folder))) return false;
  return hasTables(run.folder, plan) && largerLimits(plan, run.plan).length === 0 && carried === carriedDigest(run);
}

/** A sentence for each limit that kept URLs out. */
function limitNotices({ depth, maxPages, trapDepth }: CrawlPlan, { skipped }: CrawlTotals): string[] {
  const left = (reason: keyof typeof REASONS, cause: string, flag: string): string[] => {
    const count = skipped[REASONS[reason]];
    const urls = count === 1 ? "1 URL was" : `${figure(count ?? 0)} URLs were`;
    return count ? [`${cause}: ${urls} not fetched. The same command with a larger ${flag} goes on from here.`] : [];
  };
  return [
    ...left("depth", `The crawl is not complete, since --depth ${depth} cut it short`, "--depth"),
    ...left("pages", `The crawl is not complete, since --max-pages ${maxPages} cut it short`, "--max-pages"),
    ...left("barren", "Some pages brought nothing new, as on an endless calendar", `--trap-depth than ${trapDepth}`),
  ];
}

function tellTotals({ options, plan, report }: CrawlRun, totals: CrawlTotals): void {
  const counts = [
    `pages.csv: ${figure(totals.pages)}`,
    totals.errors > 0 && `with an error: ${figure(totals.errors)}`,
    plan.nearDuplicates && `near duplicates: ${figure(totals.duplicates)}`,
    plan.field && `extracted.csv: ${figure(totals.extracted)}`,
  ];
  options.onNotice?.(
    `Rows in ${options.dir} — ${counts.filter(Boolean).join("; ")}. skipped.csv lists the URLs left out.`,
  );
  if (plan.assets) options.onNotice?.(`Assets kept in the collection: ${figure(totals.assets ?? 0)}.`);
  if (totals.passing > 0) {
    options.onNotice?.(`${figure(totals.passing)} had a temporary failure. The same command tries them again.`);
  }
  if (totals.standIns) {
    options.onNotice?.(
      `Archived copies stood in for pages: ${figure(totals.standIns)}. The same command tries the site again.`,
    );
  }
  for (const notice of limitNotices(plan, totals)) options.onNotice?.(notice);
  report.count({ skipped: totals.skipped });
}

const crawledIn = ({ folder, plan, inputs }: CrawlRun, { starts }: CrawlRecord): Crawled => ({
  folder,
  plan,
  sites: startGroups(starts, plan),
  carried: inputs.carried,
});

async function crawlClaimed(run: CrawlRun): Promise<CrawlRecord> {
  const { folder, options, given, dates, plan } = run;
  const record = readRecord(options.dir, run) ?? newRecord({ given, dates, plan });
  const again = asksAgain(run, record);
  const write = (): Promise<CrawlTotals> => writeTables(crawledIn(run, record), options.exact ?? false);
  Object.assign(record, { plan, carried: carriedDigest(run), totals: undefined });
  if (run.inputs.isPrivate) markCrawlPrivate(folder);
  await writeRecord(folder, record);
  let whole: boolean;
  try {
    whole = await fetchAll(run, record, again);
  } catch (error) {
    // On a full disk this fails too, and the first fault is the one to tell.
    await write().then(
      (totals) => tellTotals(run, totals),
      () => {},
    );
    throw error;
  }
  const totals = await write();
  if (whole) await writeRecord(folder, { ...record, totals });
  return { ...record, totals };
}

/** Crawls each start's site into the folder, here or on a queue, and ends with one set of tables. */
export async function crawlSites(urls: Inputs, given: CrawlOptions, report: Report): Promise<Crawled> {
  if (typeof given?.dir !== "string" || !given.dir) throw new UsageError("Name the crawl's folder with -d.");
  const options = withRecipe(given);
  let plan = withStoredDefaults(options.dir, await crawlPlanOf(options, hasEarlierArticles(options.dir)), options);
  const settings = crawlSettingsOf(options);
  const inputs = shareOf(await givenStarts(urls, options, plan, report.fail), settings.shard);
  const begun = planOfVersion1(options.dir, inputs.starts, plan);
  if (begun) {
    plan = begun;
    inputs.starts = inputs.starts.map((start) => ({ ...start, past: undefined }));
    if (!plan.at) {
      options.onNotice?.(
        `The crawl in ${options.dir} began on today's web, and stays there. For the links' own dates, name another folder.`,
      );
    }
  }
  const dates = Object.fromEntries(inputs.starts.flatMap(({ given, past }) => (past ? [[given, past]] : [])));
  const wanted = { plan, dates, given: inputs.starts.map((start) => start.given).sort() };
  let record = readRecord(options.dir, wanted);
  const run: CrawlRun = {
    ...wanted,
    folder: resolve(options.dir),
    settings,
    options,
    inputs,
    report,
    isResumed: record !== undefined,
  };

  // A finished crawl's folder may be sealed or read-only, so nothing in it is touched.
  if (record && isFinished(run, record)) {
    options.onNotice?.(`The crawl in ${options.dir} is already finished.`);
  } else {
    if (plan.render && options.queue === undefined) (await import("../../read/render/installed.js")).findBrowser();
    const release = await claimFolder(options.dir);
    record = await crawlClaimed(run).finally(release);
  }
  await nameFailures(run, record);
  const { wrote } = options.watcher ?? {};
  if (wrote) for (const file of [...TABLE_FILES, ...savedHtml(run.folder)]) wrote(join(run.folder, file));
  if (record.totals) tellTotals(run, record.totals);
  return crawledIn(run, record);
}

/** Names all that keeps the tables from being those of an undisturbed crawl, whichever run met it. */
async function nameFailures(run: CrawlRun, record: CrawlRecord): Promise<void> {
  const { inputs, plan, report, options } = run;
  for (const failure of inputs.unusable) report.fail(failure);
  const named = new Set<string>();
  for (const { given: input, url, folder, isConfined, failure } of record.starts) {
    if (isConfined && !failure) {
      options.onNotice?.(
        `${input} leads to another site, so only what lies under ${folder} is crawled. For more, start from that site.`,
      );
    }
    if (!failure) continue;
    named.add(failure.url);
    const error = new (failure.passing ? UnavailableError : BacktrawlError)(failure.error ?? "");
    report.fail({ input, error }, matchesAny(plan.match)(url));
  }
  if (!record.totals?.passing && !record.totals?.flawed) return;
  for await (const failure of fromSites(crawledIn(run, record), failuresIn)) {
    if (!named.has(failure.input)) report.fail(failure, true);
  }
}
