// What all benchmarks share: whole processes, timed and weighed from outside.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const BIN = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const GUARD = fileURLToPath(new URL("../test/support/guard.cjs", import.meta.url));

/** The environment for a process that may reach loopback only, with its cache in `folder`. */
export const guarded = (folder, more = {}) => ({
  ...process.env,
  NODE_OPTIONS: `--require "${GUARD}"`,
  BACKTRAWL_CACHE: join(folder, "cache"),
  ...more,
});

/** The megabytes that a process and all below it hold, with each shared page divided among its holders (Linux's PSS). */
function treeMemory(pid) {
  try {
    const tasks = readdirSync(`/proc/${pid}/task`);
    const children = tasks.flatMap(
      (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
    );
    const own = /^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0;
    return children.reduce((sum, child) => sum + treeMemory(child), (own * 1024) / 1e6);
  } catch (error) {
    // It has ended meanwhile.
    if (error.code === "ENOENT" || error.code === "ESRCH") return 0;
    throw error;
  }
}

/**
 * Runs a command under GNU time: its seconds by the clock and of CPU, and its peak memory in MB. With `wholeTree`, that
 * is the memory of all its processes together, which is looked at every second.
 */
export async function measure([command, ...args], settings = {}) {
  const { stdout = "ignore", wholeTree = false, exitCodes = [0], ...options } = settings;
  const started = performance.now();
  const child = spawn("time", ["-f", "\n%M %U %S", command, ...args], {
    stdio: ["ignore", stdout, "pipe"],
    ...options,
  });
  let peak = 0;
  const watch = wholeTree && setInterval(() => (peak = Math.max(peak, treeMemory(child.pid))), 1000);
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "close")]).finally(() =>
    clearInterval(watch),
  );
  const seconds = (performance.now() - started) / 1000;
  if (!exitCodes.includes(code))
    throw new Error(`${command} ${args.join(" ")} ended with ${code}:\n${stderr.slice(-2000)}`);
  const [kilobytes, user, system] = stderr.trim().split("\n").at(-1).split(" ").map(Number);
  return { seconds, cpu: user + system, megabytes: wholeTree ? peak : (kilobytes * 1024) / 1e6, stderr };
}

/** Runs the contenders in turn, `rounds` times over, so that all meet the same machine. Gives each one's median run. */
export async function race(contenders, rounds = 3) {
  const runs = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) runs[name].push(await run(round));
  }
  const median = (list) => list.sort((a, b) => a.seconds - b.seconds)[Math.floor(list.length / 2)];
  return Object.fromEntries(Object.entries(runs).map(([name, list]) => [name, median(list)]));
}

/** Runs a script that serves a site and prints its address, for as long as `work` takes with that address. */
export async function onSite(script, work) {
  const server = spawn(process.execPath, script, { stdio: ["ignore", "pipe", "inherit"] });
  try {
    return await work(String(await once(server.stdout, "data")).trim());
  } finally {
    server.kill();
  }
}

/** The 258 real pages of the package htmlparser-benchmark. */
export function realPages() {
  const folder = join(dirname(createRequire(import.meta.url).resolve("htmlparser-benchmark/package.json")), "files");
  return readdirSync(folder)
    .sort()
    .map((name) => readFileSync(join(folder, name)));
}
