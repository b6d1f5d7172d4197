import type { Writable } from "node:stream";
import {
  ArchiveDownError,
  BacktrawlError,
  codeOf,
  messageOf,
  SelectorsStoppedError,
  UsageError,
} from "../model/errors.js";
import { withoutCredentials } from "../model/urls.js";
import type { JobOptions } from "../run/options.js";
import type { Progress } from "../run/progress.js";
import type { OutputFlags } from "./flags.js";
import { progressLine, summaryLines } from "./progress-text.js";

/** What a command hands to its job. */
export interface Shell {
  hooks: Required<JobOptions>;
  output: string | Writable;
  /** Prints a line on stderr, around the progress line. */
  say(text: string): void;
}

export interface Manner {
  /** What the summary calls a row. Default: `row`. */
  row?: string;
  /** How to go on after a stop. Default: by `--resume`, where the command has it and writes a file. */
  resumeHint?: string;
}

const SIGNALS = { SIGINT: 130, SIGTERM: 143 } as const;

function exitCodeOf(error: unknown): number {
  if (error instanceof UsageError) return 2;
  return error instanceof SelectorsStoppedError || error instanceof ArchiveDownError ? 4 : 1;
}

function explained(error: unknown): string {
  if (process.env.BACKTRAWL_DEBUG && error instanceof Error) return String(error.stack);
  if (error instanceof BacktrawlError || (error instanceof Error && "syscall" in error)) return error.message;
  return `Unexpected error: ${messageOf(error)}. Set BACKTRAWL_DEBUG=1 to see where it arose.`;
}

/** Pages and files choose some of what is printed, and must not steer the terminal. */
const printable = (text: string): string => withoutCredentials(text).replace(/[^\P{Cc}\n]/gu, "\uFFFD");

/** Runs a command's work with progress, failures and a summary on stderr, and ends the process with its exit code. */
export async function perform(
  flags: OutputFlags,
  work: (shell: Shell) => Promise<unknown>,
  { row = "row", resumeHint }: Manner = {},
): Promise<never> {
  const { stderr, stdout } = process;
  const file = flags.output === "-" || flags.output === "/dev/stdout" ? undefined : flags.output;
  const stop = new AbortController();
  const started = performance.now();
  const seconds = (): number => (performance.now() - started) / 1000;
  let progress: Progress | undefined;
  let code = 0;

  // Rows that go to the same terminal would run into a line that is redrawn.
  const redraws = stderr.isTTY && !(stdout.isTTY && file === undefined);
  const say = (text: string): void => void stderr.write(`${redraws ? "\r\x1b[K" : ""}${printable(text)}\n`);
  const tell = (text: string): void => void (flags.quiet || say(text));
  const showProgress = (): void => {
    const line = progress && !flags.quiet && progressLine(progress, seconds());
    if (line && redraws) stderr.write(`\r${line.slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
    else if (line) say(line);
  };
  const timer = setInterval(showProgress, redraws ? 250 : 30_000).unref();

  for (const [signal, exitCode] of Object.entries(SIGNALS)) {
    process.on(signal, () => {
      if (stop.signal.aborted) process.exit(exitCode);
      code = exitCode;
      stop.abort();
    });
  }
  process.on("uncaughtException", (error) => {
    say(explained(error));
    process.exit(1);
  });
  const hooks: Shell["hooks"] = {
    signal: stop.signal,
    onNotice: tell,
    onProgress: (latest) => {
      progress = latest;
    },
    onFailure({ input, error }) {
      if (code === 0) code = 3;
      say(error.message.startsWith(input) ? error.message : `${input}: ${error.message}`);
    },
  };

  let ending: string | undefined;
  try {
    await work({ hooks, output: file ?? stdout, say });
  } catch (error) {
    if (codeOf(error) === "EPIPE") process.exit(0);
    if (!stop.signal.aborted) code = exitCodeOf(error);
    ending = stop.signal.aborted ? "Interrupted." : explained(error);
    const hint = resumeHint ?? (file && "Go on with the same command and --resume.");
    if (hint && (stop.signal.aborted || error instanceof ArchiveDownError)) ending += ` ${hint}`;
  }
  clearInterval(timer);
  if (progress && code !== 2) for (const line of summaryLines(progress, seconds(), row)) tell(line);
  if (ending) say(ending);
  // A pipe takes output in its own time, and stdin or a socket may still be open.
  await Promise.all([stdout, stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))));
  return process.exit(process.exitCode ?? code);
}
