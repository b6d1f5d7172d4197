import { setMaxListeners } from "node:events";
import { type Collection, openCollection } from "../../collection/store.js";
import { type KeyedSemaphore, keyedSemaphore } from "../../net/waiting.js";
import type { ReaderHooks } from "../../read/reader.js";
import type { Stats } from "../../run/progress.js";
import { openParsers, type Parsers } from "./parsers.js";
import { threadsOf } from "./plan.js";
import type { SiteJob } from "./site-job.js";
import { openSources, type Sources } from "./sources.js";

export interface SiteHooks extends Pick<ReaderHooks, "onNotice" | "onFailure" | "limiter"> {
  signal: AbortSignal;
  /** Told what was done since the last call, and by how many the URLs to fetch have grown. */
  onStats?(stats: Stats, found: number): void;
}

/** What the sites that one process crawls have in common. */
export interface Tools extends SiteHooks {
  collection: Collection;
  sources: Sources;
  parsers: Parsers;
  enter: KeyedSemaphore;
  close(): Promise<void>;
}

export async function openTools(
  { folder, plan, pace }: Pick<SiteJob, "folder" | "plan" | "pace">,
  hooks: SiteHooks,
  logins: string[] = [],
): Promise<Tools> {
  setMaxListeners(0, hooks.signal);
  const sources = openSources(plan, pace, hooks, logins);
  const collection = await openCollection(folder);
  const parsers = openParsers(plan, threadsOf(pace));
  async function close(): Promise<void> {
    await parsers.close();
    await sources.close().finally(collection.close);
  }
  return { ...hooks, collection, sources, parsers, enter: keyedSemaphore(), close };
}
