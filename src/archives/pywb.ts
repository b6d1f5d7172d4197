import { createHash } from "node:crypto";
import { canonicalDigest } from "../collection/entry.js";
import { distanceFrom, type Memento, type MementoQuery } from "../model/archive.js";
import { readBody } from "../model/capture.js";
import { BacktrawlError, LimitError } from "../model/errors.js";
import { webUrlOrHost } from "../model/urls.js";
import { TooSlowError } from "../net/retry.js";
import { archiveFetcher } from "../net/stack.js";
import { cdxjSearch } from "./cdxj-search.js";
import { type CdxjRow, digestFilter, fetchLines, judgeCdxj } from "./cdxj-server.js";
import { type IndexLine, mementoPages, toMemento } from "./index-lines.js";
import { NoIndexError, unlessRefused, verdictOn } from "./responses.js";
import { resolveRevisits } from "./revisits.js";
import type { ArchiveServer, ServerIndex } from "./server.js";
import { timeMaps } from "./timemap.js";
import type { Identify } from "./undated.js";

/** A pywb collection, with its index at `<address>/cdx`. */
export function pywbDialect(server: ArchiveServer): ServerIndex {
  const { endpoint, address, options, replay, knownDialect } = server;
  const read = (line: IndexLine): Memento | undefined => toMemento(line, address);
  const fetch = archiveFetcher(endpoint, "index", options, judgeCdxj);
  let exists = knownDialect === "pywb";
  const onAnswer = (): void => {
    exists = true;
  };
  let hasOddLimit = false;
  const onOddLimit = (): void => {
    hasOddLimit = true;
  };
  const index = { archive: address, endpoint: `${endpoint}/cdx`, fetch, onAnswer, onOddLimit };
  const search = cdxjSearch(index);
  const readTimeMap = timeMaps(server);
  let hasXmlBackEnd: boolean | undefined;

  async function* lines(query: MementoQuery): AsyncGenerator<CdxjRow[]> {
    let isEmpty = true;
    let last: CdxjRow | undefined;
    for await (const rows of search(query)) {
      const isFirst = isEmpty;
      [isEmpty, last] = [false, rows.findLast(({ key }) => key) ?? last];
      // An unpaged index gives its lines in one batch when the newest are to come first.
      yield query.newestFirst && isFirst ? rows.concat(await pastLimit(query, last)) : rows;
    }
    if (isEmpty || !query.newestFirst) yield await pastLimit(query, last);
    if (isEmpty && (query.scope === "host" || query.scope === "domain")) yield* byPrefix(query);
    if (!exists) await requireCollection(query.signal);
  }

  /**
   * The captures of an exact URL that are newer than its last line. An XML back end applies a `query_limit` before
   * dates and sorting, so no query shows them. The TimeMap does, since the limit doesn't hold for it.
   */
  async function pastLimit(query: MementoQuery, last: CdxjRow | undefined): Promise<CdxjRow[]> {
    if (!hasOddLimit || (query.scope ?? "exact") !== "exact") return [];
    if (last) hasXmlBackEnd ??= !(await listsHosts(query));
    const mementos = hasXmlBackEnd ? await readTimeMap(query).catch(unlessRefused) : undefined;
    return (mementos ?? [])
      .filter(({ timestamp }) => timestamp > (last?.timestamp ?? ""))
      .map(({ uri: text, key, timestamp, url }) => ({ text, key: last?.key ?? key, timestamp, url }));
  }

  /** Takes a query that has found captures. A server that ignores `limit` may choke on the whole host. */
  async function listsHosts({ url, signal }: MementoQuery): Promise<boolean> {
    const ofHost = fetchLines(index, { url, scope: "host", signal }, { limit: 1 }, true);
    try {
      for await (const _ of ofHost) return true;
    } catch (error) {
      if (error instanceof TooSlowError || error instanceof LimitError) return true;
      unlessRefused(error);
    }
    return false;
  }

  /** An XML back end knows neither hosts nor domains, and pywb then lists nothing. A host is also a prefix. */
  async function* byPrefix(query: MementoQuery): AsyncGenerator<CdxjRow[]> {
    const { url, scope, from = "0", to = "A" } = query;
    const home = `${webUrlOrHost(url)?.origin}/`;
    for await (const rows of search({ ...query, url: home, scope: "prefix" })) {
      if (scope === "host") yield rows;
      else if (rows.some(({ timestamp = "" }) => timestamp >= from && timestamp <= to)) {
        throw new BacktrawlError(`${address} can't list a whole domain. List each of its hosts with --scope host.`);
      }
    }
  }

  /** The index of a collection that doesn't exist is empty too. Only its search page tells. */
  async function requireCollection(signal: AbortSignal | undefined): Promise<void> {
    const fetchPage = archiveFetcher(endpoint, "memento", options, async (response) =>
      response.status < 400 ? "final" : verdictOn(response),
    );
    const response = await fetchPage({ url: `${endpoint}/`, signal });
    response.discard();
    if (response.status === 404)
      throw new NoIndexError(`${address} is not a collection of that archive. Check its name in --archive.`);
    exists = true;
  }

  const withDigests = (query: MementoQuery, digests: string[]): AsyncIterable<Memento[]> =>
    mementoPages(search(query, digestFilter(digests)), read, query);

  // Replay gives the nearest capture, so it is also the nearest of those that have these bytes.
  const identify: Identify = async (response, { url, timestamp }, signal) => {
    const bytes = await readBody({ body: () => response.raw() });
    const digests = ["sha1", "sha256"].map((name) => canonicalDigest(createHash(name).update(bytes).digest("hex")));
    const away = distanceFrom(url, timestamp);
    let nearest: Memento | undefined;
    for await (const page of withDigests({ url, signal }, digests)) {
      for (const memento of page) {
        const fits = digests.includes(memento.digest) && (memento.status ?? response.status) === response.status;
        if (fits && (!nearest || away(memento) < away(nearest))) nearest = memento;
      }
    }
    return nearest;
  };

  return {
    list: (query) =>
      resolveRevisits(mementoPages(lines(query), read, query), query, { withDigests, open: replay.open }),
    identify,
  };
}
