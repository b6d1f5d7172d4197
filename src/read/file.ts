// A file is read from one place after another, until one gives a whole copy.

import { createHash } from "node:crypto";
import type { Archive } from "../model/archive.js";
import { type Capture, isSuccess } from "../model/capture.js";
import { distance, isoDate, parsePeriod, toTimestamp } from "../model/dates.js";
import { BacktrawlError, LimitError, RefusedError, StatusError } from "../model/errors.js";
import { costsOneInput } from "../model/failures.js";
import { withoutCredentials } from "../model/urls.js";
import { hasCredentials } from "../net/credentials.js";
import type { FetchRequest } from "../net/fetcher.js";
import { findIn } from "./archives.js";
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

/** Each version of the file once, newest first. Indexes list SHA-1 digests, so only its bytes can tell. */
async function* otherVersions(archive: Archive, request: FileRequest, tried: Capture): AsyncGenerator<Capture> {
  const { memento, within = Infinity, signal } = request;
  const date = memento ? parsePeriod(memento.timestamp) : request.at;
  const near = (instant: Date | number): boolean => !date || distance(instant, date) <= within;
  const seen = new Set<string>();
  for await (const { url, timestamp, status, digest } of archive.list({ url: tried.url, newestFirst: true, signal })) {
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

/** Where to look, in order. */
function sourcesOf(reader: Reader, request: FileRequest): CopySource[] {
  const { memento, mirrors = [], lastSource, signal, within } = request;
  const site = (url: string): CopySource => ({
    // A query may hold a token.
    name: withoutCredentials(url).replace(/\?.*/s, "?…"),
    isLive: true,
    async *copies() {
      yield await reader.site(asFile({ url, signal, within }));
    },
  });
  const archive = (address: string): CopySource => ({
    name: address,
    async *copies() {
      if (hasCredentials(request)) throw new RefusedError("An archive is never asked with credentials.");
      const opened = await reader.archives.kept(address);
      const best = await findIn(opened, request);
      yield best;
      if (request.sha256) yield* otherVersions(opened, request, best);
    },
  });
  // An archive that may not be asked stays in the list, so that the user hears why it gave nothing.
  const sides = reader.sidesFor({ ...request, url: withoutCredentials(request.url) });
  const sources = sides.flatMap((side) =>
    side === "site"
      ? [request.url, ...mirrors].map(site)
      : (memento ? [memento.archive] : reader.options.archives).map(archive),
  );
  // With a date, the URL itself isn't asked, but a mirror may still have the bytes of that day.
  if (!sides.includes("site") && reader.options.mode !== "archive-only") sources.push(...mirrors.map(site));
  return lastSource ? [...sources, lastSource] : sources;
}

function refusePart({ status, headers }: Capture): void {
  const [, last, total] = /^bytes 0-(\d+)\/(\d+)$/.exec(headers["content-range"] ?? "") ?? [];
  if (status === 206 && Number(last) + 1 !== Number(total)) {
    throw new StatusError("It holds only a part of the file (status 206).", status);
  }
  if (headers["warc-truncated"]) {
    throw new BacktrawlError("The crawler kept only the start of it. Try another archive.");
  }
}

/** The body of a good capture. It throws at its end, if it is cut short or has another digest than `sha256`. */
async function* wholeBody(capture: Capture, sha256: string | undefined): AsyncGenerator<Uint8Array> {
  const { status } = capture;
  if (!isSuccess(status)) throw new StatusError(`It answered with status ${status}.`, status);
  // A digest is the better judge.
  if (!sha256) refusePart(capture);
  const hash = sha256 ? createHash("sha256") : undefined;
  let size = 0;
  for await (const chunk of capture.body()) {
    size += chunk.length;
    hash?.update(chunk);
    yield chunk;
  }
  const digest = hash?.digest("hex");
  if (digest !== sha256) throw new BacktrawlError(`It has other bytes, whose SHA-256 is ${digest}.`);
  // Crawlers stop at a size limit, and archives replay what was kept as if it were all.
  const { "content-length": length, "content-encoding": encoded, "transfer-encoding": chunked } = capture.headers;
  if (!sha256 && capture.archive && !encoded && !chunked && size < Number(length)) {
    throw new BacktrawlError(`The capture is cut short: it holds ${size} of ${length} bytes. Try another date.`);
  }
}

/** A long list is cut short. The last line stays, since it is about the last source. */
function linesOf(misses: Miss[]): string[] {
  const lines = misses.map(({ source, error }) => `${source}: ${error.message}`);
  const unnamed = lines.length - MISSES_NAMED;
  if (unnamed > 1) lines.splice(MISSES_NAMED - 1, unnamed, `${unnamed} more copies.`);
  return lines;
}

/**
 * Gives the sink the first good copy, and returns the capture that it came from. If there is none, it throws the first
 * failure, with what each source answered in its message.
 */
export async function readFile(reader: Reader, request: FileRequest, sink: FileSink): Promise<Capture> {
  const { sha256, signal, within = reader.options.within } = request;
  const misses: Miss[] = [];
  function noteMiss(source: string, error: unknown): void {
    signal?.throwIfAborted();
    if (sink.isCommitted() || !costsOneInput(error)) throw error;
    misses.push({ source, error });
  }

  for (const { name, isLive, copies } of sourcesOf(reader, { ...request, within })) {
    try {
      for await (const capture of copies()) {
        try {
          await sink.take(capture, wholeBody(capture, sha256));
          for (const line of linesOf(misses)) reader.options.onNotice?.(`Passed over ${line}`);
          return capture;
        } catch (error) {
          noteMiss(isLive ? name : `${name}, ${isoDate(capture.date)}`, error);
        } finally {
          capture.discard?.();
        }
      }
    } catch (error) {
      noteMiss(name, error);
      // A site that is refused for safety or past a limit is not down, so only a digest could vouch for a stand-in.
      if (isLive && !sha256 && (error instanceof RefusedError || error instanceof LimitError)) break;
    }
  }
  const lines = linesOf(misses);
  const message = lines.length === 1 ? lines[0] : ["No good copy was found.", ...lines].join("\n  ");
  throw Object.assign((misses[0] as Miss).error, { message });
}
