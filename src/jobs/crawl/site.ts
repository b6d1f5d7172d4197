import { setMaxListeners } from "node:events";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { onAbort } from "../../net/waiting.js";
import { storageError } from "../../storage/errors.js";
import { lock } from "../../storage/lock.js";
import { rulesOf } from "./rules.js";
import { seed } from "./seed.js";
import type { SiteJob } from "./site-job.js";
import { SiteState, siteStatePath } from "./site-state.js";
import { openTools, type SiteHooks, type Tools } from "./tools.js";
import { foldersOf } from "./trails.js";
import { walk } from "./walk.js";

async function crawlLocked(job: SiteJob, shared: Tools, path: string): Promise<void> {
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  const tools = { ...shared, signal: ending.signal };
  const rules = rulesOf(job.plan, foldersOf(job));
  const state = new SiteState(path);
  let stopListening: (() => void) | undefined;
  try {
    stopListening = onAbort(shared.signal, () => ending.abort(shared.signal.reason));
    await seed(job, tools, state, rules);
    await walk(job, tools, () => ending.abort(), state, rules);
  } finally {
    stopListening?.();
    state.close();
  }
}

/** Crawls one site to its end, from where it was left. If another process is at it, this waits for that one first. */
export async function crawlSiteWith(job: SiteJob, tools: Tools): Promise<void> {
  const path = siteStatePath(job.folder, job.site);
  try {
    mkdirSync(dirname(path), { recursive: true });
    const release = await lock(`${path}.lock`, tools.signal);
    await crawlLocked(job, tools, path).finally(release);
  } catch (error) {
    throw storageError(job.folder, error);
  }
}

/** As `crawlSiteWith`, for a process that has nothing but the job. */
export async function crawlSite(job: SiteJob, hooks: SiteHooks): Promise<void> {
  const tools = await openTools(job, hooks);
  await crawlSiteWith(job, tools).finally(tools.close);
}
