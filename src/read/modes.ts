import type { Capture } from "../model/capture.js";
import { BacktrawlError, RefusedError, UnavailableError, UsageError } from "../model/errors.js";
import { hasCredentials } from "../net/credentials.js";
import { type Fetcher, type FetchRequest, isHead, onlyReads } from "../net/fetcher.js";

const MODES = ["fallback", "archive-first", "archive-only", "live-only"] as const;

/** Which of the live site and the archive is asked, and in which order. */
export type Mode = (typeof MODES)[number];

export function parseMode(text: string): Mode {
  const mode = MODES.find((name) => name === String(text).trim().toLowerCase());
  if (!mode) throw new UsageError(`--mode "${text}" is not a mode. Choose one of ${MODES.join(", ")}.`);
  return mode;
}

export interface FallbackOptions {
  mode: Mode;
  /** Throws when there is no good capture, and itself keeps private URLs from public archives. `optional` is `firstFrom`'s. */
  fromArchive: (url: string, signal?: AbortSignal, optional?: boolean) => Promise<Capture>;
  /** Told why the archive gave nothing, whenever the caller gets the live outcome instead. */
  onArchiveError?: (error: BacktrawlError, request: FetchRequest) => void;
}

export const mayAskArchive = (request: FetchRequest): boolean => onlyReads(request) && !hasCredentials(request);

/** `liveFailure` is what the site gave, when the archive stood in for it. */
export type Answer = Capture & { liveFailure?: Capture | Error };

function standIn(request: FetchRequest, memento: Capture, liveFailure?: Capture | Error): Answer {
  if (isHead(request)) memento.discard?.();
  return {
    ...memento,
    liveFailure,
    body: isHead(request) ? async function* () {} : () => memento.body(),
    discard() {
      memento.discard?.();
      if (!(liveFailure instanceof Error)) liveFailure?.discard?.();
    },
  };
}

/** Puts an archive behind, before or in place of the live web. */
export function withArchive(live: Fetcher<Capture>, options: FallbackOptions): Fetcher<Answer> {
  const { fromArchive, onArchiveError } = options;
  const mode = parseMode(options.mode);

  async function tryArchive(request: FetchRequest, liveFailure?: Capture | Error): Promise<Answer | undefined> {
    try {
      return standIn(request, await fromArchive(request.url, request.signal, true), liveFailure);
    } catch (error) {
      request.signal?.throwIfAborted();
      if (!(error instanceof BacktrawlError) || error instanceof UsageError) throw error;
      onArchiveError?.(error, request);
      return undefined;
    }
  }

  async function liveFirst(request: FetchRequest): Promise<Answer> {
    const outcome = await live(request).catch((error: unknown) => {
      if (error instanceof UnavailableError && !request.signal?.aborted) return error;
      throw error;
    });
    const failed = outcome instanceof Error || outcome.status >= 400;
    const answer = (failed && (await tryArchive(request, outcome))) || outcome;
    if (answer instanceof Error) throw answer;
    return answer;
  }

  return async (request) => {
    if (mode === "live-only") return live(request);
    if (!mayAskArchive(request)) {
      if (mode !== "archive-only") return live(request);
      throw new RefusedError(
        "An archive is asked only with GET or HEAD, and never with credentials. Use another mode.",
      );
    }
    if (mode === "archive-only") return standIn(request, await fromArchive(request.url, request.signal));
    if (mode === "archive-first") return (await tryArchive(request)) ?? live(request);
    return liveFirst(request);
  };
}
