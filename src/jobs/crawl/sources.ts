import { type Capture, isSuccess, MAX_PAGE_BYTES } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import { BacktrawlError, RefusedError } from "../../model/errors.js";
import { webUrl, withoutCredentials } from "../../model/urls.js";
import type { Fetcher, FetchRequest } from "../../net/fetcher.js";
import { liveFetcher } from "../../net/live.js";
import { sharedLimiter } from "../../net/rate-limiter.js";
import { LONGEST_PAUSE } from "../../net/retry-after.js";
import { obeyRobots, type RobotsOf, robotsReader } from "../../net/robots.js";
import { withArchive } from "../../read/modes.js";
import { readNearest, readNewest } from "../../read/nearest.js";
import { openReader, type ReaderHooks } from "../../read/reader.js";
import { firstFrom } from "../../read/several-archives.js";
import { settingsOf } from "../../run/settings.js";
import { limiterOfShare } from "../../run/shared-pace.js";
import type { CrawlPlan, Pace } from "./plan.js";

/** Whether a status may be another when asked again. */
export const mayPass = (status: number): boolean => status >= 500 || status === 429 || status === 408;

/** An archived redirect led to a URL that the crawl may not fetch. */
export class LeavesError extends RefusedError {
  constructor(readonly target: string) {
    super(`It redirects to ${target}, which the crawl leaves out.`);
  }
}

/** The live site and the archives, as the plan has them. Nothing is written to the crawl's folder. */
export interface Sources {
  /** A live redirect is returned. An archived one is followed, to the URLs that `mayFollow` allows. */
  pages(mayFollow: (url: string) => boolean): Fetcher<Capture>;
  /** For sitemaps: follows redirects, and reads a body of any size. */
  file: Fetcher<Capture>;
  robotsOf: RobotsOf;
  /** Whether a URL that answered before still does, asked afresh. */
  isUp(request: FetchRequest): Promise<boolean>;
  close(): Promise<void>;
}

/** `logins` are start URLs with a password, which goes to their origin and to no other. */
export function openSources(plan: CrawlPlan, pace: Pace, hooks: ReaderHooks, logins: string[]): Sources {
  const net = {
    ...pace,
    onNotice: hooks.onNotice,
    limiter: hooks.limiter,
    waits: [1000, 3000],
    longestWait: LONGEST_PAUSE,
  };
  const byOrigin = new Map(logins.map((login) => [new URL(login).origin, new URL(login)]));
  const signedIn =
    (fetch: Fetcher<Capture>): Fetcher<Capture> =>
    (request) => {
      const login = byOrigin.size > 0 && byOrigin.get(webUrl(request.url)?.origin ?? "");
      return fetch(
        login
          ? { ...request, url: request.url.replace("://", () => `://${login.username}:${login.password}@`) }
          : request,
      );
    };
  const robotsOf = robotsReader(liveFetcher(net), net);
  const robots = plan.ignoreRobots ? undefined : obeyRobots(robotsOf);
  const site = liveFetcher({ ...net, robots, maxBytes: MAX_PAGE_BYTES, followRedirects: false, bareRedirects: true });
  const settings = settingsOf({ ...pace, archive: plan.archive[0] ? plan.archive : "wayback" });
  // Shards divide an archive's rate. A live site is one shard's alone.
  const reader = openReader(settings, {
    ...hooks,
    limiter: limiterOfShare(hooks.limiter ?? sharedLimiter(), settings.shard),
  });

  function orArchive(live: Fetcher<Capture>, mayFollow: (url: string) => boolean): Fetcher<Capture> {
    async function fromArchive(asked: string, signal?: AbortSignal, optional?: boolean): Promise<Capture> {
      const url = withoutCredentials(asked);
      // Finding a good capture opens others on the way, from other years too. The cache takes those, not the crawl's folder.
      const archives = await Promise.all(plan.archive.map(reader.kept));
      return firstFrom(
        archives,
        ({ ...archive }) => {
          const { open } = archive;
          archive.open = async (next, ...rest) => {
            if (next !== url && !mayFollow(next)) throw new LeavesError(next);
            return open(next, ...rest);
          };
          const within = plan.within ?? Infinity;
          return plan.at
            ? readNearest(archive, url, plan.at, { within, signal })
            : readNewest(archive, url, { signal });
        },
        optional,
      );
    }
    return signedIn(withArchive(live, { mode: plan.mode, fromArchive }));
  }

  async function askAfresh(request: FetchRequest): Promise<Capture> {
    if (plan.mode === "live-only") return signedIn(site)(request);
    const archives = await Promise.all(plan.archive.map(reader.archive));
    return firstFrom(archives, (archive) =>
      archive.open(request.url, toTimestamp(plan.at?.start ?? Date.now()), request.signal),
    );
  }

  return {
    pages: (mayFollow) => orArchive(site, mayFollow),
    file: orArchive(liveFetcher({ ...net, robots }), () => true),
    robotsOf,
    async isUp(request) {
      try {
        const capture = await askAfresh(request);
        capture.discard?.();
        return Boolean(capture.archive) || isSuccess(capture.status) || !mayPass(capture.status);
      } catch (error) {
        if (error instanceof BacktrawlError) return !error.passing;
        throw error;
      }
    },
    close: reader.close,
  };
}
