import type { Pattern } from "../model/patterns.js";
import type { ParseInput, ParseSetup } from "./parse.js";
import type { Part } from "./part.js";
import { Pool } from "./pool.js";
import type { Settings } from "./settings.js";

/** All that it takes to work on a run's units, here or on another machine. */
export interface PageTask extends Omit<ParseSetup, "range"> {
  /** The job's name, by which a worker finds its own copy of `module`. */
  job: string;
  settings: Settings;
  /** How long one page may take to parse, in seconds. Default: the pool's limit. */
  seconds?: number;
  /** Whether the work's time is bound by a page's size, so that files need no time limit and no thread of their own. */
  isLinear?: boolean;
  /** The links to follow from each page, one after the other. */
  via?: Pattern[];
  /** Whether a page that only sends its reader on, by a refresh or as a frameset, is followed like a redirect. */
  followsOnward?: boolean;
}

export type ParserPool = Pool<ParseInput, Part>;

export function parserPool(task: PageTask, signal?: AbortSignal): ParserPool {
  const { module, plan, encoding, isWatched, partPerPage, reads, seconds, settings } = task;
  const setup: ParseSetup = { module, plan, encoding, isWatched, partPerPage, reads, range: settings.range };
  const { threads } = settings;
  return new Pool({ module: new URL("./parse.js", import.meta.url).href, setup, threads, seconds, signal });
}
