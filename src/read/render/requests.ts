// Answers every request of one drawn page through the Reader, and notes what the page had to go without.

import type { CDPSession } from "playwright-core";
import { requestKeys } from "../../formats/http/request-keys.js";
import { type Capture, isRedirect, MAX_PAGE_BYTES } from "../../model/capture.js";
import { StatusError } from "../../model/errors.js";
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
import { isTracker } from "./trackers.js";
import type { Exchange, Traffic } from "./traffic.js";

/** A request that has been made so often is a poll. */
const POLL_AFTER = 3;
/** The Reader and the jar have their own, or they would only tell of this browser. */
const BROWSER_HEADERS =
  /^(user-agent|accept-encoding|cookie|host|content-length|connection|cache-control|pragma|sec-.*)$/;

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

export interface RequestContext {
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

export class PageRequests {
  readonly #counts = new Map<string, number>();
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
    const { tab, source, setup, assets, gaps } = this.context;
    const { method, urlFragment = "" } = paused.request;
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

    const read = (): Promise<LoadedCapture> => this.#read(paused, url.href, kind, headers, exchange, signal);
    if (kind === "page") return this.#withCookies(url.href, await this.context.navigation.answer(url.href, read));
    const counts =
      /^(script|data|frame)$/.test(kind) &&
      !isTracker(url, method) &&
      gaps.countsIn(paused.frameId, kind === "frame" ? url.href : undefined);
    exchange.isOptional = !counts;
    let capture: LoadedCapture;
    try {
      capture = await read();
    } catch (error) {
      if (signal.aborted || !costsOneInput(error) || error instanceof FloodError) throw error;
      if (counts) gaps.note(url.href, error);
      return error instanceof StatusError ? { status: error.status, headers: allowing(headers) } : undefined;
    }
    if (counts && !isPreflight) gaps.note(url.href, answerFault(capture, kind));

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

  async #read(
    paused: PausedRequest,
    address: string,
    kind: PartKind,
    asked: Record<string, string>,
    exchange: Exchange,
    signal: AbortSignal,
  ): Promise<LoadedCapture> {
    const { tab, traffic, source, setup, shared } = this.context;
    const id = paused.networkId ?? paused.requestId;
    const arrived = this.#arrived.get(id);
    if (arrived) return arrived;
    const { head: page } = this.context.navigation.page;
    const url = withoutFragment(address);
    const { method, postDataEntries: pieces } = paused.request;
    const body = pieces && Buffer.concat(pieces.map(({ bytes = "" }) => Buffer.from(bytes, "base64")));
    const headers = Object.fromEntries(Object.entries(asked).filter(([name]) => !BROWSER_HEADERS.test(name)));
    const { key, looseKey = key } = requestKeys({ url, method, headers, body }, setup.now);
    const nth = this.#counts.get(looseKey) ?? 0;
    this.#counts.set(looseKey, nth + 1);
    this.context.limits.count();
    if (nth >= POLL_AFTER && kind === "data") await traffic.pace(exchange, looseKey);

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
      neededBy: isOtherPage ? undefined : { url: page.url, date: Number(page.date), nth },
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
    traffic.move(exchange, "held");
    return this.context.limits.admit(signal, () => {
      traffic.move(exchange, "queued");
      return mayShare ? shared.get(sharedKey, isArchived ? page.date : undefined, signal, read) : read();
    });
  }
}
