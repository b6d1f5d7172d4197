import { FailedInputsError, type Failure } from "../model/errors.js";
import type { JobOptions } from "./options.js";
import { addStats, noProgress, type Progress, type Stats } from "./progress.js";

const FAILURES_KEPT = 1000;

/** A job's side of its caller's callbacks. */
export interface Report {
  count(stats: Stats): void;
  expect(totals: Pick<Progress, "totalInputs" | "totalBytes" | "workers">): void;
  /** `isRow` says that the output shows the failure too, so it needn't be thrown. */
  fail(failure: Failure, isRow?: boolean): void;
  /** Call after the last row: throws the failures that nobody was told of. */
  finish(): void;
}

export function openReport({ onFailure, onProgress }: JobOptions): Report {
  const progress = noProgress();
  const untold: Failure[] = [];
  let untoldCount = 0;
  const tell = (): void => onProgress?.({ ...progress, skipped: { ...progress.skipped } });
  return {
    count(stats) {
      addStats(progress, stats);
      tell();
    },
    expect(totals) {
      Object.assign(progress, totals);
      tell();
    },
    fail(failure, isRow = false) {
      progress.failed++;
      if (onFailure) onFailure(failure);
      else if (!isRow && ++untoldCount <= FAILURES_KEPT) untold.push(failure);
      tell();
    },
    finish() {
      const [first] = untold;
      if (first) throw untoldCount === 1 ? first.error : new FailedInputsError(untold, untoldCount);
    },
  };
}
