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
}

/** A run's totals so far. Work that an earlier run did counts in `failed` only. */
export interface Progress extends Required<Stats> {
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
  for (const [reason, count] of Object.entries(stats.skipped ?? {})) skip(total, reason, count);
}

export function skip(stats: Stats, reason: string, count = 1): void {
  stats.skipped ??= {};
  stats.skipped[reason] = (stats.skipped[reason] ?? 0) + count;
}
