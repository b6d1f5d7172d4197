import type { PlainFailure } from "../model/failures.js";
import { type Batch, withCarried } from "../model/rows.js";
import { indexOriginals } from "../read/records.js";
import type { Job } from "./job.js";
import { localEngine, type PageTask, parserPool } from "./local-engine.js";
import type { Part } from "./part.js";
import { withRangesJoined } from "./ranges.js";

type FailedRow = (page: NonNullable<PlainFailure["page"]>, failure: PlainFailure) => Batch;

export interface PageEngineOptions extends Pick<PageTask, "isLinear"> {
  /** The row of a page that failed, for a job that accounts for every page. What is no HTML then fails too. */
  failedRow?: FailedRow;
}

async function* withFailedRows(parts: AsyncIterable<Part>, failedRow: FailedRow): AsyncGenerator<Part> {
  for await (const part of parts) {
    const rows = part.failures.flatMap((failure) =>
      failure.page ? withCarried(failedRow(failure.page, failure), failure.carried) : [],
    );
    yield rows.length > 0 ? { ...part, batches: rows } : part;
  }
}

/** The engine of a job that turns pages into rows with the `pageWork` that `module` exports, here or on the queue. */
export function pageEngine(module: URL, plan: unknown, { failedRow, isLinear }: PageEngineOptions = {}): Job["engine"] {
  return async (context) => {
    const { name: job, settings, encoding, reader, signal, inputFiles, queue } = context;
    const task: PageTask = {
      job,
      module: module.href,
      plan,
      settings,
      encoding,
      partPerPage: Boolean(failedRow),
      isLinear,
    };
    const originalFiles = async (): Promise<string[]> => [...(await inputFiles()), ...settings.originals];
    let indexing: Promise<string> | undefined;
    const originals = (): Promise<string> => {
      indexing ??= originalFiles().then((files) => indexOriginals(files, signal));
      return indexing;
    };
    const pool = parserPool(task, signal);
    const local = localEngine(task, pool, { reader, originals, signal });
    const engine = withRangesJoined(
      queue
        ? (await import("./queue/engine.js")).queueEngine(queue, task, { ...context, local, originalFiles })
        : local,
      originals,
    );
    return {
      start: (unit) => (failedRow ? withFailedRows(engine.start(unit), failedRow) : engine.start(unit)),
      weight: engine.weight,
      close: async () => void (await Promise.all([engine.close(), pool.close()])),
    };
  };
}
