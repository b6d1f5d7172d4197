import { resolve } from "node:path";
import { BacktrawlError, UnavailableError, UsageError } from "../../model/errors.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Report } from "../../run/report.js";
import { withRecipe } from "../scrape/recipe.js";
import { type CrawlRecord, claimFolder, newRecord, readRecord, writeRecord } from "./crawl-record.js";
import { bySite, fetchAll, type Run } from "./fetch-all.js";
import type { CrawlOptions } from "./options.js";
import { crawlPlanOf, paceOf } from "./plan.js";
import { givenStarts, shareOf } from "./starts.js";
import { type Crawled, hasTables, type Totals, writeTables } from "./tables.js";

/** A crawl that reached no start at all, as when the network was down, is tried again unasked. */
function asksAgain({ starts, totals }: CrawlRecord, retry: boolean | undefined): boolean {
  if (starts.length > 0 && starts.every(({ failure }) => failure?.passing)) return true;
  return Boolean(retry) && totals?.passing !== 0;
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
  const all = await givenStarts(urls, options);
  const plan = await crawlPlanOf({ ...options, ...all.past });
  const pace = paceOf(options);
  const inputs = shareOf(all, pace.shard);
  if (inputs.logins.length > 0 && (options.queue !== undefined || plan.mode === "archive-only")) {
    throw new UsageError("A password in a start URL is never sent to an archive or a queue. Take it out.");
  }
  const wanted = { plan, given: inputs.starts.map((start) => start.given).sort() };
  const run: Run = {
    ...wanted,
    folder: resolve(options.dir),
    pace,
    options,
    inputs,
    report,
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
