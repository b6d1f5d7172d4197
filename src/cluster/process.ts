// The entry of a worker's child process, which does one job at a time. A crash here costs the worker nothing, and
// no long parse keeps it from renewing its locks.

import { access, readFile } from "node:fs/promises";
import { hostname } from "node:os";
import { isAbsolute } from "node:path";
import { deserialize } from "node:v8";
import type { SandboxedJob } from "bullmq";
import { BacktrawlError, codeOf, messageOf, StorageError, UsageError } from "../model/errors.js";
import { plainError } from "../model/failures.js";
import { withoutCredentials } from "../model/urls.js";
import type { RateLimiter } from "../net/rate-limiter.js";
import { abortable } from "../net/waiting.js";
import { tune } from "../run/tuning.js";
import { type Order, type Outcome, orderPath, resultPath, type Ticket, writeItems } from "./job-files.js";
import type { Kind } from "./kind.js";
import { KINDS } from "./kinds.js";
import { confined, rootGuard } from "./root.js";

/** How often a job looks whether its coordinator still wants it. */
const WANTED_EVERY = 1000;

const { address, roots }: { address: string; roots: string[] } = JSON.parse(process.env.BACKTRAWL_WORKER ?? "{}");
tune("bytes");
const stopping = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => stopping.abort());
// The worker was killed, and another is about to take this job.
process.on("disconnect", () => process.exit(1));

let connected: Promise<RateLimiter> | undefined;
let guard: { run: string; allow: (paths: string[]) => Promise<void> } | undefined;

/** Jobs that read files never need Redis here. */
function connectedLimiter(): Promise<RateLimiter> {
  connected ??= Promise.all([import("./rate-limiter.js"), import("./redis.js")])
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

async function perform(job: SandboxedJob<Ticket>, order: Order, signal: AbortSignal): Promise<void> {
  const { kind: name, data, cwd, run } = order;
  if (!Object.hasOwn(KINDS, name)) throw new UsageError(`The worker on ${hostname()} knows no job "${name}".`);
  const kind = (await KINDS[name as keyof typeof KINDS]()) as Kind<unknown, unknown>;
  if (guard?.run !== run) guard = { run, allow: rootGuard(roots, cwd) };
  const { allow } = guard;
  const paths = kind.paths(data);
  await allow(paths);
  // Paths stay as the user gave them, since rows and messages repeat them.
  if (paths.some((path) => !isAbsolute(path))) process.chdir(cwd);
  const tell = (message: unknown): void => void job.updateProgress({ message }).catch(() => {});
  const items = kind.work(data, { signal, limiter, tell, allow, run, folder: job.data.folder });
  await writeItems(resultPath(job.data), items, signal);
}

const isGone = (path: string): Promise<boolean> =>
  access(path).then(
    () => false,
    (error: unknown) => codeOf(error) === "ENOENT",
  );

export default async function processJob(job: SandboxedJob<Ticket>, _: string, stop: AbortSignal): Promise<Outcome> {
  const path = orderPath(job.data);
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
