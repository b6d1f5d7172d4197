import { captureOf, revisitCapture } from "../../formats/warc/capture.js";
import { type Archive, distanceFrom, type FindCopy, type Memento, type MementoQuery } from "../../model/archive.js";
import type { Capture } from "../../model/capture.js";
import { instantOf } from "../../model/dates.js";
import { DamagedFileError, NotArchivedError } from "../../model/errors.js";
import { RecentMap } from "../../model/recent.js";
import { withoutCredentials } from "../../model/urls.js";
import type { NetOptions } from "../../net/fetcher.js";
import { commonCrawlAddress } from "../addresses.js";
import { REVISIT } from "../index-lines.js";
import { hasBody, resolveRevisits } from "../revisits.js";
import { catalogue, type LocatedMemento } from "./catalogue.js";
import { recordReader } from "./record.js";

/** How many listed captures can be opened without asking the index again. */
const REMEMBERED = 20_000;

/** Common Crawl has no replay: a capture is looked up in its crawl's index, and cut out of a WARC or ARC file. */
export function commonCrawlArchive(options: NetOptions): Archive {
  const address = commonCrawlAddress();
  const data = (process.env.BACKTRAWL_COMMONCRAWL_DATA || "https://data.commoncrawl.org").replace(/\/+$/, "");
  const crawls = catalogue(address, options);
  const listed = new RecentMap<string, LocatedMemento>(REMEMBERED);
  const read = recordReader(data, options);

  async function* list(query: MementoQuery): AsyncGenerator<Memento[]> {
    for await (const located of crawls.list(query)) {
      const { location: _, ...memento } = located;
      listed.set(`${memento.timestamp} ${memento.url}`, located);
      yield [memento];
    }
  }

  async function* withDigests(query: MementoQuery, digests: string[], near: number): AsyncGenerator<LocatedMemento[]> {
    for await (const { found } of crawls.around(query, near)) {
      yield found.filter(({ digest, mime }) => digests.includes(digest) && mime !== REVISIT);
    }
  }

  async function nearest(url: string, timestamp: string, signal: AbortSignal | undefined): Promise<LocatedMemento> {
    const away = distanceFrom(url, timestamp);
    let best: LocatedMemento | undefined;
    for await (const { found, nextAway } of crawls.around({ url, signal }, instantOf(timestamp))) {
      for (const located of found) if (!best || away(located) < away(best)) best = located;
      if (best && away(best) <= nextAway) break;
    }
    if (best) return best;
    throw new NotArchivedError(
      `Common Crawl has not archived ${withoutCredentials(url)}. Check the URL, or ask another archive.`,
    );
  }

  async function originalOf(
    revisit: LocatedMemento,
    signal: AbortSignal | undefined,
  ): Promise<LocatedMemento | undefined> {
    const { url, digest, timestamp, mime } = revisit;
    if (mime !== REVISIT || !hasBody(revisit)) return undefined;
    for await (const [found] of withDigests({ url, signal }, [digest], instantOf(timestamp))) if (found) return found;
    return undefined;
  }

  async function open(url: string, timestamp: string, signal?: AbortSignal, copyOf?: FindCopy): Promise<Capture> {
    const located = listed.get(`${timestamp} ${url}`) ?? (await nearest(url, timestamp, signal));
    const copy = await copyOf?.(located);
    if (copy) return copy;
    const readFrom = located.uri;
    const record = await read(located.location, signal);
    const original = await originalOf(located, signal);
    const found = { url: located.url, date: new Date(instantOf(located.timestamp)), readFrom, archive: address };
    if (original) return { ...revisitCapture(record, await read(original.location, signal), readFrom), ...found };
    // Without its original, a revisit says only that the page was as before.
    if (record.type === "revisit") return { ...found, status: 304, headers: {}, async *body() {} };
    const capture = captureOf(record, readFrom);
    if (!capture) throw new DamagedFileError(located.location.filename, located.location.offset, "holds no capture");
    return { ...capture, ...found };
  }

  return {
    address,
    list(query) {
      const near = (): number => (query.to ? instantOf(query.to) : Date.now());
      return resolveRevisits(list(query), query, { withDigests: (...asked) => withDigests(...asked, near()) });
    },
    open,
  };
}
