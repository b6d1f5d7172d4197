import type { BrowsedSite } from "../jobs/browse/archive-source.js";
import { flawOf, refreshesOf, type Wanted } from "../jobs/browse/captures.js";
import { changeMarks, nextChange } from "../jobs/browse/changes.js";
import { asListed, historyOf, historyRows } from "../jobs/browse/history.js";
import { landingOf } from "../jobs/browse/linked.js";
import { captureCounts, overview } from "../jobs/browse/open-collections.js";
import { compare } from "../jobs/browse/page-text.js";
import type { SealVerdict } from "../jobs/browse/seal.js";
import { facetsOf, search, searchRows } from "../jobs/browse/search.js";
import type { Waiter } from "../jobs/browse/source.js";
import { UsageError } from "../model/errors.js";
import { onAbort } from "../net/waiting.js";
import type { Rows } from "../run/rows.js";
import { Unfinished } from "./background.js";
import { LINK_ACTIONS, LINK_ENDPOINTS, LINK_TABLES } from "./links-api.js";
import { type AppRequest, refOf, required } from "./request.js";
import { SELECTOR_ACTIONS, SELECTOR_ENDPOINTS, SELECTOR_TABLES } from "./selectors-api.js";
import { TEXT_ACTIONS, TEXT_ENDPOINTS, TEXT_TABLES } from "./text-api.js";

/** What a frame, an embed or the app asks for. */
export function wantedOf(query: URLSearchParams): Wanted {
  const near = query.get("near");
  return near ? { url: required(query, "url"), near } : refOf(query);
}

/** A place in a URL's history. */
const placeOf = (query: URLSearchParams): { url: string; place: number } => ({
  url: required(query, "url"),
  place: Number(query.get("place")),
});

/** Work that may wait for an archive. The app sees what it waits for, and it stops when the app no longer asks. */
async function whileAsked<T>(
  request: AppRequest,
  name: string,
  work: (waiter: Waiter) => Promise<T>,
): Promise<T | Unfinished> {
  const { query, signal, inBackground, stopInBackground } = request;
  const key = `${name} ${query}`;
  const stopListening = onAbort(signal, () => void stopInBackground(key));
  try {
    // Another tab may stop the work that both wait for. It is then started again.
    const stoppable = (waiter: Waiter): Promise<T | Unfinished> =>
      work(waiter).catch((error) =>
        waiter.signal?.aborted ? new Unfinished(undefined, undefined) : Promise.reject(error),
      );
    const result = await inBackground(key, stoppable);
    if (!(result instanceof Unfinished)) await stopInBackground(key);
    return result;
  } finally {
    stopListening();
  }
}

/** The site and dates that the user chose in the app, which every later address carries along. */
export function siteIn(query: URLSearchParams): BrowsedSite | undefined {
  const [site, from, to] = ["site", "site-from", "site-to"].map((name) => query.get(name) || undefined);
  return site === undefined ? undefined : { site, from, to };
}

function sealedFolder({ collections, query }: AppRequest): string {
  const source = collections.sources[Number(required(query, "source"))];
  if (!source?.isFolder) throw new UsageError("Only a folder that was opened can be verified.");
  return source.path;
}

async function seal(request: AppRequest): Promise<SealVerdict | Unfinished> {
  const folder = sealedFolder(request);
  const { folderState, sealVerdict } = await import("../jobs/browse/seal.js");
  return request.inBackground(
    `seal ${folder}`,
    (options) => sealVerdict(folder, { ...options, ca: request.ca }),
    async ({ state }) => state !== (await folderState(folder)),
  );
}

/** What is served as JSON at `/api/NAME`. Each is a job's result, and the app's types are inferred from them. */
export const ENDPOINTS = {
  overview: ({ collections }) => overview(collections),
  archive: ({ browsing }) => browsing.archive ?? null,
  async site({ query }) {
    const { url, scope } = (await import("../jobs/browse/archive-source.js")).siteQuery(siteIn(query) ?? { site: "" });
    return { url, scope };
  },
  facets: (request) =>
    whileAsked(request, "facets", async (waiter) => facetsOf((await request.source.index(waiter)).urls)),
  search: (request) =>
    whileAsked(request, "search", async (waiter) => {
      const { urls, isCut } = await request.source.index(waiter);
      const { query } = request;
      return { ...(await search(urls, Object.fromEntries(query), Number(query.get("skip")), waiter.signal)), isCut };
    }),
  history: (request) =>
    whileAsked(request, "history", (waiter) => historyOf(request.source, required(request.query, "url"), waiter)),
  capture: (request) =>
    whileAsked(request, "capture", async (waiter) => asListed(await request.source.open(refOf(request.query), waiter))),
  landing: (request) =>
    whileAsked(request, "landing", (waiter) =>
      landingOf(request.source, required(request.query, "url"), required(request.query, "near"), waiter),
    ),
  flaw: ({ source, query, signal }) => flawOf(source, refOf(query), { signal }),
  refreshes: ({ source, query, signal }) => refreshesOf(source, refOf(query), { signal }),
  compare: (request) =>
    whileAsked(request, "compare", (waiter) =>
      compare(request.source, [refOf(request.query, "before-"), refOf(request.query, "after-")], waiter),
    ),
  changes: (request) =>
    whileAsked(request, "changes", (waiter) =>
      changeMarks(request.source, { ...placeOf(request.query), reach: Number(request.query.get("reach")) }, waiter),
    ),
  nextChange: (request) =>
    whileAsked(request, "next change", (waiter) =>
      nextChange(request.source, { ...placeOf(request.query), isBack: request.query.has("back") }, waiter),
    ),
  seal,
  ...SELECTOR_ENDPOINTS,
  ...LINK_ENDPOINTS,
  ...TEXT_ENDPOINTS,
} satisfies Record<string, (request: AppRequest) => unknown>;

export type ApiResponses = {
  [Name in keyof typeof ENDPOINTS]: Exclude<Awaited<ReturnType<(typeof ENDPOINTS)[Name]>>, Unfinished>;
};

/** What starts or stops work, by a POST to `/actions/NAME`. */
export const ACTIONS = {
  checkSealAgain: (request) => request.stopInBackground(`seal ${sealedFolder(request)}`),
  ...SELECTOR_ACTIONS,
  ...LINK_ACTIONS,
  ...TEXT_ACTIONS,
} satisfies Record<string, (request: AppRequest) => unknown>;

export type ActionResponses = { [Name in keyof typeof ACTIONS]: Awaited<ReturnType<(typeof ACTIONS)[Name]>> };

/** What the app offers for download, at `/tables/NAME.csv`. */
export const TABLES = {
  captures: ({ collections, query }) => captureCounts(collections, required(query, "by")),
  urls: async ({ source, query, signal }) =>
    searchRows((await source.index({ signal })).urls, Object.fromEntries(query)),
  history: ({ source, query, signal }) => historyRows(source, required(query, "url"), { signal }),
  ...LINK_TABLES,
  ...TEXT_TABLES,
  ...SELECTOR_TABLES,
} satisfies Record<string, (request: AppRequest) => Rows<unknown> | Promise<Rows<unknown>>>;

export type TableName = keyof typeof TABLES;
