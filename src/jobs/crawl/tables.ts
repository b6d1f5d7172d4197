import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Batch, batchOf, type Column } from "../../model/rows.js";
import { writeTable } from "../../run/output/write-table.js";
import { skip } from "../../run/progress.js";
import { storageError } from "../../storage/errors.js";
import { columnsOf } from "../scrape/plan.js";
import type { CrawlPlan } from "./plan.js";
import { extractedBatches, pageRows, skippedRows } from "./site-rows.js";
import { noteOf, SiteState, siteStatePath } from "./site-state.js";

const [PAGES, SKIPPED, EXTRACTED] = ["pages.csv", "skipped.csv", "extracted.csv"];
export const TABLE_FILES: string[] = [PAGES, SKIPPED, EXTRACTED];

const PAGE_COLUMNS = "url depth status content_type encoding links_in links_out duplicate_of date read_from error";
const SKIPPED_COLUMNS: Column[] = ["url", "reason", "linked_from", "detail"].map((name) => ({ name }));

/** What the whole crawl has come to, over all its runs. */
export interface Totals {
  pages: number;
  errors: number;
  /** Failures that asking again may mend. */
  passing: number;
  duplicates: number;
  extracted: number;
  skipped: Record<string, number>;
}

/** A crawl's folder, and its sites in the order of their starts. */
export interface Crawled {
  folder: string;
  plan: CrawlPlan;
  sites: string[];
}

export function pageColumns({ htmlFiles }: Pick<CrawlPlan, "htmlFiles">): Column[] {
  const names = [...PAGE_COLUMNS.split(" "), ...(htmlFiles ? ["html_file"] : [])];
  return names.map((name) => (/^(depth|status|links_)/.test(name) ? { name, type: "integer" } : { name }));
}

export const hasTables = (folder: string, plan: CrawlPlan): boolean =>
  TABLE_FILES.every((name) => (name === EXTRACTED && !plan.field) || existsSync(join(folder, name)));

export async function* fromSites<T>(
  { folder, sites }: Crawled,
  read: (state: SiteState) => AsyncIterable<T>,
): AsyncGenerator<T> {
  try {
    for (const path of sites.map((site) => siteStatePath(folder, site)).filter((path) => existsSync(path))) {
      const state = new SiteState(path);
      try {
        yield* read(state);
      } finally {
        state.close();
      }
    }
  } catch (error) {
    throw storageError(folder, error);
  }
}

/** Writes the tables from the sites' states. Each is replaced whole or not at all. */
export async function writeTables(crawled: Crawled, exact: boolean): Promise<Totals> {
  const { folder, plan } = crawled;
  const totals: Totals = { pages: 0, errors: 0, passing: 0, duplicates: 0, extracted: 0, skipped: {} };
  const columns = pageColumns(plan);
  const write = (name: string, head: Column[], read: (state: SiteState) => AsyncIterable<Batch>): Promise<void> =>
    writeTable(head, fromSites(crawled, read), join(folder, name), { force: true, exact });

  await write(PAGES, columns, async function* (state) {
    totals.passing += state.one<{ count: number }>("SELECT count(*) AS count FROM pages WHERE passing")?.count ?? 0;
    if (noteOf(state, "sitemap failed")) totals.passing++;
    for await (const rows of pageRows(state)) {
      totals.pages += rows.length;
      totals.errors += rows.filter((row) => row.error).length;
      totals.duplicates += rows.filter((row) => row.duplicate_of).length;
      yield batchOf(rows, columns);
    }
  });
  await write(SKIPPED, SKIPPED_COLUMNS, async function* (state) {
    for await (const rows of skippedRows(state)) {
      for (const { reason } of rows) skip(totals, reason);
      yield batchOf(rows, SKIPPED_COLUMNS);
    }
  });
  if (plan.field) {
    await write(EXTRACTED, columnsOf(plan.field), async function* (state) {
      for await (const batch of extractedBatches(state)) {
        totals.extracted += batch.length;
        yield batch;
      }
    });
  }
  return totals;
}
