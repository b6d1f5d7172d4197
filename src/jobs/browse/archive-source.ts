// A site in an archive, read as the user looks at it. Nothing is ever asked of any but the archives that were named.

import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { canonicalDigest } from "../../collection/entry.js";
import { urlIndexOf } from "../../collection/url-index.js";
import { surtKey } from "../../formats/cdxj.js";
import type { Memento, MementoQuery } from "../../model/archive.js";
import { type Capture, isSuccess, readBody } from "../../model/capture.js";
import { instantOf, isoDate, parsePeriod, parseRange, toTimestamp } from "../../model/dates.js";
import { type BacktrawlError, type Failure, NotArchivedError, UsageError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { differInCase, webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import { abortable, keyedSemaphore } from "../../net/waiting.js";
import { mayBePage } from "../../read/page.js";
import { Reader } from "../../read/reader.js";
import { mementoAt, urlIn, wildcardProblem } from "../../run/inputs/address.js";
import { queryOf } from "../../run/listing.js";
import { listOf, settingsOf } from "../../run/settings.js";
import {
  type CaptureRef,
  type CaptureSource,
  evenSteps,
  type JobReading,
  listable,
  MOST_LISTED,
  type PageSample,
  type PageScope,
  remembering,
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

export interface OpenArchive {
  /** The archives' hosts or paths, for messages. */
  name: string;
  sourceOf(site: BrowsedSite): CaptureSource;
  close(): Promise<void>;
}

/** No archive holds an older capture. */
const FIRST_YEAR = "1990";
/** Requests at once. The rest wait here and not in the rate limiter's queue, so that a page can pass them. */
const AT_ONCE = { embed: 4, background: 2 };
const [LISTS_REMEMBERED, CAPTURES_REMEMBERED] = [10, 10_000];

/** Runs requests by their rank: none of a lower rank starts while a page that the user looks at is on its way. */
function ranking(): <T>(waiter: Waiter, request: () => Promise<T>) => Promise<T> {
  const enter = keyedSemaphore();
  const pages = new Set<Promise<unknown>>();
  return async ({ rank, signal }, request) => {
    if (!rank) {
      const page = request();
      pages.add(page);
      return page.finally(() => pages.delete(page));
    }
    const leave = await enter(rank, AT_ONCE[rank], signal);
    try {
      while (pages.size > 0) await abortable(Promise.allSettled(pages), signal);
      return await request();
    } finally {
      leave();
    }
  };
}

/** The URL in a form to ask an archive for. A page chose it, so anything else is not held. */
function askable(text: string): string {
  const url = webUrl(text);
  if (!url) throw new NotArchivedError(`"${text}" is no web address. Write it with https:// in front.`);
  return withoutCredentials(withoutFragment(url.href));
}

/** The query that lists a site. */
export function siteQuery({ site, from, to }: BrowsedSite): MementoQuery {
  if (!site) throw new UsageError("Choose an address first, under Start.");
  const problem = wildcardProblem(site, []);
  // An address from the Wayback Machine's own pages stands for the URL in it.
  const url = urlIn(mementoAt(site.trim(), [])?.url ?? site.trim())?.href;
  if (problem || !url) throw new UsageError(problem ?? `"${site}" is no web address. Write one such as example.org.`);
  const scope = url.includes("://*.") ? "domain" : url.endsWith("*") ? "prefix" : "exact";
  const bare = listable(url.replace("://*.", "://").replace(/\*$/, ""));
  return queryOf({ kind: "listing", url: bare, scope, range: parseRange(from, to), archives: [] });
}

/** Replay names a capture by its URL and second alone. This tells which of several in that second it gave. */
async function identified(capture: Capture, rivals: Memento[]): Promise<[Capture, Memento | undefined]> {
  const alike = rivals.filter(({ url, status }) => askable(url) === capture.url && status === capture.status);
  if (alike.length < 2) return [capture, alike[0]];
  const bytes = await readBody(capture);
  const digest = canonicalDigest(`sha1:${createHash("sha1").update(bytes).digest("hex")}`);
  return [{ ...capture, body: () => Readable.from([bytes]) }, alike.find((rival) => rival.digest === digest)];
}

export function openArchiveForBrowsing(
  options: JobReading["options"] & Pick<Waiter, "onNotice">,
  tools: SourceTools,
): OpenArchive {
  const waiters = new Set<Waiter>();
  const settings = settingsOf({ ...options, mode: "archive-only" });
  function onNotice(text: string): void {
    for (const listener of new Set([options, ...waiters].map((waiter) => waiter.onNotice))) listener?.(text);
  }
  const reader = new Reader({ ...settings, within: Infinity, onNotice });
  const { archives } = reader;
  const inRank = ranking();
  const oneAtATime = keyedSemaphore();
  const indexes = remembering<Awaited<ReturnType<CaptureSource["index"]>>>(LISTS_REMEMBERED);
  const pageLists = remembering<Omit<PageSample, "total">>(LISTS_REMEMBERED);
  const nearests = remembering<CaptureRef | Error>(CAPTURES_REMEMBERED);
  const sources = new Map<string, CaptureSource>();
  /** The captures that were listed in one second with others under their key. */
  const crowded = new Map<string, Memento[]>();
  const secondOf = (url: string, timestamp: string): string => `${timestamp} ${surtKey(url)}`;

  async function requested<T>(given: Waiter, request: () => Promise<T>): Promise<T> {
    const waiter = { ...given };
    waiters.add(waiter);
    return inRank(waiter, request).finally(() => waiters.delete(waiter));
  }

  async function* listed(query: MementoQuery, given: Waiter = {}): AsyncGenerator<Memento> {
    const waiter = { ...given };
    waiters.add(waiter);
    let [second, count]: [Memento[], number] = [[], 0];
    try {
      for await (const memento of archives.list({ ...query, signal: waiter.signal })) {
        if (second[0]?.timestamp !== memento.timestamp || second[0].key !== memento.key) second = [];
        if (second.push(memento) > 1) crowded.set(secondOf(memento.url, memento.timestamp), second);
        if (crowded.size > CAPTURES_REMEMBERED) crowded.delete(crowded.keys().next().value ?? "");
        if (++count % 1000 === 0) waiter.onNotice?.(`${count.toLocaleString("en")} captures so far.`);
        yield memento;
      }
    } finally {
      waiters.delete(waiter);
    }
  }

  async function openFrom(address: string, { url, at, nth = 0 }: CaptureRef, signal?: AbortSignal): Promise<Capture> {
    const timestamp = toTimestamp(parsePeriod(at).start);
    const given = await (await archives.kept(address)).open(url, timestamp, signal);
    if (at !== timestamp) return given;
    const rivals = crowded.get(secondOf(url, at)) ?? [];
    const [capture, rival] = await identified(given, rivals);
    const wanted = rivals.filter((memento) => askable(memento.url) === url)[nth];
    if (toTimestamp(capture.date) === at && (wanted ? rival === wanted : nth === 0 && !differInCase(url, capture.url)))
      return capture;
    capture.discard?.();
    throw new NotArchivedError(
      `The archive doesn't replay this capture of ${isoDate(instantOf(at))}. In its place it offers ${capture.url} ` +
        `as of ${isoDate(capture.date)}, with status ${capture.status}. Choose another capture.`,
    );
  }

  /** The app asks several things of one capture at once. Only the first fetches it, and the others find it kept. */
  async function open(ref: CaptureRef, waiter: Waiter): Promise<Capture> {
    const read = (address: string): Promise<Capture> => openFrom(address, ref, waiter.signal);
    return requested(waiter, async () => {
      const leave = await oneAtATime(`${ref.at} ${ref.url}`, 1, waiter.signal);
      return archives.first(read, settings.archives).finally(leave);
    });
  }

  function readingOf(site: BrowsedSite, within?: PageScope): JobReading {
    const { url, scope } = within && within.scope !== "all" ? within : siteQuery(site);
    const { archive, rate, timeout, userAgent, collection, per, pick } = options;
    return {
      inputs: [listable(url)],
      // A date is what makes a job list a URL's captures, and not fetch today's page.
      options: {
        ...{
          scope: scope === "exact" || scope === "all" ? undefined : scope,
          from: site.from ?? FIRST_YEAR,
          to: site.to,
        },
        ...{
          per,
          pick,
          archive: listOf(archive).length > 0 ? archive : undefined,
          rate,
          timeout,
          userAgent,
          collection,
        },
      },
    };
  }

  /** The pages that a job would read, by the job that lists them. */
  async function pagesIn({ inputs, options }: JobReading, waiter: Waiter): Promise<Omit<PageSample, "total">> {
    const { mementos } = await import("../mementos/mementos.js");
    const [refs, otherTypes] = [[] as CaptureRef[], new Set<string>()];
    let failure: BacktrawlError | undefined;
    const onFailure = ({ error }: Failure): unknown => (failure ??= error);
    const { signal, onNotice } = waiter;
    let count = 0;
    for await (const { url, date, status, mime } of mementos(inputs, { ...options, signal, onNotice, onFailure })) {
      if (++count > MOST_LISTED) break;
      if (!mime || !mayBePage(mime)) otherTypes.add(mime ?? "");
      if (isSuccess(status ?? 0) && mayBePage(mime ?? "")) refs.push({ url, at: toTimestamp(Date.parse(date)) });
    }
    if (failure && (count === 0 || failure.passing)) throw failure;
    refs.sort((a, b) => Number(a.at) - Number(b.at));
    return { refs, otherTypes: [...otherTypes], hasMore: count > MOST_LISTED || undefined };
  }

  async function indexOf(site: BrowsedSite, waiter?: Waiter): ReturnType<CaptureSource["index"]> {
    const mementos: Memento[] = [];
    for await (const memento of listed(siteQuery(site), waiter)) if (mementos.push(memento) > MOST_LISTED) break;
    return { urls: await urlIndexOf(mementos.slice(0, MOST_LISTED)), isCut: mementos.length > MOST_LISTED };
  }

  /** An archive is asked anew which capture is nearest a date, so the answer is kept for the next page with that image. */
  async function nearest(url: string, at: string, waiter: Waiter): Promise<Capture> {
    let found: Capture | undefined;
    const outcome = await nearests(`${at} ${url}`, async () => {
      try {
        found = await requested(waiter, () => reader.open({ url, at: parsePeriod(at), signal: waiter.signal }));
        return { url: found.url, at: toTimestamp(found.date) };
      } catch (error) {
        if (costsOneInput(error) && !error.passing) return error;
        throw error;
      }
    });
    if (outcome instanceof Error) throw outcome;
    const again = (): Promise<Capture> =>
      reader.open({ url: outcome.url, at: parsePeriod(outcome.at), signal: waiter.signal });
    return found ?? requested(waiter, again);
  }

  function newSource(site: BrowsedSite, key: string): CaptureSource {
    const range = parseRange(site.from, site.to);
    const { from, to } = queryOf({ kind: "listing", url: "", scope: "exact", range, archives: [] });
    return {
      ...tools,
      name:
        urlIn(mementoAt(site.site.trim(), [])?.url ?? site.site.trim())?.hostname.replace(/^(\*|www)\./, "") ??
        "archive",
      key,
      span: { start: Math.max(range.start, instantOf(FIRST_YEAR)), end: Math.min(range.end, Date.now()) },
      collections: undefined,
      index: (waiter) => indexes(key, () => indexOf(site, waiter)),
      history: (url, waiter) => listed({ url: askable(url), from, to }, waiter),
      open: async (ref, waiter = {}) => open({ ...ref, url: askable(ref.url) }, waiter),
      nearest: async (url, at, waiter = {}) => nearest(askable(url), at, waiter),
      async sample(scope, most, waiter = {}) {
        const reading = readingOf(site, scope);
        const all = await pageLists(JSON.stringify(reading), () => pagesIn(reading, waiter));
        const wanted = evenSteps(all.refs.length, most);
        return { ...all, total: all.refs.length, refs: all.refs.filter((_, rank) => wanted.has(rank)) };
      },
      reading: (scope) => readingOf(site, scope),
    };
  }

  return {
    name: settings.archives.map((address) => new URL(address).host || new URL(address).pathname).join(", "),
    sourceOf(site) {
      const key = JSON.stringify([site.site, site.from, site.to]);
      const source = sources.get(key) ?? newSource(site, key);
      sources.set(key, source);
      return source;
    },
    close: () => reader.close(),
  };
}
