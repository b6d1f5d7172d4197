import { surtKey } from "../formats/cdxj.js";
import { shortOf, statedLength } from "../formats/http/cuts.js";
import { type Archive, capturedUrl, mementoDate, mementoUri } from "../model/archive.js";
import type { Capture } from "../model/capture.js";
import { toTimestamp } from "../model/dates.js";
import { NotArchivedError, UnavailableError } from "../model/errors.js";
import { webUrl, withoutCredentials } from "../model/urls.js";
import type { FetchResponse } from "../net/fetcher.js";
import type { Verdict } from "../net/retry.js";
import { tellingCuts } from "../net/short-responses.js";
import { type ArchiveNetOptions, archiveFetcher } from "../net/stack.js";
import { replayRefusal, saysBlocked, shareableUrl, textOf, verdictOn } from "./responses.js";
import { datingByIndex, type Identify } from "./undated.js";

const MAX_HOPS = 10;
const ORIGINAL_HEADER = "x-archive-orig-";
/** Wayback and OpenWayback give all other headers of the site's a prefix. */
const PASSED_THROUGH = /^content-(type|disposition|language|range)$/;
/** In original form, pywb passes the site's headers on as they were, and adds these. */
const ADDED_BY_PYWB = /^(memento-datetime|link|content-location|content-security-policy|connection|keep-alive)$/;
/** What pywb says, with a 503, of a capture whose file it lacks. */
const LOST_RECORD = /Archive File Not Found|No such file or directory|Skipping Already Failed|Original for revisit/;

export interface Replay {
  open: Archive["open"];
  /** As `open`, with the archive's `Link` header. Undefined if the archive has not archived the URL. */
  visit(...asked: Parameters<Archive["open"]>): Promise<{ capture: Capture; link?: string } | undefined>;
  /** The capture of `url` at an address of any shape on this server. */
  openAt(address: string, url: string, signal?: AbortSignal): Promise<Capture>;
}

interface ReplayHints {
  /** Whether to take it for pywb even where a response doesn't show that. */
  isPywb: boolean;
  /** How its index tells which capture an undated response is, if it can. */
  identifier(): Promise<Identify | undefined>;
}

/** Opens mementos at `<endpoint>/<timestamp>id_/<url>`, where every dialect serves them. */
export function replay(endpoint: string, options: ArchiveNetOptions, hints: ReplayHints): Replay {
  const archive = withoutCredentials(endpoint);
  const isAnswer = async (response: FetchResponse): Promise<boolean> => {
    // An archived 429 or 503 is what the site said then.
    if (mementoDate(response.headers) || pointedAt(archive, response)) return true;
    const text = await textOf(response);
    return saysBlocked(response, text) || isLost(response, text);
  };
  async function judge(response: FetchResponse): Promise<Verdict> {
    if (await isAnswer(response)) return "final";
    // During an outage, every address leads to a notice.
    return response.status >= 300 && response.status < 400 ? "retry" : verdictOn(response);
  }
  const fetch = archiveFetcher(endpoint, "memento", options, judge);
  const fetchDated = datingByIndex({ endpoint, options, fetch, isAnswer, identifier: hints.identifier });

  const isFromPywb = ({ headers }: FetchResponse): boolean => hints.isPywb || /; collection="/.test(headers.link ?? "");

  function captureOf(response: FetchResponse, date: Date, url: string): Capture {
    const isPywb = isFromPywb(response);
    const isSites = (name: string): boolean => (isPywb ? !ADDED_BY_PYWB.test(name) : PASSED_THROUGH.test(name));
    return toCapture(archive, response, date, url, isSites);
  }

  /** Throws for any response of the archive's own but a 404. */
  async function requireMissing(response: FetchResponse, url: string): Promise<void> {
    const text = await textOf(response).finally(() => response.discard());
    if (isLost(response, text)) {
      throw new UnavailableError(
        `${archive} lists a capture of ${url}, but can't load the file that holds it. Tell its keepers, or try later.`,
      );
    }
    if (response.status !== 404 || saysBlocked(response, text)) throw replayRefusal(archive, url, response, text);
  }

  const notArchived = (url: string): NotArchivedError =>
    new NotArchivedError(`${archive} has not archived ${url}. Check the URL, or ask another archive.`);

  const visit: Replay["visit"] = async (given, timestamp, signal, copyOf) => {
    const url = await shareableUrl(archive, given);
    const seen = new Set<string>();
    for (let next = { timestamp, url }; ; ) {
      const address = `${endpoint}/${next.timestamp}id_/${next.url}`;
      if (seen.has(address) || seen.size > MAX_HOPS) {
        throw new NotArchivedError(`${archive} redirects in a loop when asked for ${url}. Try another date.`);
      }
      seen.add(address);
      const response = await fetchDated({ url: address, signal, takesCut: true }, next);
      const date = mementoDate(response.headers);
      if (date) {
        const capture = captureOf(response, date, next.url);
        if (!isFromPywb(response) || queryOf(capture.url) === queryOf(url))
          return { capture, link: response.headers.link };
        // For a URL that it lacks, pywb may replay one with another query, which is another page.
        response.discard();
        throw new NotArchivedError(`${archive} has not archived ${url}, only ${capture.url}.`);
      }
      // Only the timestamp and URL are taken from a redirect, so it can't lead to another host.
      const nearest = pointedAt(archive, response);
      if (!nearest) return requireMissing(response, url).then(() => undefined);
      // Reading it to its end keeps the connection.
      await textOf(response).finally(() => response.discard());
      const copy = await copyOf?.({ ...nearest, url: webUrl(nearest.url)?.href ?? nearest.url });
      if (copy) return { capture: copy };
      next = nearest;
    }
  };

  return {
    visit,
    async open(url, timestamp, signal, copyOf) {
      const found = await visit(url, timestamp, signal, copyOf);
      if (found) return found.capture;
      throw notArchived(await shareableUrl(archive, url));
    },
    async openAt(address, url, signal) {
      const response = await fetch({ url: address, signal, takesCut: true });
      const date = mementoDate(response.headers);
      if (date) return { ...captureOf(response, date, url), readFrom: withoutCredentials(address) };
      await requireMissing(response, url);
      throw notArchived(url);
    },
  };
}

