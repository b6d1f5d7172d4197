import type { CaptureHead } from "../../model/capture.js";
import { isSuccess, mediaType } from "../../model/capture.js";
import { isoDate, type Period } from "../../model/dates.js";
import { type BacktrawlError, LimitError, StatusError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import { MAX_REDIRECTS } from "../../net/redirects.js";
import { isServerGone, isTransientStatus } from "../../read/outages.js";
import { type ReadRequest, requestedFrom } from "../../read/reader.js";
import type { CrawlPlan, CrawlSettings } from "./plan.js";

/** A start's own date, and where its pages are looked for. */
export interface Past extends Pick<CrawlPlan, "within" | "archive"> {
  at: Period;
  /** Whether it is the date of a page that links to the start. */
  isLink?: boolean;
}

/** A start URL, after its redirects. */
export interface Start {
  /** As the user gave it, without a password. */
  given: string;
  url: string;
  /** What its scope counts from. */
  folder: string;
  /** The page that linked or redirected here, for the address guard. */
  linkedFrom?: string;
  past?: Past;
  /** Set when it gave no page. */
  failure?: PageOutcome;
}

/** One site's crawl, as JSON. Any machine that can reach the folder may run it, and run it again to resume it. */
export interface SiteJob {
  /** The crawl's folder, absolute. */
  folder: string;
  /** A registrable domain, or a host that has none. The starts' own date follows it, if they have one. */
  site: string;
  starts: Start[];
  plan: CrawlPlan;
  settings: CrawlSettings;
  /** When the crawl first began, in milliseconds. */
  began: number;
  /** Goes up each time that transient failures are to be asked for again. */
  round: number;
}

/** What asking for a page came to, as JSON. */
export interface PageOutcome {
  url: string;
  status: number | null;
  contentType: string | null;
  date: string | null;
  readFrom: string;
  error: string | null;
  /** Whether asking again may mend the error, and whether it looks as if the whole server were gone. */
  passing?: boolean;
  gone?: boolean;
}

export const planOfStart = (plan: CrawlPlan, { past }: Pick<Start, "past">): CrawlPlan =>
  past ? { ...plan, at: past.at, within: past.within, archive: past.archive, mode: "archive-only" } : plan;

/** What each request says of the plan's date. */
export const timeOf = ({ at, within, archive }: CrawlPlan): Pick<ReadRequest, "at" | "within" | "archives"> => ({
  at: at ?? undefined,
  within: within ?? Infinity,
  archives: archive,
});

export const endlessRedirects = (): LimitError =>
  new LimitError(`The page redirects in a loop, or more than ${MAX_REDIRECTS} times.`);

export function answered({ url, status, headers, date, readFrom }: CaptureHead): PageOutcome {
  const error = isSuccess(status) ? null : `The site answered with status ${status}.`;
  const contentType = mediaType(headers["content-type"]) || null;
  return { url, status, contentType, date: isoDate(date), readFrom, error, passing: isTransientStatus(status) };
}

export function failed(
  { at, archive, mode }: CrawlPlan,
  url: string,
  error: BacktrawlError,
  head?: CaptureHead,
): PageOutcome {
  const readFrom = requestedFrom({ mode, archives: archive }, { url, at: at ?? undefined });
  const status = error instanceof StatusError ? error.status : null;
  return {
    ...(head ? answered(head) : { url, status, contentType: null, date: null, readFrom }),
    error: withoutCredentials(error.message),
    passing: error.passing,
    gone: isServerGone(error),
  };
}
