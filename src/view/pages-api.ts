// The requests of the start, the list of URLs and a page's view.
import { flawOf, refreshesOf } from "../jobs/browse/captures.js";
import { changeMarks, nextChange } from "../jobs/browse/changes.js";
import { asListed, historyOf, historyRows } from "../jobs/browse/history.js";
import { landingOf } from "../jobs/browse/linked.js";
import { compare } from "../jobs/browse/page-text.js";
import { facetsOf, search, searchRows } from "../jobs/browse/search.js";
import type { Waiter } from "../jobs/browse/source.js";
import { onAbort } from "../net/waiting.js";
import type { Rows } from "../run/rows.js";
import { restartable, Unfinished } from "./background.js";
import { type AppRequest, refOf, required, siteIn, skipIn } from "./request.js";

/** Unfinished work is stopped if the app doesn't repeat its request within so many milliseconds. */
const ABANDONED_AFTER = 10_000;

const abandonments = new Map<string, NodeJS.Timeout>();

/** An endpoint that may wait for an archive. The app sees what it waits for, and it stops when the app no longer waits. */
function whileAwaited<T>(
  name: string,
  work: (request: AppRequest, waiter: Waiter) => Promise<T>,
): (request: AppRequest) => Promise<T | Unfinished> {
  return async (request) => {
    const { base, query, signal, inBackground, stopInBackground } = request;
    const key = `${base} ${name} ${query}`;
    function stop(): Promise<void> {
      abandonments.delete(key);
      return stopInBackground(key);
    }
    const stopListening = onAbort(signal, stop);
    clearTimeout(abandonments.get(key));
    abandonments.delete(key);
    const result = await inBackground(
      key,
      restartable((waiter) => work(request, waiter)),
    ).finally(stopListening);
    clearTimeout(abandonments.get(key));
    if (result instanceof Unfinished) abandonments.set(key, setTimeout(stop, ABANDONED_AFTER).unref());
    else await stop();
    return result;
  };
}

/** A place in a URL's history. */
const placeOf = (query: URLSearchParams): { url: string; place: number } => ({
  url: required(query, "url"),
  place: Number(query.get("place")),
});

export const PAGE_ENDPOINTS = {
  archive: ({ browsing }) => browsing.archive ?? null,
  async site({ query }) {
    const { siteQuery } = await import("../jobs/browse/archive-source.js");
    const { url, scope } = siteQuery(siteIn(query) ?? { site: "" });
    return { url, scope };
  },
  facets: whileAwaited("facets", async ({ source }, waiter) => facetsOf((await source.index(waiter)).urls)),
  search: whileAwaited("search", async ({ source, query }, waiter) => {
    const { urls, isCut } = await source.index(waiter);
    return { ...(await search(urls, Object.fromEntries(query), skipIn(query), waiter.signal)), isCut };
  }),
  history: whileAwaited("history", async ({ source, query }, waiter) =>
    historyOf(source, required(query, "url"), waiter),
  ),
  capture: whileAwaited("capture", async ({ source, query }, waiter) =>
    asListed(await source.open(refOf(query), waiter)),
  ),
  landing: whileAwaited("landing", async ({ source, query }, waiter) =>
    landingOf(source, required(query, "url"), required(query, "near"), waiter),
  ),
  flaw: ({ source, query, signal }) => flawOf(source, refOf(query), { signal }),
  refreshes: ({ source, query, signal }) => refreshesOf(source, refOf(query), { signal }),
  compare: whileAwaited("compare", async ({ source, query }, waiter) =>
    compare(source, [refOf(query, "before-"), refOf(query, "after-")], waiter),
  ),
  changes: whileAwaited("changes", async ({ source, query }, waiter) =>
    changeMarks(source, { ...placeOf(query), reach: Number(query.get("reach")) }, waiter),
  ),
  nextChange: whileAwaited("next change", async ({ source, query }, waiter) =>
    nextChange(source, { ...placeOf(query), isBack: query.has("back") }, waiter),
  ),
} satisfies Record<string, (request: AppRequest) => unknown>;

export const PAGE_TABLES = {
  urls: async ({ source, query, signal }) =>
    searchRows((await source.index({ signal })).urls, Object.fromEntries(query)),
  history: ({ source, query, signal }) => historyRows(source, required(query, "url"), { signal }),
} satisfies Record<string, (request: AppRequest) => Rows<unknown> | Promise<Rows<unknown>>>;
