import type { Archive } from "../model/archive.js";
import { ArchiveDownError } from "../model/errors.js";

/** After so many outages in a row an archive is left alone for a while, or each page would sit through its retries. */
const IN_A_ROW = 3;
const REST = 60_000;

/** Each archive's last outage, of those that came in a row. */
const latest = new WeakMap<Archive, { error: ArchiveDownError; count: number; at: number }>();

/** Notes how a request ended: with this error, or with none. */
export function noteOutcome(archive: Archive, error?: unknown): void {
  const count = (latest.get(archive)?.count ?? 0) + 1;
  if (error instanceof ArchiveDownError) latest.set(archive, { error, count, at: performance.now() });
  else latest.delete(archive);
}

/** The outage for which the archive is being left alone, if it is. */
export function outageOf(archive: Archive): ArchiveDownError | undefined {
  const outage = latest.get(archive);
  return outage && outage.count >= IN_A_ROW && performance.now() - outage.at < REST ? outage.error : undefined;
}
