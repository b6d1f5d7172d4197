// A file is read from one place after another, until one gives a whole copy.

import { createHash } from "node:crypto";
import { cutFlaw, statedLength } from "../formats/http/cuts.js";
import type { Archive, Memento } from "../model/archive.js";
import { type Capture, isSuccess } from "../model/capture.js";
import { distance, isoDate, type Period, parsePeriod, toTimestamp } from "../model/dates.js";
import {
  BacktrawlError,
  LimitError,
  NotArchivedError,
  NotKeptError,
  RefusedError,
  StatusError,
} from "../model/errors.js";
import { costsOneInput } from "../model/failures.js";
import { flawError, noteFlaw } from "../model/flaws.js";
import { withoutCredentials } from "../model/urls.js";
import { hasCredentials } from "../net/credentials.js";
import type { FetchRequest } from "../net/fetcher.js";
import { findIn } from "./archives.js";
import { isGone, type Side, standingIn } from "./modes.js";
import { isTransientStatus } from "./outages.js";
import type { Reader, ReadRequest } from "./reader.js";

/** Somewhere that the file may be. It is asked for each copy only once the one before has failed. */
export interface CopySource {
  /** For messages. It holds no secret. */
  name: string;
  isLive?: boolean;
  copies(): AsyncIterable<Capture>;
}

export interface FileRequest extends ReadRequest {
  /** In hex. A copy with other bytes is passed over, and each archive is searched for other versions. */
  sha256?: string;
  /** Other live addresses of the same file. */
  mirrors?: readonly string[];
  /** Searched after all others. */
  lastSource?: CopySource;
  /** Takes no archived copy in place of a site that is only refusing or failing. */
  refusesStandIn?: boolean;
  /** Which of the site and the archives to ask. Default: as the Reader's mode says. */
  sides?: Side[];
}

/** Where a copy goes. */
export interface FileSink {
  /** Reads `body`, which throws at its end if the copy is not whole. */
  take(capture: Capture, body: AsyncIterable<Uint8Array>): Promise<void>;
  /** Whether bytes were passed on that can't be taken back, so that no other copy may follow. */
  isCommitted(): boolean;
}

interface Miss {
  source: string;
  error: BacktrawlError;
}

const MISSES_NAMED = 8;

/** Asks for a file as it lies on the server, whatever its size. */
export const asFile = <T extends FetchRequest>(request: T): T => ({
  ...request,
  headers: { "accept-encoding": "identity" },
});

/** The captures that an index lists near the date, the nearest first, or with no date all, the newest first. */
async function* candidates(archive: Archive, url: string, request: FileRequest): AsyncGenerator<Memento> {
  const { signal } = request;
  const date = dateOf(request);
  if (!date) return yield* archive.list({ url, newestFirst: true, signal });
  const away = ({ timestamp }: Memento): number => distance(parsePeriod(timestamp).start, date);
  const near: Memento[] = [];
  for await (const listed of archive.list({ url, signal }))
    if (isNear(parsePeriod(listed.timestamp).start, request)) near.push(listed);
  yield* near.reverse().sort((a, b) => away(a) - away(b));
}

const dateOf = ({ memento, at }: FileRequest): Period | undefined => (memento ? parsePeriod(memento.timestamp) : at);

/** A capture that stands for a period has no stand-in from another. */
function isNear(instant: Date | number, request: FileRequest): boolean {
  const { memento, within = Infinity } = request;
  if (memento?.period) return distance(instant, memento.period) === 0;
  const date = dateOf(request);
  return !date || distance(instant, date) <= within;
}

/** Each version of the file once. Indexes list SHA-1 digests and no flaws, so only opening one can tell. */
async function* otherVersions(archive: Archive, request: FileRequest, tried: Capture): AsyncGenerator<Capture> {
  const seen = new Set<string>();
  for await (const { url, timestamp, status, digest } of candidates(archive, tried.url, request)) {
    if (!isSuccess(status) || seen.has(digest)) continue;
    let capture = tried;
    if (timestamp !== toTimestamp(tried.date)) {
      const opened = await archive.open(url, timestamp, request.signal).catch((error: unknown) => {
        if (!(error instanceof BacktrawlError) || error.passing) throw error;
      });
      if (!opened || !isNear(opened.date, request)) {
        opened?.discard?.();
        continue;
      }
      capture = opened;
      yield capture;
    }
    // The digest of a flawed capture may be that of a sound one.
    if (digest && !capture.flaws?.length) seen.add(digest);
  }
}

