// Where the app's captures come from. `file-source.ts` and `archive-source.ts` are the two kinds.

import { namedLikeArchive, unsigned } from "../../collection/files.js";
import type { UrlIndex } from "../../collection/url-index.js";
import { isPlainMementoAddress, type Memento } from "../../model/archive.js";
import type { Capture } from "../../model/capture.js";
import { DAY, type Period } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { BY_CHOICES, type By } from "../../model/periods.js";
import { RecentMap } from "../../model/recent.js";
import { webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import { mementoAt } from "../../run/inputs/address.js";
import type { ArchiveOptions, FetchOptions, JobOptions, ListOptions } from "../../run/options.js";
import { oneOf } from "../../run/settings.js";
import type { OpenCollections } from "./open-collections.js";
import type { SelectorThreads } from "./selector-threads.js";

/** One capture. With a date that is cut short, it stands for the nearest, whatever its status. */
export type CaptureRef = {
  url: string;
  /** 14 digits, or any date that `--at` takes. */
  at: string;
  /** Which of the URL's captures in that second, in the order of its history. Default: the first, which is 0. */
  nth?: number;
};

/** Who waits for an answer. `onNotice` is told what holds it up, such as a pause that the archive asked for. */
export interface Waiter extends Pick<JobOptions, "signal" | "onNotice"> {
  /** Lets an archive be asked for the page that the user looks at first. Default: this is that page. */
  rank?: "embed" | "background";
}

/** Some of a source's pages: those of `url`, those that start with it, or all. */
export interface PageScope {
  scope: "exact" | "prefix" | "all";
  url: string;
}

export interface PageSample {
  /** The good captures in scope that may be pages. */
  total: number;
  /** Set when an archive lists more than were counted. */
  hasMore?: boolean;
  /** The types of the others. Empty stands for captures with no type, which may be either. */
  otherTypes: string[];
  /** In order of time. */
  refs: CaptureRef[];
}

/** What to give a job so that it reads a scope's pages. Each option is a flag of the same name, if it is defined. */
export interface JobReading {
  inputs: string[];
  options: ArchiveOptions & ListOptions & Pick<FetchOptions, "collection">;
}

/** A source's URLs, to search them. */
export interface SourceIndex {
  urls: UrlIndex;
  /** Whether an archive lists more of the site. */
  isCut: boolean;
}

export interface CaptureSource {
  /** A few words that name it, as in a download's name: `sample`, `example.org`. */
  name: string;
  /** The same for the same captures. Part of the key of any result that is kept. */
  key: string;
  /** The dates that its captures may have. */
  span: Period;
  /** Undefined for an archive, where only what is asked for is known and each request takes a while. */
  collections: OpenCollections | undefined;
  selectors: SelectorThreads;
  index(waiter?: Waiter): Promise<SourceIndex>;
  /** Every capture under the URL's key in an index, whatever its status, the oldest first. */
  history(url: string, waiter?: Waiter): AsyncIterable<Memento>;
  /** That very capture, whatever its status. Throws a `NotArchivedError` rather than give another in its place. */
  open(ref: CaptureRef, waiter?: Waiter): Promise<Capture>;
  /** The good capture nearest the date, however far, by way of archived redirects. */
  nearest(url: string, at: string, waiter?: Waiter): Promise<Capture>;
  /** Up to `most` of the pages in scope, at even steps through time from the first to the last. */
  sample(scope: PageScope, most: number, waiter?: Waiter): Promise<PageSample>;
  /** Default: all pages. */
  reading(scope?: PageScope): JobReading;
  /** Says for how much longer the archive is not to be asked, if it is paused. */
  pause(): string | undefined;
  /** Has something cleared away when the server stops. */
  atClose(clear: () => unknown): void;
}

/** How many captures of a URL or a site are listed from an archive. That is ten queries of the Wayback Machine. */
export const MOST_LISTED = 50_000;

/** No archive holds an older capture. */
export const FIRST_YEAR = "1990";

/** What all sources of one server share. */
export type SourceTools = Pick<CaptureSource, "selectors" | "atClose">;

/** The source's files, for work that needs all of them at hand. */
export function collectionsOf({ collections }: CaptureSource): OpenCollections {
  if (collections) return collections;
  throw new UsageError("This needs the pages on disk. Keep them with crawl -d DIR or --collection DIR, and view DIR.");
}

/** The period that was requested, or else one that suits the source's span of time. */
export function periodFor({ span }: CaptureSource, requested: string | null): By {
  const days = Math.floor((span.end - span.start) / DAY);
  return oneOf("by", requested ?? (days > 4 * 365 ? "year" : days > 45 ? "month" : "day"), BY_CHOICES);
}

/** The URL, for a job to list. A page's link may have given it, and a job would fetch one that names a file or memento. */
export function listable(text: string): string {
  const url = webUrl(text);
  if (!url) throw new UsageError(`"${text}" is not a web address. Write it with https:// in front.`);
  const address = withoutCredentials(withoutFragment(url.href));
  if (namedLikeArchive(url.pathname) || isPlainMementoAddress(address) || mementoAt(address, [])) {
    throw new UsageError(
      `${unsigned(address)} is an archive file or a memento. Give a page's own address, or download the file and open that.`,
    );
  }
  return address;
}

/** Which of `total` things, counted from 0, make up to `most` at even steps from the first to the last. */
export const evenSteps = (total: number, most: number): Set<number> =>
  new Set(Array.from({ length: most }, (_, step) => Math.round((step * (total - 1)) / Math.max(most - 1, 1))));

/** Gives what belongs to a source, which is made when it is first asked for. */
export function perSource<T>(make: (source: CaptureSource) => T): (source: CaptureSource) => T {
  const made = new WeakMap<CaptureSource, T>();
  return (source) => {
    if (!made.has(source)) made.set(source, make(source));
    return made.get(source) as T;
  };
}

/** Gives a key's value, and keeps the last so many. One that fails or is stopped while it is made is not kept. */
export function remembering<T>(most: number): (key: string, make: () => Promise<T>) => Promise<T> {
  const kept = new RecentMap<string, T>(most);
  return async (key, make) => {
    const made = kept.get(key) ?? (await make());
    return kept.use(key, () => made);
  };
}
