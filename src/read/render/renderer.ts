// The browser as a transport of the Reader. It has no network: each request of a page is handed back to the Reader.

import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import type { CDPSession } from "playwright-core";
import { documentKind } from "../../formats/document-kind.js";
import type { Capture, CaptureHead } from "../../model/capture.js";
import { BacktrawlError, messageOf } from "../../model/errors.js";
import type { Flaw } from "../../model/flaws.js";
import type { Credentials } from "../../net/credentials.js";
import { abortable, UnderWay } from "../../net/waiting.js";
import { Drawing, type DrawingPlan, type DrawnPage, TabLostError } from "./drawing.js";
import { type StartedBrowser, startBrowser } from "./installed.js";
import { Detour, MAX_NAVIGATIONS, tooManyPages } from "./navigation.js";
import type { PartKind } from "./requests.js";
import { type PartRequest, SharedParts, sourceOf } from "./sources.js";
import { handOver, type PausedRequest, Tab } from "./tab.js";

/** How pages are drawn, as plain data. */
export interface RenderSettings {
  waitFor: string | undefined;
  scroll: number;
  assets: boolean;
  /** The encoding that the user has chosen for all pages. */
  encoding: string | undefined;
  /** The files and folders that the run was given. */
  inputPaths?: string[];
}

export interface DrawOptions {
  signal?: AbortSignal;
  /** For a record: the file or folder that holds what the page asks for. Default: its `readFrom`. */
  folder?: string;
  /** The URL that was asked for, whose `user:password@` also goes with the page's requests to that origin. */
  asked?: string;
  /** What followed the URL that was asked for, from its `#` on. */
  fragment?: string;
  /** Also takes a picture of the whole page, and so loads images, fonts and media. */
  screenshot?: boolean;
  /** Whether the page may send its reader on to this URL. If not, it is drawn as it stands. */
  mayFollow?(url: string): boolean;
  /** Whether it may also send its reader on to a PDF or plain text, which is then given as it is. */
  takesDocuments?: boolean;
  /** Reads a request of the page. `usual` is the Reader's own way. */
  read?(request: PartRequest, kind: PartKind, usual: (request: PartRequest) => Promise<Capture>): Promise<Capture>;
}

/** What it needs of the Reader. */
interface PartReader {
  readonly options: {
    render?: RenderSettings;
    timeout?: number;
    connections?: number;
    userAgent?: string;
    collection?: string;
  };
  readonly credentials: Credentials;
  page(request: PartRequest): Promise<Capture>;
  open(request: PartRequest): Promise<Capture>;
  live(request: PartRequest): Promise<Capture>;
}

/** Megabytes for a page's scripts, and for all of its process. */
const MEMORY = { scripts: 1024, process: 2048 };
const WIPE_WITHIN = 5000;

/** A browser heeds only the last such list, so this one repeats what playwright-core needs of its own. */
const FEATURES_OFF = `AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose HttpsUpgrades
  HttpsFirstBalancedModeAutoEnable LensOverlay MediaRouter PaintHolding ThirdPartyStoragePartitioning Translate
  AvoidCorsURLLoaderRestartOnRedirect OptimizationHints NetworkTimeServiceQuerying AimEnabled PreconnectToSearch
  msForceBrowserSignIn msEdgeUpdateLaunchServicesPreferredVersion AutofillServerCommunication
  WebRtcHideLocalIpsWithMdns Prerender2 IsolateSandboxedIframes OriginKeyedProcessesByDefault RenderDocument
  SpareRendererForSitePerProcess WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup`.split(/\s+/);

const SWITCHES = [
  // This holds for IP addresses too, and for a proxy that a policy names. Only WebRTC's UDP would get round it.
  "--host-resolver-rules=MAP * ~NOTFOUND",
  "--no-proxy-server",
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--disable-quic",
  // All frames of a page share its process, so that one session sees all their requests. Pages never share one.
  "--disable-site-isolation-trials",
  `--disable-features=${FEATURES_OFF}`,
  `--js-flags=--max-old-space-size=${MEMORY.scripts}`,
  // A frame or image far down the page would be left out.
  "--disable-lazy-loading",
  "--disable-gpu",
  "--lang=en-US",
];

