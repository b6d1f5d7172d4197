// The Text view's requests. Only an action starts a search.
import { setTimeout } from "node:timers/promises";
import { periodFor, perSource } from "../jobs/browse/source.js";
import type { HitFilter, TextQuery, TextSearch } from "../jobs/browse/text-search.js";
import { UsageError } from "../model/errors.js";
import type { Rows } from "../run/rows.js";
import { Unfinished } from "./background.js";
import { type AppRequest, skipIn } from "./request.js";

/** So many of a source's searches are kept, for the Back button. */
const KEPT = 5;
/** How long a response waits for the search to end, which is also how often the app hears of its progress. */
const WAIT = 400;

/** By their queries, the one that was last asked for at the end. */
const searchesOf = perSource((source) => {
  const searches = new Map<string, TextSearch>();
  source.atClose(() => Promise.all([...searches.values()].map((search) => search.close())));
  return searches;
});

const queryOf = (query: URLSearchParams): TextQuery => ({
  term: (query.get("terms") ?? "").split("\n").filter((term) => term.trim()),
  regex: query.has("regex"),
  ignoreCase: query.has("regex") && query.has("ignore-case"),
  article: query.has("article"),
});

function searchOf({ source, query }: AppRequest): TextSearch {
  const search = searchesOf(source).get(JSON.stringify(queryOf(query)));
  if (!search) throw new UsageError("This search is no longer kept. Search again.");
  return search;
}

const filterOf = ({ source, query }: AppRequest): HitFilter => ({
  by: periodFor(source, query.get("by")),
  period: query.get("period") || undefined,
  term: query.get("term") || undefined,
});

/** The rows of a search that didn't reach its end are given only to one who asks for just those. */
function endedSearchOf(request: AppRequest): TextSearch {
  const search = searchOf(request);
  if (search.state === "done" || (search.state !== "running" && request.query.has("partial"))) return search;
  throw new UsageError("This search has not read all pages. Let it finish first.");
}

export const TEXT_ENDPOINTS = {
  async textSearch(request: AppRequest) {
    await Promise.race([searchOf(request).ended, setTimeout(WAIT, undefined, { ref: false })]);
    const [search, filter] = [searchOf(request), filterOf(request)];
    const { state, error, terms, failures, progress, notice } = search;
    const [trend, passages] = [search.trend(filter.by), search.passages(filter, skipIn(request.query))];
    const { withCaptures } = await import("../jobs/browse/passage-captures.js");
    return {
      ...{ state, error, terms, failures, by: filter.by, trend },
      work: new Unfinished(progress, request.source.pause() ?? notice),
      passages: {
        ...passages,
        rows: await withCaptures(request.source, passages.rows, queryOf(request.query).article),
      },
    };
  },
};

export const TEXT_ACTIONS = {
  /** Starts the search unless it is kept, or with `again` unless it runs. One runs at a time. */
  async startSearch({ source, query }: AppRequest): Promise<void> {
    const { TextSearch } = await import("../jobs/browse/text-search.js");
    const [searches, wanted] = [searchesOf(source), queryOf(query)];
    const key = JSON.stringify(wanted);
    const known = searches.get(key);
    const isNew = !known || (query.has("again") && known.state !== "running");
    const search = isNew ? new TextSearch(source, wanted) : known;
    const ending = isNew ? [...searches.values()].map((other) => (other === known ? other.close() : other.stop())) : [];
    searches.delete(key);
    searches.set(key, search);
    for (const [oldKey, old] of [...searches].slice(0, -KEPT)) {
      searches.delete(oldKey);
      ending.push(old.close());
    }
    await Promise.all(ending);
  },
  stopSearch: (request: AppRequest) => searchOf(request).stop(),
};

export const TEXT_TABLES = {
  passages: (request: AppRequest): Rows<unknown> => endedSearchOf(request).hitRows(filterOf(request), request.signal),
  frequencies: (request: AppRequest): Rows<unknown> => endedSearchOf(request).countRows(filterOf(request).by),
};