/** Where to look, in order. */
function sourcesOf(reader: Reader, request: FileRequest): CopySource[] {
  const { memento, record, mirrors = [], lastSource, signal, within, linkedFrom, asker } = request;
  if (record) {
    return [
      {
        name: record.path,
        copies: async function* () {
          yield await reader.open(request);
        },
      },
    ];
  }
  const site = (url: string): CopySource => ({
    // A query may hold a token.
    name: withoutCredentials(url).replace(/\?.*/s, "?…"),
    isLive: true,
    async *copies() {
      yield await reader.site(asFile({ url, signal, within, linkedFrom, asker, takesCut: true }));
    },
  });
  const archive = (address: string): CopySource => ({
    name: address,
    async *copies() {
      if (hasCredentials(request)) throw new RefusedError("An archive is never asked with credentials.");
      // A link, or an address that no index gave, may be answered by another archive than its own.
      const best = await (memento
        ? reader.archives.find(request)
        : findIn(await reader.archives.kept(address, request), request));
      yield best;
      if (!request.sha256 && !best.flaws?.length) return;
      yield* otherVersions(await reader.archives.kept((memento && best.archive) || address, request), request, best);
    },
  });
  // An archive that may not be asked stays in the list, so that the user hears why it gave nothing.
  const sides = request.sides ?? reader.sidesFor({ ...request, url: withoutCredentials(request.url) });
  const sources = sides.flatMap((side) =>
    side === "site"
      ? [request.url, ...mirrors].map(site)
      : (memento ? [memento.archive] : reader.options.archives).map(archive),
  );
  // With a date, the URL itself isn't asked, but a mirror may still have the bytes of that day.
  if (!sides.includes("site") && reader.options.mode !== "archive-only") sources.push(...mirrors.map(site));
  return lastSource ? [...sources, lastSource] : sources;
}

/** The body of a good capture. It throws, at the latest at its end, if it is flawed or has another digest than `sha256`. */
async function* wholeBody(capture: Capture, sha256: string | undefined): AsyncGenerator<Uint8Array> {
  const { status, headers, flaws } = capture;
  const isLive = capture.readFrom === "live";
  if (!isSuccess(status)) {
    throw new StatusError(`It answered with status ${status}.`, status, isLive && isTransientStatus(status));
  }
  function refuseFlawed(): void {
    // A digest is the better judge.
    const error = sha256 ? undefined : flawError(flaws);
    if (error) throw error;
  }
  refuseFlawed();
  const hash = sha256 ? createHash("sha256") : undefined;
  let size = 0;
  for await (const chunk of capture.body()) {
    size += chunk.length;
    hash?.update(chunk);
    yield chunk;
  }
  const digest = hash?.digest("hex");
  if (digest !== sha256) throw new BacktrawlError(`It has other bytes, whose SHA-256 is ${digest}.`);
  // The record of a HEAD request is sound, but holds no file.
  const length = size === 0 ? statedLength(status, headers) : 0;
  if (length > 0 && flaws) noteFlaw(flaws, cutFlaw(`it holds 0 of ${length} bytes`));
  refuseFlawed();
}

/** A long list is cut short. The last line stays, since it is about the last source. */
function linesOf(misses: Miss[]): string[] {
  const lines = misses.map(({ source, error }) =>
    error.message.startsWith(source) ? error.message : `${source}: ${error.message}`,
  );
  const unnamed = lines.length - MISSES_NAMED;
  if (unnamed > 1) lines.splice(MISSES_NAMED - 1, unnamed, `${unnamed} more copies.`);
  return lines;
}

/**
 * Gives the sink the first whole copy, and returns the capture that it came from, whose only flaw can be that it is a
 * stand-in. If there is none, it throws the first failure, with what each source answered in its message.
 */
export async function readFile(reader: Reader, request: FileRequest, sink: FileSink): Promise<Capture> {
  const { sha256, signal, within = reader.options.within } = request;
  const misses: Miss[] = [];
  function noteMiss(source: string, error: unknown): void {
    signal?.throwIfAborted();
    if (sink.isCommitted() || !costsOneInput(error)) throw error;
    misses.push({ source, error });
  }

  const sources = sourcesOf(reader, { ...request, within });
  let isPrivate = false;
  for (const source of sources) {
    const { name, isLive, copies } = source;
    // A redirect has led to where the credentials go. With a password in the URL, the archive's source says why it won't.
    if (isPrivate && !isLive && source !== request.lastSource && !hasCredentials(request)) continue;
    try {
      for await (const capture of copies()) {
        isPrivate ||= isLive === true && capture.isPrivate === true;
        try {
          await sink.take(capture, wholeBody(capture, sha256));
          for (const line of linesOf(misses)) reader.options.onNotice?.(`Passed over ${line}`);
          const siteError = sources[0]?.isLive && !isLive && !sha256 ? misses[0]?.error : undefined;
          return siteError ? standingIn(capture, siteError) : capture;
        } catch (error) {
          noteMiss(isLive ? name : `${name}, ${isoDate(capture.date)}`, error);
        } finally {
          capture.discard?.();
        }
      }
    } catch (error) {
      noteMiss(name, error);
      // Nothing says that the next source would have been asked.
      if (!sha256 && error instanceof NotKeptError) break;
      // A site that is refused for safety or past a limit is not down, so only a digest could vouch for a stand-in.
      if (isLive && !sha256 && (error instanceof RefusedError || error instanceof LimitError)) break;
    }
    const last = misses.at(-1)?.error;
    isPrivate ||= last?.isPrivate === true;
    if (isLive && request.refusesStandIn && last && !isGone(last)) {
      if (sources.length > 1 && !isPrivate)
        last.message += " Ask again later, or pass --mode archive-only for an archived copy.";
      break;
    }
  }
  const lines = linesOf(misses);
  // An archive's own message names the URL and where it was looked for.
  const isOwnWord = request.memento && misses[0]?.error instanceof NotArchivedError;
  const alone = isOwnWord ? misses[0]?.error.message : lines[0];
  const message = lines.length === 1 ? alone : ["No good copy was found.", ...lines].join("\n  ");
  const passing = misses.some(({ error }) => error.passing);
  throw Object.assign((misses[0] as Miss).error, { message, passing });
}
