import { once } from "node:events";
import { realpathSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { UsageError } from "../model/errors.js";
import { counted } from "../model/figures.js";
import { VERSION } from "../model/settings.js";
import type { JobOptions } from "../run/options.js";
import type { JobOutcome, Ticket } from "../run/queue/job-files.js";
import { listOf, wholeNumber } from "../run/settings.js";

export interface WorkerOptions extends Pick<JobOptions, "onNotice"> {
  /** The Redis or Valkey server, as `redis://host:6379`. Its password may be in `BACKTRAWL_QUEUE_PASSWORD`. */
  queue: string;
  /** The folders outside which no job may read or write. Default: the working folder. */
  root?: string | readonly string[];
  /** Jobs at once, each in a process of its own. Default: one per core. */
  threads?: number;
  /** Stops the worker, which hands back the jobs that it has begun. */
  signal?: AbortSignal;
}

/** A dead worker's job is taken over after the lock and at most two checks, and given up at the third death. */
const STALLS = { lockDuration: 12_000, lockRenewTime: 4000, stalledInterval: 4000, maxStalledCount: 2 };
const HANDING_BACK = 10_000;
const ORPHAN_GUARD = new URL("./orphan-guard.js", import.meta.url);

function realFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  throw new UsageError(`--root ${path}: there is no such folder.`);
}

/** Does the jobs of runs that use the same queue, until the signal aborts. */
export async function worker(options: WorkerOptions): Promise<void> {
  const { queue: address, signal = new AbortController().signal, onNotice } = options;
  const roots = listOf(options.root ?? ".").map(realFolder);
  const threads = wholeNumber("--threads", options.threads ?? availableParallelism(), 1, 256);
  const [{ Worker }, { connect, deleteIdleQueue, inTime, QUEUE, shown }, { announceWorker }] = await Promise.all([
    import("bullmq"),
    import("../run/queue/redis.js"),
    import("../run/queue/presence.js"),
  ]);
  const redis = await connect(address, onNotice);
  const presence = redis.duplicate().on("error", () => {});
  const jobs = new Worker<Ticket, JobOutcome>(QUEUE.name, new URL("./process.js", import.meta.url), {
    ...STALLS,
    connection: redis,
    prefix: QUEUE.prefix,
    concurrency: threads,
    runRetryDelay: 1000,
    workerForkOptions: {
      // The flags of a program run with `node -e` would keep a child from loading its file.
      execArgv: [...process.execArgv.filter((flag) => /^--max[-_]/.test(flag)), `--import=${ORPHAN_GUARD}`],
      env: { ...process.env, BACKTRAWL_WORKER: JSON.stringify({ address, roots }) },
    },
  });
  let lastSaid = "";
  const say = (text: string): void => {
    if (text !== lastSaid) onNotice?.(text);
    lastSaid = text;
  };
  jobs.on("error", (error) => redis.status === "ready" && say(`Redis: ${error.message}`));
  // By now another worker may have these.
  jobs.on("lockRenewalFailed", (ids) => {
    for (const id of ids) jobs.cancelJob(id);
  });
  jobs.on("failed", (_, error) => say(`A piece of work failed: ${error.message}`));
  jobs.on("completed", (_, outcome) => {
    if (outcome.state === "threw" && /^(Usage|Storage)Error$/.test(outcome.error.name)) say(outcome.error.message);
  });
  try {
    await announceWorker(presence, threads);
    say(
      `Worker ${VERSION} is ready for work from ${shown(address)}, with ${counted(threads, "thread")}, under ${roots.join(", ")}.`,
    );
    if (!signal.aborted) await once(signal, "abort");
  } finally {
    presence.disconnect();
    const closing = jobs.close(redis.status !== "ready");
    jobs.cancelAllJobs();
    jobs.on("active", () => setImmediate(() => jobs.cancelAllJobs()));
    await inTime(closing, redis.status === "ready" ? HANDING_BACK : 1000);
    if (redis.status === "ready") await inTime(deleteIdleQueue(redis), 1000);
    redis.disconnect();
  }
}
