import type { Capture } from "../model/capture.js";
import { BacktrawlError, RefusedError, UnavailableError, UsageError } from "../model/errors.js";
import { hasCredentials } from "./credentials.js";
import { type Ask, type Fetcher, isHead, onlyReads } from "./fetcher.js";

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
  onArchiveError?: (error: BacktrawlError, ask: Ask) => void;
}

export const mayAskArchive = (ask: Ask): boolean => onlyReads(ask) && !hasCredentials(ask);

/** `liveFailure` is what the site gave, when the archive stood in for it. */
export type Answer = Capture & { liveFailure?: Capture | Error };

function standIn(ask: Ask, memento: Capture, liveFailure?: Capture | Error): Answer {
  if (isHead(ask)) memento.discard?.();
  return {
    ...memento,
    liveFailure,
    body: isHead(ask) ? async function* () {} : () => memento.body(),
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

  async function tryArchive(ask: Ask, liveFailure?: Capture | Error): Promise<Answer | undefined> {
    try {
      return standIn(ask, await fromArchive(ask.url, ask.signal, true), liveFailure);
    } catch (error) {
      ask.signal?.throwIfAborted();
      if (!(error instanceof BacktrawlError) || error instanceof UsageError) throw error;
      onArchiveError?.(error, ask);
      return undefined;
    }
  }

  async function liveFirst(ask: Ask): Promise<Answer> {
    const outcome = await live(ask).catch((error: unknown) => {
      if (error instanceof UnavailableError && !ask.signal?.aborted) return error;
      throw error;
    });
    const failed = outcome instanceof Error || outcome.status >= 400;
    const answer = (failed && (await tryArchive(ask, outcome))) || outcome;
    if (answer instanceof Error) throw answer;
    return answer;
  }

  return async (ask) => {
    if (mode === "live-only") return live(ask);
    if (!mayAskArchive(ask)) {
      if (mode !== "archive-only") return live(ask);
      throw new RefusedError(
        "An archive is asked only with GET or HEAD, and never with credentials. Use another mode.",
      );
    }
    if (mode === "archive-only") return standIn(ask, await fromArchive(ask.url, ask.signal));
    if (mode === "archive-first") return (await tryArchive(ask)) ?? live(ask);
    return liveFirst(ask);
  };
}
