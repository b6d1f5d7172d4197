import { hash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { openCollection } from "../../collection/store.js";
import type { CaptureHead } from "../../model/capture.js";
import type { BacktrawlError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import type { Credentials } from "../../net/credentials.js";
import { sharedLimiter } from "../../net/rate-limiter.js";
import { LONGEST_PAUSE } from "../../net/retry-after.js";
import { byteBudget, keyedSemaphore } from "../../net/waiting.js";
import { Archives } from "../../read/archives.js";
import { type Hop, type HopRequest, hopReader } from "../../read/hop.js";
import type { LoginWatch } from "../../read/logins.js";
import { type HeldBody, pageBody } from "../../read/page.js";
import { Reader, type ReaderOptions } from "../../read/reader.js";
import { Pool } from "../../run/pool.js";
import type { Stats } from "../../run/progress.js";
import { connectionsOf, renderOf, shardOf } from "../../run/settings.js";
import { limiterOfShare } from "../../run/shard.js";
import { lock } from "../../storage/lock.js";
import type { PageToParse, ParsedPage } from "./parse.js";
import { threadsOf } from "./plan.js";
import type { SiteJob } from "./site-job.js";
import { crawlStateFolder, markCrawlPrivate } from "./site-state.js";

export interface CrawlHooks extends Pick<ReaderOptions, "onNotice" | "onFailure" | "onOpen" | "limiter"> {
  signal: AbortSignal;
  /** Whether other processes crawl other sites into the same folder. */
  sharesFolder?: boolean;
  /** Told what was done since the last call, and by how many the URLs to fetch have grown. */
  onStats?(stats: Stats, found: number): void;
}

/** What the sites that one process crawls have in common. */
export interface CrawlContext extends CrawlHooks {
  /** Keeps its answers in the crawl's folder, and no pages. */
  reader: Reader;
  /** Set with `--header` or `--cookies`. */
  logins: LoginWatch | undefined;
  /** Reads one URL, and keeps it in the crawl's folder. */
  hop(request: HopRequest): Promise<Hop>;
  /** Undefined for what is no page. With `--render`, the page is drawn first. `onHtml` sees what will be parsed. */
  parse(
    page: Omit<PageToParse, "body">,
    body: HeldBody,
    onHtml: (html: Buffer) => Promise<void>,
    signal: AbortSignal,
  ): Promise<(ParsedPage & { drawn?: CaptureHead | BacktrawlError }) | undefined>;
  close(): Promise<void>;
}

/** Pages wait to be parsed while so many bytes of others are. */
const BYTES_IN_POOL = 16 * 1024 * 1024;

type TakeTurn = <T>(
  url: string,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
  isAsset?: boolean,
) => Promise<T>;

/**
 * Sites share assets, a frame may be a page too, and so may an app's routes. Of those who want one URL at a time, one fetches it, and the others
 * then find it in the collection. Processes that share a folder take turns by one of 256 locks in it.
 */
function takingTurns(sharedFolder: string | undefined): TakeTurn {
  const takeTurn = keyedSemaphore();
  const locks = sharedFolder && join(crawlStateFolder(sharedFolder), "assets");
  if (locks) mkdirSync(locks, { recursive: true });
  return async (url, signal, work, isAsset = true) => {
    const endTurn = await takeTurn(url, 1, signal);
    try {
      if (!locks || !isAsset) return await work();
      const release = await lock(join(locks, hash("sha256", url).slice(0, 2)), signal);
      return await work().finally(release);
    } finally {
      endTurn();
    }
  };
}

export async function openContext(
  { folder, plan, settings, began }: Pick<SiteJob, "folder" | "plan" | "settings" | "began">,
  hooks: CrawlHooks,
  credentials?: Credentials,
): Promise<CrawlContext> {
  const { signal } = hooks;
  setMaxListeners(0, signal);
  const { step, archiveNames: named = [] } = settings;
  const collection = await openCollection(folder, { step, named, archives: plan.archive });
  let isPrivate = false;
  function onPrivate(): void {
    if (!isPrivate) markCrawlPrivate(folder);
    isPrivate = true;
  }
  const options: ReaderOptions = {
    ...settings,
    ...hooks,
    credentials,
    onPrivate,
    answersTo: settings.collection === undefined ? collection : undefined,
    render: renderOf({ ...plan, encoding: plan.encoding ?? undefined }),
    mode: plan.mode,
    archives: plan.archive,
    within: plan.within ?? Infinity,
    obeysRobots: !plan.ignoreRobots,
    siteWaits: [1000, 3000],
    longestWait: LONGEST_PAUSE,
  };
  // Shards divide an archive's rate. A live site is one shard's alone.
  const shard = settings.shard === undefined ? undefined : shardOf(settings.shard);
  const limiter = limiterOfShare(hooks.limiter ?? sharedLimiter(), shard);
  const reader = new Reader(options, new Archives({ ...options, limiter }));
  await reader.archives.answers.replayer();
  const module = new URL("./parse.js", import.meta.url).href;
  const pool = new Pool<PageToParse, ParsedPage>({ module, setup: plan, threads: threadsOf(settings), signal });
  const reserve = byteBudget(BYTES_IN_POOL);
  const hop = hopReader(reader, { collection, began, connections: connectionsOf(settings) });
  const inTurn = takingTurns(hooks.sharesFolder && (plan.assets || plan.render) ? folder : undefined);
  const since = settings.offline ? 0 : began;
  const draw = plan.render && (await import("./drawing.js")).pageDrawer(reader, plan, { collection, since, inTurn });
  pool.warmUp();

  const parseHtml = (page: PageToParse): Promise<ParsedPage> => pool.run(page, { bytes: page.body.length });

  return {
    ...hooks,
    reader,
    logins: await reader.logins(),
    hop:
      plan.assets || plan.render
        ? (request) => inTurn(request.url, request.signal, () => hop(request), request.isAsset === true)
        : hop,
    async parse(page, held, onHtml, signal) {
      // It may have been kept by another run, in a folder that is crawled as an archive.
      if (page.head.isPrivate) onPrivate();
      const reservation = reserve();
      try {
        await reservation.take(held.length, signal);
        const body = await pageBody({ headers: page.head.headers, body: held.read });
        if (!body) return undefined;
        const shown = draw && (await draw(page.head, body, signal));
        if (shown instanceof Error) {
          // The links that it was served with are still followed.
          const { links, encoding } = await parseHtml({ ...page, body });
          return { links, encoding, drawn: shown };
        }
        if (shown?.head.isPrivate) onPrivate();
        await onHtml(shown?.body ?? body);
        const parsed = await parseHtml({ ...page, body, ...shown });
        return shown ? { ...parsed, encoding: shown.encoding, drawn: shown.head } : parsed;
      } catch (error) {
        if (!costsOneInput(error) || signal.aborted) throw error;
        return { error: error.message };
      } finally {
        reservation.resize(0);
      }
    },
    async close() {
      await pool.close();
      await reader.close().finally(collection.close);
    },
  };
}
