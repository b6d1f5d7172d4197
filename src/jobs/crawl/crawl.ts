import type { Inputs } from "../../run/inputs/inputs.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import type { CrawlOptions } from "./options.js";
import { type CrawlRow, pageRows } from "./site-rows.js";
import { fromSites, pageColumns } from "./tables.js";

export function crawl(urls: Inputs, options: CrawlOptions): Rows<CrawlRow> {
  const columns = pageColumns({ htmlFiles: options?.htmlFiles ?? false });
  return summaryRows(columns, options ?? {}, async function* (report) {
    const { crawlSites } = await import("./sites.js");
    // Rows are counted as they are given.
    const crawled = await crawlSites(urls, options, {
      ...report,
      count: (stats) => report.count({ ...stats, rows: 0 }),
    });
    for await (const rows of fromSites(crawled, pageRows)) {
      for (const row of rows)
        yield Object.fromEntries(columns.map(({ name }) => [name, row[name as keyof CrawlRow]])) as CrawlRow;
    }
  });
}
