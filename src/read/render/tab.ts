// A tab with a browser context of its own. Opening one costs more than drawing a simple page, so it is wiped and used again.

import { readFileSync } from "node:fs";
import type { Browser, BrowserContext, CDPSession } from "playwright-core";
import { AGENT, type AgentSetup, type FrameAgent } from "./protocol.js";

export const VIEWPORT = { width: 1280, height: 1024 };
/** A tab is replaced after so many pages, so that nothing in it can grow. */
const PAGES_PER_TAB = 100;
const HANDLE = `globalThis[Symbol.for("${AGENT}")]`;

let bundle: string | undefined;

/** The code of page/main.ts, as it runs in a frame or worker. */
export function agentScript(setup: AgentSetup, isSharedWorker = false): string {
  bundle ??= readFileSync(new URL("./page.js", import.meta.url), "utf8").trim();
  return `(function start(setup,isShared){${bundle};agent.install(setup,start,isShared)})(${JSON.stringify(setup)},${isSharedWorker});`;
}

interface TabFrame {
  parent: string | undefined;
  /** The address of its document, unless that is one that a script wrote. */
  url?: string;
  /** Whether it shows a page of the browser's own, such as "This site can't be reached". */
  isBrowsers?: boolean;
  /** The id of its scripts' world. */
  world?: number;
}

/** A request that the browser holds until it is answered. */
export interface PausedRequest {
  requestId: string;
  networkId?: string;
  frameId: string;
  resourceType: string;
  request: {
    url: string;
    urlFragment?: string;
    method: string;
    headers: Record<string, string>;
    postDataEntries?: { bytes?: string }[];
  };
}

type Answer<Name extends keyof FrameAgent> = Awaited<ReturnType<FrameAgent[Name]>>;

/** Gives a request to the page in this tab. With none, it fails. */
export function handOver(tab: Tab | undefined, paused: PausedRequest, session: CDPSession): void {
  if (tab?.onRequest) tab.onRequest(paused, session);
  else session.send("Fetch.failRequest", { requestId: paused.requestId, errorReason: "Aborted" }).catch(() => {});
}

export class Tab {
  /** By their ids. */
  readonly frames: Map<string, TabFrame> = new Map();
  /** Told when the page's process has died. */
  onCrash: (() => void) | undefined;
  /** Answers the page's requests, each in the session that holds it. */
  onRequest: ((paused: PausedRequest, session: CDPSession) => void) | undefined;
  /** How many documents it has shown. */
  visits = 0;
  readonly #origins = new Set<string>();
  #script = "";
  #stops: (() => void)[] = [];
  #pages = 0;
  #isSpent = false;

  private constructor(
    private readonly context: BrowserContext,
    readonly session: CDPSession,
    readonly top: string,
    readonly contextId: string | undefined,
  ) {
    const { frames } = this;
    frames.set(top, { parent: undefined });
    session.on("Page.frameAttached", ({ frameId, parentFrameId }) => frames.set(frameId, { parent: parentFrameId }));
    session.on("Page.frameDetached", ({ frameId }) => frames.delete(frameId));
    session.on("Page.frameNavigated", ({ frame: { id, url, parentId } }) => {
      if (id === top) this.visits++;
      if (id === top) for (const other of frames.keys()) if (other !== top) frames.delete(other);
      const isOnWeb = /^https?:/.test(url);
      const isBrowsers = !isOnWeb && !/^(about|data|blob|javascript):|^$/.test(url);
      frames.set(id, { ...frames.get(id), parent: parentId, url: isOnWeb ? url : undefined, isBrowsers });
      if (isOnWeb) this.#origins.add(new URL(url).origin);
    });
    session.on("Runtime.executionContextCreated", ({ context: { id, auxData } }) => {
      const frame = auxData?.isDefault ? frames.get(auxData.frameId ?? "") : undefined;
      if (frame) frame.world = id;
    });
    session.on("Fetch.requestPaused", (paused) => handOver(this, paused, session));
    context.on("page", (popUp) => {
      this.#isSpent = true;
      popUp.close().catch(() => {});
    });
  }

