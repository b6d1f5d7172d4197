import type { DateInput } from "../../model/dates.js";
import type { PatternOptions, Patterns } from "../../model/patterns.js";
import type { Mode } from "../../read/modes.js";
import type { ArchiveOptions, CredentialOptions, JobOptions, KeepOptions, RenderOptions } from "../../run/options.js";
import type { FieldOptions } from "../scrape/plan.js";

export type CrawlScope = "prefix" | "host" | "domain";

export interface CrawlOptions
  extends JobOptions,
    CredentialOptions,
    RenderOptions,
    ArchiveOptions,
    KeepOptions,
    FieldOptions,
    PatternOptions {
  /** The folder that becomes a collection, with the tables. The same options on it again resume the crawl. */
  dir: string;
  /**
   * What lies under the start URL's folder (`prefix`), on its host, or on its registrable domain with all subdomains.
   * It counts from where the start's redirects lead, whatever the scheme or `www.`. If they lead to a page of another
   * site that is not its home page, the scope is what lies under that page. Default: `prefix`.
   */
  scope?: CrawlScope;
  /** How many links from a start a page may lie. A larger one continues a crawl. Default: no limit. */
  depth?: number;
  /** How many pages in a row may bring nothing new before their links are left out. A larger one continues a crawl. Default: 10. */
  trapDepth?: number;
  /** The most pages to fetch from one site, dead links included. A larger one continues a crawl. Default: no limit. */
  maxPages?: number;
  /** Only pages with a match anywhere in their URL get rows and files. The others are still followed. */
  match?: Patterns;
  /** Only pages that show one of these words or phrases, as `search` finds them, get rows and files. The others are still followed. */
  containing?: string | readonly string[];
  /** Only these URLs are fetched, and the starts. */
  follow?: Patterns;
  /** These URLs are not fetched. */
  exclude?: Patterns;
  /** Follows only the links inside the elements that this selector matches. */
  followIn?: string | readonly string[];
  /** In characters, however they are escaped. Default: 255. */
  maxUrlLength?: number;
  /** Extensions not to fetch, or `none`. Default: `default`, which stands for images, media, documents and code. */
  skipExt?: string | readonly string[];
  /** Query parameters to take out of links. `*` stands for any characters, as in `utm_*`. */
  ignoreParam?: string | readonly string[];
  /** Leaves session parameters, such as `jsessionid` and `PHPSESSID`, in links. */
  keepSessions?: boolean;
  /** Reads no robots.txt, and so no `Crawl-delay`. */
  ignoreRobots?: boolean;
  /** Adds the pages in the site's sitemaps as starts. */
  sitemap?: boolean;
  /**
   * Marks a page whose text differs from an earlier one's by small edits only, and doesn't extract it. One with another
   * title, main heading or field is never marked.
   */
  nearDuplicates?: boolean;
  /** Also saves each page under `html/`: as it was served, or with `render` as it was drawn. */
  htmlFiles?: boolean;
  /**
   * Also keeps in the collection what the pages need to be shown, from any host: images, styles, scripts, fonts, media
   * and frames. They are no pages, and `skipped.csv` lists those that failed. It may be added to an earlier crawl.
   */
  assets?: boolean;
  /** Crawls the archive: each page's good capture nearest this date. */
  at?: DateInput;
  /** A column of the input table that holds each row's own date for `at`. */
  atColumn?: string;
  /** How far from `at` a capture may lie: `12h`, `30d`, `1y` or `any`. Default: `30d`. */
  within?: string;
  /** Without `at`, when the live site is read and when the archive. Default: `live-only`, but a memento, or a link
   * from an archived page, is crawled at its own date unless `live-only` is given. */
  mode?: Mode;
  /** Reads a live site whose certificate is bad or whose TLS is outdated. Archives are always checked. */
  insecure?: boolean;
  /** Requests to one host at a time. Default: 2 to a public host, 16 to a private one or an archive. */
  connections?: number;
  /** Seconds between requests to one host; a longer `Crawl-delay` wins. Default: 0.25, and 0 on a private address. */
  delay?: number;
  /** Threads that parse pages. Default: one less than the cores, from 1 to 3. */
  threads?: number;
  /** On resuming, first asks again for pages that had a temporary failure. A crawl that has ended always does. */
  retry?: boolean;
  /** `K/N`: crawls the K-th of N shares of the start sites, at 1/N of the archive's rate. */
  shard?: string;
  /** `redis://…`: has `backtrawl worker`s crawl the sites. They must all reach `dir` under the same path. */
  queue?: string;
  /** The column of an input table that holds the start URLs. */
  column?: string;
  /** Columns of the input table to copy to the rows of each start's pages. */
  carry?: string | readonly string[];
  /** Leaves out the `'` that keeps a spreadsheet from running a cell as a formula. */
  exact?: boolean;
  /** A JSON file with more options, as for `scrape`. */
  recipe?: string;
}
