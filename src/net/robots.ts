import { MAX_ROBOTS_BYTES, type Robots, readRobots } from "../formats/robots.js";
import { type Capture, isSuccess } from "../model/capture.js";
import { LimitError, RefusedError, UnavailableError } from "../model/errors.js";
import { RecentMap } from "../model/recent.js";
import { announce, type FetchRequest, type NetOptions, type Policy, urlOf } from "./fetcher.js";
import { USER_AGENT } from "./send.js";
import { sleep } from "./waiting.js";

/** RFC 9309 lets rules stand for a day. A failure is remembered just long enough to spare the server a burst. */
const RULES_FRESH = 24 * 3_600_000;
const FAILURE_FRESH = 5000;
const REMEMBERED_ORIGINS = 1000;

/** The site's robots.txt forbids the request. */
export class DisallowedError extends RefusedError {}

/** The rules of the request's origin. Throws when they can't be had, since nothing is allowed then. */
type RobotsOf = (request: FetchRequest) => Promise<Robots>;

type LiveReading = (request: FetchRequest) => Promise<Capture>;

async function firstBytes(response: Capture): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body()) {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= MAX_ROBOTS_BYTES) continue;
    // Half a line would be another rule.
    const bytes = Buffer.concat(chunks, MAX_ROBOTS_BYTES);
    return bytes.subarray(0, Math.max(bytes.lastIndexOf("\n"), bytes.lastIndexOf("\r"), 0));
  }
  return Buffer.concat(chunks);
}

/** Empty when the site has no rules. */
async function robotsFile(fetch: LiveReading, request: FetchRequest): Promise<Buffer> {
  const response = await fetch(request).catch((error: unknown) => {
    if (error instanceof LimitError) return undefined;
    throw error;
  });
  try {
    if (response && (response.status >= 500 || response.status === 429)) {
      throw new UnavailableError(
        `${request.url} answered with status ${response.status}, which allows nothing. Try again later, or pass --ignore-robots.`,
      );
    }
    return response && isSuccess(response.status) ? await firstBytes(response) : Buffer.alloc(0);
  } finally {
    response?.discard?.();
  }
}

/** Reads each origin's robots.txt once. */
export function robotsReader(
  fetch: LiveReading,
  { userAgent = USER_AGENT, onNotice, offline }: NetOptions & { offline?: boolean },
): RobotsOf {
  const known = new RecentMap<string, { robots: Promise<Robots>; until: number }>(REMEMBERED_ORIGINS);

  async function load(origin: string, request: FetchRequest): Promise<Robots> {
    const own = {
      url: `${origin}/robots.txt`,
      ignoresRobots: true,
      redirect: undefined,
      maxBytes: undefined,
      asker: undefined,
    };
    const robots = readRobots(await robotsFile(fetch, { ...request, ...own, takesCut: false }), origin, userAgent);
    const ms = offline ? 0 : robots.crawlDelay * 1000;
    announce(onNotice, `${origin}/robots.txt asks for a delay before each request.`, ms);
    if (ms > 0) await sleep(ms, request.signal);
    return robots;
  }

  return (request) => {
    const { origin } = urlOf(request);
    let entry = known.get(origin);
    if (!entry || entry.until < performance.now()) {
      const fresh = { robots: load(origin, request), until: performance.now() + RULES_FRESH };
      fresh.robots.catch(() => {
        fresh.until = request.signal?.aborted ? 0 : performance.now() + FAILURE_FRESH;
      });
      entry = fresh;
    }
    known.set(origin, entry);
    return entry.robots;
  };
}

/** Refuses what robots.txt forbids, and passes its `Crawl-delay` on. */
export function obeyRobots(robotsOf: RobotsOf): Policy {
  return (next) => async (request) => {
    if (request.ignoresRobots) return next(request);
    const { allows, crawlDelay } = await robotsOf(request);
    if (allows(request.url)) return next({ ...request, crawlDelay });
    throw new DisallowedError("The site's robots.txt forbids it. Pass --ignore-robots if you may crawl it anyway.");
  };
}
