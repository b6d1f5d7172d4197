import type { Dispatcher } from "undici";
import type { Capture, NeededBy } from "../model/capture.js";
import { UsageError } from "../model/errors.js";
import { webUrl } from "../model/urls.js";
import type { RateLimiter } from "./rate-limiter.js";

/** Who makes a request. A collection notes it with the answer, since a run may get several answers to one question. */
export interface Asker {
  /** A digest of the job and its options. */
  command?: string;
  /** Which of the run's inputs asks, and on which of its turns. */
  place?: string;
  /** It puts a body of up to so many bytes into the collection itself, so the answer needs only the digest. */
  keepsUpTo?: number;
  /** It only tries the server, so the response is no answer to keep. */
  isAside?: boolean;
}

export const ASIDE: Asker = { isAside: true };

/** The same asker, on one of its several requests. */
export const onTurn = (asker: Asker | undefined, turn: string | number): Asker | undefined =>
  asker && { ...asker, place: `${asker.place} ${turn}` };

export interface RedirectsSoFar {
  /** The first URL that the user's credentials are for. */
  signedInAt?: string;
  /** Set once any of the requests has gone out with credentials. */
  isPrivate?: boolean;
  /** Private redirects, which are kept only once they have led to something other than a login form. */
  unkept: Capture[];
}

/** Where the bytes of a file go as they arrive. It outlasts a request's tries and redirects. */
export interface RangeSink {
  /** The furthest that it has come, in bytes. */
  readonly reached: number;
  /** The `Range` header that asks for what it lacks. Undefined for the whole file. */
  range(): string | undefined;
  /** Reads a response, and says whether nothing is lacking now. */
  take(response: FetchResponse): Promise<boolean>;
}

export interface FetchRequest {
  url: string;
  /** Default: `GET`. */
  method?: string;
  headers?: Record<string, string>;
  /** A function is called each time that the body is sent. Give a `content-length` header with it. */
  body?: string | Uint8Array | (() => AsyncIterable<Uint8Array>);
  signal?: AbortSignal;
  /** The page that linked or redirected here; absent when the user named the address. */
  linkedFrom?: string;
  /** Set on the requests of a drawn page. Their answers are kept whatever the method, and are no pages. */
  neededBy?: NeededBy;
  asker?: Asker;
  /** `manual` gives a redirect as the response. Default: redirects are followed. */
  redirect?: "manual";
  /** The most that the body may hold, as sent or inflated. Default: no limit. */
  maxBytes?: number;
  /** The caller looks at the response's `flaws`, so a body that the server always cuts is no error. */
  takesCut?: boolean;
  /** Whether the caller may want no more of a response than its head, so that none of its body is read ahead. */
  streams?(response: Capture): boolean;
  /** For a part of a file, or all of it: what asks for the bytes and takes them, in place of the response's reader. */
  sink?: RangeSink;
  /** Told when a live request has had its turn and is sent, and when it is over and may wait for a retry. */
  onStage?(stage: "sent" | "queued"): void;
  /** Set if it holds a password, or follows a redirect that was read with credentials. */
  isPrivate?: boolean;
  /** Shared by a request and those that follow its redirects. */
  chain?: RedirectsSoFar;
  /** With `manual`: whether a redirect's target may be read to see if it is a login form. Default: yes. */
  mayLookAt?(url: string): boolean;
  /** Set on the request for robots.txt itself. */
  ignoresRobots?: boolean;
  /** Set by the address guard: the connection may go to a public address only. */
  publicOnly?: boolean;
  /** Set for an archive: the connection to use, in place of the process's pool. */
  dispatcher?: Dispatcher;
  /** Set from robots.txt: the least seconds between this request and the next to its host. */
  crawlDelay?: number;
  /** Says that the caller can ask for less, so a request to an archive that times out is not repeated. */
  canShrink?: boolean;
}

/** A server's answer, with its body still to come. */
export interface FetchResponse extends Capture {
  /** The body as sent, Content-Encoding kept; instead of body(). */
  raw(): AsyncIterable<Uint8Array>;
  discard(): void;
  /** Resolves once the connection is free: the body was read, dropped or cut off. */
  readonly ended: Promise<void>;
  /** For a body too large to hold: its start, for a look that leaves the body unread. It ends in a `LimitError`. */
  readonly preview?: FetchResponse;
}

export type Fetcher = (request: FetchRequest) => Promise<FetchResponse>;

export type Policy = (next: Fetcher) => Fetcher;

export function compose(policies: Policy[], send: Fetcher): Fetcher {
  return policies.reduceRight((next, policy) => policy(next), send);
}

/** GET and HEAD change nothing, so they may be repeated, or answered by an archive. */
export const onlyReads = (request: FetchRequest): boolean => /^(GET|HEAD)$/i.test(request.method ?? "GET");

export const isHead = (request: FetchRequest): boolean => request.method?.toUpperCase() === "HEAD";

/** The request's URL. Throws a `UsageError` unless it is http(s). */
export function urlOf(request: FetchRequest): URL {
  const url = webUrl(request.url);
  if (url) return url;
  // A URL that doesn't parse may hold a password with any character in it.
  throw new UsageError(`"${request.url.replace(/^(\w+:\/\/)?.*@/s, "$1")}" is not an http or https address.`);
}

export interface NetOptions {
  /** Default: backtrawl's name, version and purpose. */
  userAgent?: string;
  /** Seconds for one request, body included, waiting for a turn excluded. */
  timeout?: number;
  /** Lets a body take any time for as long as it keeps arriving. `timeout` then counts silence. */
  downloads?: boolean;
  /** Requests to one live host at a time. Default: 2, and no limit on a private address. */
  connections?: number;
  /** Seconds between the starts of two requests to one live host. Default: 0.25, and none on a private address. */
  delay?: number;
  /** Mementos a minute; index queries get a twentieth of it. Default: 480, and no limit on a private address. */
  rate?: number;
  /** Default: the one that all of this user's processes share. */
  limiter?: RateLimiter;
  /** Told of long pauses and retries, for the progress line. */
  onNotice?: (text: string) => void;
}

/** Refuses options that can't be meant, before any request. */
export function checkOptions({ userAgent, timeout, rate, connections = 1, delay = 0 }: NetOptions): void {
  if (userAgent !== undefined && !/^[ -~]+$/.test(userAgent)) {
    throw new UsageError("--user-agent must be one line of plain ASCII text.");
  }
  if (timeout !== undefined && !(timeout > 0)) throw new UsageError("--timeout must be a number of seconds above 0.");
  if (rate !== undefined && !(rate > 0)) throw new UsageError("--rate must be a number of requests a minute above 0.");
  if (!(connections >= 1) || connections % 1 > 0) throw new UsageError("--connections must be a whole number above 0.");
  if (!(delay >= 0 && delay < Infinity)) throw new UsageError("--delay must be a number of seconds, 0 or more.");
}

const NOTABLE_WAIT = 2000;

/** Tells `onNotice` of a wait that is long enough to be noticed. */
export function announce(onNotice: NetOptions["onNotice"], reason: string, ms: number): void {
  if (ms >= NOTABLE_WAIT) onNotice?.(`${reason} Waiting ${Math.round(ms / 1000)} s.`);
}
