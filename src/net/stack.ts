// The order of the policies, and their settings for a live site and for an archive.
import { mementoDate } from "../model/archive.js";
import { isHtml, isRedirect, MAX_PAGE_BYTES, mediaType } from "../model/capture.js";
import { UsageError } from "../model/errors.js";
import type { Store } from "../model/store.js";
import { addressGuard } from "./address-guard.js";
import { isPublicHost } from "./addresses.js";
import { byteRanges } from "./byte-ranges.js";
import { type ArchiveLimits, archivePoliteness } from "./connections.js";
import { type Credentials, urlPassword } from "./credentials.js";
import { eventStreams } from "./event-streams.js";
import {
  checkOptions,
  compose,
  type Fetcher,
  type FetchRequest,
  type FetchResponse,
  isHead,
  type NetOptions,
  type Policy,
} from "./fetcher.js";
import { keeping } from "./keeping.js";
import { type HostLimits, politeness, UNLIMITED } from "./politeness.js";
import { isPublicAddress } from "./privacy.js";
import { sharedLimiter } from "./rate-limiter.js";
import { readAhead } from "./read-ahead.js";
import { redirects } from "./redirects.js";
import { archiveRetries, fileRetries, type Judge, retry, siteRetries } from "./retry.js";
import { pauseWhenAsked } from "./retry-after.js";
import { send } from "./send.js";
import { signIn } from "./sign-in.js";
import { sizeCap } from "./size-cap.js";
import { timeout } from "./timeout.js";

/** A request passes through the policies from first to last, and then goes to the transport. */
const ORDER = [
  "urlPassword",
  "redirects",
  "addressGuard",
  "robots",
  "keeping",
  "sizeCap",
  "logins",
  "retry",
  "readAhead",
  "byteRanges",
  "politeness",
  "pauseWhenAsked",
  "signIn",
  "eventStreams",
  "timeout",
] as const;

type Policies = Partial<Record<(typeof ORDER)[number], Policy>>;

const stack = (policies: Policies, transport: Fetcher): Fetcher =>
  compose(
    ORDER.flatMap((name) => policies[name] ?? []),
    transport,
  );

const MB = 1024 * 1024;

/** What carries a request to a live site. */
export interface Transport {
  send: Fetcher;
  /**
   * Set for another library's HTTP client, which follows redirects, keeps time and gives its caller the body by itself.
   * Only retries and a host's pauses are then left to do.
   */
  isClient?: boolean;
}

export interface LiveOptions extends NetOptions {
  /** Default: undici, over this process's connections. */
  transport?: Transport;
  /** Where each response is kept, redirects too. */
  store?: Store;
  /** Milliseconds before each retry. Default: 500, then 1,000. */
  waits?: readonly number[];
  /** The longest `Retry-After` after which a request is repeated, in milliseconds. Default: a minute. */
  longestWait?: number;
  /** Decides on each request, after the address guard. Default: robots.txt is not read. */
  robots?: Policy;
  /** The user's credentials, and the jar for the cookies that sites set. Default: no cookie is kept. */
  credentials?: Credentials;
  /** Sees each response before it is kept, and throws for one that asks for a login. */
  logins?: Policy;
  /** Whether a bad certificate is accepted. Left out, it is refused with no word of `--insecure`. */
  insecure?: boolean;
}

const PUBLIC_SITE: HostLimits = { ...UNLIMITED, connections: 2, delay: 0.25 };

/** A live page of up to this size is held in memory, so it can be asked for again or read twice. */
export const HELD_BYTES = 4 * MB;

/** Pages are read whole, and large files stream. Servers often announce a body for a redirect and never send it. */
function pageBytes(response: FetchResponse, request: FetchRequest): number {
  const limit = Math.min(HELD_BYTES, request.maxBytes ?? Infinity);
  const { "content-length": length, "content-type": type } = response.headers;
  const streams = Number(length) > limit || mediaType(type) === "text/event-stream" || request.streams?.(response);
  return (streams && !isHead(request)) || isRedirect(response) ? 0 : limit;
}

/** Seconds that a body which has begun may be silent. A timeout that the user has set is the only limit. */
const silenceOf = ({ timeout }: NetOptions): number | undefined => (timeout === undefined ? 10 : undefined);

/** Reads the live web. A status of 400 or more is returned, not thrown. */
export function liveFetcher(options: LiveOptions = {}): Fetcher {
  const { limiter = sharedLimiter(), waits = [500, 1000], longestWait = 60_000, store, transport } = options;
  checkOptions(options);
  async function limitsOf(hostname: string): Promise<HostLimits> {
    if (transport?.isClient) return UNLIMITED;
    const usual = (await isPublicHost(hostname)) ? PUBLIC_SITE : UNLIMITED;
    return { ...usual, connections: options.connections ?? usual.connections, delay: options.delay ?? usual.delay };
  }
  const manners: Policies = {
    retry: retry(siteRetries(waits, longestWait)),
    politeness: politeness(limiter, "live", limitsOf, options.onNotice),
    pauseWhenAsked: pauseWhenAsked(limiter, transport?.isClient ? 0 : (waits[0] ?? 0)),
  };
  if (transport?.isClient) return stack(manners, transport.send);
  return stack(
    {
      ...manners,
      urlPassword,
      redirects,
      addressGuard,
      robots: options.robots,
      keeping: store && keeping(store),
      sizeCap,
      logins: options.logins,
      readAhead: readAhead({
        bytesOf: pageBytes,
        takesCut: (_, request) => request.takesCut === true,
        silence: silenceOf(options),
      }),
      eventStreams,
      signIn: options.credentials && signIn(options.credentials),
      timeout: timeout(options.timeout ?? 30, options.downloads),
    },
    transport?.send ?? send(options.userAgent, options.insecure),
  );
}

