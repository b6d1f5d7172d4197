import { setMaxListeners } from "node:events";
import { mkdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { FILES_IN_FOLDER, isLocal } from "../../archives/addresses.js";
import { archiveFilesIn } from "../../collection/files.js";
import { type PlainFailure, plainError } from "../../model/failures.js";
import { onAbort } from "../../net/waiting.js";
import { addStats, type Stats } from "../../run/progress.js";
import type { QueueTask } from "../../run/queue/task.js";
import { storageError } from "../../storage/errors.js";
import { lock } from "../../storage/lock.js";
import { type CrawlContext, openContext } from "./context.js";
import type { CrawlPlan } from "./plan.js";
import { GUARD_PAGES, HAS_GUARD_ROWS } from "./refusals.js";
import { type CrawlRules, type PackedLink, packedLink, rulesOf } from "./rules.js";
import { areasOf, type SiteJob } from "./site-job.js";
import { addLinks, noteOf, SiteState, setNote, siteStatePath, TROUBLE } from "./site-state.js";
import { walk } from "./walk.js";

async function crawlLocked(job: SiteJob, shared: CrawlContext, path: string): Promise<void> {
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  const context = { ...shared, signal: ending.signal };
  const rules = rulesOf(job.plan, areasOf(job.starts));
  const state = new SiteState(path);
  let stopListening: (() => void) | undefined;
  try {
    stopListening = onAbort(shared.signal, () => ending.abort(shared.signal.reason));
    await seed(job, context, state, rules);
    await walk(job, context, () => ending.abort(), state, rules);
  } finally {
    stopListening?.();
    state.close();
  }
}

/** Crawls one site to its end, from where it was left. If another process is at it, this waits for that one first. */
export async function crawlSite(job: SiteJob, context: CrawlContext): Promise<void> {
  const path = siteStatePath(job.folder, job.site);
  try {
    mkdirSync(dirname(path), { recursive: true });
    const release = await lock(`${path}.lock`, context.signal);
    await crawlLocked(job, context, path).finally(release);
  } catch (error) {
    throw storageError(job.folder, error);
  }
}

const hasPages = (state: SiteState, trouble: number): boolean =>
  state.one("SELECT 1 FROM pages WHERE passing = ?", trouble) !== undefined;

const hasTransientFailures = (state: SiteState): boolean =>
  noteOf(state, "sitemap failed") !== undefined ||
  hasPages(state, TROUBLE.transient) ||
  (state.hasAssets && state.one("SELECT 1 FROM assets WHERE passing") !== undefined);

/** Whether a limit that has grown since the last run kept a URL out. */
function hasOutgrown(state: SiteState, { depth, trapDepth }: CrawlPlan): boolean {
  const isNearer = state.one("SELECT 1 FROM urls WHERE fate = 'depth' AND depth <= coalesce(?, depth)", depth);
  const hasGrown = noteOf(state, "trap depth") !== String(trapDepth);
  return Boolean(isNearer || (hasGrown && state.one("SELECT 1 FROM urls WHERE fate = 'barren'")));
}

async function addSitemaps(job: SiteJob, context: CrawlContext, state: SiteState, rules: CrawlRules): Promise<void> {
  const { sitemapsOf } = await import("./sitemaps.js");
  const note = "INSERT OR IGNORE INTO urls (key, url, fate, detail) VALUES (?, ?, ?, ?)";
  for await (const sitemap of sitemapsOf(job, context)) {
    const { url } = sitemap;
    // Under a key that no page has, so that it takes no page's place.
    const key = `sitemap ${url}`;
    if ("error" in sitemap) {
      state.run(note, key, url, "sitemap", sitemap.error.message);
      if (sitemap.error.passing) setNote(state, "sitemap failed", url);
      context.onNotice?.(`The sitemap ${url} was not read: ${sitemap.error.message}`);
      continue;
    }
    state.run(note, key, url, "page", null);
    const source = state.one<{ id: number }>("SELECT id FROM urls WHERE key = ?", key)?.id ?? null;
    addLinks(state, sitemap.pages.map(rules.link).map(packedLink), 0, source);
  }
}

/**
 * Enters the starts, unless an earlier run did. A page that works on a retry may be a shorter way to others, so a retry
 * starts over, and takes all that worked before from the collection. So does a crawl with stand-ins or a larger depth,
 * and one to which `--assets` was added.
 */
async function seed(job: SiteJob, context: CrawlContext, state: SiteState, rules: CrawlRules): Promise<void> {
  const starts = JSON.stringify(job.starts);
  const round = String(job.round);
  const isNewToAssets = job.plan.assets && state.beginAssets();
  const stands =
    !isNewToAssets &&
    noteOf(state, "starts") === starts &&
    (noteOf(state, "round") === round || !hasTransientFailures(state)) &&
    !hasPages(state, TROUBLE.standIn) &&
    noteOf(state, HAS_GUARD_ROWS) === undefined &&
    !hasOutgrown(state, job.plan);
  if (!stands) {
    const guardPages = noteOf(state, GUARD_PAGES);
    state.clear();
    if (guardPages) setNote(state, GUARD_PAGES, guardPages);
    const links = job.starts.map(({ url }): PackedLink => [rules.link(url).key, url]);
    addLinks(state, links, 0, null);
    if (job.plan.sitemap) await addSitemaps(job, context, state, rules);
    setNote(state, "starts", starts);
  }
  setNote(state, "round", round);
  setNote(state, "trap depth", String(job.plan.trapDepth));
  // `--max-pages` may have grown. If it hasn't, the walk sets these aside again.
  state.run("UPDATE urls SET fate = NULL WHERE fate = 'pages'");
  state.save();
}

function pathsOf(archive: string): string[] {
  const path = fileURLToPath(archive);
  return basename(path) === FILES_IN_FOLDER ? archiveFilesIn(dirname(path)) : [path];
}

const TELL_EVERY = 1000;

/** What was done since the last message, and by how many the URLs to fetch have grown. */
export interface SiteProgress {
  stats: Stats;
  found: number;
}

/**
 * Crawls one site on a worker, straight into the crawl's folder. It tells notices and progress as it goes, and then
 * gives the rest of its progress and any damage that it met in a local archive.
 */
export const queueTask: QueueTask<SiteJob, SiteProgress | PlainFailure> = {
  paths: ({ folder, plan, settings }) => [
    folder,
    ...[settings.collection, settings.scratch].filter((path) => path !== undefined),
    ...plan.archive.filter(isLocal).flatMap(pathsOf),
  ],
  async *work(given, { signal, limiter, tell }) {
    // The worker's own --threads says how many cores it may use.
    const job = { ...given, settings: { ...given.settings, threads: 1 } };
    const damage: PlainFailure[] = [];
    let untold: SiteProgress = { stats: {}, found: 0 };
    const context = await openContext(job, {
      signal,
      limiter,
      sharesFolder: true,
      onNotice: tell,
      onFailure: ({ input, error }) => damage.push({ input, error: plainError(error) }),
      onStats(stats, found) {
        addStats(untold.stats, stats);
        untold.found += found;
      },
    });
    const timer = setInterval(() => {
      tell(untold);
      untold = { stats: {}, found: 0 };
    }, TELL_EVERY);
    await crawlSite(job, context).finally(() => {
      clearInterval(timer);
      return context.close();
    });
    yield* [untold, ...damage];
  },
};
