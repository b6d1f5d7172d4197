import { createHash, randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { existsSync, linkSync, renameSync, rmSync } from "node:fs";
import { serialize } from "node:v8";
import { BacktrawlError, messageOf, UsageError } from "../../model/errors.js";
import { reviveError } from "../../model/failures.js";
import type { RateLimiter } from "../../net/rate-limiter.js";
import { abortable, onAbort, sleep } from "../../net/waiting.js";
import { writeAtomicallySync } from "../../storage/atomic.js";
import { type JobFile, jobPath, resultPath, type Ticket, takeItems } from "./job-files.js";
import { type WorkerCount, workerCounter } from "./presence.js";
import { redisLimiter } from "./rate-limiter.js";
import { connect, shown } from "./redis.js";
import { claimFolder } from "./run-folder.js";
import { CrashedError, type TaskName } from "./task.js";
import { type JobEnding, openTickets } from "./tickets.js";

interface CoordinatorOptions {
  /** A folder that all workers reach. Jobs and results pass through `.backtrawl/queue` in it. Default: `.`. */
  folder?: string;
  signal?: AbortSignal;
  onNotice?: (text: string) => void;
  /** Told how many workers there are, every second. */
  onWorkers?: (count: number) => void;
}

interface SubmitOptions {
  /** Calls the job off. */
  signal?: AbortSignal;
  /** Puts it before the jobs that wait. */
  urgent?: boolean;
  /** Says that a resumed run won't ask for the same, and so needn't find the job again. */
  isOneOff?: boolean;
  /** Told what the job sends with `tell`. */
  onMessage?: (message: unknown) => void;
}

export interface Coordinator {
  /**
   * Has a worker do the job, and gives what it yielded, to be read once. Rejects with the job's own error, or a
   * `CrashedError`. The data goes into a file, so it must hold no credentials.
   */
  submit<Item>(name: TaskName, data: unknown, options?: SubmitOptions): Promise<Iterable<Item>>;
  /** Gives the file a second name among the jobs, which never stands for another file, and ends with the run. */
  share(path: string): string;
  /** Whether the run was stopped, or Redis has failed it. */
  hasEnded(): boolean;
  /** Keeps this process inside the workers' rate limit. */
  limiter: RateLimiter;
  /** Jobs that the workers can do at once, when last counted. */
  threads(): number;
  /** Calls off what is left, and removes the run's keys and files. */
  close(): Promise<void>;
}

type Stop = <T>(work: Promise<T>) => Promise<T>;

const LOOK_EVERY = 1000;
/** A network disk may take a moment to show a new file on another machine. */
const UNSEEN_TRIES = 5;

export async function openCoordinator(address: string, options: CoordinatorOptions = {}): Promise<Coordinator> {
  const { onNotice, onWorkers } = options;
  const redis = await connect(address, onNotice);
  const [{ own: folder, abandoned }, tickets] = await claimFolder(options.folder ?? ".")
    .then(async (claim) => [claim, await openTickets(redis)] as const)
    .catch((error: unknown) => {
      redis.disconnect();
      throw error;
    });
  const ending = new AbortController();
  const ended = AbortSignal.any([ending.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, ended);
  const about = { cwd: process.cwd(), run: randomUUID() };
  const inUse = new Set<string>();
  const redisFailed = (error: unknown): BacktrawlError =>
    new BacktrawlError(`Redis at ${shown(address)} refuses a command (${messageOf(error)}). Mend that, and resume.`);

  const count = workerCounter(redis, shown(address) + (redis.options.db ? `/${redis.options.db}` : ""), onNotice);
  let workforce: WorkerCount = { workers: 0, threads: 0 };
  async function look(): Promise<void> {
    workforce = await count();
    onWorkers?.(workforce.workers);
    await tickets.reconcile();
  }
  async function begin(): Promise<void> {
    // What a killed run finished may be stale by now. What workers are still doing for it can be waited for.
    await Promise.all([folder, ...abandoned].map((one) => tickets.withdraw(one.jobs())));
    for (const id of folder.jobs()) rmSync(resultPath({ folder: folder.path, id }), { force: true });
    folder.clearPrivate();
    for (const other of abandoned) other.clear();
    await look();
  }
  const halt = (error: unknown): void => ending.abort(error instanceof BacktrawlError ? error : redisFailed(error));
  await abortable(begin(), ended).catch(halt);
  for (const other of abandoned) other.release();
  (async () => {
    for (;;) await sleep(LOOK_EVERY, ended).then(look);
  })().catch(halt);

  function ticketFor(name: TaskName, data: unknown): Ticket {
    const digest = createHash("sha256").update(JSON.stringify([folder.path, about.cwd, name, data]));
    const stem = `${name.task}-${digest.digest("hex").slice(0, 32)}`;
    let id = stem;
    // An input that is given twice has its rows twice.
    for (let twin = 2; inUse.has(id); twin++) id = `${stem}-${twin}`;
    inUse.add(id);
    return { folder: folder.path, id };
  }

  async function finish(ticket: Ticket, { urgent = false, onMessage }: SubmitOptions, stop: Stop): Promise<void> {
    for (let unseen = 0, again = false; ; again = true) {
      const handed = tickets.hand(ticket, urgent || again, onMessage).catch((error: unknown) => {
        throw redisFailed(error);
      });
      const outcome: JobEnding = await stop(handed);
      if (outcome.state === "crashed") throw new CrashedError(outcome.reason);
      if (outcome.state === "threw") throw reviveError(outcome.error);
      if (outcome.state === "done" && existsSync(resultPath(ticket))) return;
      if (outcome.state === "lost" || outcome.state === "dropped") continue;
      if (++unseen === UNSEEN_TRIES) {
        throw new UsageError(
          `${"host" in outcome ? `The worker on ${outcome.host}` : "A worker"} doesn't see this machine's ` +
            `${folder.path}. Name a folder that all machines have under the same path, with --queue-folder.`,
        );
      }
      await stop(sleep(100 * 3 ** unseen, ended));
    }
  }

  async function submit(name: TaskName, data: unknown, how: SubmitOptions = {}): Promise<Iterable<never>> {
    ended.throwIfAborted();
    const ticket = ticketFor(name, how.isOneOff ? randomUUID() : data);
    let removed = false;
    const remove = (): void => {
      // Once freed, the id may be another job's.
      if (removed) return;
      removed = true;
      for (const path of [jobPath(ticket), resultPath(ticket)]) rmSync(path, { force: true });
      inUse.delete(ticket.id);
    };
    try {
      writeAtomicallySync(jobPath(ticket), serialize({ name, data, ...about } satisfies JobFile));
      await finish(ticket, how, (work) => abortable(abortable(work, ended), how.signal));
    } catch (error) {
      // At the run's end, `close` finds the jobs by their files.
      if (ended.aborted) throw error;
      tickets.withdraw([ticket.id]).catch(() => {});
      remove();
      throw error;
    }
    const forget = onAbort(how.signal?.aborted ? undefined : how.signal, remove);
    return (function* () {
      try {
        // Under its own name, a worker that did the job too may replace the file while its blocks are in use.
        const taken = folder.privateName();
        renameSync(resultPath(ticket), taken);
        yield* takeItems<never>(taken);
      } finally {
        forget();
        remove();
      }
    })();
  }

  return {
    submit,
    share(path) {
      const link = folder.privateName();
      linkSync(path, link);
      return link;
    },
    hasEnded: () => ended.aborted,
    limiter: redisLimiter(redis),
    threads: () => workforce.threads,
    async close() {
      ending.abort();
      try {
        const ids = folder.jobs();
        folder.clear();
        await tickets.close(ids);
      } finally {
        folder.release();
        redis.disconnect();
      }
    },
  };
}
