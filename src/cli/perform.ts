import { dirname } from "node:path";
import { inputName } from "../archives/addresses.js";
import type { CommandHooks, JobDescription, OutputFlags, Shell } from "../jobs/entry.js";
import {
  ArchiveDownError,
  BacktrawlError,
  codeOf,
  LoggedOutError,
  messageOf,
  RemoteFileError,
  SelectorsStoppedError,
  UsageError,
} from "../model/errors.js";
import { withoutCredentials } from "../model/urls.js";
import type { Progress } from "../run/progress.js";
import { type Host, INTERRUPTED } from "./host.js";
import { progressLine, summaryLines } from "./progress-text.js";

type ParsedFlags = OutputFlags & { queue?: string; queueFolder?: string };

const endsForNow = (error: unknown): boolean =>
  error instanceof ArchiveDownError ||
  error instanceof LoggedOutError ||
  (error instanceof RemoteFileError && error.passing);

function exitCodeOf(error: unknown): number {
  if (error instanceof UsageError) return 2;
  return error instanceof SelectorsStoppedError || endsForNow(error) ? 4 : 1;
}

function explained(error: unknown): string {
  if (process.env.BACKTRAWL_DEBUG && error instanceof Error) return String(error.stack);
  if (error instanceof BacktrawlError || (error instanceof Error && "syscall" in error)) return error.message;
  return `Unexpected error: ${messageOf(error)}. Set BACKTRAWL_DEBUG=1 to see where it arose.`;
}

/** Pages and files choose some of what is printed, and must not steer the terminal. */
const printable = (text: string): string => withoutCredentials(text).replace(/[^\P{Cc}\n]/gu, "\uFFFD");

/** Sets the process up for the job, and gives the defaults that only the command has. */
async function prepare(
  { work, tuning }: JobDescription,
  { queue, queueFolder, output }: ParsedFlags,
  host: Host,
): Promise<ParsedFlags> {
  const queued = work && queue !== undefined;
  // With a queue, this process only moves the workers' rows.
  const wanted = queued ? "bytes" : tuning;
  if (wanted) await host.tune?.(wanted);
  if (!queued || queueFolder !== undefined || output === undefined) return {};
  const { isDevice } = await import("../run/output/destination.js");
  return isDevice(output) ? {} : { queueFolder: dirname(output) };
}

/** The flags that name a file or folder to write. */
const WRITTEN = ["output", "collection", "dir", "nodes", "wacz", "report"];

/** A line for each sealed folder that the command has added to. */
async function sealsToRenew(flags: object): Promise<string[]> {
  const paths = Object.entries(flags).flatMap(([name, path]) =>
    WRITTEN.includes(name) && typeof path === "string" && path !== "-" ? [path] : [],
  );
  if (paths.length === 0) return [];
  const { sealsOver } = await import("../formats/manifest.js");
  const notices: (string | undefined)[] = [];
  for (const folder of new Set(paths.flatMap(sealsOver))) {
    notices.push(await (await import("../jobs/verify/unlisted.js")).sealAgainNotice(folder));
  }
  return notices.filter((notice) => notice !== undefined);
}

/** Runs a command with progress, failures and a summary on stderr, and gives its exit code. */
export async function perform(
  command: JobDescription<unknown, unknown>,
  argument: unknown,
  flags: ParsedFlags,
  host: Host,
): Promise<number> {
  const { resumeHint } = command;
  const row = command.rowFor?.(flags) ?? command.row ?? "row";
  const { stderr, stdout, signal } = host;
  const file = flags.output === "-" || flags.output === "/dev/stdout" ? undefined : flags.output;
  const started = performance.now();
  const seconds = (): number => (performance.now() - started) / 1000;
  let progress: Progress | undefined;
  let code = 0;
  let ownCode: number | undefined;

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

  host.onCrash?.((error) => say(explained(error)));
  const hooks: CommandHooks = {
    signal,
    onNotice: tell,
    onProgress: (latest) => {
      progress = latest;
    },
    onFailure({ input, error }) {
      code ||= 3;
      say(error.message.startsWith(input) ? error.message : `${inputName(input)}: ${error.message}`);
    },
  };
  const shell: Shell = {
    output: file ?? stdout,
    columns: stdout.columns,
    print: (text) => void stdout.write(text),
    say,
    setExitCode(exitCode) {
      ownCode = exitCode;
    },
  };

  let ending: string | undefined;
  try {
    await command.run(argument, { ...flags, ...(await prepare(command, flags, host)), ...hooks }, shell);
  } catch (error) {
    if (codeOf(error) === "EPIPE") return ownCode ?? 0;
    code = exitCodeOf(error);
    ending = signal.aborted ? "Interrupted." : explained(error);
    const hint = resumeHint ?? (file && "Go on with the same command and --resume.");
    if (hint && (signal.aborted || endsForNow(error))) ending += ` ${hint}`;
  } finally {
    clearInterval(timer);
  }
  if (signal.aborted) code = INTERRUPTED;
  if (progress && code !== 2) for (const line of summaryLines(progress, seconds(), row, command.reads)) tell(line);
  if (ending) say(ending);
  // A folder that can't be listed is for `verify` to name, and must not fail a run that is done.
  if (code !== 2) for (const line of await sealsToRenew(flags).catch(() => [])) say(line);
  return ownCode ?? code;
}