const isLost = ({ status }: FetchResponse, text: string): boolean => status === 503 && LOST_RECORD.test(text);

const queryOf = (url: string): string | undefined => surtKey(webUrl(url)?.href ?? `http://${url}`).split("?")[1];

/** The memento that a redirect names, if it names one of this archive's. */
function pointedAt(archive: string, response: FetchResponse): { timestamp: string; url: string } | undefined {
  const { location } = response.headers;
  const target =
    location && response.status >= 300 && response.status < 400 ? webUrl(location, response.url) : undefined;
  const home = new URL(`${archive}/`);
  if (!target?.pathname.startsWith(home.pathname)) return undefined;
  const rest = target.href.slice(target.href.indexOf("/", target.protocol.length + 2) + home.pathname.length);
  const [, timestamp, mode, scheme, url] = /^(\d{1,14})([a-z]{2}_)?\/(?:(https?):\/{1,2})?(.+)$/i.exec(rest) ?? [];
  // A site's own `/2020/10/story` is no memento. An archive behind a proxy names itself by another host.
  if (!timestamp || !(mode || (scheme && target.host === home.host))) return undefined;
  return { timestamp, url: `${scheme ?? "http"}://${url}` };
}

function toCapture(
  archive: string,
  response: FetchResponse,
  date: Date,
  asked: string,
  isSites: (header: string) => boolean,
): Capture {
  const url = capturedUrl(response.headers, asked);
  const fields = Object.entries(response.headers);
  const headers = Object.fromEntries([
    ...fields.filter(([name]) => !name.startsWith(ORIGINAL_HEADER) && isSites(name)),
    ...fields.flatMap(([name, value]) =>
      name.startsWith(ORIGINAL_HEADER) ? [[name.slice(ORIGINAL_HEADER.length), value]] : [],
    ),
  ]);
  const length = statedLength(response.status, headers);
  const { flaws, body } = length > 0 ? tellingCuts(response, shortOf(length)) : response;
  // On its own, the length of a compressed body would pass for that of the inflated one.
  if (response.headers["content-encoding"] && !headers["content-encoding"]) delete headers["content-length"];
  const location = pointedAt(archive, response)?.url ?? headers.location ?? response.headers.location;
  if (location) headers.location = webUrl(location, url)?.href ?? location;
  return {
    url,
    date,
    status: response.status,
    headers,
    readFrom: mementoUri(archive, toTimestamp(date), url),
    archive,
    flaws,
    body,
    discard: () => response.discard(),
  };
}
