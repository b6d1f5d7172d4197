import { type CaptureHead, isSuccess, mediaType } from "../../model/capture.js";
import { isoDate, type Period } from "../../model/dates.js";
import { type BacktrawlError, LimitError, LoginNeededError, StatusError } from "../../model/errors.js";
import { type Flaw, flawError } from "../../model/flaws.js";
import { withoutCredentials } from "../../model/urls.js";
import { MAX_REDIRECTS } from "../../net/redirects.js";
import type { Wall } from "../../read/logins.js";
import { isServerGone, isTransientStatus } from "../../read/outages.js";
import { type ReadRequest, requestedFrom } from "../../read/reader.js";
import type { CrawlPlan, CrawlSettings } from "./plan.js";
import type { Area } from "./rules.js";

/** A start's own date, and where its pages are looked for. */
export interface Past extends Pick<CrawlPlan, "within" | "archive"> {
  at: Period;
  /** Whether it is the date of a page that links to the start. */
  isLink?: boolean;
}

/** A start URL, after its redirects. */
export interface Start extends Area {
  /** As the user gave it, without a password. */
  given: string;
  url: string;
  /** The page that linked or redirected here, for the address guard. */
  linkedFrom?: string;
  past?: Past;
  /** Set when it gave no page. */
  failure?: PageOutcome;
  /** Whether an archived copy stood in for it, so that it is not yet known where the site itself leads. */
  isStandIn?: boolean;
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
  /** Whether an earlier run began the crawl. */
  isResumed?: boolean;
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
  /** Set if the site asked for a login. */
  wall?: Wall;
  /** The kinds of its flaws, if it has given its rows in spite of the error. */
  flaws?: readonly string[];
}

export function groupedBy<Key>(starts: Start[], keyOf: (start: Start) => Key): Map<Key, Start[]> {
  const groups = new Map<Key, Start[]>();
  for (const start of starts) {
    const key = keyOf(start);
    if (!groups.get(key)?.push(start)) groups.set(key, [start]);
  }
  return groups;
}

export function areasOf(starts: Start[]): Area[] {
  const areas = starts.map(({ folder, isConfined }): [string, Area] => [
    `${isConfined} ${folder}`,
    { folder, isConfined },
  ]);
  return [...new Map(areas).values()];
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

/** The outcome of a response that gave its rows. `found` is a flaw that showed when it was parsed. */
export function served(head: CaptureHead, found?: Flaw): PageOutcome {
  const flaw = isSuccess(head.status) ? flawError(head.flaws, found) : undefined;
  return flaw ? { ...answered(head), error: flaw.message, passing: flaw.passing, flaws: flaw.kinds } : answered(head);
}

/** A live site may let us in later. In an archive, the challenge is all that was captured. */
export const challenged = (head: CaptureHead): PageOutcome => ({
  ...answered(head),
  error: `${head.archive ? "The archive holds" : "The site sent"} a challenge page for bots in place of the page.`,
  passing: !head.archive,
});

export function failed(
  { at, archive, mode }: CrawlPlan,
  url: string,
  error: BacktrawlError,
  head?: CaptureHead,
): PageOutcome {
  const readFrom = requestedFrom({ mode, archives: archive }, { url, at: at ?? undefined });
  const status = error instanceof StatusError || error instanceof LoginNeededError ? (error.status ?? null) : null;
  return {
    ...(head ? answered(head) : { url, status, contentType: null, date: null, readFrom }),
    error: withoutCredentials(error.message),
    passing: error.passing,
    gone: isServerGone(error),
    wall: error instanceof LoginNeededError ? { site: error.site, isForm: error.isForm } : undefined,
  };
}
