// With `--render`, a page is drawn before it is parsed.
import { pageEncoding } from "../../formats/html/encoding.js";
import { isLoginAddress } from "../../formats/login-words.js";
import type { CaptureHead } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import { type BacktrawlError, RefusedError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { matchesAny } from "../../model/patterns.js";
import { fragmentOf, withoutFragment } from "../../model/urls.js";
import { drawKeeping, type KeptPartsOptions, withBytes } from "../../read/kept-parts.js";
import { wallAt } from "../../read/login-walls.js";
import type { Reader } from "../../read/reader.js";
import type { DrawOptions } from "../../read/render/renderer.js";
import type { CrawlPlan } from "./plan.js";

interface ShownPage {
  head: CaptureHead;
  body: Buffer;
  /** That of the page as it was served. */
  encoding: string;
  /** Where a script tried to send the reader. As after a refresh, that is a page of its own. */
  onward: string[];
}

/** Gives the function that draws a page, or returns why it can't. */
export function pageDrawer(
  reader: Reader,
  plan: CrawlPlan,
  options: KeptPartsOptions,
): (head: CaptureHead, body: Buffer, signal: AbortSignal) => Promise<ShownPage | BacktrawlError> {
  const isExcluded = matchesAny(plan.exclude, false);
  // `--exclude` is written for pages and assets, and a page can't do without its scripts and data.
  const read: DrawOptions["read"] = (request, kind, usual) =>
    /^(image|font|media)$/.test(kind) && isExcluded(request.url)
      ? Promise.reject(new RefusedError("--exclude leaves it out."))
      : usual(request);

  /** Each route of an app has a record of its own, so that the folder gives a row for it. */
  async function keepRoute(head: CaptureHead, bytes: Buffer): Promise<void> {
    const kept = await options.collection.newest(head.url);
    kept?.discard?.();
    const isKept = kept && toTimestamp(kept.date) === toTimestamp(head.date);
    if (!isKept) (await options.collection.keep(withBytes(head, bytes))).discard?.();
  }

  return async (served, bytes, signal) => {
    const onward: string[] = [];
    const isLoggedIn = served.isPrivate && !served.archive && (await reader.mayBeLoggedIn(served.url));
    function mayFollow(url: string): boolean {
      if (isLoggedIn && isLoginAddress(url) && !isLoginAddress(served.url)) throw wallAt(served.url, true);
      onward.push(url);
      return false;
    }
    const fragment = fragmentOf(served.url);
    if (fragment) await keepRoute(served, bytes);
    const page = { head: { ...served, url: withoutFragment(served.url) }, body: bytes };
    const drawn = await drawKeeping(reader, page, { ...options, signal, read, mayFollow, fragment }).catch(
      (error: unknown) => {
        if (!costsOneInput(error) || signal.aborted) throw error;
        return error;
      },
    );
    if (drawn instanceof Error) return drawn;
    const { head, body } = drawn;
    return {
      head: { ...head, url: served.url, headers: { ...head.headers, refresh: served.headers.refresh } },
      body,
      encoding: pageEncoding(bytes, served.headers["content-type"], plan.encoding ?? undefined),
      onward,
    };
  };
}
