// A site in an archive, read as the user looks at it.

import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { WAYBACK } from "../../archives/addresses.js";
import { urlIndexOf } from "../../collection/url-index.js";
import type { Memento, MementoQuery } from "../../model/archive.js";
import { instantOf, type Period, parsePeriod, toTimestamp } from "../../model/dates.js";
import { type BacktrawlError, type Failure, UsageError } from "../../model/errors.js";
import { sharedLimiter } from "../../net/rate-limiter.js";
import { mayBePage } from "../../read/page.js";
import { mementoAt, urlIn, wildcardProblem } from "../../run/inputs/address.js";
import { queryOf } from "../../run/listing.js";
import { listOf, settingsOf } from "../../run/settings.js";
import { ArchiveRequests } from "./archive-requests.js";
import {
  type CaptureRef,
  type CaptureSource,
  evenSteps,
  FIRST_YEAR,
  type JobReading,
  listable,
  MOST_LISTED,
  type PageSample,
  type PageScope,
  remembering,
  type SourceIndex,
  type SourceTools,
  type Waiter,
} from "./source.js";

/** What the user asked to see, as they wrote it. */
export interface BrowsedSite {
  /** A URL, which may begin with `*.` or end with `*`. Empty until one is chosen. */
  site: string;
  from?: string;
  to?: string;
}

interface BrowsedArchive {
  /** The archives' hosts or file names, for messages. */
  name: string;
  sourceOf(site: BrowsedSite): CaptureSource;
  close(): Promise<void>;
}

const LISTS_REMEMBERED = 10;

/** In the words of the app's form. The command's flags were checked before. */
function rangeOf({ from, to }: BrowsedSite): Period {
  const start = from ? parsePeriod(from, "From").start : -Infinity;
  const end = to ? parsePeriod(to, "To").end : Infinity;
  if (start > end) throw new UsageError(`From (${from}) lies after To (${to}). Swap them.`);
  return { start, end };
}

/** An address from the Wayback Machine's own pages stands for the URL in it. */
function typedUrl(site: string): string {
  const memento = mementoAt(site.trim(), []);
  return memento?.archive === WAYBACK ? memento.url : site.trim().replace(/^((?:\w+:\/\/)?[^/?]+)\*$/, "$1/*");
}

const datedQuery = (site: BrowsedSite, url: string, scope: MementoQuery["scope"] = "exact"): MementoQuery =>
  queryOf({ kind: "listing", url, scope, range: rangeOf(site), archives: [] });

/** The query that lists a site. Throws if its address or dates are wrong. */
export function siteQuery(site: BrowsedSite): MementoQuery {
  if (!site.site) throw new UsageError("Choose an address first, under Start.");
  const typed = typedUrl(site.site);
  const [problem, url] = [wildcardProblem(typed, []), urlIn(typed)?.href];
  if (problem || !url)
    throw new UsageError(problem ?? `"${typed}" is not a web address. Write one such as example.org.`);
  const scope = url.includes("://*.") ? "domain" : url.endsWith("*") ? "prefix" : "exact";
  return datedQuery(site, listable(url.replace("://*.", "://").replace(/\*$/, "")), scope);
}

function readingOf(site: BrowsedSite, within: PageScope | undefined, given: JobReading["options"]): JobReading {
  const { url, scope } = within && within.scope !== "all" ? within : siteQuery(site);
  const { per, pick, rate, timeout, userAgent, collection } = given;
  const [archive, originals] = [given.archive, given.originals].map((paths) =>
    listOf(paths).length > 0 ? paths : undefined,
  );
  // A date is what makes a job list a URL's captures, and not fetch today's page.
  const dates = { from: site.from ?? FIRST_YEAR, to: site.to, per, pick };
  const wider = scope === "exact" || scope === "all" ? undefined : scope;
  return {
    inputs: [listable(url)],
    options: { scope: wider, ...dates, archive, originals, rate, timeout, userAgent, collection },
  };
}