  static async open(browser: Browser, userAgent: string | undefined): Promise<Tab> {
    const context = await browser.newContext({
      viewport: VIEWPORT,
      locale: "en-US",
      timezoneId: "UTC",
      acceptDownloads: false,
      userAgent,
    });
    try {
      const page = await context.newPage();
      const session = await context.newCDPSession(page);
      const { targetId, browserContextId } = (await session.send("Target.getTargetInfo")).targetInfo;
      const tab = new Tab(context, session, targetId, browserContextId);
      page.on("crash", () => tab.onCrash?.()).on("close", () => tab.onCrash?.());
      // A dialog that closes with its page can't be answered any more.
      page.on("dialog", (dialog) =>
        (dialog.type() === "beforeunload" ? dialog.accept() : dialog.dismiss()).catch(() => {}),
      );
      await Promise.all([
        session.send("Page.enable"),
        session.send("Runtime.enable"),
        session.send("Network.enable", { maxTotalBufferSize: 0, maxResourceBufferSize: 0, maxPostDataSize: 1 }),
        // The same address has other answers on other dates.
        session.send("Network.setCacheDisabled", { cacheDisabled: true }),
        session.send("Fetch.enable"),
      ]);
      return tab;
    } catch (error) {
      await context.close().catch(() => {});
      throw error;
    }
  }

  /** As the session's `on`, until `release`. */
  readonly listen: CDPSession["on"] = ((event: "close", handler: () => void) => {
    this.#stops.push(() => this.session.off(event, handler));
    return this.session.on(event, handler);
  }) as CDPSession["on"];

  /** Lets go of all that listens for the page that it shows. */
  release(): void {
    for (const stop of this.#stops.splice(0)) stop();
    this.onRequest = undefined;
    this.onCrash = undefined;
  }

  /** Sends the tab to this address, with the agent in each frame. It resolves as soon as the document is there. */
  async visit(url: string, setup: AgentSetup): Promise<{ errorText?: string }> {
    const source = agentScript(setup);
    const { identifier } = await this.session.send("Page.addScriptToEvaluateOnNewDocument", { source });
    this.#script = identifier;
    return this.session.send("Page.navigate", { url });
  }

  /** Asks a frame's agent. Undefined if the frame has gone, or holds another document by now. */
  async ask<Name extends keyof FrameAgent>(
    frame: string,
    name: Name,
    ...given: Parameters<FrameAgent[Name]>
  ): Promise<Answer<Name> | undefined> {
    const contextId = this.frames.get(frame)?.world;
    if (contextId === undefined) return undefined;
    const expression = `${HANDLE}.${name}(...${JSON.stringify(given)})`;
    const answer = await this.session
      .send("Runtime.evaluate", { expression, contextId, awaitPromise: true, returnByValue: true })
      .catch(() => undefined);
    return answer?.exceptionDetails ? undefined : answer?.result.value;
  }

  /** The addresses that any frame lists. */
  async gather(list: "beacons" | "failedScripts", among = [...this.frames.keys()]): Promise<string[]> {
    const lists = await Promise.all(among.map((frame) => this.ask(frame, list)));
    return lists.flat().filter((url) => typeof url === "string");
  }

  /** Hands what a frame shows to the agent of the document around it. */
  async fill(frame: string, html: string): Promise<void> {
    const { session } = this;
    const { backendNodeId } = await session.send("DOM.getFrameOwner", { frameId: frame });
    const { objectId } = (await session.send("DOM.resolveNode", { backendNodeId })).object;
    const functionDeclaration = `function (html) { ${HANDLE}.fill(this, html); }`;
    await session.send("Runtime.callFunctionOn", { objectId, functionDeclaration, arguments: [{ value: html }] });
  }

  /** The address of the document on whose behalf a frame asks. */
  documentOf(frame: string | undefined): string | undefined {
    const found = this.frames.get(frame ?? "");
    return found && (found.url ?? this.documentOf(found.parent));
  }

  /** Leaves the page, and removes all that it stored. False if the tab can't be used again. */
  async wipe(): Promise<boolean> {
    const { session } = this;
    if (this.#isSpent || ++this.#pages >= PAGES_PER_TAB) return false;
    await session.send("Page.removeScriptToEvaluateOnNewDocument", { identifier: this.#script });
    // When the page itself leaves, its process stays.
    await new Promise<void>((resolve) => {
      const onArrival = ({ frame }: { frame: { id: string; url: string } }): void => {
        if (frame.id !== this.top || frame.url !== "about:blank") return;
        session.off("Page.frameNavigated", onArrival);
        resolve();
      };
      session.on("Page.frameNavigated", onArrival);
      this.ask(this.top, "leave");
    });
    const origins = [...this.#origins];
    this.#origins.clear();
    await Promise.all([
      session.send("Runtime.evaluate", { expression: 'name = ""' }),
      session.send("Page.resetNavigationHistory"),
      session.send("Runtime.discardConsoleEntries"),
      session.send("Network.clearBrowserCookies"),
      ...origins.map((origin) => session.send("Storage.clearDataForOrigin", { origin, storageTypes: "all" })),
    ]);
    return !this.#isSpent;
  }

  close(): Promise<void> {
    this.release();
    return this.context.close().catch(() => {});
  }
}
