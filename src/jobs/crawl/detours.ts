// Many sites send a visitor without cookies on a detour that sets them, and then back to the page. That is no loop.
import { isRedirect, MAX_PAGE_BYTES } from "../../model/capture.js";
import { costsOneInput } from "../../model/failures.js";
import { webUrl, withoutFragment } from "../../model/urls.js";
import { ASIDE } from "../../net/fetcher.js";
import { MAX_REDIRECTS } from "../../net/redirects.js";
import { type HopRequest, mayLeaveLoop, type RedirectHop } from "../../read/hop.js";
import type { CrawlContext } from "./context.js";

/** The redirects that have been followed from one URL. */
export class FollowedRedirects {
  readonly #from = new Map<string, RedirectHop>();
  #count = 0;
  #way: string[] = [];

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  add(url: string, redirect: RedirectHop): void {
    this.#way = this.wayTo(url);
    this.#from.set(url, redirect);
    this.#count++;
  }

  /** False for a loop, or past the limit. */
  mayAsk(url: string): boolean {
    const earlier = this.#from.get(url);
    return this.#count <= MAX_REDIRECTS && (!earlier || mayLeaveLoop(earlier));
  }

  askAgain(url: string): HopRequest["askAgain"] {
    return this.#from.has(url) ? "always" : undefined;
  }

  /** The URLs from the first to this one, without detours. */
  wayTo(url: string): string[] {
    const earlier = this.#way.indexOf(url);
    return [...(earlier < 0 ? this.#way : this.#way.slice(0, earlier)), url];
  }
}

/** Whether a parameter of the address holds the page's own, as the place to come back to. */
export function namesWayBack(address: string, page: string): boolean {
  const { host, pathname } = new URL(page);
  return [...new URL(address).searchParams.values()].some((value) => {
    const back = /^(https?:|\/)/i.test(value) ? webUrl(value, page) : undefined;
    return back?.host === host && back.pathname === pathname;
  });
}

/** Follows redirects from `first` until they end or are back at `page`, only for their cookies. Nothing is kept. */
export async function takeDetour({ reader, signal }: CrawlContext, page: string, first: string): Promise<void> {
  const asked = new Set([page]);
  try {
    for (let url = first, linkedFrom = page; !asked.has(url) && asked.size <= MAX_REDIRECTS; ) {
      asked.add(url);
      const response = await reader.live({
        url,
        linkedFrom,
        signal,
        redirect: "manual",
        maxBytes: MAX_PAGE_BYTES,
        asker: ASIDE,
      });
      response.discard?.();
      const to = isRedirect(response) && webUrl(response.headers.location ?? "", url);
      if (!to) return;
      [url, linkedFrom] = [withoutFragment(to.href), url];
    }
  } catch (error) {
    // The page is then listed as the redirect that it gave.
    if (!costsOneInput(error) || signal.aborted) throw error;
  }
}
