// With `enable_memento: false`, pywb sends pages without `Memento-Datetime`, which then look like outage pages. Such a
// page is taken only if the index lists a capture of that URL with the same bytes, and it gets that capture's date.

import { type Memento, mementoDate } from "../model/archive.js";
import { isSuccess } from "../model/capture.js";
import { instantOf } from "../model/dates.js";
import { BacktrawlError } from "../model/errors.js";
import { withoutCredentials } from "../model/urls.js";
import type { Fetcher, FetchRequest, FetchResponse } from "../net/fetcher.js";
import { type ArchiveNetOptions, archiveFetcher } from "../net/stack.js";
import { textOf, unlessRefused, verdictOn } from "./responses.js";

type Wanted = Pick<Memento, "url" | "timestamp">;

/** Finds in an index the capture whose bytes and status a response has. */
export type Identify = (response: FetchResponse, wanted: Wanted, signal?: AbortSignal) => Promise<Memento | undefined>;

interface UndatedReplay {
  endpoint: string;
  options: ArchiveNetOptions;
  /** Takes every undated page for an outage. */
  fetch: Fetcher;
  /** Whether a response is plainly a memento, or the archive's own word on one. */
  isAnswer(response: FetchResponse): Promise<boolean>;
  identifier(): Promise<Identify | undefined>;
}

/** A name that can't exist, so no archive holds it. */
const NEVER_ARCHIVED = "http://not-archived.invalid/";

/** Requests a memento, and adds the headers that the archive leaves out. Once it has sent a date, nothing is added. */
export function datingByIndex(
  replay: UndatedReplay,
): (request: FetchRequest, wanted: Wanted) => Promise<FetchResponse> {
  const { endpoint, options, fetch, isAnswer } = replay;
  let sendsDates: boolean | undefined;
  const mayBePage = ({ status }: FetchResponse): boolean => status < 400 || sendsDates === false;
  const fetchAny = archiveFetcher(endpoint, "memento", options, async (response) =>
    mayBePage(response) || (await isAnswer(response)) ? "final" : verdictOn(response),
  );

  /** Undefined if the response is to be asked for again as after an outage. */
  async function tryUndated(
    request: FetchRequest,
    wanted: Wanted,
    identify: Identify,
  ): Promise<FetchResponse | undefined> {
    let earlier: string | undefined;
    for (;;) {
      const response = await fetchAny(request);
      let text: string;
      try {
        if (!mayBePage(response) || (await isAnswer(response.preview ?? response))) return response;
        const listed = await identify(response, wanted, request.signal).catch(unlessRefused);
        if (listed) {
          sendsDates ??= false;
          const date = new Date(instantOf(listed.timestamp)).toUTCString();
          const added = { "memento-datetime": date, link: `<${listed.url}>; rel="original"` };
          return { ...response, headers: { ...response.headers, ...added } };
        }
        if (response.status >= 400 && verdictOn(response) === "final") return response;
        text = await textOf(response);
      } catch (error) {
        response.discard();
        throw error;
      }
      response.discard();
      if (text === earlier && !sendsDates) throw undatedError(withoutCredentials(endpoint), wanted.url);
      if (earlier !== undefined || !isSuccess(response.status) || !(await knowsWhatItLacks(request, wanted))) return;
      earlier = text;
    }
  }

  /** An outage page stands at every address, also at one that was never archived. */
  async function knowsWhatItLacks({ signal }: FetchRequest, { timestamp }: Wanted): Promise<boolean> {
    const response = await fetchAny({ url: `${endpoint}/${timestamp}id_/${NEVER_ARCHIVED}`, signal });
    response.discard();
    return response.status === 404;
  }

  return async (request, wanted) => {
    const identify = sendsDates ? undefined : await replay.identifier();
    const response = (identify && (await tryUndated(request, wanted, identify))) ?? (await fetch(request));
    if (mementoDate(response.headers)) sendsDates ??= true;
    return response;
  };
}

function undatedError(archive: string, url: string): BacktrawlError {
  return new BacktrawlError(
    `${archive} sends ${url} without Memento-Datetime, and its index lists no capture with those bytes, so the page's ` +
      "date is unknown. Ask its keepers to set enable_memento: true in pywb, or ask another archive.",
  );
}
