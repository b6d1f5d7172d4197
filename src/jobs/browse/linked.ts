import { onwardAddress, onwardPageOf, refreshTargets } from "../../formats/html/onward.js";
import { type Capture, isHtml, isSuccess, withBytes } from "../../model/capture.js";
import { parsePeriod } from "../../model/dates.js";
import { isPermanentFailure } from "../../model/failures.js";
import { differInCase } from "../../model/urls.js";
import { pageBody } from "../../read/page.js";
import { asListed, historyOf, type ListedCapture, refTo } from "./history.js";
import type { CaptureSource, Waiter } from "./source.js";

const MAX_REFRESHES = 5;

/** The good capture nearest the date. One in other letter case is taken only if the URL has none of its own. */
export async function goodCapture(source: CaptureSource, url: string, near: string, waiter?: Waiter): Promise<Capture> {
  const capture = await source.nearest(url, near, waiter);
  // An archive's index is too slow to be asked for every image of a site that minds no letter case.
  const isWorthAsking = source.collections || isHtml(capture.headers["content-type"]);
  if (!isWorthAsking || !differInCase(capture.url, url)) return capture;
  const apart = ({ date }: ListedCapture): number => Math.abs(Date.parse(date) - parsePeriod(near).start);
  const history = await historyOf(source, url, waiter);
  const [own] = history
    .filter(({ isTwin, status }) => !isTwin && isSuccess(status ?? 0))
    .sort((a, b) => apart(a) - apart(b));
  if (!own) return capture;
  capture.discard?.();
  return source.open(refTo(own), waiter);
}

/** As `goodCapture`, and on through pages that at once refresh to another, as long as that is held. */
export async function linkedPage(source: CaptureSource, url: string, near: string, waiter?: Waiter): Promise<Capture> {
  const seen = new Set<string>();
  for (let capture = await goodCapture(source, url, near, waiter); ; ) {
    const bytes = isHtml(capture.headers["content-type"]) && (await pageBody(capture));
    if (!bytes) return capture;
    const page = withBytes(capture, bytes);
    const target = onwardAddress(bytes, onwardPageOf(page));
    // A frameset leads on to its largest frame too, but is a page to look at.
    const isRefresh = target && refreshTargets(bytes, onwardPageOf(page)).includes(target);
    if (!isRefresh || seen.has(page.readFrom) || seen.add(page.readFrom).size > MAX_REFRESHES) return page;
    const next = await goodCapture(source, target, near, waiter).catch((error: unknown) => {
      if (!isPermanentFailure(error)) throw error;
    });
    if (!next) return page;
    capture = next;
  }
}

type Landing = { capture: ListedCapture; problem?: undefined } | { capture?: undefined; problem: string };

/** The capture that a link leads to, or why there is none. */
export async function landingOf(source: CaptureSource, url: string, near: string, waiter?: Waiter): Promise<Landing> {
  try {
    return { capture: asListed(await linkedPage(source, url, near, waiter)) };
  } catch (error) {
    if (!isPermanentFailure(error)) throw error;
    return { problem: error.message };
  }
}
