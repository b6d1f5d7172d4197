import type { RateLimiter } from "../net/rate-limiter.js";

/** What a job has to work with. It runs in the coordinator's working folder, alone in its process. */
export interface Bench {
  /** Aborts when the job is called off or its worker stops. Another worker may then go on with it. */
  signal: AbortSignal;
  /** Keeps all workers inside one rate limit. */
  limiter: RateLimiter;
  /** Sends a small JSON value to the submitter's `onMessage`. It is lost if no coordinator listens. */
  tell(message: unknown): void;
  /** Refuses paths outside the worker's roots, for those that turn up during the work. */
  allow(paths: string[]): Promise<void>;
  /** The same for all jobs of one coordinator, until it ends. */
  run: string;
  /** The run's folder on shared storage, which is removed when the run ends. */
  folder: string;
}

/** A kind of job. Its data and items are plain data, as `v8.serialize` takes it. */
export interface Kind<Data, Item> {
  /** Every file and folder that the job reads or writes. A worker refuses it unless all lie under its roots. */
  paths(data: Data): string[];
  /**
   * May take hours. It may be run again from the start, and for some seconds twice at once. A `BacktrawlError` or a
   * system error goes to the submitter. After any other error, or a crash, the job is tried again.
   */
  work(data: Data, bench: Bench): AsyncIterable<Item>;
}
