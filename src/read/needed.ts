// The archived answer to a request of a drawn page, which may have a body, or a time or a random number in its URL.
import { type KeyedRequest, looseUrl, requestKeys } from "../formats/http/request-keys.js";
import type { Archive, Memento, NeededQuery } from "../model/archive.js";
import { type Capture, isSuccess, type NeededBy } from "../model/capture.js";
import { DAY, instantOf, toTimestamp } from "../model/dates.js";
import { BacktrawlError, LimitError, NotArchivedError, StatusError } from "../model/errors.js";
import { siteOf } from "../model/sites.js";
import { MAX_REDIRECTS } from "../net/redirects.js";
import { RedirectLeavesError, targetOf } from "./nearest.js";

interface NeededRequest extends KeyedRequest {
  neededBy: NeededBy;
  redirect?: "manual";
  within?: number;
  signal?: AbortSignal;
  mayFollow?(url: string): boolean;
}

/** A server's index is searched so far from the page's date, and for so many lines, for a URL's other spellings. */
const SEARCH = { span: 30 * DAY, lines: 5000 };

/** The listed capture of a URL that differs only in its cache-busting fields, nearest the page's date. */
async function listedAlike(archive: Archive, query: NeededQuery, signal?: AbortSignal): Promise<Memento | undefined> {
  const { keys, neededBy, within } = query;
  const span = Math.min(within, SEARCH.span);
  const [from, to] = [toTimestamp(neededBy.date - span), toTimestamp(neededBy.date + span)];
  const apart = ({ timestamp }: Memento): number => Math.abs(instantOf(timestamp) - neededBy.date);
  const withoutScheme = (url = ""): string => url.replace(/^https?:\/\/(www\.)?/, "");
  let best: Memento | undefined;
  let lines = 0;
  for await (const memento of archive.list({ url: keys.key.replace(/\?.*/, "?"), scope: "prefix", from, to, signal })) {
    const isAlike = withoutScheme(looseUrl(memento.url, instantOf(memento.timestamp))) === withoutScheme(keys.looseKey);
    if (isAlike && isSuccess(memento.status) && (!best || apart(memento) < apart(best))) best = memento;
    if (++lines === SEARCH.lines) break;
  }
  return best;
}

/** `find` gives the archive's capture of a URL near the page's date, as for any other request. */
async function answerIn(
  archive: Archive,
  request: NeededRequest,
  find: (url: string) => Promise<Capture>,
): Promise<Capture> {
  const { url, neededBy, within = Infinity, signal } = request;
  const query: NeededQuery = { keys: requestKeys(request, neededBy.date), neededBy, within };
  const { method, looseKey } = query.keys;
  const own = await archive.needed?.(query, "own");
  if (own) return own;
  let lack: BacktrawlError = new NotArchivedError(`No answer to this ${method} request for ${url} was kept.`);
  try {
    if (method === "GET") return await find(url);
  } catch (error) {
    // A folder has the site's own error page to give.
    if (!(error instanceof NotArchivedError || (error instanceof StatusError && archive.needed))) throw error;
    lack = error;
  }
  const near = await archive.needed?.(query, "near");
  if (near) return near;
  // Other sites' counters have millions of such URLs, and no page is drawn from them.
  const isOwnSite = siteOf(url) === siteOf(neededBy.url);
  if (archive.needed || method !== "GET" || !looseKey || !isOwnSite) throw lack;
  const listed = await listedAlike(archive, query, signal).catch((error: unknown) => {
    if (!(error instanceof BacktrawlError) || error.passing) throw error;
  });
  return listed
    ? archive.open(listed.url, listed.timestamp, signal)
    : find(looseKey).catch((error: unknown) => {
        throw error instanceof NotArchivedError ? lack : error;
      });
}

/** Only files and folders are asked for a request with a body, since a server would give the answer to a like one. */
export async function readNeeded(
  archive: Archive,
  first: NeededRequest,
  find: (url: string) => Promise<Capture>,
): Promise<Capture> {
  let request = first;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const capture = await answerIn(archive, request, find);
    const url = targetOf(capture);
    if (!url || first.redirect === "manual") return capture;
    capture.discard?.();
    if (first.mayFollow?.(url) === false) throw new RedirectLeavesError(url, capture);
    request = capture.status >= 307 ? { ...request, url } : { ...request, url, method: "GET", body: undefined };
  }
  throw new LimitError(`${first.url} redirects more than ${MAX_REDIRECTS} times, probably in a loop.`);
}
