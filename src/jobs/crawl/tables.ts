import { existsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type Failure, FlawedPageError, UnavailableError } from "../../model/errors.js";
import {
  type Batch,
  batchOf,
  type Cell,
  type Column,
  cellAt,
  withCarried,
  withCarriedColumns,
} from "../../model/rows.js";
import { writeTable } from "../../run/output/write-table.js";
import { skip } from "../../run/progress.js";
import { storageError } from "../../storage/errors.js";
import { columnsOf } from "../scrape/plan.js";
import { type CarriedByStart, carriedCells } from "./carry.js";
import type { StartGroup } from "./dates.js";
import type { CrawlPlan } from "./plan.js";
import { REASONS, type Reason } from "./rules.js";
import { lastId, noteOf, SiteState, siteStatePath, TABLE_FILES, TROUBLE } from "./site-state.js";

const [PAGES, SKIPPED, EXTRACTED] = TABLE_FILES;

const PAGE_COLUMNS = "url depth status content_type encoding links_in links_out duplicate_of date read_from error";
const SKIPPED_COLUMNS: Column[] = ["url", "reason", "linked_from", "detail"].map((name) => ({ name }));

/** What the whole crawl has come to, over all its runs. */
export interface CrawlTotals {
  pages: number;
  errors: number;
  /** Failures that asking again may mend. */
  passing: number;
  /** Flawed pages, and the archived copies among them that stood in for the site. Absent before version 3. */
  flawed?: number;
  standIns?: number;
  /** How many assets were kept. Absent in a crawl that an earlier version finished. */
  assets?: number;
  duplicates: number;
  extracted: number;
  skipped: Record<string, number>;
}

/** A crawl's folder, and its sites in the order of their starts. */
export interface Crawled {
  folder: string;
  plan: CrawlPlan;
  sites: StartGroup[];
  carried: CarriedByStart;
}

const named = (names: string[]): Column[] => names.map((name) => ({ name }));

export function pageColumns({ htmlFiles }: Pick<CrawlPlan, "htmlFiles">, carried: string[]): Column[] {
  const names = [...PAGE_COLUMNS.split(" "), ...(htmlFiles ? ["html_file"] : [])];
  const own = names.map((name): Column => (/^(depth|status|links_)/.test(name) ? { name, type: "integer" } : { name }));
  return withCarriedColumns(own, named(carried));
}

export const hasTables = (folder: string, plan: CrawlPlan): boolean =>
  TABLE_FILES.every((name) => (name === EXTRACTED && !plan.field) || existsSync(join(folder, name)));

type SiteReader<T> = (state: SiteState, site: StartGroup) => AsyncIterable<T>;

export async function* fromSites<T>({ folder, sites }: Crawled, read: SiteReader<T>): AsyncGenerator<T> {
  try {
    for (const group of sites) {
      const path = siteStatePath(folder, group.site);
      if (!existsSync(path)) continue;
      const state = new SiteState(path);
      try {
        yield* read(state, group);
      } finally {
        state.close();
      }
    }
  } catch (error) {
    throw storageError(folder, error);
  }
}

