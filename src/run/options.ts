import type { TableFormat } from "../formats/tables/codec.js";
import type { Scope } from "../model/archive.js";
import type { DateInput } from "../model/dates.js";
import type { Patterns } from "../model/patterns.js";
import type { Per, PickRule } from "../model/periods.js";
import type { Mode } from "../read/modes.js";
import type { ReportOptions } from "./progress.js";
import type { RunWatcher } from "./watcher.js";

/** What every job takes. */
export interface JobOptions extends ReportOptions {
  /** Stops the job, which then throws the signal's reason. */
  signal?: AbortSignal;
  /** Told of what is worth knowing but no failure, such as a pause that a server asked for. */
  onNotice?: (text: string) => void;
  /** Set by backtrawl itself, for a run that is a step of a study. */
  watcher?: RunWatcher;
}

export interface TableOptions {
  /** The column that holds the inputs. Default: per row, the first filled of `memento`, `warc`, `target`, `url`. */
  column?: string;
  /** Columns to copy from input tables to the output. */
  carry?: string | readonly string[];
}

export interface ArchiveOptions {
  /**
   * `wayback`, `commoncrawl`, a local folder or file, or what stands before the timestamp in a memento's address.
   * Several are asked in order. Default: `BACKTRAWL_ARCHIVE`, else `wayback`.
   */
  archive?: string | readonly string[];
  /** Mementos a minute; index queries get a twentieth. Default: 480 for a public archive, no limit for a private one. */
  rate?: number;
  /** Default: `backtrawl/<version>` and a word on what it is. */
  userAgent?: string;
  /** Seconds that one request may take. */
  timeout?: number;
}

export interface RangeOptions {
  /** The first date, in UTC. It may be cut short, as `2020-10`. */
  from?: DateInput;
  /** The last date, included whole: `2020-10` ends with 31 October. */
  to?: DateInput;
}

export interface ListOptions extends RangeOptions {
  /** Takes one capture of each URL in every such period. Default: `day` for what an archive lists, and else `all`. */
  per?: Per;
  /** With `per`, which of a period's captures. `middle` is the one nearest its middle. Default: `first`. */
  pick?: PickRule;
  /** Which URLs an input stands for: itself, all that start with it, its host, or its subdomains too. Default: `exact`. */
  scope?: Scope;
  /** More files and folders, or addresses of files, in which to look for the originals of revisit records. */
  originals?: string | readonly string[];
}

/** Where a run keeps what it reads, and whether it reads from there alone. */
export interface KeepOptions {
  /** A folder that keeps all that is read: pages, listings and failures. Default: mementos only, in the size-capped cache. */
  collection?: string;
  /** Asks no server, and answers from `collection` and the cache. What they lack fails with a `NotKeptError`. */
  offline?: boolean;
  /** Names this run's answers in the collection. With `offline`, the answers of this name go before newer ones. */
  step?: string;
  /** With `offline`: an instant in milliseconds. What was kept after it is left out. */
  before?: number;
  /** With `offline`: a folder for the collection's index. The user's cache is then neither read nor written. */
  scratch?: string;
}

/** What is read with these is private, and no archive stands in for it. They are never written anywhere. */
export interface CredentialOptions {
  /** As `Name: value`, or by name. They go only to the origins of URL inputs and of a table's `url` column. */
  header?: string | readonly string[] | Readonly<Record<string, string>>;
  /** A cookie file: in Netscape format, as `login` writes it, or a browser extension's JSON. */
  cookies?: string;
}

/** How a page is got, given its URL. */
export interface FetchOptions extends CredentialOptions, ArchiveOptions, KeepOptions {
  /** Reads the good memento nearest this date instead of the live page. */
  at?: DateInput;
  /** How far from the date asked for a capture may lie: `12h`, `30d`, `1y` or `any`. Default: `30d`. */
  within?: string;
  /** When a URL with no date is read live, and when from the archive. Default: `fallback`. */
  mode?: Mode;
  /** Reads a live site whose certificate is bad or whose TLS is outdated. Archives are always checked. */
  insecure?: boolean;
}

/** What jobs that read pages take. */
export interface ReadOptions extends JobOptions, TableOptions, ListOptions, FetchOptions {
  /** A column of the input table that holds each row's own date for `at`. */
  atColumn?: string;
  /** Requests under way at once, which may all go to one host. Default: 16; 2 to one public site, and 4 to a server of WARC files. */
  connections?: number;
  /** Seconds between requests to one live host. Default: 0.25, and none on a private address. */
  delay?: number;
  /** Threads that parse pages. The output is the same for any number. Default: one per core, up to 8. */
  threads?: number;
  /** Hands the work to `worker`s, through the Redis or Valkey at this address: `redis://host:6379`. */
  queue?: string;
  /** A folder that all workers reach, for jobs and results on their way. Default: the working folder. */
  queueFolder?: string;
  /** Does one share of the inputs, as `"2/8"`, at that share of the rate. */
  shard?: string;
}

export interface ViaOptions {
  /**
   * Reads instead of each page its first link on the same site whose text matches, or else whose address does, in any
   * letter case. Several are followed one after the other.
   */
  via?: Patterns;
}

export interface RenderOptions {
  /** Reads each page as the installed Chrome, Chromium or Edge shows it, after its scripts have run. */
  render?: boolean;
  /** With `render`, reads a page as soon as this CSS or XPath matches. Default: when the page has settled. */
  waitFor?: string;
  /** With `render`, scrolls to the page's end up to so many times, to load more of it. Default: 0. */
  scroll?: number;
  /** With `render`, loads images, fonts and media too. */
  assets?: boolean;
}

export interface OutputOptions {
  /** Default: by the file's extension, else `csv`. */
  format?: TableFormat;
  /** Replaces an existing file. */
  force?: boolean;
  /** Continues an existing file, or starts one. */
  resume?: boolean;
  /** Leaves out the `'` that keeps a spreadsheet from running text as a formula. */
  exact?: boolean;
}

/** For rows that can be drawn too. */
export interface ChartOutputOptions extends Omit<OutputOptions, "format"> {
  /** Default: by the file's extension, else `csv`. */
  format?: OutputOptions["format"] | "svg" | "html";
}
