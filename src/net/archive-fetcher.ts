import { UsageError } from "../model/errors.js";
import { hostOf } from "../model/sites.js";
import { backOff, type Judge } from "./back-off.js";
import { credentials } from "./credentials.js";
import { checkOptions, compose, type Fetcher, type NetOptions } from "./fetcher.js";
import { pacing } from "./pacing.js";
import { isPublicAddress } from "./privacy.js";
import { sharedLimiter } from "./rate-limiter.js";
import { send } from "./send.js";
import { timeout } from "./timeout.js";

export interface ArchiveNetOptions extends NetOptions {
  /** Milliseconds before each retry. Default: 2 minutes in all, or 10 s on a private address. */
  waits?: readonly number[];
  /** Milliseconds to pause after a 429 that names no time. Default: a minute. */
  slowDown?: number;
}

/** The Wayback Machine's hard limit, of which it asks clients to use 80%. */
const WAYBACK_RATE = 600;
const PUBLIC = { rate: 480, waits: [1000, 2000, 4000, 8000, 15_000, 30_000, 60_000] };
const PRIVATE = { rate: Infinity, waits: [100, 200, 400, 800, 1500, 3000, 4000] };
const MEMENTOS_PER_QUERY = 20;

/**
 * Asks an archive's index or replay, within its rate and through its outages. It follows no redirects.
 * Throws an `ArchiveDownError` or `RateLimitedError` when its patience runs out.
 */
export function archiveFetcher(
  address: string,
  lane: "index" | "memento",
  options: ArchiveNetOptions,
  judge: Judge,
): Fetcher {
  const { rate, limiter = sharedLimiter(), slowDown = 60_000, onNotice } = options;
  checkOptions(options);
  if (rate !== undefined && rate > WAYBACK_RATE && /(^|\.)archive\.org\.?$/i.test(hostOf(address))) {
    throw new UsageError(`--rate ${rate} is above the Wayback Machine's limit of ${WAYBACK_RATE} a minute. Lower it.`);
  }
  const usual = async (): Promise<typeof PUBLIC> => ((await isPublicAddress(address)) ? PUBLIC : PRIVATE);
  const share = lane === "index" ? MEMENTOS_PER_QUERY : 1;
  const perMinute = async (): Promise<number> => (rate ?? (await usual()).rate) / share;
  const waits = async (): Promise<readonly number[]> => options.waits ?? (await usual()).waits;
  return compose(
    [
      credentials,
      backOff({ judge, limiter, waits, slowDown, allText: lane === "index", onNotice }),
      pacing(limiter, lane, perMinute, options),
      timeout(options.timeout ?? 120),
    ],
    send(options.userAgent),
  );
}