/** Ends the process of a page that takes too much outside its scripts' heap. Other systems page such memory out. */
async function endHungryPages({ session }: StartedBrowser): Promise<void> {
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const browser = processInfo.find(({ type }) => type === "browser")?.id;
  for (const { id } of processInfo.filter(({ type }) => type === "renderer")) {
    const status = readFileSync(`/proc/${id}/status`, "utf8");
    const field = (name: string): number => Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(status)?.[1]);
    if (field("NSpgid") === browser && field("VmRSS") > MEMORY.process * 1024) process.kill(id, "SIGKILL");
  }
}

interface OpenBrowser extends StartedBrowser {
  idle: Tab[];
  /** Aborts when the browser has ended. What was asked of it by then may never be answered. */
  gone: AbortSignal;
}

export class Renderer {
  readonly #withTab: LimitFunction;
  readonly #shared = new SharedParts();
  readonly #closing = new UnderWay();
  readonly #busy = new Set<Tab>();
  #browser: Promise<OpenBrowser> | undefined;
  #waitFor: DrawingPlan["waitFor"];

  constructor(private readonly reader: PartReader) {
    this.#withTab = pLimit(Math.min(Math.max(2 * availableParallelism(), 4), 8, reader.options.connections ?? 8));
  }

  /** Throws a `UsageError` for a selector that can't be meant, and if the browser is to start and doesn't. */
  async prepare(starts: boolean): Promise<void> {
    await this.#awaited();
    if (starts) await this.#open();
  }

  async draw(head: CaptureHead, body: Buffer, options: DrawOptions): Promise<DrawnPage> {
    let plan = await this.#planFor(head, body, options);
    let flaw: Flaw | undefined;
    for (let detours = 0; detours <= MAX_NAVIGATIONS; detours++) {
      const { page: first } = plan;
      if (documentKind(first.body, first.head.headers["content-type"]) !== "html")
        return { ...first, served: first.body };
      try {
        const drawn = await this.#inTab(plan, options.signal);
        if (flaw) drawn.head.flaws?.push(flaw);
        return drawn;
      } catch (error) {
        if (!(error instanceof Detour)) throw error;
        const { to } = error;
        const page = "next" in to ? to.next : to.stay;
        const fragment = page === plan.page ? plan.fragment : "";
        if ("next" in to) plan = await this.#planFor(page.head, page.body, { ...options, fragment });
        else [plan, flaw] = [{ ...plan, page, fragment, stays: true }, to.flaw];
      }
    }
    throw tooManyPages();
  }

  async close(): Promise<void> {
    const browser = await this.#browser?.catch(() => undefined);
    this.#browser = Promise.reject(new BacktrawlError("The browser has been closed."));
    this.#browser.catch(() => {});
    await browser?.close();
    await this.#closing.ended();
  }

