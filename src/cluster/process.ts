// The entry of a worker's child process, which does one job at a time. A crash here costs the worker nothing, and
// no long parse keeps it from renewing its locks.

import { access, readFile } from "node:fs/promises";
import { hostname } from "node:os";
import { isAbsolute } from "node:path";
import { deserialize } from "node:v8";
import type { SandboxedJob } from "bullmq";
import { jobNamed } from "../jobs/descriptions.js";
import { BacktrawlError, codeOf, messageOf, StorageError, UsageError } from "../model/errors.js";
import { plainError } from "../model/failures.js";
import { withoutCredentials } from "../model/urls.js";
import type { RateLimiter } from "../net/rate-limiter.js";
import { abortable } from "../net/waiting.js";
import { type JobFile, type JobOutcome, jobPath, resultPath, type Ticket, writeItems } from "../run/queue/job-files.js";
import type { QueueTask, TaskName } from "../run/queue/task.js";
import { tune } from "../run/tuning.js";
import { placingTask } from "./placing.js";
import { confined, rootGuard } from "./root.js";
import { originalsTask, unitsTask } from "./units.js";

/** How often a job looks whether its coordinator still wants it. */
const WANTED_EVERY = 1000;

const { address, roots }: { address: string; roots: string[] } = JSON.parse(process.env.BACKTRAWL_WORKER ?? "{}");
const stopping = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => stopping.abort());

let connected: Promise<RateLimiter> | undefined;
let guard: { run: string; allow: (paths: string[]) => Promise<void> } | undefined;

/** Jobs that read files never need Redis here. */
function connectedLimiter(): Promise<RateLimiter> {
  connected ??= Promise.all([import("../run/queue/rate-limiter.js"), import("../run/queue/redis.js")])
    .then(async ([{ redisLimiter }, { connect }]) => redisLimiter(await connect(address)))
    .catch((error: unknown) => {
      connected = undefined;
      // Not the fault of the page that asked, so the job is tried again.
      throw new Error(messageOf(error));
    });
  return connected;
}

const limiter: RateLimiter = {
  turn: async (key, perMinute, signal, onPause) =>
    (await abortable(connectedLimiter(), signal)).turn(key, perMinute, signal, onPause),
  pause: async (key, ms) => (await connectedLimiter()).pause(key, ms),
};

/** Only what this machine's list of jobs names can run. */
async function taskNamed({ job: name, task }: TaskName): Promise<QueueTask<never, unknown>> {
  const { work, tuning } = jobNamed(name) ?? {};
  if (!work)
    throw new UsageError(
      `The worker on ${hostname()} knows no command "${name}". Install the same version on all machines.`,
    );
  tune(tuning);
  if (task === "own") return (await import(work.href)).queueTask;
  return task === "units" ? unitsTask(work) : { originals: originalsTask, placing: placingTask }[task];
}

async function perform(job: SandboxedJob<Ticket>, file: JobFile, signal: AbortSignal): Promise<void> {
  const { cwd, run } = file;
  const data = file.data as never;
  const task = await taskNamed(file.name);
  if (guard?.run !== run) guard = { run, allow: rootGuard(roots, cwd) };
  const { allow } = guard;
  const paths = task.paths(data);
  await allow(paths);
  // Paths stay as the user gave them, since rows and messages repeat them.
  if (paths.some((path) => !isAbsolute(path))) process.chdir(cwd);
  const tell = (message: unknown): void => void job.updateProgress({ message }).catch(() => {});
  const items = task.work(data, { signal, limiter, tell, allow, run, folder: job.data.folder });
  await writeItems(resultPath(job.data), items, signal);
}

const isGone = (path: string): Promise<boolean> =>
  access(path).then(
    () => false,
    (error: unknown) => codeOf(error) === "ENOENT",
  );

export default async function processJob(job: SandboxedJob<Ticket>, _: string, stop: AbortSignal): Promise<JobOutcome> {
  const path = jobPath(job.data);
  const ending = new AbortController();
  const end = (): void => ending.abort();
  const watch = setInterval(async () => (await isGone(path)) && end(), WANTED_EVERY);
  for (const signal of [stop, stopping.signal]) signal.addEventListener("abort", end);
  try {
    for (const own of [path, resultPath(job.data)]) await confined(roots, own);
    await perform(job, deserialize(await readFile(path)), ending.signal);
    return { state: "done" };
  } catch (error) {
    if (ending.signal.aborted) return { state: "dropped" };
    if (!(error instanceof UsageError) && (await isGone(path))) return { state: "unseen", host: hostname() };
    if (error instanceof StorageError) error.message = `The worker on ${hostname()} says: ${error.message}`;
    if (error instanceof BacktrawlError) return { state: "threw", error: plainError(error) };
    if (!(error instanceof Error && "syscall" in error)) throw new Error(withoutCredentials(messageOf(error)));
    // A machine that has lost a disk would otherwise pass every job that it takes off as a crash.
    const problem = `The worker on ${hostname()} can't use a file (${error.message}). Mend that, and resume.`;
    return { state: "threw", error: plainError(new StorageError(problem)) };
  } finally {
    clearInterval(watch);
    stopping.signal.removeEventListener("abort", end);
    end();
  }
}
