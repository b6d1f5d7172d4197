// What a job that reads pages supplies.
import type { CaptureHead } from "../model/capture.js";
import { BacktrawlError, messageOf } from "../model/errors.js";
import type { Flaw } from "../model/flaws.js";
import type { PackedBatch } from "../model/packed.js";
import type { Batch } from "../model/rows.js";

export interface PageRows<Note = unknown, Rows extends PackedBatch = Batch> {
  batch: Rows;
  /** What the job's last step needs to know of the page. */
  note?: Note;
  /** Says that a last step which `onlyWatches` has nothing to do about the page. */
  isRoutine?: boolean;
  /** A flaw that the work itself found. The run names it as a failure, together with the page's own `flaws`. */
  flaw?: Flaw;
  /** What the work had to pass over in a page that was read by itself, for the summary. */
  skipped?: Record<string, number>;
}

/**
 * Turns a page into rows, wherever the page comes from. It runs in a thread of the pool, on this machine or a worker.
 * What it returns must not hold on to `body`, whose memory may then serve the next page.
 * A job's `work` module exports `pageWork(plan): Promise<PageWork>`.
 */
export type PageWork<Note = unknown, Rows extends PackedBatch = Batch> = (
  page: CaptureHead,
  body: Buffer,
) => PageRows<Note, Rows> | Promise<PageRows<Note, Rows>>;

/** A parser's own error as a failure of that page alone. */
export function unparsable(cause: unknown): BacktrawlError {
  if (cause instanceof BacktrawlError) return cause;
  return new BacktrawlError(`The page can't be parsed (${messageOf(cause)}).`, { cause });
}
