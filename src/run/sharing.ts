import type { Failure } from "../model/errors.js";
import { type RateLimiter, sharedLimiter } from "../net/rate-limiter.js";
import { abortable } from "../net/waiting.js";
import { type Feed, feedOf } from "./feed.js";
import type { OpenInputs } from "./inputs/inputs.js";
import type { ReadOptions } from "./options.js";
import { type OpenQueue, queueOf } from "./queue.js";
import type { Report } from "./report.js";
import type { Shard } from "./settings.js";
import { type Division, divide } from "./shard.js";
import { limiterOfShare } from "./shared-pace.js";

/** How a run shares its work with other processes. A run on its own has only `feed` and `onFailure`. */
export interface Sharing {
  /** The sources that are this run's. */
  feed: Feed;
  division: Division | undefined;
  queue: OpenQueue | undefined;
  limiter: RateLimiter | undefined;
  /** Told of damage in a local archive. */
  onFailure(failure: Failure): void;
}

/** Every worker that opens a local archive meets the same damage. */
function toldOnce(report: Report): (failure: Failure) => void {
  const told = new Set<string>();
  return (failure) => {
    const text = `${failure.input} ${failure.error.message}`;
    if (!told.has(text)) report.fail(failure);
    told.add(text);
  };
}

/** Sets up what `--shard` and `--queue` ask for. */
export async function openSharing(
  inputs: OpenInputs,
  shard: Shard | undefined,
  { queue: address, queueFolder: folder, onNotice }: ReadOptions,
  report: Report,
  signal: AbortSignal,
): Promise<Sharing> {
  const whole = feedOf(inputs, signal);
  const division = shard && (await abortable(divide(shard, whole, !inputs.again), signal));
  const onWorkers = (workers: number): void => report.expect({ workers });
  const queue = address === undefined ? undefined : await queueOf(address)({ folder, signal, onNotice, onWorkers });
  return {
    feed: division?.feed ?? whole,
    division,
    queue,
    limiter: queue || shard ? limiterOfShare(queue?.limiter ?? sharedLimiter(), shard) : undefined,
    onFailure: queue ? toldOnce(report) : report.fail,
  };
}
