// For a crawl, which follows redirects by itself and must fetch and keep each URL once, however often it is resumed.
import { setTimeout as sleep } from "node:timers/promises";
import type { Collection } from "../collection/store.js";
import { mementoUri, parseMementoAddress } from "../model/archive.js";
import {
  type Capture,
  type CaptureHead,
  headOf,
  isHtml,
  isRedirect,
  isSuccess,
  limited,
  MAX_PAGE_BYTES,
  readBody,
} from "../model/capture.js";
import { toTimestamp } from "../model/dates.js";
import { type BacktrawlError, RefusedError, UnavailableError } from "../model/errors.js";
import { costsOneInput } from "../model/failures.js";
import { mayMend } from "../model/flaws.js";
import { pageKey, webUrl, withoutCredentials, withoutFragment } from "../model/urls.js";
import { cookiesNotIn } from "../net/cookies.js";
import { keyedSemaphore } from "../net/waiting.js";
import { spool } from "../storage/spool.js";
import { isChallenge, MAX_CHALLENGE_BYTES } from "./challenge.js";
import type { Mode } from "./modes.js";
import { RedirectLeavesError } from "./nearest.js";
import { isTransientStatus } from "./outages.js";
import { type HeldBody, holdBody, mayBePage } from "./page.js";
import type { Reader, ReadRequest } from "./reader.js";

/** A live 401 or 403, or a challenge page from anywhere. */
interface Refusal {
  kind: "refusal";
  head: CaptureHead;
  isChallenge: boolean;
}

/** Sites send a visitor without cookies through redirects that set them, and then back. */
export interface RedirectHop {
  kind: "redirect";
  to: string;
  /** Whether it was taken from the collection, so that no cookie came with it. */
  isRecalled?: boolean;
  /** For a live one: whether the URL has cookies that it was asked without, or with `anyChange`, other values too. */
  hasNewCookies?(anyChange: boolean): boolean;
}

/** Whether a redirect that has led back to its own URL may give something else if that is asked again. */
export const mayLeaveLoop = (redirect: Omit<RedirectHop, "to">): boolean =>
  Boolean(redirect.isRecalled || redirect.hasNewCookies?.(true));

/** What one URL gave. The caller releases the body. `flawError(head.flaws)` tells what is wrong with a response. */
export type Hop =
  | { kind: "response"; head: CaptureHead; body: HeldBody }
  | Refusal
  | { kind: "no page" }
  | RedirectHop
  | { kind: "failure"; error: BacktrawlError; head?: CaptureHead };

/** Sees each live 2xx page that is short enough for a challenge and doesn't look like one. True if it is one all the same. */
export type GuardPageTest = (url: string, body: Buffer) => Promise<boolean> | boolean;

export interface HopRequest
  extends Pick<
    ReadRequest,
    "url" | "linkedFrom" | "signal" | "mayFollow" | "mayLookAt" | "at" | "within" | "archives"
  > {
  /** Whether an archive that answers with this URL has given the page that was asked for. */
  isSamePage(url: string): boolean;
  /** A 2xx response of another type than a page's is then neither read nor kept. */
  onlyPage?: boolean;
  /** An asset may be larger than a page, and an archive's redirect from it is kept, since replay needs that. */
  isAsset?: boolean;
  /** For an asset of a drawn page: what names it. It is then kept as a part, and is no page of the collection. */
  partOf?: string;
  /** A live redirect that was kept is asked for again: always, or if an earlier run kept it, whose cookies are gone. */
  askAgain?: "always" | "after a restart";
  isGuardPage?: GuardPageTest;
}

interface HopOptions {
  collection: Collection;
  /** When the crawl first began. What was kept before that is not its own, and may be out of date. */
  began: number;
  /** Requests at a time, to one host or to the archives. */
  connections: number;
}

const MAX_ASSET_BYTES = 1024 * 1024 * 1024;
const REDIRECT_BODY = { bytes: 64 * 1024, ms: 1000 };
const NO_BODY: HeldBody = { length: 0, async *read() {}, release() {} };

/** Servers often announce a body for a redirect and never send it. */
function redirectBody(capture: Capture): Promise<HeldBody> {
  const body = holdBody(limited(capture.body(), REDIRECT_BODY.bytes)).catch(() => NO_BODY);
  return Promise.race([body, sleep(REDIRECT_BODY.ms, NO_BODY, { ref: false })]);
}

const isMementoAddress = (url: string, { archive }: CaptureHead): boolean =>
  pageKey(parseMementoAddress(url)?.archive ?? "") === pageKey(archive ?? "");

export async function refusalIn(
  head: CaptureHead,
  body: Pick<HeldBody, "length" | "read">,
  isGuardPage?: GuardPageTest,
): Promise<Refusal | undefined> {
  const isShort = body.length <= MAX_CHALLENGE_BYTES && !isRedirect(head);
  const bytes = isShort ? await readBody({ body: body.read }) : undefined;
  const isLivePage = !head.archive && isSuccess(head.status) && isHtml(head.headers["content-type"]);
  const challenge = isChallenge(head, bytes) || Boolean(bytes && isLivePage && (await isGuardPage?.(head.url, bytes)));
  const isRefused = challenge || (!head.archive && (head.status === 401 || head.status === 403));
  return isRefused ? { kind: "refusal", head, isChallenge: challenge } : undefined;
}

