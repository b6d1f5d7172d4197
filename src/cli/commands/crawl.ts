import { type Command, Option } from "commander";
import type { CrawlOptions } from "../../jobs/crawl/options.js";
import { UnavailableError } from "../../model/errors.js";
import { ARCHIVE, examples, FIELDS, number, type OutputFlags, repeated, withFlags } from "../flags.js";
import { perform, type Shell } from "../perform.js";

type Flags = CrawlOptions & OutputFlags & { field?: string[] };
type Flag = [term: string, help: string, parse?: (value: string, earlier: never) => unknown];

const RESUME_HINT = "The same command goes on from here.";

const OWN_FLAGS: Record<string, Flag[]> = {
  "What to fetch": [
    ["--scope <scope>", "prefix: under the start's folder (default); host; or domain, with subdomains"],
    ["--depth <n>", "the most links from a start (default: 10)", number],
    ["--max-pages <n>", "the most pages to fetch from one site", number],
    ["--follow <regex>", "fetch only URLs that match", repeated],
    ["--exclude <regex>", "fetch no URL that matches", repeated],
    ["--follow-in <selector>", "follow only the links inside these elements", repeated],
    ["--skip-ext <list>", "extensions not to fetch, or none (default: default, for media, documents, code)", repeated],
    ["--ignore-param <names>", "query parameters to take out of links; * is a wildcard", repeated],
    ["--max-url-length <n>", "fetch no longer URL (default: 255)", number],
    ["--sitemap", "add the pages in the site's sitemaps as starts"],
    ["--ignore-robots", "read no robots.txt"],
    ["--retry", "ask again for pages that failed for a reason that may pass"],
  ],
  "What to keep": [
    ["--match <regex>", "index and extract only URLs that match; others are still followed", repeated],
    ["--near-duplicates", "mark pages with nearly an earlier page's text, and don't extract them"],
    ["--html-files", "also save each page under html/"],
  ],
  Network: [
    ["--connections <n>", "requests to one host at a time (default: 2 if public, else 16)", number],
    ["--delay <seconds>", "between requests to one host (default: 0.25 if public, else 0)", number],
    ["--threads <n>", "threads that parse pages (default: one less than the cores, from 1 to 3)", number],
    ["--mode <mode>", "without --at: live-only (default), fallback, archive-first or archive-only"],
  ],
};

async function run(urls: string[], { field = [], ...flags }: Flags, { hooks }: Shell): Promise<void> {
  await import("../../cluster/crawl-queue.js");
  const { crawlSites } = await import("../../jobs/crawl/sites.js");
  const { parseFields } = await import("../../jobs/scrape/plan.js");
  const { openReport } = await import("../../run/report.js");
  try {
    await crawlSites(urls, { ...flags, ...hooks, fields: parseFields(field) }, openReport(hooks));
  } catch (error) {
    if (!(error instanceof UnavailableError)) throw error;
    // A site that went down is a break-off, as an archive is.
    process.exitCode = 4;
    throw new UnavailableError(`${error.message} ${RESUME_HINT}`);
  }
}

export function crawl(program: Command): void {
  const command = program
    .command("crawl")
    .summary("crawl a whole site, live or as it was, into tables and a collection")
    .description(
      "Makes the folder a collection, with pages.csv (url, depth, status, content_type, encoding, links_in, " +
        "links_out, duplicate_of, date, read_from, error), skipped.csv and, given fields, extracted.csv. " +
        "The same command again resumes.",
    )
    .argument("<urls...>", "start URLs, tables of them, or - for stdin")
    .requiredOption("-d, --dir <folder>", "where the crawl goes");
  for (const [group, flags] of Object.entries(OWN_FLAGS)) {
    for (const [term, help, parse] of flags) {
      const option = new Option(term, help).helpGroup(`${group}:`);
      command.addOption(parse ? option.argParser(parse as (value: string) => unknown) : option);
    }
  }
  withFlags(command, ...FIELDS, ...ARCHIVE, "at", "within", "column", "queue", "shard", "exact", "quiet")
    .addHelpText(
      "after",
      examples(
        "crawl https://example.org/blog/ -d blog -f title=//h1 -f 'text=article p'",
        "crawl example.org -d news --match '/20\\d\\d/' --article --near-duplicates --sitemap",
        "crawl example.org -d site-2005 --at 2005-06-01 --within 90d --html-files",
      ),
    )
    .action((urls: string[], flags: Flags) =>
      perform(flags, (shell) => run(urls, flags, shell), { resumeHint: RESUME_HINT }),
    );
}
