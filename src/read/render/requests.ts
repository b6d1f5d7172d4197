// Answers every request of one drawn page through the Reader, and notes what the page had to go without.

import { createHash } from "node:crypto";
import type { CDPSession } from "playwright-core";
import { requestKeys } from "../../formats/http/request-keys.js";
import { type Capture, isRedirect, MAX_PAGE_BYTES } from "../../model/capture.js";
import { StatusError, UnavailableError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { archivedPageKey, webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import type { Cookies } from "../../net/cookies.js";
import { onAbort } from "../../net/waiting.js";
import { answerFault, type Gaps } from "./gaps.js";
import { FloodError, type PageLimits } from "./limits.js";
import type { Navigation } from "./navigation.js";
import { type AgentSetup, CLOCK_MODULE } from "./protocol.js";
import {
  allowing,
  BLANK_IMAGE,
  type BrowserResponse,
  documentResponse,
  LentCookies,
  mayHaveAllowed,
  NO_CONTENT,
  protocolHeaders,
  responseOf,
  withWorkerClock,
} from "./responses.js";
import {
  archivedRequest,
  type LoadedCapture,
  loaded,
  type PageSource,
  type PartRequest,
  type SharedParts,
  savedPart,
} from "./sources.js";
import { agentScript, type PausedRequest, type Tab } from "./tab.js";
import { isTracker, isTrackerHost } from "./trackers.js";
import { type Exchange, isStalled, type Traffic } from "./traffic.js";

/** A request that has been made so often is a poll. */
const POLL_AFTER = 3;
/** The Reader and the jar have their own, or they would only tell of this browser. */
const BROWSER_HEADERS =
  /^(user-agent|accept-encoding|cookie|host|content-length|connection|cache-control|pragma|sec-.*)$/;

/** An `<embed>` or `<object>` asks for these as for a frame, but they add no text. */
const EMBEDDED = /\.(svg|pdf|swf|png|gif|jpe?g|midi?|wav|mp[34]|mov|avi|wm[av]|ram?)$/i;
const GAVE_UP = "The site was so slow that the page stopped waiting for it.";

const KINDS = {
  Document: "frame",
  Script: "script",
  XHR: "data",
  Fetch: "data",
  EventSource: "data",
  Preflight: "data",
  Stylesheet: "style",
  Image: "image",
  Font: "font",
  Media: "media",
  TextTrack: "media",
} as const;

/** `page` is one that the page sends its reader on to. */
export type PartKind = (typeof KINDS)[keyof typeof KINDS] | "page";

interface RequestContext {
  tab: Tab;
  traffic: Traffic;
  gaps: Gaps;
  limits: PageLimits;
  setup: AgentSetup;
  source: PageSource;
  navigation: Navigation;
  read(request: PartRequest, kind: PartKind): Promise<Capture>;
  cookies: Cookies;
  shared: SharedParts | undefined;
  assets: boolean;
  signal: AbortSignal;
}

function kindOf({ resourceType, frameId, request }: PausedRequest, top: string): PartKind | undefined {
  if (Object.keys(request.headers).some((name) => /^(sec-)?purpose$/i.test(name))) return undefined;
  if (request.urlFragment?.startsWith("#backtrawl-")) return "script";
  if (resourceType === "Document" && frameId === top) return "page";
  // What a worker imports has no type of its own.
  if (resourceType === "Other" && !/^image\//.test(request.headers.Accept ?? "")) return "script";
  return KINDS[resourceType as keyof typeof KINDS];
}

/** A request of the page, with its headers' names in lower case. */
interface PageRequest {
  url: string;
  kind: PartKind;
  headers: Record<string, string>;
  body: Buffer | undefined;
  /** The same for each repetition of it. */
  key: string;
}

export class PageRequests {
  readonly #counts = new Map<string, number>();
  /** The last request with each key: what it waits for, and when it and all before it have ended. */
  readonly #lastReads = new Map<string, { headers: string; turn?: Promise<void>; ended: Promise<void> }>();
  /** The digests of the scripts and data that it has got. */
  readonly #answers = new Set<string>();
  /** The address that redirected each request, by the request's id. */
  readonly #redirectedFrom = new Map<string, string>();
  /** An archive's answer that the browser was redirected to, by the request's id. */
  readonly #arrived = new Map<string, LoadedCapture>();
  readonly #cookies: LentCookies | undefined;

  constructor(private readonly context: RequestContext) {
    this.#cookies = context.source.kind === "live" ? new LentCookies(context.cookies) : undefined;
  }

  /** Throws only what must end the drawing. */
  async answer(paused: PausedRequest, session: CDPSession): Promise<void> {
    const { traffic, signal } = this.context;
    const { requestId, networkId = requestId, request } = paused;
    const exchange = traffic.enter(networkId, request.url, "queued");
    const cancelled = new AbortController();
    exchange.cancel = () => cancelled.abort();
    const stopListening = onAbort(signal, exchange.cancel);
    let response: BrowserResponse | undefined;
    try {
      response = await this.#respond(paused, exchange, cancelled.signal);
    } catch (error) {
      if (!cancelled.signal.aborted) throw error;
    } finally {
      stopListening();
    }
    exchange.cancel = undefined;
    traffic.move(exchange, "answered");
    const fail = (): Promise<unknown> => session.send("Fetch.failRequest", { requestId, errorReason: "Failed" });
    const sent = response
      ? session.send("Fetch.fulfillRequest", {
          requestId,
          responseCode: response.status,
          responsePhrase: response.status === 200 ? "OK" : "Status",
          responseHeaders: protocolHeaders(response.headers),
          body: response.body?.toString("base64") ?? "",
        })
      : fail();
    // The page may have dropped the request meanwhile.
    await sent.catch(fail).catch(() => {});
    traffic.move(exchange, "answered");
  }

  #withCookies(url: string, response: BrowserResponse): BrowserResponse {
    return { ...response, headers: { ...response.headers, "set-cookie": this.#cookies?.lend(url) } };
  }

  /** Undefined makes the request fail. */
  async #respond(paused: PausedRequest, exchange: Exchange, signal: AbortSignal): Promise<BrowserResponse | undefined> {
    const { tab, traffic, source, setup, assets, gaps } = this.context;
    const { method, urlFragment = "", postDataEntries: pieces } = paused.request;
    const url = webUrl(withoutCredentials(paused.request.url));
    const kind = kindOf(paused, tab.top);
    const headers = Object.fromEntries(
      Object.entries(paused.request.headers).map(([name, value]) => [name.toLowerCase(), value]),
    );
    if (!url || !kind) return NO_CONTENT;
    if (url.pathname === CLOCK_MODULE) {
      const body = Buffer.from(agentScript(setup, url.search !== ""));
      return { status: 200, headers: { "content-type": "text/javascript" }, body };
    }
    if (!assets && (kind === "font" || kind === "media")) return undefined;
    if (!assets && kind === "image") return BLANK_IMAGE;
    const isPreflight = method === "OPTIONS" && "access-control-request-method" in headers;
    if (isPreflight && source.kind !== "live") return { status: 204, headers: allowing(headers) };

    const body = pieces && Buffer.concat(pieces.map(({ bytes = "" }) => Buffer.from(bytes, "base64")));
    const keys = requestKeys({ url: url.href, method, headers, body }, setup.now);
    const key = keys.looseKey ?? keys.key;
    const read = (): Promise<LoadedCapture> =>
      this.#read(paused, { url: withoutFragment(url.href), kind, headers, body, key }, exchange, signal);
    if (kind === "page") return this.#withCookies(url.href, await this.context.navigation.answer(url.href, read));
    const isOwn = gaps.countsIn(paused.frameId, kind === "frame" ? url.href : undefined);
    const mayGiveText = kind === "frame" ? !EMBEDDED.test(url.pathname) : kind === "script" || kind === "data";
    const counts = isOwn && mayGiveText && !isTracker(url, method);
    const isUnwanted = isTrackerHost(url) || (!isOwn && (kind === "data" || !assets));
    if (!counts) exchange.ifSlow = isUnwanted ? (kind === "data" ? "ignore" : "drop") : "dropLater";
    const [{ visits }, isFirst] = [tab, !this.#counts.has(key)];
    // The page's own time limit calls it off. Leaving the page does too, and that is no loss.
    onAbort(signal, () => {
      const hasGivenUp = counts && isStalled(exchange) && tab.visits === visits;
      if (hasGivenUp) gaps.note(url.href, new UnavailableError(GAVE_UP), key);
    });
    let capture: LoadedCapture;
    try {
      capture = await read();
    } catch (error) {
      if (signal.aborted || !costsOneInput(error) || error instanceof FloodError) throw error;
      if (counts) gaps.note(url.href, error, key);
      return error instanceof StatusError ? { status: error.status, headers: allowing(headers) } : undefined;
    }
    // A page that only asks whether something is there has its answer.
    const isProbe = isPreflight || (method === "HEAD" && capture.head.status === 404);
    if (counts) gaps.note(url.href, isProbe ? undefined : answerFault(capture, kind), key);
    if (counts && isFirst && this.#isNew(capture.body)) traffic.news++;

    const id = paused.networkId ?? paused.requestId;
    if (isRedirect(capture.head)) this.#redirectedFrom.set(id, url.href);
    const { url: found } = capture.head;
    const hasMoved = new URL(found).pathname !== url.pathname && archivedPageKey(found) !== archivedPageKey(url.href);
    // The archive has followed a redirect, and a module or style sheet finds its own parts from where it ended up.
    if (hasMoved && kind !== "data" && !this.#arrived.has(id)) {
      this.#arrived.set(id, capture);
      const location = url.protocol === "https:" ? found.replace(/^http:/, "https:") : found;
      return { status: 302, headers: { location, ...allowing(headers) } };
    }
    const response = this.#withCookies(url.href, kind === "frame" ? documentResponse(capture) : responseOf(capture));
    if (source.kind === "saved" || (source.kind === "archive" && mayHaveAllowed(capture, source.address))) {
      response.headers = { ...response.headers, ...allowing(headers) };
    }
    if (response.status === 200) response.body = withWorkerClock(response.body, urlFragment, setup);
    return response;
  }

  #isNew(answer: Buffer): boolean {
    const { size } = this.#answers;
    return this.#answers.add(createHash("sha1").update(answer).digest("base64")).size > size;
  }

  async #read(
    paused: PausedRequest,
    { url, kind, headers: asked, body, key }: PageRequest,
    exchange: Exchange,
    signal: AbortSignal,
  ): Promise<LoadedCapture> {
    const { tab, traffic, source, shared } = this.context;
    const id = paused.networkId ?? paused.requestId;
    const arrived = this.#arrived.get(id);
    if (arrived) return arrived;
    const { head: page } = this.context.navigation.page;
    const { method } = paused.request;
    const headers = Object.fromEntries(Object.entries(asked).filter(([name]) => !BROWSER_HEADERS.test(name)));
    const nth = this.#counts.get(key) ?? 0;
    this.#counts.set(key, nth + 1);
    this.context.limits.count();
    if (nth >= POLL_AFTER && kind === "data") await traffic.pace(exchange, key);
    if (source.kind === "live" && kind === "data" && !exchange.ifSlow)
      await traffic.keepInterval(exchange, key, signal);

    const scriptCookies = this.#cookies?.ofScripts(asked.cookie);
    const linkedFrom = this.#redirectedFrom.get(id) ?? tab.documentOf(paused.frameId) ?? page.url;
    // It is kept as a page of its own, like the target of a refresh.
    const isOtherPage = kind === "page" && method === "GET" && url !== page.url;
    const request: PartRequest = {
      url,
      method,
      headers: scriptCookies ? { ...headers, cookie: scriptCookies } : headers,
      body,
      signal,
      linkedFrom,
      neededBy: isOtherPage ? undefined : { url: page.url, date: Number(page.date), nth, isData: kind === "data" },
      // The browser follows them, so that its rules on origins and cookies hold at each step.
      redirect: kind === "page" ? undefined : "manual",
      maxBytes: MAX_PAGE_BYTES,
      onStage: (stage) => exchange.stage !== "answered" && traffic.move(exchange, stage),
    };
    const isArchived = source.kind === "archive";
    const read = async (): Promise<LoadedCapture> => {
      if (source.kind === "saved") return savedPart(page, url);
      return loaded(
        await this.context.read(isArchived ? archivedRequest(request, source.address, page.date) : request, kind),
      );
    };
    const mayShare = shared && method === "GET" && source.kind !== "saved" && !/^(data|frame|page|media)$/.test(kind);
    // Pages of one origin only, since the address guard and CORS go by who asks.
    const sharedKey = `${isArchived ? source.address : "live"} ${new URL(linkedFrom).origin} ${asked.origin} ${url}`;
    const past = isArchived ? { archive: source.address, date: page.date } : undefined;
    traffic.move(exchange, "held");
    const admit = (): Promise<LoadedCapture> =>
      this.context.limits.admit(signal, () => {
        traffic.move(exchange, "queued");
        return mayShare ? shared.get(sharedKey, past, signal, read) : read();
      });
    return source.kind === "live" && kind === "data" ? this.#inOrder(key, JSON.stringify(headers), admit) : admit();
  }

  /** Requests that differ only in their headers take turns, since their kept answers are told apart by their order. */
  #inOrder<T>(key: string, headers: string, read: () => Promise<T>): Promise<T> {
    const last = this.#lastReads.get(key);
    const turn = last?.headers === headers ? last.turn : last?.ended;
    const answer = turn ? turn.then(read) : read();
    this.#lastReads.set(key, { headers, turn, ended: Promise.allSettled([last?.ended, answer]).then(() => {}) });
    return answer;
  }
}
