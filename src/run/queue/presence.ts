// A worker shows that it is there by listening on a channel named after itself. That leaves no key behind, and
// ends with its connection.
import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { UsageError } from "../../model/errors.js";
import { VERSION } from "../../model/settings.js";
import { QUEUE } from "./redis.js";

/** The workers of this version. */
export interface WorkerCount {
  workers: number;
  /** Jobs that they can do at once. */
  threads: number;
}

/** Workers started just after a run need a moment to appear. */
const GRACE = 2000;
const GRACE_BESIDE_OTHER_VERSIONS = 10_000;

/** Channels are common to all of a server's databases. */
const stem = (redis: Redis): string => `${QUEUE.prefix}:worker:${redis.options.db ?? 0}:`;

/** Subscribes to the worker's channel, after which the connection can send no other command. */
export async function announceWorker(redis: Redis, threads: number): Promise<void> {
  await redis.subscribe(`${stem(redis)}${VERSION}:${threads}:${randomUUID()}`);
}

/** Returns the function that counts the workers. It gives notice while there are none, and throws if all are of other versions. */
export function workerCounter(
  redis: Redis,
  host: string,
  onNotice?: (text: string) => void,
): () => Promise<WorkerCount> {
  const started = performance.now();
  let [everSeen, toldOfNone] = [false, false];
  const toldOfVersions = new Set<string>();
  return async () => {
    const channels = (await redis.pubsub("CHANNELS", `${stem(redis)}*`)) as string[];
    const all = channels.map((channel) => channel.slice(stem(redis).length).split(":"));
    const own = all.filter(([version]) => version === VERSION);
    const others = new Set(all.map(([version = ""]) => version).filter((version) => version !== VERSION));
    const waited = performance.now() - started;
    const refusal = (versions: string): string =>
      `Workers of version ${versions} refuse the work of this backtrawl, which is version ${VERSION}.`;
    everSeen ||= own.length > 0;
    if (!everSeen && others.size > 0 && waited > GRACE_BESIDE_OTHER_VERSIONS) {
      throw new UsageError(`${refusal([...others].join(", "))} Install the same version on all machines.`);
    }
    for (const version of others) {
      if (!toldOfVersions.has(version)) onNotice?.(refusal(version));
      toldOfVersions.add(version);
    }
    const none = own.length === 0 && waited > GRACE;
    if (none && !toldOfNone)
      onNotice?.(
        `No workers are running. The run waits until you start one, with: backtrawl worker --queue redis://${host}`,
      );
    if (!none && toldOfNone) onNotice?.("A worker has come.");
    toldOfNone = none;
    return { workers: own.length, threads: own.reduce((sum, [, threads]) => sum + (Number(threads) || 1), 0) };
  };
}
