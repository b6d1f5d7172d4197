import type { Capture, HeaderFields } from "../../model/capture.js";
import { UnavailableError } from "../../model/errors.js";
import { withoutFragment } from "../../model/urls.js";
import { briefRetry } from "../../net/brief-retry.js";
import { explain } from "../../net/faults.js";
import { compose, type Fetcher, type FetchRequest, urlOf } from "../../net/fetcher.js";
import { pacing, takeTurn } from "../../net/pacing.js";
import { sharedLimiter } from "../../net/rate-limiter.js";
import { pauseWhenAsked } from "../../net/retry-after.js";
import { mayAskArchive, withArchive } from "../../read/modes.js";
import { readArchived } from "./archives.js";
import type { Choices } from "./choices.js";

/** Another library's way to ask a site. Its responses and errors reach the caller as they are. */
export interface Client<T> {
  send(): Promise<T>;
  /** The headers are looked at only after an error status. */
  describe(response: T): { status: number; headers: HeaderFields };
  discard(response: T): void;
  /** The fault behind an error of `send`, if it was the network's. */
  faultIn(error: unknown): Error | undefined;
}

export type Answer<T> = { live: T; memento?: undefined } | { memento: Capture; failed?: T; error?: unknown };

const WAITS = [500, 1000];
const ended = Promise.resolve();
async function* unread(): AsyncGenerator<Uint8Array> {}

/** Answers a request from the site or the archive, as its mode says. */
export async function answer<T>(request: FetchRequest, choices: Choices, client: Client<T>): Promise<Answer<T>> {
  const { mode, options } = choices;
  if (mode === "live-only" || (mode !== "archive-only" && !mayAskArchive(request)))
    return { live: await client.send() };

  const limiter = sharedLimiter();
  let first: Promise<T> | undefined;
  // Most requests succeed at once, and shouldn't pay for the policies that only a failure needs.
  if (mode === "fallback") {
    await takeTurn(request, limiter, "live", Infinity, options);
    first = client.send();
    const live = await first.catch(() => undefined);
    if (live && client.describe(live).status < 400) return { live };
  }

  let last: { failed?: T; error?: unknown } = {};
  const send: Fetcher = async () => {
    const sent = first ?? client.send();
    first = undefined;
    try {
      const response = await sent;
      last = { failed: response };
      const discard = (): void => client.discard(response);
      const head = { url: request.url, date: new Date(), readFrom: "live", ...client.describe(response) };
      return { ...head, discard, ended, raw: unread, body: unread };
    } catch (error) {
      last = { error };
      const fault = request.signal?.aborted ? undefined : client.faultIn(error);
      const explained = fault && explain(fault, urlOf(request).host);
      throw explained instanceof UnavailableError ? explained : error;
    }
  };
  const site = compose(
    [briefRetry(WAITS), pacing(limiter, "live", async () => Infinity, options), pauseWhenAsked(limiter, 0)],
    send,
  );
  try {
    const capture = await withArchive(site, {
      mode,
      fromArchive: (url, signal, optional) => readArchived(withoutFragment(url), choices, signal, optional),
      onArchiveError: (error) => options.onNotice?.(`The archive gave no copy: ${error.message}`),
    })(request);
    return capture.archive ? { ...last, memento: capture } : { live: last.failed as T };
  } catch (error) {
    if (last.failed) client.discard(last.failed);
    throw error instanceof UnavailableError && last.error ? last.error : error;
  }
}
