import type { Capture, HeaderFields, NeededBy, RequestKeys } from "./capture.js";
import { instantOf } from "./dates.js";
import type { By, PickRule } from "./periods.js";
import { webUrl, webUrlOrHost, withBytesEscaped, withoutCredentials, withoutFragment } from "./urls.js";

/** A line of an archive's index. */
export interface Memento {
  /** The index's key for the URL, which ignores scheme, case and `www.`. */
  readonly key: string;
  readonly url: string;
  /** 14 digits that name a real instant. */
  readonly timestamp: string;
  /** For a revisit, its original's status and type. Undefined and empty where the archive can't say. */
  readonly status: number | undefined;
  readonly mime: string;
  readonly digest: string;
  /** The address of the archive that holds it. */
  readonly archive: string;
  /** Its own address there. */
  readonly uri: string;
}

export type Scope = "exact" | "prefix" | "host" | "domain";

export interface MementoQuery {
  url: string;
  /** Default: `exact`. */
  scope?: Scope;
  /** Inclusive, 14 digits each. */
  from?: string;
  to?: string;
  /** With the `exact` scope only. */
  newestFirst?: boolean;
  /**
   * Says that one capture of each period is wanted, so that an archive may spare its index. It must still list each
   * period's 2xx capture that `pick` takes, and all captures of a period that has none.
   */
  sample?: { per: By; pick: PickRule };
  /** Says that digests will be compared, so that an archive whose index has none computes them. */
  needsDigests?: boolean;
  /** Says that digests will be shown, so that a collection gives those that its copies had in their archives. */
  showsDigests?: boolean;
  /** Set by a job: after how many chosen captures it stops reading, which may be `Infinity`. */
  limit?: number;
  signal?: AbortSignal;
  /** Told of an index line that names no usable URL or date. The listing goes on. */
  onOddLine?: (line: string) => void;
}

/** A request of a drawn page. */
export interface NeededQuery {
  keys: RequestKeys;
  neededBy: NeededBy;
  /** How far from the page's date the answer may lie, in milliseconds. */
  within: number;
}

/** Anything that lists mementos and opens one. */
export interface Archive {
  /** What stands before the timestamp in its mementos' addresses, without a closing slash. */
  readonly address: string;
  /** Every capture that matches, whatever its status, once, sorted by key and then by timestamp. Lazy. */
  list(query: MementoQuery): AsyncIterable<Memento>;
  /**
   * The capture at `timestamp`, or else the nearest, however far away and whatever its status.
   * An archived redirect is returned, not followed. Throws `NotArchivedError`, `BlockedError` or `ArchiveDownError`.
   * An archive that learns which capture it is before it has the body offers that to `copyOf`, and returns the copy.
   */
  open(url: string, timestamp: string, signal?: AbortSignal, copyOf?: FindCopy): Promise<Capture>;
  /**
   * Files and folders only: the answer that this capture of the page got (`own`), or the nearest that any page got to
   * the same request, cache-busting fields aside (`near`).
   */
  needed?(query: NeededQuery, which: "own" | "near"): Promise<Capture | undefined>;
}

/** Gives a copy of the capture if one is at hand, which spares its download. */
export type FindCopy = (capture: Pick<Memento, "url" | "timestamp">) => Promise<Capture | undefined>;

/** How far a capture lies from the one that is wanted, in milliseconds. Of two in one second, the very URL's is nearer. */
export function distanceFrom(url: string, timestamp: string): (capture: Pick<Memento, "url" | "timestamp">) => number {
  const instant = instantOf(timestamp);
  return (capture) => Math.abs(instantOf(capture.timestamp) - instant) + Number(capture.url !== url);
}

/** The address under which an archive gives a URL's capture nearest a time. A listed `Memento` has its own. */
export const mementoUri = (archive: string, timestamp: string, url: string): string => `${archive}/${timestamp}/${url}`;

export interface MementoAddress {
  archive: string;
  /** As written, so it may be cut short. */
  timestamp: string;
  url: string;
}

/** Takes apart anything shaped like a memento's address. Whether `archive` is an archive is the caller's to judge. */
export function parseMementoAddress(address: string): MementoAddress | undefined {
  const parts =
    /^((?:https?|file):\/\/[^?#]*?)\/(\d{4,14})(?:[a-z]{2}_)?\/(https?):\/{1,2}(.+)$/i.exec(address) ??
    /^((?:https?|file):\/\/[^?#]*?)\/(\d{4,14})(?:[a-z]{2}_)?\/()([^/?#]+\.[^/?#]+.*)$/i.exec(address);
  if (!parts) return undefined;
  const [, archive = "", timestamp = "", scheme, rest] = parts;
  return { archive, timestamp, url: `${scheme || "http"}://${rest}` };
}

/** Whether hardly any but an archive would make such an address: it has a whole timestamp or a mode such as `id_`, and a URL. */
export const isPlainMementoAddress = (address: string): boolean =>
  /^[^?#]*\/((\d{14}|\d{4,14}[a-z]{2}_)\/https?:\/|\d{14}[a-z]{2}_\/[^/?#]+\.)/i.test(address);

/** The date that makes a response a memento. */
export function mementoDate(headers: HeaderFields): Date | undefined {
  const stated = headers["memento-datetime"];
  const date = stated ? new Date(stated) : undefined;
  return date && !Number.isNaN(date.getTime()) ? date : undefined;
}

/** Whether a live request may have got a memento, which must not pass for today's page. */
export const mayBeMemento = ({ url, headers }: Pick<Capture, "url" | "headers">): boolean =>
  mementoDate(headers) !== undefined || isPlainMementoAddress(url);

/** The URL that a memento names as its own. Its scheme, `www.` or case can differ from the one asked for. */
export function capturedUrl(headers: HeaderFields, asked: string): string {
  // The site's own links can stand before the archive's.
  const named = [...(headers.link ?? "").matchAll(/<([^<>]*)>\s*;\s*rel="?original\b/g)].at(-1)?.[1];
  // The Wayback Machine escapes this URL as if it stood in HTML.
  const url = named && named !== asked ? webUrl(withBytesEscaped(named).replaceAll("&amp;", "&")) : undefined;
  return withoutFragment(withoutCredentials((url ?? webUrlOrHost(asked))?.href ?? asked));
}
