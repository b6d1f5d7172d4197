import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";
import { onTestFinished } from "vitest";
import { scratchFolder } from "./folder.js";

export const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
export const GUARD = fileURLToPath(new URL("guard.cjs", import.meta.url));

export const csv = (text): Record<string, string>[] => parse(text, { columns: true });
export const pick = (rows, ...names) => rows.map((row) => (names[1] ? names.map((name) => row[name]) : row[names[0]]));

/** A folder in which to run the built command as a user would. */
export function shell(baseEnv = {}) {
  const folder = scratchFolder();
  const path = (...parts) => join(folder, ...parts);

  /** Resolves when the command ends. `input: null` leaves stdin open. */
  function run(args, { input = "" as string | Uint8Array | null, env = {} } = {}) {
    const child = spawn(process.execPath, [BIN, ...args], {
      cwd: folder,
      env: { ...process.env, TZ: "America/Anchorage", NODE_OPTIONS: `--require "${GUARD}"`, ...baseEnv, ...env },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.on("error", () => {});
    if (input !== null) child.stdin.end(input);
    const [out, err] = [[], []];
    child.stdout.on("data", (chunk) => out.push(chunk));
    child.stderr.on("data", (chunk) => err.push(chunk));
    const ended = new Promise<{ code: number | null; bytes: Buffer; stdout: string; stderr: string }>((resolve) => {
      child.on("close", (code) => {
        const bytes = Buffer.concat(out);
        resolve({ code, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() });
      });
    });
    /** Sends the signal once `due` holds, and fails if the command ends before that. */
    async function stopWhen(due, signal: NodeJS.Signals = "SIGKILL") {
      while (!due()) {
        if (child.exitCode !== null) throw new Error(`It ended before it could be stopped.\n${(await ended).stderr}`);
        await sleep(3);
      }
      child.kill(signal);
      return ended;
    }
    return Object.assign(ended, { child, stopWhen });
  }

  return {
    folder,
    path,
    run,
    read: (name) => readFileSync(path(name)),
    write: (name, content) => writeFileSync(path(name), content),
    table: (name) => csv(readFileSync(path(name))),
    /** The rows that the command prints. Fails unless it ends with `code`. */
    async rows(args, { code = 0, ...options } = {}) {
      const result = await run(args, options);
      if (result.code !== code) throw new Error(`Exit code ${result.code}, not ${code}.\n${result.stderr}`);
      return csv(result.stdout);
    },
  };
}
