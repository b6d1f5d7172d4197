// The scripts and data that a drawn page asked for and didn't get.

import { BacktrawlError, StatusError } from "../../model/errors.js";
import { type Flaw, flawError, flawsOfBody } from "../../model/flaws.js";
import { siteOf } from "../../model/sites.js";
import { webUrl } from "../../model/urls.js";
import { isTransientStatus } from "../outages.js";
import type { Navigation } from "./navigation.js";
import type { LoadedCapture } from "./sources.js";
import type { Tab } from "./tab.js";
import { isTracker } from "./trackers.js";

/** A query may hold what a script knows of the user, and changes from run to run. */
const withoutQueries = (text: string): string =>
  text.replace(/(\b(?:http|ws)s?:\/\/[^\s?#]*)[?#]\S*?(?=[.,]?(?:\s|$))/g, "$1");

const isFrameset = (page: Buffer): boolean => /<frameset/i.test(page.toString("latin1", 0, 65_536));

/** Why an answer is no good to the page, if it isn't. */
export function answerFault(
  { head: { status, flaws }, body }: LoadedCapture,
  kind: string,
): BacktrawlError | undefined {
  if (status >= 400)
    return new StatusError(`The site answered with status ${status}.`, status, isTransientStatus(status));
  // Many sites answer any address with their home page.
  const isPage = kind === "script" && status === 200 && /^\s*<(!doctype|html)/i.test(body.toString("utf8", 0, 200));
  return isPage ? new BacktrawlError("The site answered with a page, not a script.") : flawError(flawsOfBody(flaws));
}

export class Gaps {
  /** By what tells their requests apart, since many POSTs go to one URL. */
  readonly #faults = new Map<string, { url: string; fault: BacktrawlError }>();
  readonly #mended = new Set<string>();
  /** The scripts and data that count and are on their way, by the ids of their requests. */
  readonly #asked = new Map<string, string>();

  constructor(
    private readonly tab: Tab,
    private readonly navigation: Navigation,
  ) {
    tab.listen("Page.frameNavigated", ({ frame }) => frame.id === tab.top && this.#faults.clear());
    tab.listen("Network.webSocketCreated", ({ url }) => {
      if (!isTracker(new URL(url), "GET")) this.note(url, new BacktrawlError("Sockets are not opened."));
    });
    tab.listen("Network.requestWillBeSent", ({ requestId, request: { url, method }, frameId = "", type = "" }) => {
      const address = /^(Script|XHR|Fetch)$/.test(type) && webUrl(url);
      if (address && !isTracker(address, method) && this.countsIn(frameId)) this.#asked.set(requestId, url);
    });
    tab.listen("Network.loadingFinished", ({ requestId }) => this.#asked.delete(requestId));
    tab.listen("Network.loadingFailed", ({ requestId, corsErrorStatus, blockedReason }) => {
      const url = this.#asked.get(requestId);
      this.#asked.delete(requestId);
      if (url && corsErrorStatus) this.#noteRefusal(url, "CORS");
      else if (url && blockedReason === "mixed-content") this.#noteRefusal(url, "mixed content");
    });
  }

  /** Whether what a frame shows is a part of the page, as it is if it is of the page's site, or in a frameset. `url` is where it is going. */
  countsIn(frame: string, url?: string): boolean {
    const { tab } = this;
    const parent = tab.frames.get(frame)?.parent;
    if (parent === undefined) return true;
    const [own, top] = [url ?? tab.documentOf(frame), tab.documentOf(tab.top)];
    if (parent === tab.top && isFrameset(this.navigation.page.body)) return true;
    return (
      this.countsIn(parent) && [top, tab.documentOf(parent)].some((other) => siteOf(other ?? "") === siteOf(own ?? ""))
    );
  }

  /** With no fault, it got there after all. */
  note(url: string, fault: BacktrawlError | undefined, key: string = url): void {
    const known = this.#faults.get(key);
    if (fault) this.#faults.set(key, { url, fault });
    else if (known && this.#faults.delete(key)) this.#mended.add(known.url);
  }

  /** The browser may withhold what the Reader has got. A server's fault comes first, since its error page breaks rules too. */
  #noteRefusal(url: string, rule: string): void {
    const isKnown = [...this.#faults.values()].some((known) => known.url === url);
    if (!isKnown) this.note(url, new BacktrawlError(`A browser refuses it, by its rules on ${rule}.`));
  }

  async flaw(): Promise<Flaw | undefined> {
    const { tab } = this;
    const own = [...tab.frames.keys()].filter((frame) => this.countsIn(frame));
    const beacons = new Set(this.#faults.size > 0 ? await tab.gather("beacons") : []);
    for (const [key, { url }] of this.#faults) if (beacons.has(url)) this.#faults.delete(key);
    // A script that was redirected has its fault under another address.
    for (const url of this.#faults.size === 0 ? await tab.gather("failedScripts", own) : []) {
      const address = webUrl(url);
      const counts = address && !isTracker(address, "GET") && !this.#mended.has(url);
      if (counts) this.#noteRefusal(url, "a script's type and integrity");
    }
    const faults = [...this.#faults].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, known]) => known);
    const transient = faults.find(({ fault }) => fault.passing);
    const { url, fault } = transient ?? faults[0] ?? {};
    if (!fault) return undefined;
    const others = new Set(faults.map((other) => withoutQueries(other.url))).size - 1;
    const more = others > 0 ? ` and ${others} more that it asked for` : ", which it asked for";
    const message = withoutQueries(`It was drawn without ${url}${more}. ${fault.message}`);
    return { kind: "incomplete", message, isTransient: Boolean(transient) };
  }
}
