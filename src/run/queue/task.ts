// What the coordinator of a run and its workers agree on.

import { BacktrawlError, UsageError } from "../../model/errors.js";
import type { PlainFailure } from "../../model/failures.js";
import type { RateLimiter } from "../../net/rate-limiter.js";
import type { Stretch } from "../output/stored-blocks.js";
import type { PageTask } from "../page-task.js";
import type { Part } from "../part.js";
import type { Settings } from "../settings.js";
import type { PageUnit, RangeUnit } from "../unit.js";

/** What a task has to work with. It runs in the coordinator's working folder, alone in its process. */
export interface WorkerContext {
  /** Aborts when the task is called off or its worker stops. Another worker may then go on with it. */
  signal: AbortSignal;
  /** Keeps all workers inside one rate limit. */
  limiter: RateLimiter;
  /** Sends a small JSON value to the submitter's `onMessage`. It is lost if no coordinator listens. */
  tell(message: unknown): void;
  /** Refuses paths outside the worker's roots, for those that turn up during the work. */
  allow(paths: string[]): Promise<void>;
  /** The same for all tasks of one coordinator, until it ends. */
  run: string;
  /** The run's folder on shared storage, which is removed when the run ends. */
  folder: string;
}

/**
 * Something that a worker can be asked to do. Its data and items are plain data, as `v8.serialize` takes it.
 * A job that needs a task of its own exports it from its `work` module, as `queueTask`.
 */
export interface QueueTask<Data, Item> {
  /** Every file and folder that it reads or writes. A worker refuses it unless all lie under its roots. */
  paths(data: Data): string[];
  /**
   * May take hours. It may be run again from the start, and for some seconds twice at once. A `BacktrawlError` or a
   * system error goes to the submitter. After any other error, or a crash, it is tried again.
   */
  work(data: Data, context: WorkerContext): AsyncIterable<Item>;
}

/** Every job that reads pages has the tasks `units`, `originals` and `placing`. `own` is the `queueTask` that a job exports. */
export interface TaskName {
  job: string;
  task: "units" | "originals" | "placing" | "own";
}

/** Some ranges, or some pages, which give a part each. */
export interface UnitBatch {
  task: PageTask;
  units: (RangeUnit | PageUnit)[];
  /** The handle of the index of originals, once one has been needed. */
  originals: string | undefined;
}

/** The files and folders in which to look for the originals of revisits, and how to ask servers for them. */
export interface OriginalsSearch {
  files: string[];
  settings: Settings;
}

/** The parts in order, and then any damage that was met in a local archive. */
export type BatchItem = Part | { damage: PlainFailure };

/** Has a worker copy a stretch's bytes between two offsets into the output, which it finds at `path`. */
export interface PlacingOrder {
  path: string;
  stretch: Stretch;
  from: number;
  to: number;
  /** Result files whose blocks are all in the output, and which it is to remove. */
  spent: string[];
}

/** The batch can be done once the originals of revisits are indexed. It is a `UsageError` so that it ends the batch, and doesn't fail a page. */
export class OriginalsNeeded extends UsageError {}

/** The task crashed every worker that took it. The message is the last crash's. */
export class CrashedError extends BacktrawlError {}

/** A worker keeps a run's Reader open for this long after a batch, so that the collection doesn't get a file for each. */
export const LINGER = 1000;
