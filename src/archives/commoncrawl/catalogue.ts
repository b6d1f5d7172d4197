import type { Memento, MementoQuery } from "../../model/archive.js";
import { distance, fromTimestamp } from "../../model/dates.js";
import { withoutCredentials } from "../../model/urls.js";
import { archiveFetcher } from "../../net/archive-fetcher.js";
import type { Fetcher, FetchResponse, NetOptions } from "../../net/fetcher.js";
import { abortable } from "../../net/waiting.js";
import { mergeListings } from "../../read/several-archives.js";
import { type CdxjRow, judgeCdxj, searchCdxj } from "../cdxj-server.js";
import { mementoPages, toMemento } from "../index-lines.js";
import { askable, type Verdict } from "../responses.js";
import { type Crawl, judgeCrawls, overlapping, readCrawls } from "./crawls.js";
import type { RecordPlace } from "./record.js";

/** A page of every crawl in a merge is held at once, so a merge of more crawls than this takes smaller pages. */
const FEW_CRAWLS = 10;

export interface Placed extends Memento {
  place: RecordPlace;
}

/** The indexes of all crawls, as one. */
export interface Catalogue {
  list(query: MementoQuery): AsyncIterable<Placed>;
  /** Crawl by crawl from the nearest, the captures that match, with how near the next crawl's could be at best. */
  around(query: MementoQuery, instant: number): AsyncIterable<{ found: Placed[]; nextAway: number }>;
}

/** The latest query to each index server in this process. */
const turns = new Map<string, Promise<unknown>>();

export function catalogue(endpoint: string, options: NetOptions): Catalogue {
  const archive = withoutCredentials(endpoint);
  const fetch = oneAtATime(archive, archiveFetcher(endpoint, "index", options, judge));
  let known: Promise<Crawl[]> | undefined;

  function crawls(signal: AbortSignal | undefined): Promise<Crawl[]> {
    // All callers share this request, so each waits under its own signal, and starts it anew if another's ended it.
    known ??= readCrawls(endpoint, fetch, signal).catch((error: unknown) => {
      known = undefined;
      throw signal?.aborted ? new Abandoned() : error;
    });
    return abortable(known, signal).catch((error: unknown) => {
      signal?.throwIfAborted();
      if (error instanceof Abandoned) return crawls(signal);
      throw error;
    });
  }

  /** A URL that may not be asked about is refused before any request, so the refusal never looks like an outage. */
  async function crawlsFor({ url, signal }: MementoQuery): Promise<Crawl[]> {
    await askable(archive, url);
    return crawls(signal);
  }

  function read(row: CdxjRow): Placed | undefined {
    const memento = toMemento(row, archive);
    const place = { filename: row.filename ?? "", offset: Number(row.offset), length: Number(row.length) };
    return memento && { ...memento, place };
  }

  async function* listCrawl(crawl: Crawl, query: MementoQuery, pageSize?: string): AsyncGenerator<Placed> {
    const index = { archive, endpoint: crawl.endpoint, fetch, paged: true };
    for await (const page of mementoPages(searchCdxj(index, query, { pageSize }), read, query)) yield* page;
  }

  return {
    async *list(query) {
      const start = Number(fromTimestamp(query.from ?? "") ?? -Infinity);
      const end = Number(fromTimestamp(query.to ?? "") ?? Infinity);
      const chosen = (await crawlsFor(query)).filter(({ period }) => period.start <= end && period.end >= start);
      // One URL's captures follow the order of the crawls, so a crawl is asked only when it is reached.
      const groups = (query.scope ?? "exact") === "exact" ? overlapping(chosen) : [chosen];
      for (const group of query.newestFirst ? groups.reverse() : groups) {
        const listings = group.map((crawl) => listCrawl(crawl, query, group.length > FEW_CRAWLS ? "1" : undefined));
        let last: Placed | undefined;
        for await (const placed of mergeListings(listings, query)) {
          const same = placed.timestamp === last?.timestamp && placed.url === last.url && placed.digest === last.digest;
          if (!same) yield placed;
          last = placed;
        }
      }
    },
    async *around(query, instant) {
      const away = (crawl: Crawl | undefined): number => (crawl ? distance(instant, crawl.period) : Infinity);
      const sorted = (await crawlsFor(query)).toSorted((a, b) => away(a) - away(b));
      for (const [index, crawl] of sorted.entries()) {
        const found: Placed[] = [];
        for await (const placed of listCrawl(crawl, query)) found.push(placed);
        yield { found, nextAway: away(sorted[index + 1]) };
      }
    },
  };
}

class Abandoned extends Error {}

async function judge(response: FetchResponse): Promise<Verdict> {
  if (response.status === 503) return "slow-down";
  return response.url.endsWith("/collinfo.json") ? judgeCrawls(response) : judgeCdxj(response);
}

/** Common Crawl asks for this. A query's retries are part of its turn. */
function oneAtATime(server: string, fetch: Fetcher): Fetcher {
  return (request) => {
    const response = (turns.get(server) ?? Promise.resolve()).then(() => fetch(request));
    const over = (): void => {};
    turns.set(server, response.then(over, over));
    return abortable(response, request.signal);
  };
}
