import { type Capture, isSuccess, MAX_PAGE_BYTES } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import { BacktrawlError, RefusedError } from "../../model/errors.js";
import { readNearest, readNewest } from "../../model/nearest.js";
import { firstFrom } from "../../model/several-archives.js";
import { webUrl, withoutCredentials } from "../../model/urls.js";
import { withArchive } from "../../net/fallback.js";
import type { Ask, Fetcher } from "../../net/fetcher.js";
import { liveFetcher } from "../../net/live.js";
import { sharedPacer } from "../../net/pacer.js";
import { LONGEST_PAUSE } from "../../net/retry-after.js";
import { obeyRobots, type RobotsOf, robotsReader } from "../../net/robots.js";
import { settingsOf } from "../../run/settings.js";
import { pacerOfShare } from "../../run/shared-pace.js";
import { openWeb, type WebHooks } from "../../run/web.js";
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
  isUp(ask: Ask): Promise<boolean>;
  close(): Promise<void>;
}

/** `logins` are start URLs with a password, which goes to their origin and to no other. */
export function openSources(plan: CrawlPlan, pace: Pace, hooks: WebHooks, logins: string[]): Sources {
  const net = {
    ...pace,
    onNotice: hooks.onNotice,
    pacer: hooks.pacer,
    waits: [1000, 3000],
    longestWait: LONGEST_PAUSE,
  };
  const byOrigin = new Map(logins.map((login) => [new URL(login).origin, new URL(login)]));
  const signedIn =
    (fetch: Fetcher<Capture>): Fetcher<Capture> =>
    (ask) => {
      const login = byOrigin.size > 0 && byOrigin.get(webUrl(ask.url)?.origin ?? "");
      return fetch(
        login ? { ...ask, url: ask.url.replace("://", () => `://${login.username}:${login.password}@`) } : ask,
      );
    };
  const robotsOf = robotsReader(liveFetcher(net), net);
  const robots = plan.ignoreRobots ? undefined : obeyRobots(robotsOf);
  const site = liveFetcher({ ...net, robots, maxBytes: MAX_PAGE_BYTES, followRedirects: false, bareRedirects: true });
  const settings = settingsOf({ ...pace, archive: plan.archive[0] ? plan.archive : "wayback" });
  // Shards divide an archive's rate. A live site is one shard's alone.
  const web = openWeb(settings, { ...hooks, pacer: pacerOfShare(hooks.pacer ?? sharedPacer(), settings.shard) });

  function orArchive(live: Fetcher<Capture>, mayFollow: (url: string) => boolean): Fetcher<Capture> {
    async function fromArchive(asked: string, signal?: AbortSignal, optional?: boolean): Promise<Capture> {
      const url = withoutCredentials(asked);
      // Finding a good capture opens others on the way, from other years too. The cache takes those, not the crawl's folder.
      const archives = await Promise.all(plan.archive.map(web.kept));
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

  async function askAfresh(ask: Ask): Promise<Capture> {
    if (plan.mode === "live-only") return signedIn(site)(ask);
    const archives = await Promise.all(plan.archive.map(web.archive));
    return firstFrom(archives, (archive) =>
      archive.open(ask.url, toTimestamp(plan.at?.start ?? Date.now()), ask.signal),
    );
  }

  return {
    pages: (mayFollow) => orArchive(site, mayFollow),
    file: orArchive(liveFetcher({ ...net, robots }), () => true),
    robotsOf,
    async isUp(ask) {
      try {
        const capture = await askAfresh(ask);
        capture.discard?.();
        return Boolean(capture.archive) || isSuccess(capture.status) || !mayPass(capture.status);
      } catch (error) {
        if (error instanceof BacktrawlError) return !error.passing;
        throw error;
      }
    },
    close: web.close,
  };
}
