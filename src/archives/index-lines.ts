import { isUtf8 } from "node:buffer";
import { type Memento, type MementoQuery, mementoUri } from "../model/archive.js";
import { mediaType } from "../model/capture.js";
import { fromTimestamp } from "../model/dates.js";
import { webUrl, withBytesEscaped, withoutFragment } from "../model/urls.js";

export const REVISIT = "warc/revisit";

/** A line of a remote index, taken apart but unchecked. */
export interface IndexLine {
  text: string;
  key?: string;
  timestamp?: string;
  url?: string;
  mime?: string;
  status?: string;
  digest?: string;
}

/** The text of a line that was read as Latin-1. Bytes that aren't UTF-8 belong to a URL, and become its escapes. */
export function decodeLine(line: string): string {
  if (!/[\x80-\xff]/.test(line)) return line;
  const bytes = Buffer.from(line, "latin1");
  return isUtf8(bytes) ? bytes.toString() : withBytesEscaped(line);
}

/** A regular expression for an index's filter. */
export const anyDigestOf = (digests: string[]): string =>
  `(${digests.map((digest) => digest.replace(/\W/g, ".")).join("|")})`;

/** Crawlers took mail addresses and inline images for links, and indexes still list them. */
const JUNK_URL = /^https?:\/\/[^/?#]*@|data:\w+\/[\w+]+;base64/i;

/**
 * Turns pages of index lines into pages of mementos: usable, in range, in order and each once.
 * A revisit still has the type `REVISIT`.
 */
export async function* mementoPages<Line extends IndexLine, T extends Memento>(
  pages: AsyncIterable<Line[]>,
  read: (line: Line) => T | undefined,
  query: MementoQuery,
): AsyncGenerator<T[]> {
  const { from = "0", to = "A", newestFirst, onOddLine } = query;
  let held: T[] = [];
  let given = new Set<string>();
  for await (const lines of pages) {
    const fresh = new Map(held.map((memento) => [identity(memento), memento]));
    const repeated = new Set<string>();
    let edge: Memento | undefined;
    for (const line of lines) {
      // pywb lists the answer to a POST under the URL itself, and only its key tells.
      if (line.key?.includes("__wb_method=") && !line.url?.includes("__wb_method=")) continue;
      const memento = read(line);
      if (!memento) onOddLine?.(line.text);
      if (!memento || memento.timestamp < from || memento.timestamp > to) continue;
      if (memento.timestamp === line.timestamp) edge = memento;
      const id = identity(memento);
      if (given.has(id)) repeated.add(id);
      else if (!fresh.has(id) || fresh.get(id)?.mime === REVISIT) fresh.set(id, memento);
    }
    const page = sortedInKeys([...fresh.values()], newestFirst);
    // A mended timestamp lies later than its line's place in the index, so it may belong to a page still to come.
    const early = ({ key, timestamp }: Memento): boolean =>
      !newestFirst && key === page.at(-1)?.key && (key !== edge?.key || timestamp > edge.timestamp);
    held = page.filter(early);
    const ready = page.filter((memento) => !early(memento));
    if (ready.length === 0) continue;
    // Pages overlap, and one second's captures can fill several.
    const second = `${ready.at(-1)?.key} ${ready.at(-1)?.timestamp} `;
    given = new Set([...[...given].filter((id) => id.startsWith(second)), ...repeated, ...ready.map(identity)]);
    yield ready;
  }
  if (held.length > 0) yield held;
}

const identity = ({ key, timestamp, url, digest }: Memento): string => `${key} ${timestamp} ${url} ${digest}`;

/** Keys stay in the index's own order. */
function sortedInKeys<T extends Memento>(mementos: T[], newestFirst: boolean | undefined): T[] {
  const places = new Map<string, number>();
  for (const { key } of mementos) if (!places.has(key)) places.set(key, places.size);
  const place = ({ key }: Memento): number => places.get(key) ?? 0;
  const direction = newestFirst ? -1 : 1;
  return mementos.sort((a, b) => place(a) - place(b) || direction * (Number(a.timestamp) - Number(b.timestamp)));
}

/** Undefined for a line that names no usable URL or date. */
export function toMemento(line: IndexLine, archive: string): Memento | undefined {
  const { key, url = "", mime, status = "", digest = "" } = line;
  const href = JUNK_URL.test(url) ? undefined : webUrl(withStrayBytesEscaped(url))?.href;
  const timestamp = mendedTimestamp(line.timestamp ?? "");
  if (!key || !href || !/^\d{14}$/.test(timestamp) || !fromTimestamp(timestamp)) return undefined;
  const page = withoutFragment(href);
  return {
    key,
    url: page,
    timestamp,
    status: /^[1-9]\d\d$/.test(status) ? Number(status) : undefined,
    mime: mime === "-" || mime === "unk" ? "" : mediaType(mime),
    digest: digest === "-" ? "" : digest.replace(/^sha1:/, ""),
    archive,
    uri: mementoUri(archive, timestamp, page),
  };
}

/** Python writes a byte that it couldn't decode into JSON as half a surrogate pair. */
const withStrayBytesEscaped = (url: string): string =>
  url.replace(/[\udc80-\udcff]/gu, (half) => withBytesEscaped(String.fromCharCode(half.charCodeAt(0) & 0xff)));

/** Some crawls of 2000 put a stray `00` before the month or the day, which pushed the seconds off the end. */
export function mendedTimestamp(timestamp: string): string {
  return timestamp.replace(/^(\d{4})00(\d{8})$|^(\d{6})00(\d{6})$/, (_, ...parts) => `${parts.slice(0, 4).join("")}00`);
}

/** All the lines at once, as `mementoPages` needs them to list newest first what an index gives oldest first. */
export async function* inOneBatch<Line>(batches: AsyncIterable<Line[]> | Line[][]): AsyncGenerator<Line[]> {
  const all: Line[][] = [];
  for await (const lines of batches) all.push(lines);
  if (all.length > 0) yield all.flat();
}
