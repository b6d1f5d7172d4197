// Answers every request of one drawn page through the Reader, and notes what the page had to go without.

import type { CDPSession } from "playwright-core";
import { requestKeys } from "../../formats/http/request-keys.js";
import { type Capture, isRedirect, MAX_PAGE_BYTES } from "../../model/capture.js";
import { type BacktrawlError, LimitError, StatusError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { flawError, flawsOfBody } from "../../model/flaws.js";
import { archivedPageKey, webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import type { Cookies } from "../../net/cookies.js";
import { onAbort } from "../../net/waiting.js";
import { isTransientStatus } from "../outages.js";
import type { Gaps } from "./gaps.js";
import { type AgentSetup, CLOCK_MODULE, SHARED_WORKER_MARK, WORKER_MARK } from "./protocol.js";
import {
  allowing,
  BLANK_IMAGE,
  type BrowserResponse,
  documentResponse,
  mayHaveAllowed,
  NO_CONTENT,
  protocolHeaders,
  responseOf,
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

/** What one page may ask for, and again for each time that it is scrolled. */
export const PAGE_LIMITS = { requests: 1000, bytes: 128 * 1024 * 1024 };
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
  setup: AgentSetup;
  source: PageSource;
  /** The page that the tab shows now. */
  current(): LoadedCapture;
  /** Answers a request for the tab's own document. `read` gets it through the Reader. */
  navigate(url: string, read: () => Promise<LoadedCapture>): Promise<BrowserResponse>;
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
  #left = { ...PAGE_LIMITS };
  readonly #counts = new Map<string, number>();
  /** The address that redirected each request, by the request's id. */
  readonly #redirectedFrom = new Map<string, string>();
  /** An archive's answer that the browser was redirected to, by the request's id. */
  readonly #arrived = new Map<string, LoadedCapture>();
  /** The jar's cookies that the browser was given, as `name=value`. */
  readonly #lent = new Set<string>();
  readonly #lentLines = new Map<string, string>();

  constructor(private readonly context: RequestContext) {}

  renewLimits(): void {
    this.#left = { ...PAGE_LIMITS };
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

  /** With the cookies that the site has set and that scripts may read. The others stay in the Reader's jar. */
  withCookies(url: string, response: BrowserResponse): BrowserResponse {
    if (this.context.source.kind !== "live") return response;
    const { origin } = new URL(url);
    const lines = this.context.cookies.forScripts(url).filter(({ name, pair, line }) => {
      const isNew = this.#lentLines.get(`${origin} ${name}`) !== line;
      this.#lentLines.set(`${origin} ${name}`, line);
      this.#lent.add(pair);
      return isNew;
    });
    if (lines.length === 0) return response;
    return { ...response, headers: { ...response.headers, "set-cookie": lines.map(({ line }) => line).join("\n") } };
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
    if (kind === "page") return this.withCookies(url.href, await this.context.navigate(url.href, read));
    const counts =
      /^(script|data|frame)$/.test(kind) &&
      !isTracker(url, method) &&
      gaps.countsIn(paused.frameId, kind === "frame" ? url.href : undefined);
    exchange.isOptional = !counts;
    let capture: LoadedCapture;
    try {
      capture = await read();
    } catch (error) {
      if (signal.aborted || !costsOneInput(error)) throw error;
      if (counts) gaps.note(url.href, error);
      return error instanceof StatusError ? { status: error.status, headers: allowing(headers) } : undefined;
    }
    const { status, flaws } = capture.head;
    const fault =
      status >= 400
        ? new StatusError(`The site answered with status ${status}.`, status, isTransientStatus(status))
        : flawError(flawsOfBody(flaws));
    if (counts && !isPreflight) gaps.note(url.href, fault);

    const id = paused.networkId ?? paused.requestId;
    if (isRedirect(capture.head)) this.#redirectedFrom.set(id, url.href);
    // A module or style sheet finds its own parts from where it ended up.
    if (kind !== "data" && archivedPageKey(capture.head.url) !== archivedPageKey(url.href) && !this.#arrived.has(id)) {
      const isElsewhere = new URL(capture.head.url).pathname !== url.pathname;
      if (isElsewhere) this.#arrived.set(id, capture);
      const location = url.protocol === "https:" ? capture.head.url.replace(/^http:/, "https:") : capture.head.url;
      if (isElsewhere) return { status: 302, headers: { location, ...allowing(headers) } };
    }
    const response = this.withCookies(url.href, kind === "frame" ? documentResponse(capture) : responseOf(capture));
    if (source.kind === "saved" || (source.kind === "archive" && mayHaveAllowed(capture, source.address))) {
      response.headers = { ...response.headers, ...allowing(headers) };
    }
    const isShared = urlFragment.startsWith(SHARED_WORKER_MARK);
    if (status === 200 && (isShared || urlFragment.startsWith(WORKER_MARK))) {
      const start = urlFragment.endsWith("-module")
        ? `import "${CLOCK_MODULE}${isShared ? "?shared" : ""}";`
        : agentScript(setup, isShared);
      response.body = Buffer.concat([Buffer.from(start), capture.body]);
    }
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
    const { head: page } = this.context.current();
    const url = withoutFragment(address);
    const { method, postDataEntries: pieces } = paused.request;
    const body = pieces && Buffer.concat(pieces.map(({ bytes = "" }) => Buffer.from(bytes, "base64")));
    const headers = Object.fromEntries(Object.entries(asked).filter(([name]) => !BROWSER_HEADERS.test(name)));
    const { key, looseKey = key } = requestKeys({ url, method, headers, body }, setup.now);
    const nth = this.#counts.get(looseKey) ?? 0;
    this.#counts.set(looseKey, nth + 1);
    const isPoll = nth >= POLL_AFTER && kind === "data";
    if (isPoll) await traffic.pace(exchange, looseKey);
    if (--this.#left.requests < 0)
      throw new LimitError(`The page is past the limit of ${PAGE_LIMITS.requests} requests.`);
    const overLimit = (): BacktrawlError =>
      new LimitError(`The page is past the limit of ${PAGE_LIMITS.bytes / 2 ** 20} MB.`);
    if (this.#left.bytes < 0) throw overLimit();

    const scriptCookies = asked.cookie
      ?.split(/;\s*/)
      .filter((pair) => !this.#lent.has(pair))
      .join("; ");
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
    const capture = await (mayShare ? shared.get(sharedKey, isArchived ? page.date : undefined, signal, read) : read());
    this.#left.bytes -= capture.body.length;
    if (this.#left.bytes < 0) throw overLimit();
    return capture;
  }
}
