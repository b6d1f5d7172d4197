import { type Archive, distanceFrom, type Memento, type MementoQuery, mementoUri } from "../model/archive.js";
import type { Capture } from "../model/capture.js";
import { BacktrawlError, NotArchivedError } from "../model/errors.js";
import { RecentMap } from "../model/recent.js";
import { webUrlOrHost, withoutCredentials } from "../model/urls.js";
import { NoIndexError } from "./responses.js";
import type { ArchiveServer, ServerIndex } from "./server.js";
import { glimpseOf, listTimeline } from "./timeline.js";
import { type LinkedMemento, timelineOf, timeMaps } from "./timemap.js";

/** How many listed captures can be opened at an address of their own without reading their TimeMap again. */
const REMEMBERED = 20_000;
const WIDELY_HELD = "http://example.com/";

/** An archive that has no index but its TimeMaps, at `<address>/timemap/link/<url>`. */
export function mementoDialect(server: ArchiveServer): ServerIndex {
  const { address, replay } = server;
  const readTimeMap = timeMaps(server);
  const targets = new RecentMap<string, string>(REMEMBERED);
  let hasTimeMaps = server.knownDialect === "memento";

  async function capturesOf(query: MementoQuery): Promise<LinkedMemento[]> {
    const mementos = await readTimeMap(query);
    if (!mementos && !hasTimeMaps && !(await hasOtherTimeMap(query))) {
      throw new NoIndexError(`${address} has no TimeMap of that URL.`);
    }
    hasTimeMaps = true;
    return mementos ?? [];
  }

  /** A URL that was never archived gets the same 404 as a mistyped address. One that is likelier to be held tells them apart. */
  async function hasOtherTimeMap({ url, signal }: MementoQuery): Promise<boolean> {
    const own = webUrlOrHost(url);
    for (const other of new Set([own ? `${own.origin}/` : WIDELY_HELD, WIDELY_HELD])) {
      if (other !== own?.href && (await readTimeMap({ url: other, signal }))) return true;
    }
    return false;
  }

  /** In its original form if the archive has one, and else at the address that the TimeMap gives. */
  async function openListed({ url, timestamp, uri, target }: LinkedMemento, signal?: AbortSignal): Promise<Capture> {
    if (uri === mementoUri(address, timestamp, url)) {
      const capture = await replay.open(url, timestamp, signal).catch(unlessMissing);
      if (!(capture instanceof NotArchivedError)) return capture;
    }
    targets.set(`${timestamp} ${url}`, target);
    return replay.openAt(target, url, signal);
  }

  async function* list(query: MementoQuery): AsyncGenerator<Memento> {
    const mementos = await capturesOf(query);
    if ((query.scope ?? "exact") !== "exact") {
      throw new BacktrawlError(
        `${address} has only TimeMaps, so it can't list all that lies under ${withoutCredentials(query.url)}. ` +
          "Give exact URLs, or follow the site's links with crawl --at.",
      );
    }
    const timeline = timelineOf(mementos, async (memento) => glimpseOf(await openListed(memento, query.signal), query));
    yield* listTimeline(timeline, query);
  }

  // Not every such archive leads from any date to the nearest capture.
  const open: Archive["open"] = async (url, timestamp, signal, copyOf) => {
    const target = targets.get(`${timestamp} ${url}`);
    if (target) return replay.openAt(target, url, signal);
    const capture = await replay.open(url, timestamp, signal, copyOf).catch(unlessMissing);
    if (!(capture instanceof NotArchivedError)) return capture;
    const away = distanceFrom(url, timestamp);
    const mementos = await capturesOf({ url, signal });
    if (mementos.length === 0) throw capture;
    const nearest = mementos.reduce((best, memento) => (away(memento) < away(best) ? memento : best));
    return (await copyOf?.(nearest)) ?? openListed(nearest, signal);
  };

  return { list, open };
}

function unlessMissing(error: unknown): NotArchivedError {
  if (error instanceof NotArchivedError) return error;
  throw error;
}
