// The app's requests to an archive: in order of rank, each telling what it waits for, and never to any but the
// archives that the user named.

import { createHash } from "node:crypto";
import { canonicalDigest } from "../../collection/entry.js";
import { surtKey } from "../../formats/cdxj.js";
import type { Memento, MementoQuery } from "../../model/archive.js";
import { type Capture, readBody, withBytes } from "../../model/capture.js";
import { instantOf, isoDate, parsePeriod, toTimestamp } from "../../model/dates.js";
import { NotArchivedError } from "../../model/errors.js";
import { isPermanentFailure } from "../../model/failures.js";
import { figure } from "../../model/figures.js";
import { RecentMap } from "../../model/recent.js";
import { differInCase, webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import { abortable, keyedSemaphore } from "../../net/waiting.js";
import { Reader } from "../../read/reader.js";
import type { Settings } from "../../run/settings.js";
import { type CaptureRef, remembering, type Waiter } from "./source.js";

/** Requests at once. The rest wait here and not in the rate limiter's queue, so that a page can pass them. */
const AT_ONCE = { embed: 4, background: 2 };
const REMEMBERED = 10_000;

/** The URL in the form in which it is sent to an archive. */
function requestUrl(text: string): string {
  const url = webUrl(text);
  if (!url) throw new NotArchivedError(`"${text}" is not a web address. Write it with https:// in front.`);
  return withoutCredentials(withoutFragment(url.href));
}

const secondOf = (url: string, timestamp: string): string => `${timestamp} ${surtKey(url)}`;

/** Replay names a capture by its URL and second alone. This tells whether, of several in that second, it gave this one. */
async function checked(capture: Capture, wanted: Memento, rivals: Memento[]): Promise<[Capture, isIt: boolean]> {
  const fits = ({ url, status = capture.status }: Memento): boolean =>
    status === capture.status && !differInCase(url, capture.url);
  const doubles = rivals.filter((rival) => fits(rival) && rival.digest !== wanted.digest);
  const isNamed = (rival: Memento): boolean => requestUrl(rival.url) === capture.url;
  if (!fits(wanted) || doubles.length === 0) return [capture, fits(wanted)];
  if (isNamed(wanted) && !doubles.some(isNamed)) return [capture, true];
  const bytes = await readBody(capture);
  const digest = canonicalDigest(`sha1:${createHash("sha1").update(bytes).digest("hex")}`);
  return [withBytes(capture, bytes), digest === wanted.digest];
}

export class ArchiveRequests {
  readonly #reader: Reader;
  readonly #waiters = new Set<Waiter>();
  /** The requests for pages that the user looks at. */
  readonly #pages = new Set<Promise<unknown>>();
  readonly #enter = keyedSemaphore();
  readonly #nearest = remembering<CaptureRef | Error>(REMEMBERED);
  /** The captures that were listed in one second with others under their key. */
  readonly #crowded = new RecentMap<string, Memento[]>(REMEMBERED);

  constructor(settings: Settings, onNotice: Waiter["onNotice"]) {
    const tell = (text: string): void => {
      onNotice?.(text);
      for (const waiter of this.#waiters) waiter.onNotice?.(text);
    };
    this.#reader = new Reader({ ...settings, mode: "archive-only", within: Infinity, onNotice: tell });
  }

  async *list(query: MementoQuery, waiter: Waiter = {}): AsyncGenerator<Memento> {
    const request = { ...query, url: requestUrl(query.url), signal: waiter.signal };
    const leave = this.#join(waiter);
    let [second, count]: [Memento[], number] = [[], 0];
    try {
      for await (const memento of this.#reader.archives.list(request)) {
        if (second[0]?.timestamp !== memento.timestamp || second[0].key !== memento.key) second = [];
        if (second.push(memento) > 1) this.#crowded.set(secondOf(memento.url, memento.timestamp), second);
        if (++count % 1000 === 0) waiter.onNotice?.(`${figure(count)} captures so far.`);
        yield memento;
      }
    } finally {
      leave();
    }
  }

  async open(ref: CaptureRef, waiter: Waiter = {}): Promise<Capture> {
    const { archives, options } = this.#reader;
    const url = requestUrl(ref.url);
    const read = (address: string): Promise<Capture> => this.#openFrom(address, { ...ref, url }, waiter.signal);
    return this.#inTurn(waiter, async () => {
      // The app asks several things of one capture at once. Only the first fetches it, and the others find it kept.
      const leave = await this.#enter(secondOf(url, ref.at), 1, waiter.signal);
      return archives.first(read, options.archives).finally(leave);
    });
  }

  /** Which capture is nearest a date is remembered, since the archive would be asked again for each look at an image. */
  async nearest(text: string, near: string, waiter: Waiter = {}): Promise<Capture> {
    const read = ({ url, at }: CaptureRef): Promise<Capture> =>
      this.#inTurn(waiter, () => this.#reader.open({ url, at: parsePeriod(at), signal: waiter.signal }));
    const url = requestUrl(text);
    let found: Capture | undefined;
    const outcome = await this.#nearest(`${near} ${url}`, async () => {
      try {
        found = await read({ url, at: near });
        return { url: found.url, at: toTimestamp(found.date) };
      } catch (error) {
        if (isPermanentFailure(error)) return error;
        throw error;
      }
    });
    return found ?? (outcome instanceof Error ? Promise.reject(outcome) : read(outcome));
  }

  close(): Promise<void> {
    return this.#reader.close();
  }

  async #openFrom(address: string, { url, at, nth = 0 }: CaptureRef, signal?: AbortSignal): Promise<Capture> {
    const timestamp = toTimestamp(parsePeriod(at).start);
    const given = await (await this.#reader.archives.kept(address)).open(url, timestamp, signal);
    if (at !== timestamp) return given;
    const rivals = this.#crowded.get(secondOf(url, at)) ?? [];
    const wanted = rivals.filter((memento) => requestUrl(memento.url) === url)[nth];
    const [capture, isIt] = wanted
      ? await checked(given, wanted, rivals)
      : [given, nth === 0 && !differInCase(url, given.url)];
    if (isIt && toTimestamp(capture.date) === at) return capture;
    capture.discard?.();
    throw new NotArchivedError(
      `The archive doesn't replay this capture of ${isoDate(instantOf(at))}. In its place it offers another: ` +
        `${capture.url} as of ${isoDate(capture.date)}, with status ${capture.status}. Choose that one, or another date.`,
    );
  }

  /** No request of a lower rank starts while a page that the user looks at is on its way. */
  async #inTurn<T>(waiter: Waiter, request: () => Promise<T>): Promise<T> {
    const { rank, signal } = waiter;
    const leaves = [this.#join(waiter)];
    try {
      if (rank) {
        leaves.push(await this.#enter(rank, AT_ONCE[rank], signal));
        while (this.#pages.size > 0) await abortable(Promise.allSettled(this.#pages), signal);
        return await request();
      }
      const page = request();
      this.#pages.add(page);
      return await page.finally(() => this.#pages.delete(page));
    } finally {
      for (const leave of leaves) leave();
    }
  }

  /** Passes the archive's notices on to the waiter. Returns the way to leave. */
  #join({ onNotice }: Waiter): () => void {
    const own = { onNotice };
    this.#waiters.add(own);
    return () => this.#waiters.delete(own);
  }
}
