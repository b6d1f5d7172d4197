// One page in one tab, from its first request to the HTML that it shows.

import { createHash } from "node:crypto";
import { decodePage } from "../../formats/html/encoding.js";
import { DRAWN_MARK } from "../../formats/html/shell.js";
import { type Capture, type CaptureHead, MAX_PAGE_BYTES, tooLarge } from "../../model/capture.js";
import { knownDate } from "../../model/dates.js";
import { BacktrawlError, UnavailableError } from "../../model/errors.js";
import type { Flaw } from "../../model/flaws.js";
import type { Cookies } from "../../net/cookies.js";
import { abortable, onAbort } from "../../net/waiting.js";
import { Gaps } from "./gaps.js";
import { PageLimits } from "./limits.js";
import { Navigation, type NavigationPlan } from "./navigation.js";
import type { AgentSetup } from "./protocol.js";
import { PageRequests, type PartKind } from "./requests.js";
import { Allowance, Settling, type Unsettled } from "./settling.js";
import { type LoadedCapture, type PartRequest, type SharedParts, shownAt } from "./sources.js";
import { type Tab, VIEWPORT } from "./tab.js";
import { Traffic } from "./traffic.js";

/** The pixels of a screenshot's height. A browser can't paint much more at once. */
export const MAX_SCREENSHOT_HEIGHT = 16_384;
/** Milliseconds past its time in which a page must give its HTML. */
const LAST_CHANCE = 3000;
const CRASHED = "It crashed the browser's tab, as a page does that takes too much memory. Read it without --render.";

export interface DrawingPlan extends NavigationPlan {
  /** Follows the page's address in the browser, with its `#`. */
  fragment: string;
  seconds: number;
  assets: boolean;
  scroll: number;
  waitFor: { selector: string; isIn(html: string): boolean } | undefined;
  screenshot: boolean;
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
  readonly #limits = new PageLimits();
  readonly #setup: AgentSetup;
  readonly #navigation: Navigation;

  constructor(
    private readonly tab: Tab,
    private readonly plan: DrawingPlan,
  ) {
    const { signal } = this.#ending;
    const end = (reason: unknown): void => this.#ending.abort(reason);
    const setup = setupOf(plan);
    const navigation = new Navigation(tab, plan, end);
    const traffic = new Traffic(tab);
    const gaps = new Gaps(tab, navigation);
    this.#setup = setup;
    this.#navigation = navigation;
    this.#gaps = gaps;
    this.#allowance = new Allowance(plan.seconds * 1000);
    this.#traffic = traffic;
    this.#settling = new Settling(tab, traffic, this.#allowance, signal);
    const requests = new PageRequests({ ...plan, tab, signal, setup, navigation, traffic, gaps, limits: this.#limits });
    tab.onRequest = (paused, session) => void requests.answer(paused, session).catch(end);
    tab.onCrash = () => end(new TabLostError(CRASHED));
  }

  async draw(signal: AbortSignal | undefined): Promise<DrawnPage> {
    const ending = this.#ending;
    const stopListening = onAbort(signal, () => ending.abort(signal?.reason));
    const hung = `It kept the browser busy for over ${this.plan.seconds} s. Raise --timeout, or read it without --render.`;
    const watch = setInterval(() => {
      const left = this.#allowance.left(this.#traffic.state().isQueued);
      if (left < -LAST_CHANCE) ending.abort(new UnavailableError(hung));
    }, 50);
    try {
      return await abortable(this.#drawn(), ending.signal);
    } finally {
      clearInterval(watch);
      stopListening();
      this.tab.release();
      ending.abort();
    }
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
    let unsettled = await this.#settling.settle(waitFor && isReady);
    const hasMatched = !waitFor || !unsettled;
    if (!hasMatched || plan.scroll > 0) html = undefined;
    for (let done = 0, last: string | undefined; done < plan.scroll && !unsettled; done++) {
      this.#allowance.renew();
      this.#limits.renew();
      const extent = await tab.ask(tab.top, "scroll");
      if (extent === last) break;
      last = extent;
      unsettled = await this.#settling.settle();
    }
    this.#allowance.renew();
    html ??= await this.#markup();
    if (html === undefined || tab.documentOf(tab.top) === undefined)
      throw new BacktrawlError("The browser ended on no page that can be read. Read it without --render.");
    const flaws = [
      await this.#gaps.flaw(),
      unsettled && this.#lateFlaw(unsettled, hasMatched),
      await this.#droppedFlaw(),
    ];
    const { head, body: served } = this.#navigation.page;
    return {
      head: {
        ...head,
        headers: { ...head.headers, "content-type": "text/html; charset=utf-8", refresh: undefined },
        flaws: [...(head.flaws ?? []), ...flaws.flatMap((flaw) => flaw ?? [])],
      },
      body: bytesOf(html, this.#navigation.page, plan.encoding),
      served,
      screenshot: plan.screenshot ? await this.#screenshot() : undefined,
    };
  }

  /** The frames that are a part of the page go into it, the innermost first. */
  async #markup(frame = this.tab.top): Promise<string | undefined> {
    const { tab } = this;
    for (const [child, { parent, isBrowsers }] of [...tab.frames]) {
      const html = parent === frame && !isBrowsers && this.#gaps.countsIn(child) && (await this.#markup(child));
      // The frame may have gone meanwhile.
      if (html) await tab.fill(child, html).catch(() => {});
    }
    const html = await tab.ask(frame, "markup", MAX_PAGE_BYTES);
    if (html === null) throw tooLarge(MAX_PAGE_BYTES);
    return typeof html === "string" ? html : undefined;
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
