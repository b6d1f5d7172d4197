import { FailedInputsError, type Failure } from "../model/errors.js";
import { orphansFailure, orphansIn } from "./orphans.js";

/** What some piece of work adds to a run's totals. */
export interface Stats {
  /** URLs and mementos dealt with. */
  inputs?: number;
  /** Archive files begun, bytes of them read, and their records. */
  files?: number;
  bytes?: number;
  records?: number;
  /** Pages read, and how many of those came from an archive. */
  pages?: number;
  fromArchive?: number;
  rows?: number;
  failed?: number;
  /** What was passed over, by reason. */
  skipped?: Record<string, number>;
  /** For `check`: the URLs, by verdict. */
  verdicts?: Record<string, number>;
  /** Set if some of it was read with credentials, now or when it was kept. */
  isPrivate?: true;
}

/** A run's totals so far. Work that an earlier run did counts in `failed` only. */
export interface Progress
  extends Required<Omit<Stats, "verdicts" | "isPrivate">>,
    Pick<Stats, "verdicts" | "isPrivate"> {
  /** What `inputs` and `bytes` will come to, once that is known. */
  totalInputs?: number;
  totalBytes?: number;
  /** On a queue: the workers that are there now. */
  workers?: number;
}

const COUNTS = ["inputs", "files", "bytes", "records", "pages", "fromArchive", "rows", "failed"] as const;

export function noProgress(): Progress {
  return { inputs: 0, files: 0, bytes: 0, records: 0, pages: 0, fromArchive: 0, rows: 0, failed: 0, skipped: {} };
}

export function addStats(total: Stats, stats: Stats): void {
  for (const name of COUNTS) total[name] = (total[name] ?? 0) + (stats[name] ?? 0);
  if (stats.isPrivate) total.isPrivate = true;
  for (const [reason, count] of Object.entries(stats.skipped ?? {})) skip(total, reason, count);
  for (const [verdict, count] of Object.entries(stats.verdicts ?? {})) {
    total.verdicts = { ...total.verdicts, [verdict]: (total.verdicts?.[verdict] ?? 0) + count };
  }
}

export function skip(stats: Stats, reason: string, count = 1): void {
  stats.skipped ??= {};
  stats.skipped[reason] = (stats.skipped[reason] ?? 0) + count;
}

const FAILURES_KEPT = 1000;

const thrownAtEnd = new WeakSet<object>();

/** Whether a job threw this after its last row, so that its output is whole. */
export const cameAfterLastRow = (error: unknown): boolean => thrownAtEnd.has(Object(error));

export interface ReportOptions {
  /** Told of each input that fails. Without it, failures that are not rows are thrown after the last row. */
  onFailure?: (failure: Failure) => void;
  /** Told the running totals, often. */
  onProgress?: (progress: Progress) => void;
}

/** A job's side of its caller's callbacks. */
export interface Report {
  count(stats: Stats): void;
  expect(totals: Pick<Progress, "totalInputs" | "totalBytes" | "workers">): void;
  /** `isRow` says that the output shows the failure too, so it needn't be thrown. */
  fail(failure: Failure, isRow?: boolean): void;
  hasFailures(): boolean;
  /** Whether the job has met anything that was read with credentials, which makes its output private. */
  isPrivate(): boolean;
  /** Calls `mark` once, as soon as that is so. */
  whenPrivate(mark: () => void): void;
  /** Call after the last row: throws the failures that nobody was told of. */
  finish(): void;
}

export function openReport({ onFailure, onProgress }: ReportOptions): Report {
  const progress = noProgress();
  const untold: Failure[] = [];
  let untoldCount = 0;
  const marks: (() => void)[] = [];
  const tell = (): void => onProgress?.({ ...progress, skipped: { ...progress.skipped } });
  /** For each input, its revisits without an original. They are told when their number is known. */
  const orphans = new Map<string, number>();
  function fail(failure: Failure, isRow = false): void {
    const revisits = orphansIn(failure.error);
    if (revisits > 0) {
      orphans.set(failure.input, (orphans.get(failure.input) ?? 0) + revisits);
      return;
    }
    progress.failed++;
    if (onFailure) onFailure(failure);
    else if (!isRow && ++untoldCount <= FAILURES_KEPT) untold.push(failure);
    tell();
  }
  return {
    fail,
    count(stats) {
      addStats(progress, stats);
      if (stats.isPrivate) for (const mark of marks.splice(0)) mark();
      tell();
    },
    expect(totals) {
      Object.assign(progress, totals);
      tell();
    },
    isPrivate: () => progress.isPrivate === true,
    whenPrivate: (mark) => void (progress.isPrivate ? mark() : marks.push(mark)),
    hasFailures: () => progress.failed > 0 || orphans.size > 0,
    finish() {
      for (const [input, count] of orphans) fail(orphansFailure(input, count));
      orphans.clear();
      // A job that gave no row may have told no totals yet.
      tell();
      const [first] = untold;
      if (!first) return;
      const error = untoldCount === 1 ? first.error : new FailedInputsError(untold, untoldCount);
      thrownAtEnd.add(error);
      throw error;
    },
  };
}