/** Writes the tables from the sites' states. Each is replaced whole or not at all. */
export async function writeTables(crawled: Crawled, exact: boolean): Promise<CrawlTotals> {
  const { folder, plan, carried } = crawled;
  const totals: Required<CrawlTotals> = {
    pages: 0,
    errors: 0,
    passing: 0,
    flawed: 0,
    standIns: 0,
    assets: 0,
    duplicates: 0,
    extracted: 0,
    skipped: {},
  };
  const columns = pageColumns(plan, carried.names);
  const write = (name: string, head: Column[], read: SiteReader<Batch>): Promise<void> =>
    writeTable(head, fromSites(crawled, read), join(folder, name), { force: true, exact });

  await write(PAGES, columns, async function* (state, site) {
    const troubled = "SELECT passing, count(*) AS count FROM pages WHERE passing GROUP BY passing";
    for (const { passing, count } of state.all<{ passing: number; count: number }>(troubled)) {
      totals[passing === TROUBLE.transient ? "passing" : "flawed"] += count;
      if (passing === TROUBLE.standIn) totals.standIns += count;
    }
    if (noteOf(state, "sitemap failed")) totals.passing++;
    if (state.hasAssets) {
      const query = "SELECT total(fate = 'kept') AS kept, total(passing) AS passing FROM assets";
      const { kept = 0, passing = 0 } = state.one<{ kept: number; passing: number }>(query) ?? {};
      totals.assets += kept;
      totals.passing += passing;
    }
    for await (const rows of pageRows(state, site, crawled)) {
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
    await write(
      EXTRACTED,
      withCarriedColumns(columnsOf(plan.field), named(carried.names)),
      async function* (state, site) {
        const cellsOf = carriedCells(state, site, carried);
        for await (const batch of extractedBatches(state)) {
          totals.extracted += batch.length;
          yield withCarried(batch, cellsOf(String(cellAt(batch, 0, 0))));
        }
      },
    );
  }
  return totals;
}

export type CrawlRow = {
  /** Where the page is, after any redirects. */
  url: string;
  /** The fewest links from a start. */
  depth: number;
  status: number | null;
  content_type: string | null;
  encoding: string | null;
  /** How many other pages of its site's crawl link to it. */
  links_in: number;
  /** How many other pages in scope it links to, fetched or not. */
  links_out: number;
  duplicate_of: string | null;
  date: string | null;
  read_from: string;
  error: string | null;
  /** With `htmlFiles`: its path from the crawl's folder. */
  html_file?: string | null;
  /** The columns that `carry` names. */
  [carried: string]: Cell | undefined;
};

interface SkippedRow {
  url: string;
  reason: string;
  linked_from: string | null;
  /** A redirect's target, or an error. */
  detail: string | null;
}

const NO_PAGE = 0;

/** A query's rows, a few at a time. It must select `number`, and end in a comparison of that with a value. */
async function* inPieces<Row>(state: SiteState, query: string, size = 500): AsyncGenerator<Row[]> {
  for (let after: number | undefined = 0; after !== undefined; await setImmediate()) {
    const rows: (Row & { number: number })[] = state.all(`${query} ORDER BY number LIMIT ${size}`, after);
    if (rows.length > 0) yield rows;
    after = rows[size - 1]?.number;
  }
}

/** For each URL's id, the id of the page that a link to it reaches. */
async function destinations(state: SiteState): Promise<Uint32Array> {
  const ends = new Uint32Array(lastId(state) + 1).map((_, id) => id);
  const query = `SELECT urls.id AS number, iif(ending.fate IN ('scope', 'extension'), ${NO_PAGE}, ending.id) AS page
    FROM urls CROSS JOIN urls AS ending ON ending.id = coalesce(urls.target, urls.id)
    WHERE (urls.target OR urls.fate = 'extension') AND number > ?`;
  for await (const rows of inPieces<{ number: number; page: number }>(state, query)) {
    for (const { number, page } of rows) ends[number] = page;
  }
  // A URL that was let in late may have turned out to be a redirect.
  return ends.map((end) => ends[end] ?? end);
}

export async function* pageRows(
  state: SiteState,
  site: StartGroup,
  { plan, carried }: Crawled,
): AsyncGenerator<CrawlRow[]> {
  type Linking = { id: number; links: string };
  const ends = await destinations(state);
  function reached({ id, links }: Linking): Set<number> {
    const pages = new Set<number>(JSON.parse(links).map((target: number) => ends[target]));
    for (const none of [id, NO_PAGE]) pages.delete(none);
    return pages;
  }
  const linksIn = new Uint32Array(ends.length);
  for await (const rows of inPieces<Linking>(state, "SELECT number, id, links FROM pages WHERE number > ?")) {
    for (const row of rows) for (const page of reached(row)) linksIn[page] = (linksIn[page] ?? 0) + 1;
  }
  const cellsOf = carriedCells(state, site, carried);
  const extra = pageColumns(plan, carried.names).slice(pageColumns(plan, []).length);
  function carriedBy(url: string): Record<string, Cell> {
    const cells = cellsOf(url);
    return Object.fromEntries(extra.map(({ name }, index) => [name, cells[index] ?? null]));
  }
  for await (const rows of inPieces<CrawlRow & Linking>(state, "SELECT * FROM pages WHERE listed AND number > ?")) {
    yield rows.map((row) => ({
      ...row,
      links_in: linksIn[row.id] ?? 0,
      links_out: reached(row).size,
      ...carriedBy(row.url),
    }));
  }
}

/** A flawed page, or a page, sitemap or asset that an undisturbed crawl might have had. A table shows each. */
export async function* failuresIn(state: SiteState): AsyncGenerator<Failure> {
  const sitemap = noteOf(state, "sitemap failed");
  if (sitemap) yield { input: sitemap, error: new UnavailableError("The sitemap was not read.") };
  const query = "SELECT number, url, error, passing FROM pages WHERE passing AND number > ?";
  for await (const rows of inPieces<{ url: string; error: string; passing: number }>(state, query)) {
    for (const { url, error: message, passing } of rows) {
      const kinds: string[] = JSON.parse(noteOf(state, `flaws ${url}`) ?? "[]");
      const error =
        passing === TROUBLE.transient && kinds.length === 0
          ? new UnavailableError(message)
          : new FlawedPageError(message, kinds, passing !== TROUBLE.flaw);
      yield { input: url, error };
    }
  }
  if (!state.hasAssets) return;
  const assets = "SELECT id AS number, url, detail FROM assets WHERE passing AND number > ?";
  for await (const rows of inPieces<{ url: string; detail: string }>(state, assets)) {
    for (const { url, detail } of rows) yield { input: url, error: new UnavailableError(detail) };
  }
}

async function* extractedBatches(state: SiteState): AsyncGenerator<Batch> {
  for await (const rows of inPieces<{ batch: string }>(state, "SELECT * FROM extracted WHERE number > ?", 50)) {
    for (const { batch } of rows) yield JSON.parse(batch);
  }
}

async function* skippedRows(state: SiteState): AsyncGenerator<SkippedRow[]> {
  // A page may turn out to lie at another spelling than the one that was requested, and the tables must join on it.
  state.exec(`CREATE TEMP TABLE respelled (id INTEGER PRIMARY KEY, url TEXT);
    INSERT OR IGNORE INTO respelled SELECT id, pages.url FROM pages CROSS JOIN urls USING (id) WHERE pages.url <> urls.url`);
  const urlOf = (id: string): string =>
    `coalesce((SELECT url FROM respelled WHERE id = urls.${id}), (SELECT url FROM urls AS other WHERE other.id = urls.${id}))`;
  const queries = [
    `SELECT id AS number, url, coalesce(fate, 'waiting') AS reason, ${urlOf("source")} AS linked_from,
       coalesce(detail, ${urlOf("target")}) AS detail FROM urls WHERE coalesce(fate, '') NOT IN ('page', 'moved') AND number > ?`,
    `SELECT number, pages.url, 'match' AS reason, ${urlOf("source")} AS linked_from, error AS detail
       FROM pages CROSS JOIN urls USING (id) WHERE NOT listed AND number > ?`,
  ];
  if (state.hasAssets) {
    queries.push(`SELECT id AS number, url, coalesce(fate, 'waiting') AS reason, linked_from, detail
      FROM assets WHERE fate IS NOT 'kept' AND number > ?`);
  }
  for (const query of queries) {
    for await (const rows of inPieces<SkippedRow & { reason: Reason }>(state, query)) {
      yield rows.map((row) => ({ ...row, reason: REASONS[row.reason as Reason] }));
    }
  }
}
