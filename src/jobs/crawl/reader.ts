import { setTimeout as sleep } from "node:timers/promises";
import type { Collection } from "../../collection/store.js";
import { mementoUri } from "../../model/archive.js";
import { type Capture, isRedirect, readBody } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import { type BacktrawlError, RefusedError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import type { Fetcher, FetchRequest } from "../../net/fetcher.js";
import type { KeyedSemaphore } from "../../net/waiting.js";
import { type CrawlPlan, connectionsOf, type Pace } from "./plan.js";
import type { Rules } from "./rules.js";
import { LeavesError, mayPass } from "./sources.js";

const NO_BODY = Buffer.alloc(0);
const REDIRECT_BODY = { bytes: 64 * 1024, ms: 1000 };

export type Head = Omit<Capture, "body" | "discard">;

export type Answer =
  | { kind: "page"; head: Head; body: Buffer }
  | { kind: "redirect"; to: string }
  | { kind: "failure"; error: BacktrawlError; head?: Head };

export interface ReaderContext {
  plan: CrawlPlan;
  pace: Pace;
  collection: Collection;
  /** When the crawl first began. What the folder held before that is not the crawl's. */
  began: number;
  enter: KeyedSemaphore;
}

const headOf = ({ url, date, status, headers, readFrom, archive }: Capture): Head => ({
  url,
  date,
  status,
  headers,
  readFrom,
  archive,
});

/** Servers often announce a body for a redirect and never send it. */
async function redirectBody(capture: Capture): Promise<Buffer> {
  const waited = sleep(REDIRECT_BODY.ms, NO_BODY, { ref: false });
  return Promise.race([readBody(capture, REDIRECT_BODY.bytes).catch(() => NO_BODY), waited]);
}

function answerOf(head: Head, body: Buffer): Answer {
  if (!isRedirect(head)) return { kind: "page", head, body };
  const to = webUrl(head.headers.location ?? "", head.url);
  if (to) return { kind: "redirect", to: withoutCredentials(withoutFragment(to.href)) };
  const error = new RefusedError("It redirects to something that is not an http or https address.");
  return { kind: "failure", error, head };
}

/**
 * Returns the function that gives one URL's answer, and keeps it in the collection. What an earlier run kept is taken
 * from there, so that no page is fetched or kept twice, however far the crawl's own state lags behind.
 */
export function urlReader(
  context: ReaderContext,
  fetch: Fetcher<Capture>,
  rules: Rules,
): (request: FetchRequest) => Promise<Answer> {
  const { plan, pace, collection, began, enter } = context;
  const timestamp = toTimestamp(plan.at ? (plan.at.start + plan.at.end) / 2 : began);
  const addressOf = (url: string): string => mementoUri(plan.archive[0] ?? "", timestamp, url);

  async function recall(url: string): Promise<Capture | undefined> {
    const live = plan.mode === "archive-only" ? undefined : await collection.newest(url);
    if (live && !live.archive && Number(live.date) >= began && !mayPass(live.status)) return live;
    live?.discard?.();
    return plan.mode === "live-only" ? undefined : collection.recall(addressOf(url));
  }

  async function keep(head: Head, body: Buffer, url: string): Promise<void> {
    async function* read(): AsyncGenerator<Uint8Array> {
      yield body;
    }
    const kept = await collection.keep({ ...head, body: read }, head.archive && addressOf(url));
    kept.discard?.();
  }

  return async (request) => {
    let capture = await recall(request.url);
    const recalled = Boolean(capture);
    let body: Buffer;
    const line = plan.mode === "archive-only" ? "archive" : new URL(request.url).host;
    const leave = await enter(line, connectionsOf(pace), request.signal);
    try {
      capture ??= await fetch(request);
      // The archive followed a redirect. Its target is a page of its own, which the cache will answer.
      const moved = capture.archive && rules.link(capture.url).key !== rules.link(request.url).key;
      if (moved) return { kind: "redirect", to: capture.url };
      body = await (isRedirect(capture) ? redirectBody(capture) : readBody(capture));
    } catch (error) {
      request.signal?.throwIfAborted();
      if (error instanceof LeavesError) return { kind: "redirect", to: error.target };
      if (!costsOneInput(error)) throw error;
      return { kind: "failure", error, head: capture && headOf(capture) };
    } finally {
      capture?.discard?.();
      leave();
    }
    const head = headOf(capture);
    // An error that may pass is not kept, or a retry would leave the page in the collection twice.
    if (!recalled && !mayPass(head.status)) await keep(head, body, request.url);
    return answerOf(head, body);
  };
}