function hopOf(head: CaptureHead, body: HeldBody): Hop {
  if (!isRedirect(head)) return { kind: "response", head, body };
  const to = webUrl(head.headers.location ?? "", head.url);
  if (to) return { kind: "redirect", to: withoutCredentials(withoutFragment(to.href)) };
  const error = new RefusedError("It redirects to something that is not an http or https address.");
  return { kind: "failure", error, head };
}

/**
 * Returns the function that reads one URL, follows no redirect, and keeps the response in the collection. What an
 * earlier run kept is taken from there. The captures that an archive opens on the way to a good one go to the cache.
 */
export function hopReader(reader: Reader, options: HopOptions): (request: HopRequest) => Promise<Hop> {
  const { collection, began, connections } = options;
  const takeConnection = keyedSemaphore();

  // Records are dated in whole seconds.
  const opened = Math.floor(Date.now() / 1000) * 1000;

  async function recall(
    url: string,
    key: string,
    mode: Mode,
    { askAgain, isAsset }: HopRequest,
  ): Promise<Capture | undefined> {
    const live = mode === "archive-only" ? undefined : await collection.newest(url, isAsset ? "any" : "page");
    // An offline crawl's pages are older than it is.
    const first = reader.options.offline ? 0 : began;
    const since =
      !askAgain || !live || !isRedirect(live) ? first : askAgain === "always" ? Infinity : Math.max(opened, began);
    if (live && !live.archive && Number(live.date) >= since && !isTransientStatus(live.status)) return live;
    live?.discard?.();
    return mode === "live-only" ? undefined : collection.recall(key, { since: began });
  }

  async function read(asked: HopRequest, mayRecall = true): Promise<Hop> {
    const { isSamePage, onlyPage, isAsset, partOf: neededBy, askAgain: _, isGuardPage, ...request } = asked;
    const { url, signal, at, archives = reader.options.archives } = request;
    const mode = at ? "archive-only" : reader.options.mode;
    const key = mementoUri(archives[0] ?? "", toTimestamp(at ? (at.start + at.end) / 2 : began), url);
    const recalled = mayRecall ? await recall(url, key, mode, asked) : undefined;
    const sent = reader.credentials.cookies.headerFor(url);
    const maxBytes = isAsset ? MAX_ASSET_BYTES : MAX_PAGE_BYTES;
    let capture = recalled;
    let body: HeldBody;
    const release = await takeConnection(mode === "archive-only" ? "archive" : new URL(url).host, connections, signal);
    try {
      capture ??= await reader.open({
        ...request,
        redirect: "manual",
        maxBytes,
        takesCut: true,
        asker: { keepsUpTo: maxBytes },
      });
      // The archive followed a redirect. Its target is a page of its own, which the cache will answer.
      // A memento's own address is no redirect: its URL would be read from today's web.
      if (capture.archive && !isSamePage(capture.url) && !isMementoAddress(url, capture)) {
        if (!mayMend(capture.flaws)) return { kind: "redirect", to: capture.url };
        throw new UnavailableError(
          `The site is failing or refusing, and the archive has only a redirect to ${capture.url}.`,
        );
      }
      if (onlyPage && isSuccess(capture.status) && !mayBePage(capture.headers["content-type"]))
        return { kind: "no page" };
      body = await (isRedirect(capture) ? redirectBody(capture) : spool(capture.body(), undefined, maxBytes));
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof RedirectLeavesError) {
        if (isAsset) (await collection.keep({ ...error.redirect, neededBy, body: NO_BODY.read }, key)).discard?.();
        return { kind: "redirect", to: error.target };
      }
      if (!costsOneInput(error)) throw error;
      return { kind: "failure", error, head: capture && !mayMend(capture.flaws) ? headOf(capture) : undefined };
    } finally {
      capture?.discard?.();
      release();
    }
    const head = headOf(capture);
    // A refusal or a transient error is not kept, or a retry would leave the page in the collection twice.
    const refusal = await refusalIn(head, body, isGuardPage)
      .then(async (found) => {
        const isLeftOut = !recalled && (found || isTransientStatus(head.status)) && reader.options.answersTo;
        if (isLeftOut) await (await reader.archives.answers.recorder())?.keepBody(body.read());
        return found;
      })
      .catch((error: unknown) => {
        body.release();
        throw error;
      });
    if (refusal) {
      body.release();
      // It was kept before it was known for what it is.
      return recalled && !head.archive ? read(asked, false) : refusal;
    }
    if (!recalled && !isTransientStatus(head.status)) {
      // A stand-in is not kept as the answer to its URL, so that the site is asked again.
      const answers = head.archive && !mayMend(head.flaws) ? key : undefined;
      (await collection.keep({ ...head, neededBy, body: body.read }, answers)).discard?.();
    }
    const hop = hopOf(head, body);
    if (hop.kind !== "redirect" || head.archive) return hop;
    if (recalled) return { ...hop, isRecalled: true };
    function hasNewCookies(anyChange: boolean): boolean {
      const now = reader.credentials.cookies.headerFor(url);
      return anyChange ? now !== sent : cookiesNotIn(sent, now).length > 0;
    }
    return { ...hop, hasNewCookies };
  }

  return (request) => read(request);
}
