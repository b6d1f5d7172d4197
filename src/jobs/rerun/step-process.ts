// Each step is repeated in a process of its own, replay.ts, since a process has one working folder and one environment.
import { fork } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { BacktrawlError } from "../../model/errors.js";
import type { Progress } from "../../run/progress.js";
import { STAGE_VARIABLE } from "../../storage/stage.js";
import type { StoredInput, UnfinishedRead } from "../study/step-file.js";
import type { Coverage } from "./coverage.js";
import type { Stage } from "./stage.js";

/** A step's call, with every path leading to the stage or to scratch space. */
export interface StagedCall {
  job: string;
  inputs: StoredInput[];
  options: Record<string, unknown>;
  environment: Record<string, string>;
  /** The inputs that were named pipes, and are files now. */
  pipes: string[];
  /** The tables of which only the whole rows were read. `name` is an absolute path, or `-`. */
  unfinished: (UnfinishedRead & { name: string; bytes: number })[];
  /** Undefined for a job that only fills a folder. */
  output: string | undefined;
}

export interface StagedRun {
  /** Why the job didn't come to its end. */
  error?: string;
  progress: Progress;
  /** The first few. */
  failures: { input: string; message: string }[];
  /** The first request that the study has no answer to. */
  notKept?: string;
  coverage: Coverage;
}

export async function inOwnProcess(
  replay: StagedCall,
  stage: Stage,
  { scratch, signal }: { scratch: string; signal?: AbortSignal },
): Promise<StagedRun> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^BACKTRAWL_(?!BROWSER$)/.test(name));
  const temporary = join(scratch, "tmp");
  mkdirSync(temporary, { recursive: true });
  const stdin = stage.stdin === undefined ? "ignore" : openSync(stage.stdin, "r");
  const child = fork(new URL("./replay.js", import.meta.url), {
    cwd: stage.workingFolder,
    execArgv: [],
    stdio: [stdin, "ignore", "ignore", "ipc"],
    env: {
      ...Object.fromEntries([...inherited, ...Object.entries(replay.environment)]),
      TMPDIR: temporary,
      TEMP: temporary,
      BACKTRAWL_CACHE: join(scratch, "cache"),
      [STAGE_VARIABLE]: stage.root,
    },
  });
  if (stdin !== "ignore") closeSync(stdin);
  let replayed: StagedRun | undefined;
  child.on("message", (message) => {
    replayed = message as StagedRun;
  });
  const stop = (): boolean => child.kill("SIGKILL");
  signal?.addEventListener("abort", stop);
  child.send(replay, () => signal?.aborted && stop());
  const [code, killer] = await once(child, "close").finally(() => signal?.removeEventListener("abort", stop));
  signal?.throwIfAborted();
  if (!replayed)
    throw new BacktrawlError(`Its process ended before the step was done (${killer ?? `exit code ${code}`}).`);
  const respelled = stage.respellings.reduce((text, [from, to]) => text.replaceAll(from, to), JSON.stringify(replayed));
  return JSON.parse(respelled);
}
