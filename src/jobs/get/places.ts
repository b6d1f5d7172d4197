import type { Archive, MementoQuery } from "../../model/archive.js";
import { type Capture, isSuccess } from "../../model/capture.js";
import { distance, type Period, parsePeriod, toTimestamp } from "../../model/dates.js";
import { BacktrawlError, RefusedError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import { hasCredentials } from "../../net/credentials.js";
import type { Fetcher } from "../../net/fetcher.js";
import { readMemento, readNearest, readNewest } from "../../read/nearest.js";
import type { Reader } from "../../read/reader.js";
import { listedFiles, records } from "./collected.js";
import type { Plan } from "./plan.js";

/** Somewhere that the file may be. It is asked for each copy only once the one before has failed. */
export interface Place {
  /** For messages. It holds no secret. */
  name: string;
  isLive?: boolean;
  copies(): AsyncIterable<Capture>;
}

/** A query may hold a token. */
const shown = (url: string): string => withoutCredentials(url).replace(/\?.*/s, "?…");

function livePlace(url: string, site: Fetcher, signal: AbortSignal | undefined): Place {
  return {
    name: shown(url),
    isLive: true,
    async *copies() {
      yield await site({ url, signal });
    },
  };
}

const dateOf = ({ memento, settings }: Plan): Period | undefined =>
  memento ? parsePeriod(memento.timestamp) : settings.at;

function bestCopy(archive: Archive, { url, memento, settings }: Plan, signal?: AbortSignal): Promise<Capture> {
  const { at, within } = settings;
  if (memento) return readMemento(archive, url, memento.timestamp, { within, signal });
  return at ? readNearest(archive, url, at, { within, signal }) : readNewest(archive, url, { signal });
}

/** Each version of the file once, newest first. Indexes list SHA-1 digests, so only its bytes can tell. */
async function* otherVersions(
  archive: Archive,
  plan: Plan,
  tried: Capture,
  signal?: AbortSignal,
): AsyncGenerator<Capture> {
  const date = dateOf(plan);
  const near = (instant: Date | number): boolean => !date || distance(instant, date) <= plan.settings.within;
  const query: MementoQuery = { url: tried.url, newestFirst: true, signal };
  const seen = new Set<string>();
  for await (const { url, timestamp, status, digest } of archive.list(query)) {
    if (!isSuccess(status) || seen.has(digest) || !near(parsePeriod(timestamp).start)) continue;
    if (timestamp !== toTimestamp(tried.date)) {
      const capture = await archive.open(url, timestamp, signal).catch((error: unknown) => {
        if (!(error instanceof BacktrawlError) || error.passing) throw error;
      });
      if (!capture || !near(capture.date)) {
        capture?.discard?.();
        continue;
      }
      yield capture;
    }
    if (digest) seen.add(digest);
  }
}

function archivePlace(address: string, plan: Plan, reader: Reader, signal: AbortSignal | undefined): Place {
  return {
    name: address,
    async *copies() {
      if (hasCredentials(plan)) throw new RefusedError("An archive is never asked with credentials.");
      const archive = await reader.kept(address);
      const best = await bestCopy(archive, plan, signal);
      yield best;
      if (plan.sha256) yield* otherVersions(archive, plan, best, signal);
    },
  };
}

function collectionPlace(folder: string, { url, mirrors }: Plan, sha256: string): Place {
  return {
    name: folder,
    async *copies() {
      yield* listedFiles(folder, url, sha256);
      yield* records(folder, [url, ...mirrors], sha256);
    },
  };
}

/** Where to look, in order. */
export function placesOf(plan: Plan, reader: Reader, site: Fetcher, signal: AbortSignal | undefined): Place[] {
  const { url, memento, sha256, settings } = plan;
  const source = livePlace(url, site, signal);
  const mirrors = plan.mirrors.map((mirror) => livePlace(mirror, site, signal));
  const archives = (memento ? [memento.archive] : settings.archives).map((each) =>
    archivePlace(each, plan, reader, signal),
  );
  const collection = sha256 && settings.collection ? [collectionPlace(settings.collection, plan, sha256)] : [];
  if (dateOf(plan)) return [...archives, ...(settings.mode === "archive-only" ? [] : mirrors), ...collection];
  const byMode = {
    fallback: [source, ...mirrors, ...archives],
    "archive-first": [...archives, source, ...mirrors],
    "archive-only": archives,
    "live-only": [source, ...mirrors],
  };
  return [...byMode[settings.mode], ...collection];
}
