// Which page a tab shows, as its scripts and refreshes send it on.

import { documentKind } from "../../formats/document-kind.js";
import { LimitError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import type { Flaw } from "../../model/flaws.js";
import { withoutFragment } from "../../model/urls.js";
import { SAME_VISIT } from "../nearest.js";
import { type BrowserResponse, documentResponse, NO_CONTENT } from "./responses.js";
import { HORIZON } from "./settling.js";
import { type LoadedCapture, type PageSource, shownAt, sourceOf } from "./sources.js";
import type { Tab } from "./tab.js";

export const MAX_NAVIGATIONS = 10;

export interface NavigationPlan {
  page: LoadedCapture;
  source: PageSource;
  /** Whether the page is kept from sending its reader on. */
  stays: boolean;
  /** Whether a PDF or plain text that the page leads to is taken in its place. */
  takesDocuments: boolean;
  encoding: string | undefined;
  mayFollow(url: string): boolean;
}

/** The drawing must begin again: with the next page, or with this one held in place, since leaving stops its scripts. */
export class Detour extends Error {
  constructor(readonly to: { next: LoadedCapture } | { stay: LoadedCapture; flaw?: Flaw }) {
    super("The page leads elsewhere.");
  }
}

export class Navigation {
  /** The page that the tab shows. */
  page: LoadedCapture;
  /** The page that the tab's next request for a document gets. */
  #due: LoadedCapture | undefined;
  #shownSince = 0;
  #count = 0;
  #isRefreshing = false;

  constructor(
    tab: Tab,
    private readonly plan: NavigationPlan,
    end: (detour: Detour) => void,
  ) {
    this.page = plan.page;
    this.#due = plan.page;
    tab.listen("Page.frameRequestedNavigation", ({ frameId, reason }) => {
      if (frameId === tab.top) this.#isRefreshing = /refresh/i.test(reason);
    });
    tab.listen("Page.frameNavigated", ({ frame }) => {
      // It has gone back in its history, or to a blank page.
      if (frame.id === tab.top && !/^https?:/.test(frame.url) && !plan.stays) end(new Detour({ stay: this.page }));
    });
  }

  /** Answers a request for the tab's own document. `read` gets it through the Reader. It may throw a `Detour`. */
  async answer(url: string, read: () => Promise<LoadedCapture>): Promise<BrowserResponse> {
    const { plan } = this;
    const address = withoutFragment(url);
    let next = this.#due === plan.page || this.#due?.head.url === address ? this.#due : undefined;
    this.#due = undefined;
    if (!next) {
      const isReload = address === shownAt(this.page.head);
      // Whether a late refresh came would depend on how slow the page's servers are.
      const isLate = performance.now() - this.#shownSince > HORIZON;
      if (plan.stays || (this.#isRefreshing && (isReload || isLate))) return NO_CONTENT;
      next = await this.#follow(address, isReload, read);
      if (next.head.url !== address) {
        this.#due = next;
        return { status: 303, headers: { location: next.head.url } };
      }
    }
    this.page = next;
    this.#shownSince = performance.now();
    return documentResponse(next, plan.encoding);
  }

  async #follow(url: string, isReload: boolean, read: () => Promise<LoadedCapture>): Promise<LoadedCapture> {
    const { plan, page: stay } = this;
    const mayGoTo = (target: string): boolean => isReload || plan.mayFollow(target);
    if (plan.source.kind === "saved" || !mayGoTo(url)) throw new Detour({ stay });
    let next: LoadedCapture;
    try {
      if (++this.#count > MAX_NAVIGATIONS) throw tooManyPages();
      next = await read();
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      const message = `It sends the reader on to ${url.replace(/\?.*/s, "")}, and was drawn without going there. ${error.message}`;
      throw new Detour({ stay, flaw: { kind: "incomplete", message, isTransient: error.passing } });
    }
    const { head, body } = next;
    const kind = head.status === 204 ? undefined : documentKind(body, head.headers["content-type"]);
    // A browser saves a file, and goes on showing the page.
    if (!(kind === "html" || (kind && plan.takesDocuments)) || !mayGoTo(head.url)) throw new Detour({ stay });
    const apart = Math.abs(Number(head.date) - Number(plan.page.head.date));
    // A page from another visit is drawn anew, with its own clock.
    const isSameVisit = sourceOf(head).kind === plan.source.kind && apart < SAME_VISIT;
    if (kind !== "html" || !isSameVisit || head.headers.refresh) throw new Detour({ next });
    return next;
  }
}

export const tooManyPages = (): LimitError =>
  new LimitError(`That is past the limit of ${MAX_NAVIGATIONS} pages that send the reader on.`);
