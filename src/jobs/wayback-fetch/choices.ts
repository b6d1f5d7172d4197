import { type Period, parsePeriod, parseWithin } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { checkOptions } from "../../net/fetcher.js";
import { type Mode, parseMode } from "../../read/modes.js";
import type { FetchOptions, JobOptions } from "../../run/options.js";

/** What can be set for all requests, and again for each. */
export interface WaybackOptions extends FetchOptions, Pick<JobOptions, "onNotice"> {
  /** Seconds that a server may stay silent. Default: 300, as for Node's `fetch`, and 120 for an archive. */
  timeout?: number;
  /** A folder that keeps the mementos. Default: the size-capped cache. Live responses are not kept. */
  collection?: string;
  /** Default: the client's own for a site, and backtrawl's for an archive. */
  userAgent?: string;
}

/** One request's options, checked. */
export interface Choices {
  options: WaybackOptions;
  mode: Mode;
  at: Period | undefined;
  within: number;
}

const NAMES = ["mode", "at", "within", "archive", "rate", "userAgent", "timeout", "collection", "onNotice"] as const;

/** A request's own options go before the defaults, and its own mode before a default date. */
export function choose(defaults: WaybackOptions, own: WaybackOptions = {}): Choices {
  const options = { ...defaults };
  for (const name of NAMES) if (own[name] !== undefined) Object.assign(options, { [name]: own[name] });
  checkOptions(options);
  const mode = parseMode(options.mode ?? "fallback");
  const date = own.at ?? (own.mode && mode === "live-only" ? undefined : defaults.at);
  if (date !== undefined && own.mode && mode === "live-only") {
    throw new UsageError('`at` reads an archive, and the mode "live-only" forbids that. Leave one of them out.');
  }
  const at = date === undefined ? undefined : parsePeriod(date, "`at`");
  // Today's page is no answer to a question about another day.
  return { options, mode: at ? "archive-only" : mode, at, within: parseWithin(options.within) };
}
