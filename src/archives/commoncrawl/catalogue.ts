import type { Memento, MementoQuery } from "../../model/archive.js";
import { DAY, distance, fromTimestamp, type Period, parsePeriod } from "../../model/dates.js";
import { ArchiveDownError, UsageError } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import type { Fetcher, FetchResponse, NetOptions } from "../../net/fetcher.js";
import type { Verdict } from "../../net/retry.js";
import { archiveFetcher } from "../../net/stack.js";
import { abortable } from "../../net/waiting.js";
import { cdxjSearch } from "../cdxj-search.js";
import { type CdxjRow, judgeCdxj } from "../cdxj-server.js";
import { mementoPages, toMemento } from "../index-lines.js";
import { mergeListings } from "../merge.js";
import { refusal, shareableUrl, textOf, verdictOn } from "../responses.js";
import { asksToSlowDown, type RecordLocation } from "./record.js";

/** A page of every crawl in a merge is held at once, so a merge of more crawls than this takes smaller pages. */
const FEW_CRAWLS = 10;

export interface LocatedMemento extends Memento {
  location: RecordLocation;
}

/** The indexes of all crawls, as one. */
interface Catalogue {
  list(query: MementoQuery): AsyncIterable<LocatedMemento>;
  /** Crawl by crawl from the nearest, the captures that match, with how near the next crawl's could be at best. */
  around(query: MementoQuery, instant: number): AsyncIterable<{ found: LocatedMemento[]; nextAway: number }>;
}

/** The latest query to each index server in this process. */
const turns = new Map<string, Promise<unknown>>();

export function catalogue(archive: string, options: NetOptions): Catalogue {
  const fetch = oneAtATime(archive, archiveFetcher(archive, "index", options, judge));
  let known: Promise<Crawl[]> | undefined;

  function crawls(signal: AbortSignal | undefined): Promise<Crawl[]> {
    // All callers share this request, so each waits under its own signal, and starts it anew if another's ended it.
    known ??= readCrawls(archive, fetch, signal).catch((error: unknown) => {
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
    await shareableUrl(archive, url);
    return crawls(signal);
  }

  function read(row: CdxjRow): LocatedMemento | undefined {
    const memento = toMemento(row, archive);
    const location = { filename: row.filename ?? "", offset: Number(row.offset), length: Number(row.length) };
    return memento && { ...memento, location };
  }

  async function* listCrawl(crawl: Crawl, query: MementoQuery, pageSize?: string): AsyncGenerator<LocatedMemento> {
    const search = cdxjSearch({ archive, endpoint: crawl.endpoint, fetch, paged: true });
    for await (const page of mementoPages(search(query, { pageSize }), read, query)) yield* page;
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
        let last: LocatedMemento | undefined;
        for await (const located of mergeListings(listings, query)) {
          const same =
            located.timestamp === last?.timestamp && located.url === last.url && located.digest === last.digest;
          if (!same) yield located;
          last = located;
        }
      }
    },
    async *around(query, instant) {
      const away = (crawl: Crawl | undefined): number => (crawl ? distance(instant, crawl.period) : Infinity);
      const sorted = (await crawlsFor(query)).toSorted((a, b) => away(a) - away(b));
      for (const [index, crawl] of sorted.entries()) {
        const found: LocatedMemento[] = [];
        for await (const located of listCrawl(crawl, query)) found.push(located);
        yield { found, nextAway: away(sorted[index + 1]) };
      }
    },
  };
}

class Abandoned extends Error {}

async function judge(response: FetchResponse): Promise<Verdict> {
  if (asksToSlowDown(response)) return "slow-down";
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

/** One of Common Crawl's crawls, each of which has an index of its own. */
interface Crawl {
  /** Where its index takes queries. */
  endpoint: string;
  /** No capture of it lies outside. */
  period: Period;
}

/** The crawls, oldest first. */
async function readCrawls(archive: string, fetch: Fetcher, signal?: AbortSignal): Promise<Crawl[]> {
  const response = await fetch({ url: `${archive}/collinfo.json`, signal });
  const text = await textOf(response).finally(() => response.discard());
  if (response.status !== 200) throw refusal(archive, "its crawls", response, text);
  const crawls = entriesOf(text).map((entry): Crawl => {
    const named = webUrl(`${entry["cdx-api"]}`, `${archive}/`);
    if (!named || !entry["cdx-api"]) {
      throw new ArchiveDownError(`${archive} lists the crawl ${entry.id} without its index. Try again later.`);
    }
    // Queries stay on the host that the user chose, also where a mirror copies the list as it is.
    const endpoint = new URL(named.pathname.replace(/^\/+/, "/"), archive).href;
    // The listed dates are those of the crawler's run, and stray captures lie just beyond them.
    const start = (periodOf(entry.from)?.start ?? -Infinity) - DAY;
    return { endpoint, period: { start, end: (periodOf(entry.to)?.end ?? Infinity) + DAY } };
  });
  return crawls.reverse().sort((a, b) => a.period.start - b.period.start || 0);
}

async function judgeCrawls(response: FetchResponse): Promise<Verdict> {
  return response.status === 200 && entriesOf(await textOf(response)).length > 0 ? "final" : verdictOn(response);
}

function entriesOf(text: string): Record<string, unknown>[] {
  try {
    const entries: unknown = JSON.parse(text);
    return Array.isArray(entries) ? entries.map((entry) => ({ ...entry })) : [];
  } catch {
    return [];
  }
}

function periodOf(date: unknown): Period | undefined {
  try {
    return parsePeriod(`${date}`);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** Groups crawls, given oldest first, so that no two groups overlap in time. */
function overlapping(crawls: Crawl[]): Crawl[][] {
  const groups: Crawl[][] = [];
  let end = -Infinity;
  for (const crawl of crawls) {
    const group = groups.at(-1);
    if (group && crawl.period.start <= end) group.push(crawl);
    else groups.push([crawl]);
    end = Math.max(end, crawl.period.end);
  }
  return groups;
}
