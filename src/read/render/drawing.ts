// One page in one tab, from its first request to the HTML that it shows.

import { createHash } from "node:crypto";
import { decodePage } from "../../formats/html/encoding.js";
import { DRAWN_MARK } from "../../formats/html/shell.js";
import { type Capture, type CaptureHead, MAX_PAGE_BYTES, tooLarge } from "../../model/capture.js";
import { knownDate } from "../../model/dates.js";
import { BacktrawlError, LimitError, UnavailableError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import type { Flaw } from "../../model/flaws.js";
import { webUrl, withoutFragment } from "../../model/urls.js";
import type { Cookies } from "../../net/cookies.js";
import { abortable, onAbort } from "../../net/waiting.js";
import { pageBody } from "../page.js";
import { Gaps } from "./gaps.js";
import type { AgentSetup } from "./protocol.js";
import { PageRequests, type PartKind } from "./requests.js";
import { type BrowserResponse, documentResponse, NO_CONTENT } from "./responses.js";
import { Allowance, HORIZON, Settling, type Unsettled } from "./settling.js";
import {
  type LoadedCapture,
  type PageSource,
  type PartRequest,
  type SharedParts,
  shownAt,
  sourceOf,
} from "./sources.js";
import { type Tab, VIEWPORT } from "./tab.js";
import { isTracker } from "./trackers.js";
import { Traffic } from "./traffic.js";

/** The pixels of a screenshot's height. A browser can't paint much more at once. */
export const MAX_SCREENSHOT_HEIGHT = 16_384;
const MAX_NAVIGATIONS = 10;
/** Milliseconds past its time in which a page must give its HTML. */
const LAST_CHANCE = 3000;
/** An archived page that leads to one from further away is left, and that is drawn with its own clock. */
const SAME_VISIT = 3_600_000;

export interface DrawingPlan {
  page: LoadedCapture;
  source: PageSource;
  /** Follows the page's address in the browser, with its `#`. */
  fragment: string;
  /** Whether the page is kept from sending its reader on. */
  stays: boolean;
  seconds: number;
  encoding: string | undefined;
  assets: boolean;
  scroll: number;
  waitFor: { selector: string; isIn(html: string): boolean } | undefined;
  screenshot: boolean;
  mayFollow(url: string): boolean;
  read(request: PartRequest, kind: PartKind): Promise<Capture>;
  cookies: Cookies;
  shared: SharedParts | undefined;
}

export interface DrawnPage {
  /** That of the page which the browser ended on, with the drawing's flaws. */
  head: CaptureHead;
  /** The HTML as it is shown, in UTF-8. What is no HTML is left as it is. */
  body: Buffer;
  /** The body of that page as it was served. */
  served: Buffer;
  /** `isCut` says that the page is higher than `MAX_SCREENSHOT_HEIGHT`. */
  screenshot?: { png: Buffer; isCut: boolean };
}

/** The page sends its reader where this tab can't follow. */
export class Detour extends Error {
  constructor(readonly to: { next: LoadedCapture } | { stay: LoadedCapture; flaw?: Flaw }) {
    super("The page leads elsewhere.");
  }
}

/** The page has taken its tab down. */
export class TabLostError extends UnavailableError {}

function setupOf({ page: { head }, source, stays }: DrawingPlan): AgentSetup {
  // A record's date has no milliseconds, and it must be drawn as the live page was.
  const now = Math.floor(Number(knownDate(head.date) ?? Date.now()) / 1000) * 1000;
  const seed = createHash("sha256")
    .update(`${head.url} ${source.kind === "saved" || now}`)
    .digest()
    .readInt32LE();
  const refresh = head.headers.refresh ? { url: head.url, header: head.headers.refresh } : undefined;
  return { now, seed, isLive: source.kind === "live", stays, refresh };
}

/** Bytes that are no text stay so, or the page would pass for whole. */
function bytesOf(html: string, { head, body }: LoadedCapture, encoding: string | undefined): Buffer {
  // The byte order mark overrules what the page or the user says of the encoding that it had.
  const bytes = Buffer.from(`\uFEFF${html.replace(/^(<!DOCTYPE html>)?/, `$1${DRAWN_MARK}`)}`);
  const isUndecodable =
    html.includes("\uFFFD") &&
    !body.includes("\uFFFD") &&
    decodePage(body, head.headers["content-type"], encoding).includes("\uFFFD");
  return isUndecodable ? Buffer.from(bytes.toString("latin1").replaceAll("\xef\xbf\xbd", "\xff"), "latin1") : bytes;
}

export class Drawing {
  readonly #ending = new AbortController();
  readonly #allowance: Allowance;
  readonly #settling: Settling;
  readonly #traffic: Traffic;
  readonly #gaps: Gaps;
  readonly #requests: PageRequests;
  readonly #setup: AgentSetup;
  #page: LoadedCapture;
  /** The page that the tab's next request for a document gets. */
  #due: LoadedCapture | undefined;
  #shownSince = 0;
  #navigations = 0;
  #isRefreshing = false;

  constructor(
    private readonly tab: Tab,
    private readonly plan: DrawingPlan,
  ) {
    const { signal } = this.#ending;
    this.#page = plan.page;
    this.#due = plan.page;
    this.#setup = setupOf(plan);
    this.#allowance = new Allowance(plan.seconds * 1000);
    this.#settling = new Settling(tab, this.#allowance, signal);
    this.#traffic = new Traffic(() => this.#settling.notify());
    this.#gaps = new Gaps(tab);
    this.#requests = new PageRequests({
      ...plan,
      tab,
      signal,
      setup: this.#setup,
      traffic: this.#traffic,
      gaps: this.#gaps,
      current: () => this.#page,
      navigate: (url, read) => this.#navigate(url, read),
    });
  }

  async draw(signal: AbortSignal | undefined): Promise<DrawnPage> {
    const end = (reason: unknown): void => this.#ending.abort(reason);
    const stops = [
      onAbort(signal, () => end(signal?.reason)),
      this.#traffic.follow(this.tab.session),
      this.#listen(end),
    ];
    const watch = setInterval(() => {
      if (this.#allowance.left(this.#traffic.state().isQueued) > -LAST_CHANCE) return;
      end(
        new UnavailableError(
          `It kept the browser busy for over ${this.plan.seconds} s. Raise --timeout, or read it without --render.`,
        ),
      );
    }, 50);
    try {
      return await abortable(this.#drawn(), this.#ending.signal);
    } finally {
      clearInterval(watch);
      for (const stop of stops) stop();
      this.#ending.abort();
    }
  }

  #listen(end: (reason: unknown) => void): () => void {
    const { tab } = this;
    const onRequest: Tab["onRequest"] = (paused, session) => void this.#requests.answer(paused, session).catch(end);
    const onSocket = ({ url }: { url: string }): void => {
      if (!isTracker(new URL(url), "GET")) this.#gaps.note(url, new BacktrawlError("Sockets are not opened."));
    };
    const asked = new Map<string, { url: string; frameId?: string }>();
    const onAsking = (event: {
      requestId: string;
      request: { url: string; method: string };
      frameId?: string;
      type?: string;
    }): void => {
      const { requestId, request, frameId, type = "" } = event;
      const counts =
        /^(Script|XHR|Fetch)$/.test(type) && webUrl(request.url) && !isTracker(new URL(request.url), request.method);
      if (counts) asked.set(requestId, { url: request.url, frameId });
    };
    // The browser itself may withhold what the Reader has got.
    const onFailure = ({
      requestId,
      corsErrorStatus,
      blockedReason,
    }: {
      requestId: string;
      corsErrorStatus?: object;
      blockedReason?: string;
    }): void => {
      const { url, frameId = "" } = asked.get(requestId) ?? {};
      const rule = corsErrorStatus ? "CORS" : blockedReason === "mixed-content" && "mixed content";
      if (url && rule && this.#gaps.countsIn(frameId)) this.#gaps.noteRefusal(url, rule);
    };
    const onLeaving = ({ frameId, reason }: { frameId: string; reason: string }): void => {
      if (frameId === tab.top) this.#isRefreshing = /refresh/i.test(reason);
    };
    const onArrival = ({ frame }: { frame: { id: string; loaderId: string } }): void => {
      if (frame.id !== tab.top) return;
      this.#traffic.endAllBut(frame.loaderId);
      this.#gaps.clear();
    };
    const listen = (method: "on" | "off"): void => {
      tab.session[method]("Network.webSocketCreated", onSocket);
      tab.session[method]("Network.requestWillBeSent", onAsking);
      tab.session[method]("Network.loadingFailed", onFailure);
      tab.session[method]("Page.frameRequestedNavigation", onLeaving);
      tab.session[method]("Page.frameNavigated", onArrival);
      tab.onRequest = method === "on" ? onRequest : undefined;
    };
    tab.onCrash = () =>
      end(
        new TabLostError(
          "It crashed the browser's tab, as a page does that takes too much memory. Read it without --render.",
        ),
      );
    listen("on");
    return () => listen("off");
  }

  async #drawn(): Promise<DrawnPage> {
    const { tab, plan } = this;
    const { errorText } = await tab.visit(shownAt(plan.page.head) + plan.fragment, this.#setup);
    if (errorText && tab.documentOf(tab.top) === undefined)
      throw new BacktrawlError(`The browser won't show it (${errorText}).`);
    const { waitFor } = plan;
    let html: string | undefined;
    const isReady = async (): Promise<boolean> => {
      html = await this.#markup();
      return html !== undefined && waitFor?.isIn(html) === true;
    };
    let unsettled = await this.#settling.settle(this.#traffic, waitFor && isReady);
    const hasMatched = !waitFor || !unsettled;
    if (!hasMatched || plan.scroll > 0 || plan.screenshot) html = undefined;
    for (let done = 0, last: string | undefined; done < plan.scroll && !unsettled; done++) {
      this.#allowance.renew();
      this.#requests.renewLimits();
      const extent = await tab.ask(tab.top, "scroll");
      if (extent === last) break;
      last = extent;
      unsettled = await this.#settling.settle(this.#traffic);
    }
    // What was waited for may be there before its images are.
    if (plan.screenshot && waitFor && !unsettled) await this.#settling.settle(this.#traffic, async () => true);
    this.#allowance.renew();
    html ??= await this.#markup();
    if (html === undefined)
      throw new BacktrawlError("The browser ended on no page that can be read. Read it without --render.");
    const flaws = [
      this.#gaps.flaw(await this.#beacons()),
      unsettled && this.#lateFlaw(unsettled, hasMatched),
      await this.#droppedFlaw(),
    ];
    const { head, body: served } = this.#page;
    return {
      head: {
        ...head,
        headers: { ...head.headers, "content-type": "text/html; charset=utf-8", refresh: undefined },
        flaws: [...(head.flaws ?? []), ...flaws.flatMap((flaw) => flaw ?? [])],
      },
      body: bytesOf(html, this.#page, plan.encoding),
      served,
      screenshot: plan.screenshot ? await this.#screenshot() : undefined,
    };
  }

  async #navigate(url: string, read: () => Promise<LoadedCapture>): Promise<BrowserResponse> {
    const { plan } = this;
    const from = this.#page;
    let next = this.#due === plan.page || this.#due?.head.url === withoutFragment(url) ? this.#due : undefined;
    this.#due = undefined;
    if (!next) {
      const isReload = withoutFragment(url) === shownAt(from.head);
      // Whether a late refresh came would depend on how slow the page's servers are.
      const isLate = performance.now() - this.#shownSince > HORIZON;
      if (plan.stays || (this.#isRefreshing && (isReload || isLate))) return NO_CONTENT;
      if (plan.source.kind === "saved" || (!isReload && !plan.mayFollow(url))) throw new Detour({ stay: from });
      try {
        if (++this.#navigations > MAX_NAVIGATIONS)
          throw new LimitError(`That is past the limit of ${MAX_NAVIGATIONS} pages that send the reader on.`);
        next = await read();
      } catch (error) {
        if (!costsOneInput(error)) throw error;
        const message = `It sends the reader on to ${url.replace(/\?.*/s, "")}, and was drawn without going there. ${error.message}`;
        throw new Detour({ stay: from, flaw: { kind: "incomplete", message, isTransient: error.passing } });
      }
      const { head, body } = next;
      const isPage = await pageBody({
        headers: head.headers,
        body: async function* () {
          yield body;
        },
      });
      // A browser saves a file, and goes on showing the page.
      if (!isPage || head.status === 204 || (!plan.mayFollow(head.url) && !isReload)) throw new Detour({ stay: from });
      const isSameVisit =
        sourceOf(head).kind === plan.source.kind && Math.abs(Number(head.date) - this.#setup.now) < SAME_VISIT;
      if (!isSameVisit || head.headers.refresh) throw new Detour({ next });
      if (head.url !== withoutFragment(url)) {
        this.#due = next;
        return { status: 303, headers: { location: head.url } };
      }
    }
    this.#page = next;
    this.#shownSince = performance.now();
    this.#gaps.isFrameset = /<frameset/i.test(next.body.toString("latin1", 0, 65_536));
    return documentResponse(next, plan.encoding);
  }

  /** The frames that are a part of the page go into it, the innermost first. */
  async #markup(frame = this.tab.top): Promise<string | undefined> {
    const { tab } = this;
    if (frame === tab.top && tab.frames.size > 1) this.#gaps.isFrameset = (await tab.ask(frame, "isFrameset")) === true;
    for (const [child, { parent }] of [...tab.frames]) {
      const html = parent === frame && this.#gaps.countsIn(child) && (await this.#markup(child));
      // The frame may have gone meanwhile.
      if (html) await tab.fill(child, html).catch(() => {});
    }
    const html = await tab.ask(frame, "markup", MAX_PAGE_BYTES);
    if (html === null) throw tooLarge(MAX_PAGE_BYTES);
    return typeof html === "string" ? html : undefined;
  }

  async #beacons(): Promise<string[]> {
    if (!this.#gaps.flaw([])) return [];
    const lists = await Promise.all([...this.tab.frames.keys()].map((frame) => this.tab.ask(frame, "beacons")));
    return lists.flatMap((list) => list ?? []);
  }

  #lateFlaw({ stalled }: Unsettled, hasMatched: boolean): Flaw {
    const { seconds, waitFor, source } = this.plan;
    const [slow] = stalled.sort();
    const state = slow ? `was still waiting for ${slow.replace(/\?.*/s, "")}` : "was still at work";
    const message = hasMatched
      ? `It ${state} after ${seconds} s, and was read as it stood. Raise --timeout, or name what you need with --wait-for.`
      : `Nothing in it matched --wait-for ${waitFor?.selector} within ${seconds} s, and it was read as it stood. Mend the selector, or raise --timeout.`;
    return { kind: "incomplete", message, isTransient: hasMatched || source.kind === "live" };
  }

  async #droppedFlaw(): Promise<Flaw | undefined> {
    if (this.plan.scroll === 0 || !(await this.tab.ask(this.tab.top, "hasDropped"))) return undefined;
    return {
      kind: "incomplete",
      message: "It drops what has been scrolled past, so its start is missing. Read it again with a lower --scroll.",
    };
  }

  async #screenshot(): Promise<DrawnPage["screenshot"]> {
    const { session } = this.tab;
    await session.send("Runtime.evaluate", { expression: 'scrollTo({ top: 0, behavior: "instant" })' });
    const { height } = (await session.send("Page.getLayoutMetrics")).cssContentSize;
    const clip = {
      x: 0,
      y: 0,
      width: VIEWPORT.width,
      height: Math.min(Math.ceil(height), MAX_SCREENSHOT_HEIGHT),
      scale: 1,
    };
    const { data } = await session.send("Page.captureScreenshot", { clip, captureBeyondViewport: true });
    return { png: Buffer.from(data, "base64"), isCut: height > MAX_SCREENSHOT_HEIGHT };
  }
}