  async #planFor(head: CaptureHead, body: Buffer, options: DrawOptions): Promise<DrawingPlan> {
    const { reader } = this;
    const { render, timeout = 30, collection } = reader.options;
    const { screenshot = false, fragment = "", mayFollow = () => true, read } = options;
    const source = sourceOf(head, options.folder);
    // What a live page lacks is never taken from an archive, where it would be of another day.
    const usual = (kind: PartKind) => (request: PartRequest) =>
      kind === "page" ? reader.page(request) : request.memento ? reader.open(request) : reader.live(request);
    return {
      page: { head, body },
      source,
      fragment,
      stays: false,
      seconds: timeout,
      encoding: render?.encoding,
      assets: screenshot || render?.assets === true,
      scroll: render?.scroll ?? 0,
      waitFor: await this.#awaited(),
      screenshot,
      mayFollow,
      takesDocuments: options.takesDocuments === true,
      read: (request, kind) => (read ? read(request, kind, usual(kind)) : usual(kind)(request)),
      cookies: reader.credentials.cookies,
      // A collection notes which capture answered each date, so there every date must ask.
      shared: source.kind === "archive" && collection !== undefined ? undefined : this.#shared,
    };
  }

  async #awaited(): Promise<DrawingPlan["waitFor"]> {
    const selector = this.reader.options.render?.waitFor;
    if (selector === undefined) return undefined;
    const { compileTest } = await import("../../formats/html/zones.js");
    if (this.#waitFor?.selector !== selector)
      this.#waitFor = { selector, isIn: await compileTest(selector, "--wait-for") };
    return this.#waitFor;
  }

  #open(): Promise<OpenBrowser> {
    this.#browser ??= startBrowser({
      args: SWITCHES,
      without: ["--disable-popup-blocking"],
      env: { TZ: "UTC", LANGUAGE: "en_US" },
    }).then(async (started) => {
      const opened = this.#browser;
      const watch =
        process.platform === "linux" ? setInterval(() => endHungryPages(started).catch(() => {}), 500) : undefined;
      const ending = new AbortController();
      started.browser.on("disconnected", () => {
        ending.abort(new TabLostError("The browser ended while it drew the page."));
        clearInterval(watch);
        if (this.#browser !== opened) return;
        this.#browser = undefined;
        this.#closing.add(started.close());
      });
      started.session.on("Fetch.requestPaused", (paused) => this.#placeStray(paused, started.session));
      await started.session.send("Fetch.enable");
      return { ...started, idle: [], gone: ending.signal };
    });
    return this.#browser;
  }

  /** A tab doesn't see what a worker's own worker asks for. Requests of service workers and pop-ups end here too, and fail. */
  async #placeStray(paused: PausedRequest, session: CDPSession): Promise<void> {
    const found = await session.send("Target.getTargetInfo", { targetId: paused.frameId }).catch(() => undefined);
    const { type, browserContextId } = found?.targetInfo ?? {};
    const isOwn = (tab: Tab): boolean =>
      type === "worker" ? tab.contextId === browserContextId : tab.frames.has(paused.frameId);
    const isOfWorker = paused.request.urlFragment?.startsWith("#backtrawl-") || type === "worker";
    handOver(isOfWorker ? [...this.#busy].find(isOwn) : undefined, paused, session);
  }

  /** The result is given at once, and the tab's place is free when it has been wiped. */
  #inTab(plan: DrawingPlan, signal: AbortSignal | undefined): Promise<DrawnPage> {
    return new Promise((resolve, reject) => {
      const work = async (isRetry: boolean): Promise<void> => {
        signal?.throwIfAborted();
        const { browser, idle, gone } = await this.#open();
        let tab: Tab | undefined;
        const closeTab = async (): Promise<unknown> => tab && abortable(tab.close(), gone).catch(() => {});
        try {
          tab = idle.pop() ?? (await abortable(Tab.open(browser, this.reader.options.userAgent), gone));
          this.#busy.add(tab);
          resolve(await new Drawing(tab, plan).draw(signal));
        } catch (error) {
          await closeTab();
          signal?.throwIfAborted();
          // When the whole browser goes, the cause may be any page, or none.
          if (!isRetry && (gone.aborted || !browser.isConnected())) return work(true);
          if (error instanceof BacktrawlError || error instanceof Detour) throw error;
          throw new TabLostError(`The browser failed on it (${messageOf(error).split("\n", 1)[0]}).`, { cause: error });
        } finally {
          if (tab) this.#busy.delete(tab);
        }
        const timeUp = AbortSignal.timeout(WIPE_WITHIN);
        if (await abortable(tab.wipe(), timeUp).catch(() => false)) idle.push(tab);
        else await closeTab();
      };
      this.#withTab(work, false).catch(reject);
    });
  }
}
