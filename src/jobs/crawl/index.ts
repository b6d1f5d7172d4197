import { UnavailableError } from "../../model/errors.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Rows } from "../../run/rows.js";
import { type CommandOptions, describeJob } from "../entry.js";
import { ARCHIVE, BROWSER, CONNECTIONS, CONTAINING, DELAY, FIELDS, IGNORE_CASE, LOGIN } from "../flags.js";
import { asStep, stepRows } from "../study/step-rows.js";
import type { CrawlOptions } from "./options.js";
import type { CrawlRow } from "./tables.js";

export type { CrawlOptions, CrawlRow };

/**
 * Crawls whole sites into `dir`, which becomes a collection with `pages.csv`, `skipped.csv` and, given fields,
 * `extracted.csv`. The crawl begins when the first row is asked for. The rows are those of `pages.csv`, and come once
 * it has ended, since only then is it known what links to a page.
 */
export function crawl(urls: Inputs, options: CrawlOptions): Rows<CrawlRow> {
  return stepRows("crawl", urls, options, async () => (await import("./crawl.js")).crawl);
}

const RESUME_HINT = "The same command goes on from here.";

describeJob({
  name: "crawl",
  group: "Collect",
  summary: "crawl a whole site, live or as it was, into tables and a collection",
  description:
    "Makes the folder a collection, with pages.csv (url, depth, status, content_type, encoding, links_in, " +
    "links_out, duplicate_of, date, read_from, error), skipped.csv and, given fields, extracted.csv. " +
    "The same command again resumes, and a larger --depth or --max-pages continues.",
  argument: ["<urls...>", "start URLs, tables of them, or - for a pipe"],
  flags: {
    Options: [["-d, --dir <folder>", "where the crawl goes", "required"]],
    "What to fetch": [
      ["--scope <scope>", "what a URL stands for: prefix (default; up to its last slash), host or domain"],
      ["--depth <n>", "the most links from a start (default: no limit)", "number"],
      ["--trap-depth <n>", "end a chain after so many pages that bring nothing new (default: 10)", "number"],
      ["--max-pages <n>", "the most pages to fetch from one site", "number"],
      ["--follow <regex>", "fetch only URLs that match", "repeated"],
      ["--exclude <regex>", "fetch no URL that matches", "repeated"],
      IGNORE_CASE,
      ["--follow-in <selector>", "follow only the links inside these elements", "repeated"],
      [
        "--skip-ext <list>",
        "extensions not to fetch, or none; default stands for those of media, documents and code, and is the default",
        "repeated",
      ],
      ["--ignore-param <names>", "query parameters to take out of links; * is a wildcard", "repeated"],
      ["--keep-sessions", "leave session parameters such as jsessionid in links"],
      ["--max-url-length <n>", "fetch no URL of more characters (default: 255)", "number"],
      ["--sitemap", "add the pages in the site's sitemaps as starts"],
      ["--ignore-robots", "read no robots.txt"],
      ["--resume, --retry", "go on, as the same command does anyway, but first try temporary failures again"],
    ],
    "What to keep": [
      ["--match <regex>", "index and extract only URLs that match; others are still followed", "repeated"],
      CONTAINING,
      ["--near-duplicates", "mark pages with nearly an earlier page's text, and don't extract them"],
      ["--assets", "also fetch the images, styles, scripts and frames that pages need, from any host"],
      ["--html-files", "also save each page under html/"],
    ],
    Network: [
      CONNECTIONS,
      DELAY,
      ["--threads <n>", "threads that parse pages (default: one less than the cores, from 1 to 3)", "number"],
      ["--mode <mode>", "without --at: live-only (default), fallback, archive-first or archive-only"],
      ["--collection <folder>", "keep all that is read here too; with --offline, read from here"],
    ],
  },
  sharedFlags: [
    ...FIELDS,
    ...ARCHIVE,
    ...BROWSER,
    "at",
    "atColumn",
    "within",
    "column",
    "carry",
    "offline",
    "insecure",
    ...LOGIN,
    "queue",
    "shard",
    "exact",
    "quiet",
  ],
  examples: [
    "crawl https://example.org/blog/ -d blog -f title=//h1 -f 'text=article p'",
    "crawl example.org -d news --match '/20\\d\\d/' --article --near-duplicates --sitemap",
    "crawl example.org -d site-2005 --at 2005-06-01 --within 90d --html-files",
    "crawl https://app.example.org/ -d app --render --wait-for article -f title=h1",
    "crawl candidates.csv --at-column election_day -d campaigns",
  ],
  resumeHint: RESUME_HINT,
  work: new URL("./site.js", import.meta.url),
  step: { job: crawl, dir: "own" },
  async run(urls: string[], { field = [], ...options }: CommandOptions<CrawlOptions & { field?: string[] }>, shell) {
    const { crawlSites } = await import("./crawl.js");
    const { parseFields } = await import("../scrape/plan.js");
    const { openReport } = await import("../../run/progress.js");
    try {
      const call = { name: "crawl", inputs: urls, options: { ...options, fields: parseFields(field) } };
      await asStep(call, (inputs, options) => crawlSites(inputs, options, openReport(options)));
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      // A site that went down or began to refuse is a break-off, as an archive is.
      shell.setExitCode(4);
      throw new UnavailableError(`${error.message} ${RESUME_HINT}`);
    }
  },
});
