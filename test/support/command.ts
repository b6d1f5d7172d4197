import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, type Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";
import pLimit from "p-limit";
import { inject, onTestFinished, vi } from "vitest";
import { runCommand } from "../../dist/cli/program.js";
import { GUARDED, rememberEnv, setEnv, TZ } from "./environment.js";
import { scratchFolder } from "./folder.js";
import { until } from "./time.js";

export const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
export { GUARD } from "./environment.js";

export const csv = (text): Record<string, string>[] => parse(text, { columns: true });
export const pick = (rows, ...names) => rows.map((row) => (names[1] ? names.map((name) => row[name]) : row[names[0]]));

interface Call {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Null leaves stdin open. */
  input: string | Uint8Array | null;
}

function collected(stdout: Readable, stderr: Readable) {
  const [out, err] = [[], []];
  stdout.on("data", (chunk) => out.push(chunk));
  stderr.on("data", (chunk) => err.push(chunk));
  return (code: number | null) => {
    const bytes = Buffer.concat(out);
    return { code, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() };
  };
}

function inOwnProcess(args, { cwd, env, input }: Call) {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.on("error", () => {});
  if (input !== null) child.stdin.end(input);
  const result = collected(child.stdout, child.stderr);
  const ended = once(child, "close").then(([code]) => result(code));
  /** Sends the signal once `due` holds, and fails if the command ends before that. */
  async function stopWhen(due, signal: NodeJS.Signals = "SIGKILL") {
    await until(() => due() || child.exitCode !== null);
    if (child.exitCode !== null) throw new Error(`It ended before it could be stopped.\n${(await ended).stderr}`);
    child.kill(signal);
    return ended;
  }
  /** Resolves once the command has said this on stderr. */
  const says = (pattern: RegExp) => until(() => pattern.test(result(null).stderr));
  return Object.assign(ended, { child, stopWhen, says });
}

/** A process has one working folder, one environment and one stdin. */
const inTurn = pLimit(1);

function inThisProcess(args, { cwd, env, input }: Call) {
  const stop = new AbortController();
  const ended = inTurn(async () => {
    const [stdout, stderr] = [new PassThrough(), new PassThrough()];
    const result = collected(stdout, stderr);
    const [folder, restoreEnv] = [process.cwd(), rememberEnv()];
    const stdin = vi.spyOn(process, "stdin", "get").mockReturnValue(new PassThrough().end(input) as never);
    setEnv(env);
    process.chdir(cwd);
    try {
      const code = await runCommand(args.map(String), { stdout, stderr, signal: stop.signal });
      await Promise.all([stdout, stderr].map((stream) => finished(stream.end())));
      return result(code);
    } finally {
      process.chdir(folder);
      restoreEnv();
      stdin.mockRestore();
    }
  });
  onTestFinished(async () => {
    stop.abort();
    await ended;
  });
  return ended;
}

/** A folder in which to run the built command as a user would. */
export function shell(baseEnv = {}) {
  const folder = scratchFolder();
  const path = (...parts) => join(folder, ...parts);
  const callOf = ({ input = "", env = {} }: Partial<Call> = {}): Call => ({
    cwd: folder,
    env: { TZ, NODE_OPTIONS: GUARDED, ...baseEnv, ...env },
    input,
  });

  /** The command in a process of its own, for a test that kills it or runs another beside it. */
  const start = (args, options?: Partial<Call>) => inOwnProcess(args, callOf(options));
  /** Resolves when the command ends. In unit tests it runs in this process, unless something is to be preloaded. */
  function run(args, options?: Partial<Call>) {
    const call = callOf(options);
    const mayShare = inject("sharesProcess") && call.env.NODE_OPTIONS === GUARDED;
    return (mayShare ? inThisProcess : inOwnProcess)(args, call);
  }

  return {
    folder,
    path,
    run,
    start,
    read: (name) => readFileSync(path(name)),
    write: (name, content) => writeFileSync(path(name), content),
    table: (name) => csv(readFileSync(path(name))),
    /** Whether some rows are in both the output and its journal, so that a run that is killed now would keep them. */
    hasKeptRows(output) {
      const journal = path(".backtrawl", `${output}.journal`);
      const lines = existsSync(journal) ? readFileSync(journal, "utf8").split("\n").slice(0, -1) : [];
      const block = lines.map((line) => JSON.parse(line)).find(({ rows }) => rows > 0);
      return block !== undefined && statSync(path(output)).size > block.size;
    },
    /** The rows that the command prints. Fails unless it ends with `code`. */
    async rows(args, { code = 0, ...options } = {}) {
      const result = await run(args, options);
      if (result.code !== code) throw new Error(`Exit code ${result.code}, not ${code}.\n${result.stderr}`);
      return csv(result.stdout);
    },
  };
}
