import type { Encoding } from "../../formats/tables/codec.js";
import type { Capture } from "../../model/capture.js";
import { BacktrawlError, messageOf } from "../../model/errors.js";
import type { PlainFailure } from "../../model/failures.js";
import type { Batch, Cell } from "../../model/rows.js";
import type { Settings } from "../settings.js";

export interface PageRows<Note = unknown> {
  batch: Batch;
  note?: Note;
}

/** What a job does with a page, wherever the page comes from and whichever thread it runs in. */
export interface PageWork<Note = unknown> {
  rows(page: Capture, body: Buffer): PageRows<Note> | Promise<PageRows<Note>>;
  /**
   * For a job that accounts for every page: the row of one that failed. What is no HTML is then such a failure too,
   * and each page is a part of its own. Other jobs pass over what is no HTML.
   */
  failedRow?(page: NonNullable<PlainFailure["page"]>, failure: PlainFailure): Batch;
}

/** All that another thread or machine needs to work on a run's units. */
export interface Task {
  /** The address of a module that exports `pageWork(plan): PageWork | Promise<PageWork>`. */
  module: string;
  plan: unknown;
  settings: Settings;
  /** Set when rows go straight to the output, so that they can be encoded where they are made. */
  encoding?: Encoding;
}

export async function loadWork({ module, plan }: Task): Promise<PageWork> {
  return (await import(module)).pageWork(plan);
}

export function withCarried(batch: Batch, carried: Cell[] | undefined): Batch {
  return carried ? { length: batch.length, cells: [...batch.cells, ...carried] } : batch;
}

/** The page's rows. A page that trips a parser costs that page alone. */
export async function rowsOfPage(work: PageWork, page: Capture, body: Buffer): Promise<PageRows> {
  try {
    return await work.rows(page, body);
  } catch (cause) {
    if (cause instanceof BacktrawlError) throw cause;
    throw new BacktrawlError(`The page can't be parsed (${messageOf(cause)}).`, { cause });
  }
}
