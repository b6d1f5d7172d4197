// Where the requests of a drawn page are answered: on the live web, in the page's own archive, or beside a saved page.

import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, extname, join, posix, sep } from "node:path";
import { unescape as decoded } from "node:querystring";
import { addressOfFile, isFiled, placesOfLinks } from "../../archives/addresses.js";
import { staysTheSame } from "../../formats/http/sharing.js";
import { leadsToPagePart } from "../../formats/saved-files.js";
import { type Capture, type CaptureHead, headOf, MAX_PAGE_BYTES, readBody, tooLarge } from "../../model/capture.js";
import { knownDate, toTimestamp } from "../../model/dates.js";
import { NotArchivedError } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import type { FetchRequest } from "../../net/fetcher.js";
import { keyedSemaphore } from "../../net/waiting.js";
import type { CaptureQuery } from "../archives.js";

/** A request of a drawn page, as the Reader takes it. */
export type PartRequest = FetchRequest & CaptureQuery;

export interface LoadedCapture {
  head: CaptureHead;
  body: Buffer;
}

export type PageSource = { kind: "live" } | { kind: "archive"; address: string } | { kind: "saved" };

/** `folder` is the file or folder that holds a record, where `readFrom` isn't its path. */
export function sourceOf({ archive, date, readFrom }: CaptureHead, folder = readFrom): PageSource {
  if (archive) return { kind: "archive", address: archive };
  if (!knownDate(date)) return { kind: "saved" };
  return readFrom === "live" ? { kind: "live" } : { kind: "archive", address: addressOfFile(folder) };
}

/** The request for the capture nearest the page's own, in no other archive. No header but the body's type goes along. */
export function archivedRequest(request: PartRequest, address: string, date: Date): PartRequest {
  const type = request.headers?.["content-type"];
  // A crawler's next file may hold a nearer capture than the page's own file does, so they are asked as one.
  const archive = placesOfLinks(address).at(-1) ?? address;
  return {
    ...request,
    headers: type === undefined ? undefined : { "content-type": type },
    redirect: undefined,
    archives: [archive],
    memento: { archive, timestamp: toTimestamp(date), isLink: true },
  };
}

export async function loaded(capture: Capture): Promise<LoadedCapture> {
  try {
    const body = await readBody(capture);
    return { head: headOf(capture), body };
  } finally {
    capture.discard?.();
  }
}

/** What a browser lets a page load from the files around it. */
const SAVED_TYPES: Record<string, string> = {
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  // Chrome saves scripts as `app.js.download`.
  ".download": "text/javascript",
  ".css": "text/css",
  ".gif": "image/gif",
  ".jpeg": "image/jpeg",
  ".jpg": "image/jpeg",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".webp": "image/webp",
};

/** The address at which the browser shows a page. A saved one may have none on the web. */
export const shownAt = ({ url }: CaptureHead): string =>
  webUrl(url) ? url : `http://saved.invalid/${url.split("/").at(-1)}`;

/** A script, style sheet or image in or below the saved page's folder, or anything in the folder of its own parts. */
export async function savedPart(page: CaptureHead, url: string): Promise<LoadedCapture> {
  const [from, to] = [new URL(".", shownAt(page)), new URL(url)];
  const folder = await realpath(dirname(page.readFrom));
  const relative = decoded(posix.relative(from.pathname, to.pathname));
  const path = await realpath(join(folder, relative)).catch(() => "");
  const ending = extname(path).toLowerCase();
  const isPart = leadsToPagePart(page.readFrom)(url);
  const type = SAVED_TYPES[ending] ?? (isPart ? (/^\.html?$/.test(ending) ? "text/html" : "") : undefined);
  const stats = to.origin === from.origin && path.startsWith(join(folder, sep)) ? await stat(path) : undefined;
  if (!stats?.isFile() || type === undefined) {
    throw new NotArchivedError("It wasn't saved with the page. Give the page's URL, and --at for its date.");
  }
  if (stats.size > MAX_PAGE_BYTES) throw tooLarge(MAX_PAGE_BYTES);
  const headers = type ? { "content-type": type } : {};
  return { head: { url, date: page.date, status: 200, headers, readFrom: path }, body: await readFile(path) };
}

const CACHE_BYTES = 64 * 1024 * 1024;
const ENTRY_BYTES = 4096;
/** How long a live script is taken to stay the same. */
const FRESH_FOR = 5 * 60_000;

interface CacheEntry extends LoadedCapture {
  /** The times for which it is the answer. */
  from: number;
  to: number;
}

/** The scripts and style sheets that pages share. */
export class SharedParts {
  /** The one that was used last comes last. */
  readonly #entries = new Map<string, CacheEntry>();
  readonly #takeTurn = keyedSemaphore();
  #bytes = 0;

  /** `past` is where an archived page is from. Its nearest capture is also the nearest for all dates in between. */
  async get(
    key: string,
    past: { archive: string; date: Date } | undefined,
    signal: AbortSignal,
    read: () => Promise<LoadedCapture>,
  ): Promise<LoadedCapture> {
    const leave = await this.#takeTurn(key, 1, signal);
    try {
      const time = Number(past?.date ?? Date.now());
      const known = this.#entries.get(key);
      if (known && time >= known.from && time <= known.to) return this.#keep(key, known);
      const fresh = await read();
      // A collection holds each page's own copy of a script that changes.
      const mayDiffer = (!past || isFiled(past.archive)) && !staysTheSame(fresh.head);
      if (fresh.head.status !== 200 || fresh.head.flaws?.length || mayDiffer) return fresh;
      const isSame = known && Number(known.head.date) === Number(fresh.head.date);
      const times = past
        ? [time, Number(fresh.head.date), ...(isSame ? [known.from, known.to] : [])]
        : [time, time + FRESH_FOR];
      return this.#keep(key, { ...fresh, from: Math.min(...times), to: Math.max(...times) });
    } finally {
      leave();
    }
  }

  #keep(key: string, entry: CacheEntry): CacheEntry {
    this.#forget(key);
    this.#entries.set(key, entry);
    this.#bytes += entry.body.length + ENTRY_BYTES;
    for (const oldest of this.#entries.keys()) {
      if (this.#bytes <= CACHE_BYTES) break;
      this.#forget(oldest);
    }
    return entry;
  }

  #forget(key: string): void {
    const entry = this.#entries.get(key);
    if (entry && this.#entries.delete(key)) this.#bytes -= entry.body.length + ENTRY_BYTES;
  }
}