/** All pages that a job would read, by the job that lists them. */
async function pagesIn({ inputs, options }: JobReading, { signal, onNotice }: Waiter): Promise<PageSample> {
  const { mementos } = await import("../mementos/mementos.js");
  const [refs, otherTypes] = [[] as CaptureRef[], new Set<string>()];
  let failure: BacktrawlError | undefined;
  const onFailure = ({ error }: Failure): unknown => (failure ??= error);
  let count = 0;
  for await (const { url, date, mime } of mementos(inputs, { ...options, signal, onNotice, onFailure })) {
    if (++count > MOST_LISTED) break;
    if (!mime || !mayBePage(mime)) otherTypes.add(mime ?? "");
    if (mayBePage(mime ?? "")) refs.push({ url, at: toTimestamp(Date.parse(date)) });
  }
  // One revisit that can't be read spoils no sample, but a listing that broke off does.
  if (failure && (count === 0 || failure.passing)) throw failure;
  refs.sort((a, b) => Number(a.at) - Number(b.at));
  return { total: refs.length, refs, otherTypes: [...otherTypes], hasMore: count > MOST_LISTED || undefined };
}

async function indexOf(listing: AsyncIterable<Memento>): Promise<SourceIndex> {
  const mementos: Memento[] = [];
  for await (const memento of listing) if (mementos.push(memento) > MOST_LISTED) break;
  return { urls: await urlIndexOf(mementos.slice(0, MOST_LISTED)), isCut: mementos.length > MOST_LISTED };
}

function pauseAmong(archives: readonly string[]): string | undefined {
  for (const { host } of archives.map((address) => new URL(address))) {
    const seconds = Math.round(sharedLimiter().pauseLeft(host) / 1000);
    if (seconds > 0) return `Requests to ${host} are paused. Waiting ${seconds} s.`;
  }
  return undefined;
}

export function browsedArchive(
  options: JobReading["options"] & Pick<Waiter, "onNotice">,
  tools: SourceTools,
): BrowsedArchive {
  const settings = settingsOf(options);
  const requests = new ArchiveRequests(settings, options.onNotice);
  const indexes = remembering<SourceIndex>(LISTS_REMEMBERED);
  const pageLists = remembering<PageSample>(LISTS_REMEMBERED);
  const sources = new Map<string, CaptureSource>();

  function newSource(site: BrowsedSite, key: string): CaptureSource {
    const { start, end } = rangeOf(site);
    return {
      ...tools,
      name: urlIn(typedUrl(site.site))?.hostname.replace(/^(\*|www)\./, "") ?? "archive",
      key,
      span: { start: Math.max(start, instantOf(FIRST_YEAR)), end: Math.min(end, Date.now()) },
      collections: undefined,
      index: (waiter) => indexes(key, () => indexOf(requests.list(siteQuery(site), waiter))),
      history: (url, waiter) => requests.list(datedQuery(site, url), waiter),
      open: (ref, waiter) => requests.open(ref, waiter),
      nearest: (url, at, waiter) => requests.nearest(url, at, waiter),
      async sample(scope, most, waiter = {}) {
        const reading = readingOf(site, scope, options);
        const all = await pageLists(JSON.stringify(reading), () => pagesIn(reading, waiter));
        const wanted = evenSteps(all.total, most);
        return { ...all, refs: all.refs.filter((_, rank) => wanted.has(rank)) };
      },
      pause: () => pauseAmong(settings.archives),
      reading: (scope) => readingOf(site, scope, options),
    };
  }

  return {
    name: settings.archives.map((address) => new URL(address).host || basename(fileURLToPath(address))).join(", "),
    sourceOf(site) {
      const key = JSON.stringify([site.site, site.from, site.to]);
      const source = sources.get(key) ?? newSource(site, key);
      sources.set(key, source);
      return source;
    },
    close: () => requests.close(),
  };
}
