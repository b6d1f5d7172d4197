import { isSuccess, mediaType } from "../../model/capture.js";
import { isoDate } from "../../model/dates.js";
import { ArchiveDownError, type BacktrawlError, LimitError, StatusError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import { faultOf } from "../../net/faults.js";
import { readFromOf } from "../../run/unit.js";
import type { CrawlPlan } from "./plan.js";
import type { Head } from "./reader.js";
import { mayPass } from "./sources.js";

export const MAX_REDIRECTS = 20;

/** What asking for a page came to, as JSON. */
export interface Outcome {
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

export const endlessRedirects = (): LimitError =>
  new LimitError(`The page redirects in a loop, or more than ${MAX_REDIRECTS} times.`);

export function answered({ url, status, headers, date, readFrom }: Head): Outcome {
  const error = isSuccess(status) ? null : `The site answered with status ${status}.`;
  const contentType = mediaType(headers["content-type"]) || null;
  return { url, status, contentType, date: isoDate(date), readFrom, error, passing: mayPass(status) };
}

export function failed({ at, archive }: CrawlPlan, url: string, error: BacktrawlError, head?: Head): Outcome {
  const readFrom = at ? readFromOf({ kind: "near", url, at, archive: archive[0] ?? "" }) : "live";
  const status = error instanceof StatusError ? error.status : null;
  return {
    ...(head ? answered(head) : { url, status, contentType: null, date: null, readFrom }),
    error: withoutCredentials(error.message),
    passing: error.passing,
    gone: error instanceof ArchiveDownError || /^(unknownHost|refused|unreachable)$/.test(faultOf(error) ?? ""),
  };
}
