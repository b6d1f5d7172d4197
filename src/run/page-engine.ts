import { instantOf } from "../model/dates.js";
import { isFlaw, type PlainFailure, reviveError } from "../model/failures.js";
import { type Batch, withCarried } from "../model/rows.js";
import { isAbsence, SwapError } from "../read/periods.js";
import { indexOriginals } from "../read/records.js";
import type { Job, JobContext } from "./job.js";
import { localEngine } from "./local-engine.js";
import { type PageTask, parserPool } from "./page-task.js";
import type { Part } from "./part.js";
import { withRangesJoined } from "./ranges.js";
import { pageFailure } from "./read-page.js";
import { ONLY_REDIRECTS, type PageUnit, type Unit } from "./unit.js";

type FailedRow = (page: NonNullable<PlainFailure["page"]>, failure: PlainFailure) => Batch;

interface PageEngineOptions extends Pick<PageTask, "isLinear" | "via" | "followsOnward"> {
  /** The row of a page that failed, for a job that accounts for every page. What is no HTML then fails too. */
  failedRow?: FailedRow;
  /** Whether a page that wasn't there at the time has its row, and is no failure. */
  isPanel?: boolean;
}

/** The parts of a capture that stands for a period, but for a stand-in that may be a double, and redirects that led nowhere. */
async function* forPeriod(
  parts: AsyncIterable<Part>,
  unit: PageUnit & { kind: "memento" },
  { settings, sharesItsPeriod }: JobContext,
  isPanel: boolean,
): AsyncGenerator<Part> {
  for await (const part of parts) {
    const outcome = part.failures[0]?.error.outcome;
    const onlyRedirects = outcome === "redirects away" || outcome === "redirects to itself";
    if (part.standIn && !unit.listed && !unit.isLink && (await sharesItsPeriod(unit))) {
      const swap = new SwapError(instantOf(unit.timestamp), `the one of ${part.standIn}`);
      yield { batches: [], failures: [pageFailure(unit, settings, swap)], stats: { inputs: 1 } };
    } else if (onlyRedirects && !isPanel) {
      const skipped = { [ONLY_REDIRECTS]: outcome === "redirects away" ? 1 : 0 };
      yield { batches: [], failures: [], stats: { inputs: 1, skipped } };
    } else if (outcome === "redirects to itself" && unit.errorPage) {
      yield { ...part, failures: [{ ...unit.errorPage, carried: unit.carried }] };
    } else yield part;
  }
}

/** Whether the failure tells of the web as it was. A listed page that the archive doesn't give was there all the same. */
function wasNotThere({ error, page }: PlainFailure, unit: Unit): boolean {
  const isWithheld = unit.kind === "memento" && !unit.redirects && !page?.date;
  return page !== undefined && !isWithheld && (error.outcome === "no link" || isAbsence(reviveError(error)));
}

async function* withFailedRows(
  parts: AsyncIterable<Part>,
  unit: Unit,
  failedRow: FailedRow,
  isPanel: boolean,
): AsyncGenerator<Part> {
  for await (const part of parts) {
    const rows = part.failures.flatMap((failure) =>
      failure.page && !isFlaw(failure) ? withCarried(failedRow(failure.page, failure), failure.carried) : [],
    );
    const gaps = isPanel ? part.failures.filter((failure) => wasNotThere(failure, unit)).length : 0;
    // An input of a panel that fails for several periods is named once.
    const failures = isPanel ? part.failures.slice(0, gaps > 0 ? 0 : 1) : part.failures;
    const stats =
      gaps > 0 ? { ...part.stats, skipped: { ...part.stats.skipped, "periods with no page": gaps } } : part.stats;
    yield rows.length > 0 ? { ...part, batches: rows, failures, stats } : part;
  }
}

/** The engine of a job that turns pages into rows with the `pageWork` that `module` exports, here or on the queue. */
export function pageEngine(module: URL, plan: unknown, options: PageEngineOptions = {}): Job["engine"] {
  const { failedRow, isLinear, via, followsOnward, isPanel = false } = options;
  return async (context) => {
    const { name: job, settings, encoding, isWatched, reader, signal, inputFiles, queue, reads } = context;
    const task: PageTask = {
      job,
      module: module.href,
      plan,
      settings,
      encoding,
      isWatched,
      partPerPage: Boolean(failedRow),
      reads,
      isLinear,
      via,
      followsOnward,
    };
    const originalFiles = async (): Promise<string[]> =>
      reader.archives.remoteFiles.pathsOf([...(await inputFiles()), ...settings.originals]);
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
      start(unit) {
        const started = engine.start(unit);
        const parts = unit.kind === "memento" && unit.period ? forPeriod(started, unit, context, isPanel) : started;
        return failedRow ? withFailedRows(parts, unit, failedRow, isPanel) : parts;
      },
      weight: engine.weight,
      close: async () => void (await Promise.all([engine.close(), pool.close()])),
    };
  };
}