export interface ArchiveNetOptions extends NetOptions {
  /** Requests a minute, in place of what `rate` gives. */
  perMinute?: number;
  /** The default of `rate` on a public address. Default: 480. */
  publicRate?: number;
  /** Index queries a minute, for an archive that is known to be public, unless `rate` is given. Default: a twentieth of `publicRate`. */
  publicQueries?: number;
  /** Milliseconds before each retry. Default: 2 minutes in all, or 10 s on a private address. */
  waits?: readonly number[];
  /** Milliseconds to pause after a 429 that names no time. Default: a minute. */
  slowDown?: number;
  /** Connects to a public address only, for an archive that a page led to. */
  publicOnly?: boolean;
}

/** The Wayback Machine's hard limit, of which it asks clients to use 80%. */
const WAYBACK_RATE = 600;
const PUBLIC_ARCHIVE = { rate: 480, waits: [1000, 2000, 4000, 8000, 15_000, 30_000, 60_000] };
const PRIVATE_ARCHIVE = { rate: Infinity, waits: [100, 200, 400, 800, 1500, 3000, 4000] };
/** New connections a minute. Users report refusals after about 15 in a short time. A higher rate gets more. */
const CONNECTION_RATE = 40;
/** For a private archive that was given a rate, and so may be one that throttles. */
const PRIVATE_REFUSAL_PAUSES = [5000, 10_000, 15_000];
const MEMENTOS_PER_QUERY = 20;

/**
 * Asks one of an archive's services, within its rate and through its outages. It follows no redirects.
 * Throws an `ArchiveDownError` or `RateLimitedError` when the retries run out.
 */
export function archiveFetcher(
  address: string,
  bucket: "index" | "memento" | "save" | "save status",
  options: ArchiveNetOptions,
  judge: Judge,
): Fetcher {
  const { rate, limiter = sharedLimiter(), slowDown = 60_000, onNotice } = options;
  checkOptions(options);
  if (rate !== undefined && rate > WAYBACK_RATE && /(^|\.)archive\.org\.?$/i.test(new URL(address).hostname)) {
    throw new UsageError(`--rate ${rate} is above the Wayback Machine's limit of ${WAYBACK_RATE} a minute. Lower it.`);
  }
  const usual = async (): Promise<typeof PUBLIC_ARCHIVE> =>
    (await isPublicAddress(address))
      ? { ...PUBLIC_ARCHIVE, rate: options.publicRate ?? PUBLIC_ARCHIVE.rate }
      : PRIVATE_ARCHIVE;
  const share = bucket === "index" ? MEMENTOS_PER_QUERY : 1;
  const mementoRate = async (): Promise<number> => rate ?? (await usual()).rate;
  const queries = bucket === "index" && rate === undefined ? options.publicQueries : undefined;
  const limitsOf = async (): Promise<ArchiveLimits> => ({
    perMinute: options.perMinute ?? queries ?? (await mementoRate()) / share,
    connectionsPerMinute: CONNECTION_RATE * Math.max((await mementoRate()) / WAYBACK_RATE, 1),
  });
  async function refusalPauses(): Promise<readonly number[]> {
    if (await isPublicAddress(address)) return [slowDown, slowDown, slowDown];
    return options.waits ?? (rate === undefined ? PRIVATE_ARCHIVE.waits : PRIVATE_REFUSAL_PAUSES);
  }
  const waits = async (): Promise<readonly number[]> => options.waits ?? (await usual()).waits;
  const isText = ({ headers }: FetchResponse): boolean => bucket !== "memento" || isHtml(headers["content-type"]);
  return stack(
    {
      urlPassword,
      addressGuard: options.publicOnly ? (next) => (request) => next({ ...request, publicOnly: true }) : undefined,
      retry: retry(archiveRetries({ judge, limiter, waits, slowDown, refusalPauses, onNotice })),
      readAhead: readAhead({
        bytesOf: (response) => (isText(response) ? MAX_PAGE_BYTES : 8 * MB),
        takesCut: ({ headers }, request) => request.takesCut === true && mementoDate(headers) !== undefined,
        silence: silenceOf(options),
      }),
      politeness: archivePoliteness(limiter, bucket, limitsOf, onNotice),
      timeout: timeout(options.timeout ?? 120, options.downloads && bucket === "memento"),
    },
    send(options.userAgent),
  );
}

/** Each request is for megabytes, so they need no pause between them. Four at a time hide a distant server's latency. */
const FILE_SERVER: HostLimits = { ...UNLIMITED, connections: 4 };

/** Fills each request's `sink` from a file on a server. A status of 400 or more is returned, not thrown. */
export function fileFetcher(options: LiveOptions): Fetcher {
  const { limiter = sharedLimiter(), onNotice } = options;
  const { connections = FILE_SERVER.connections, delay = FILE_SERVER.delay } = options;
  checkOptions(options);
  const waitsAt = async (url: string): Promise<readonly number[]> =>
    options.waits ?? ((await isPublicAddress(url)) ? PUBLIC_ARCHIVE : PRIVATE_ARCHIVE).waits;
  return stack(
    {
      urlPassword,
      redirects,
      addressGuard,
      retry: retry(fileRetries(waitsAt, onNotice)),
      byteRanges,
      politeness: politeness(limiter, "files", async () => ({ ...FILE_SERVER, connections, delay }), onNotice),
      pauseWhenAsked: pauseWhenAsked(limiter, 0),
      signIn: options.credentials && signIn(options.credentials),
      timeout: timeout(options.timeout ?? 30, true),
    },
    send(options.userAgent, options.insecure),
  );
}
