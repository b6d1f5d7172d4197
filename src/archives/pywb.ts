import { surtKey } from "../formats/cdxj.js";
import type { Archive, FindCopy, Memento, MementoQuery } from "../model/archive.js";
import type { Capture } from "../model/capture.js";
import { NotArchivedError } from "../model/errors.js";
import { webUrl, withoutCredentials } from "../model/urls.js";
import type { NetOptions } from "../net/fetcher.js";
import { archiveFetcher } from "../net/stack.js";
import { digestFilter, judgeCdxj, searchCdxj } from "./cdxj-server.js";
import { type IndexLine, mementoPages, toMemento } from "./index-lines.js";
import { replay } from "./replay.js";
import { resolveRevisits } from "./revisits.js";

/** In original form, pywb passes the site's headers on as they were, and adds these. */
const ADDED = /^(memento-datetime|link|content-location|content-security-policy|connection|keep-alive)$/;

/** A collection on a pywb server, named by what stands before the timestamp in its mementos' addresses. */
export function pywbArchive(given: string, options: NetOptions): Archive {
  const endpoint = given.replace(/\/+$/, "");
  const address = withoutCredentials(endpoint);
  const read = (line: IndexLine): Memento | undefined => toMemento(line, address);
  const fetch = archiveFetcher(endpoint, "index", options, judgeCdxj);
  const index = { archive: address, endpoint: `${endpoint}/cdx`, fetch };
  const openNearest = replay(endpoint, options, (header) => !ADDED.test(header));

  async function open(url: string, timestamp: string, signal?: AbortSignal, copyOf?: FindCopy): Promise<Capture> {
    const capture = await openNearest(url, timestamp, signal, copyOf);
    // For a URL that it lacks, pywb may replay one with another query, which is another page.
    const queryOf = (each: string): string | undefined => surtKey(webUrl(each)?.href ?? `http://${each}`).split("?")[1];
    if (queryOf(capture.url) === queryOf(url)) return capture;
    capture.discard?.();
    throw new NotArchivedError(`${address} has not archived ${withoutCredentials(url)}, only ${capture.url}.`);
  }

  const withDigests = (query: MementoQuery, digests: string[]): AsyncIterable<Memento[]> =>
    mementoPages(searchCdxj(index, query, digestFilter(digests)), read, query);

  return {
    address,
    list: (query) => resolveRevisits(mementoPages(searchCdxj(index, query), read, query), query, { withDigests, open }),
    open,
  };
}
