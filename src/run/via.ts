// The link to follow from a page, for `--via` or because the page sends its reader on, and where and when to read it.

import { unescape as decoded } from "node:querystring";
import { pathToFileURL } from "node:url";
import { addressOfFile } from "../archives/addresses.js";
import { findLinks } from "../formats/html/links/find.js";
import type { CaptureHead } from "../model/capture.js";
import { DAY, knownDate, type Period, toTimestamp } from "../model/dates.js";
import { BacktrawlError, LimitError } from "../model/errors.js";
import type { Outcome } from "../model/failures.js";
import type { Flaw } from "../model/flaws.js";
import type { Pattern } from "../model/patterns.js";
import { clipped, periodOf } from "../model/periods.js";
import { siteOf } from "../model/sites.js";
import { archivedPageKey, pageKey, withoutFragment } from "../model/urls.js";
import type { ReadRequest } from "../read/reader.js";
import type { PageWork } from "./page-work.js";
import type { Settings } from "./settings.js";
import type { PageUnit } from "./unit.js";

/** Stands in for `--within any`, since a period needs a middle. */
const WHOLE_WEB_HISTORY = 100 * 365 * DAY;

/** A page has no such link, or it leads nowhere new. */
export class NoLinkError extends BacktrawlError {
  readonly outcome: Outcome = "no link";
}

/** Notes the first link to another page of the same site whose text matches, or else whose address does. */
export function linkFinder([source, flags]: Pattern): PageWork<string> {
  const pattern = new RegExp(source, flags);
  return ({ url, headers }, body) => {
    const {
      targets,
      tags,
      texts = [],
    } = findLinks(body, { url, contentType: headers["content-type"] }, { text: true });
    const site = siteOf(url);
    const links = targets
      .map((target, index) => ({ target: withoutFragment(target), tag: tags[index], text: texts[index] ?? "" }))
      .filter(
        ({ target, tag }) =>
          (tag === "a" || tag === "area") && pageKey(target) !== pageKey(url) && siteOf(target) === site,
      );
    // On privacy.example, every address holds "privacy".
    const isInHost = pattern.test(new URL(url).origin);
    const addressOf = (target: string): string => decoded(isInHost ? target.replace(/^\w+:\/\/[^/]*/, "") : target);
    const link =
      links.find(({ text }) => pattern.test(text)) ?? links.find(({ target }) => pattern.test(addressOf(target)));
    return { batch: { length: 0, cells: [] }, note: link?.target };
  };
}

const MAX_ONWARD_HOPS = 10;

/**
 * Whether to go where a page sends its reader, given the addresses that were followed so far. It throws for a loop.
 * A page may come back, as after a visit that sets a cookie, so only an address that is given twice makes one.
 */
export function leadsFurther(page: CaptureHead, onward: string, followed: Set<string>): boolean {
  if (followed.has(onward)) {
    // Another spelling of the page has led to the page itself.
    if (archivedPageKey(onward) === archivedPageKey(page.url)) return false;
    throw new NoLinkError(`From there the pages send the reader on in a loop, back to ${onward}.`);
  }
  if (followed.size < MAX_ONWARD_HOPS) return true;
  throw new LimitError(`That is past the limit of ${MAX_ONWARD_HOPS} pages that only send the reader on.`);
}

/** A flawed page may have led to another link than the whole one would, so its flaws go with the link. */
export const flawsOfLink = ({ url, flaws = [] }: CaptureHead): Flaw[] =>
  flaws.map(({ kind, message }) => ({ kind, message: `The link to it is from a flawed page, ${url}: ${message}` }));

/** Where the linked page must lie in time: in its page's period, or else near its page and inside the range. */
function periodOfLink(date: Date, { sample, range, within }: Settings): Period | undefined {
  const span = Math.min(within, WHOLE_WEB_HISTORY);
  if (sample) return clipped(periodOf(date, sample.per), range);
  return range && clipped({ start: Number(date) - span, end: Number(date) + span }, range);
}

/** The archive in which a record's links and assets are looked for: its own file. Undefined for any other unit. */
export const fileAddressOf = (unit: PageUnit): string | undefined =>
  unit.kind === "record" ? addressOfFile(unit.place?.volume.path ?? unit.path) : undefined;

/** A live page's link is read live, and any other at its page's date. */
export function linkRequest(url: string, page: CaptureHead, unit: PageUnit, settings: Settings): ReadRequest {
  const archive = page.archive ?? fileAddressOf(unit);
  // A saved page can claim any address, so the address guard hears of its file.
  if (!knownDate(page.date)) return { url, linkedFrom: pathToFileURL(page.readFrom).href };
  if (!archive) return { url, linkedFrom: page.url };
  const period = periodOfLink(page.date, settings);
  return { url, memento: { archive, timestamp: toTimestamp(page.date), isLink: true, period } };
}
