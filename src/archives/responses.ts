import { readBody } from "../model/capture.js";
import { BacktrawlError, BlockedError } from "../model/errors.js";
import { withoutCredentials, withoutFragment } from "../model/urls.js";
import type { FetchResponse } from "../net/fetcher.js";
import { refusePrivate } from "../net/privacy.js";
import type { Verdict } from "../net/retry.js";

const BLOCKED = /(Administrative|Robot)AccessControlException|has been excluded from the Wayback Machine/;

/** The URL in the form that an archive may be told. Throws if it may not be told at all. */
export async function shareableUrl(archive: string, url: string): Promise<string> {
  await refusePrivate(archive, url);
  return withoutFragment(withoutCredentials(url));
}

export async function textOf(response: FetchResponse): Promise<string> {
  return (await readBody(response)).toString();
}

/** Whether a response of the archive's own says that it withholds the site. */
export function saysBlocked(response: FetchResponse, text: string): boolean {
  return response.status === 451 || BLOCKED.test(`${response.headers["x-archive-wayback-runtime-error"]} ${text}`);
}

/** What to do about a response of the archive's own that isn't what was asked for. Outage pages come as 200s too. */
export function verdictOn({ status }: FetchResponse): Verdict {
  if (status === 429) return "slow-down";
  return status < 300 || status >= 500 || [408, 413, 421].includes(status) ? "retry" : "final";
}

export function blockedError(archive: string, url: string): BlockedError {
  return new BlockedError(`${url} is blocked: ${archive} has excluded it. Ask another archive with --archive.`);
}

/** A permanent refusal that has no remedy of its own. */
export function refusal(archive: string, url: string, response: FetchResponse, text: string): BacktrawlError {
  const { location } = response.headers;
  const said = location ? `go to ${location.split("?")[0]}` : text.trim().replace(/\s+/g, " ").slice(0, 120);
  const reason = said && !said.startsWith("<") ? ` (${withoutCredentials(said)})` : "";
  return new BacktrawlError(
    `${archive} answered ${response.status}${reason} when asked about ${url}. Check that URL and the address in --archive.`,
  );
}
