// When failures mean that a server is down, and not that single pages are broken.
import { ArchiveDownError, type BacktrawlError } from "../model/errors.js";
import { faultOf } from "../net/faults.js";

/** After so many failed requests an archive is left alone for a while, or each page would sit through its retries. */
const REST = { after: 3, ms: 60_000 };

/** After so many failed pages a run asks `Reader.isUp`, or stops. */
export const SUSPECT_FAILURES = 10;

/** Whether a status may be another when asked again. */
export const isTransientStatus = (status: number): boolean => status >= 500 || status === 429 || status === 408;

/** Whether the error speaks of the whole server. */
export const isServerGone = (error: BacktrawlError): boolean =>
  error instanceof ArchiveDownError || /^(unknownHost|refused|unreachable)$/.test(faultOf(error) ?? "");

/** Counts how often in a row each archive, or each service of one, was found down. */
export class Outages {
  readonly #streaks = new Map<string, { error: ArchiveDownError; count: number; at: number }>();

  /** Notes how a request ended, with this error or with none, and returns the length of the streak. */
  note(server: string, error?: unknown): number {
    const count = error instanceof ArchiveDownError ? (this.#streaks.get(server)?.count ?? 0) + 1 : 0;
    if (error instanceof ArchiveDownError) this.#streaks.set(server, { error, count, at: performance.now() });
    else this.#streaks.delete(server);
    return count;
  }

  /** The outage for which the server is being left alone, if it is. */
  resting(server: string): ArchiveDownError | undefined {
    const streak = this.#streaks.get(server);
    return streak && streak.count >= REST.after && performance.now() - streak.at < REST.ms ? streak.error : undefined;
  }
}

/** Takes the transient failures among pages that were asked for at about the same time. */
export const looksLikeOutage = (failures: { gone?: boolean }[]): boolean =>
  failures.length >= SUSPECT_FAILURES || failures.some(({ gone }) => gone);

/** So many pages in a row that ask for a login are no single closed page. */
export const WALLS_IN_A_ROW = 3;
