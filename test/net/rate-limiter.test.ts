import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test, vi } from "vitest";
import { sharedLimiter } from "../../dist/net/rate-limiter.js";
import { times } from "../support/lists.js";
import { stopClock } from "../support/time.js";

const ledgerFile = () => join(process.env.BACKTRAWL_CACHE, "pace.sqlite");

/** Runs `body` with a `limiter` in a process of its own. */
function elsewhere(body) {
  const module = JSON.stringify(new URL("../../dist/net/rate-limiter.js", import.meta.url));
  const source = `const limiter = (await import(${module})).sharedLimiter(); ${body}`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", source], { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  return child;
}

/** When the turns came, in milliseconds from now, as fake time runs. */
async function turnTimes(count, key, rate) {
  const start = performance.now();
  const moments = [];
  const turns = times(count, () => sharedLimiter().turn(key, rate));
  for (const turn of turns) turn.then(() => moments.push(performance.now() - start));
  while (moments.length < count) await vi.advanceTimersToNextTimerAsync();
  return moments;
}

test.each([24, 480])("no minute holds more than %i turns, and hardly any go unused", async (rate) => {
  stopClock();
  const moments = await turnTimes(rate + 20, "host lane", rate);
  const spans = moments.slice(rate).map((moment, n) => moment - moments[n]);
  expect(Math.min(...spans)).toBeGreaterThan(61_000);
  expect(Math.max(...spans)).toBeLessThan(60_000 / 0.95);
});

test("lanes and hosts don't wait for each other, and an idle spell saves up no burst", async () => {
  stopClock();
  for (const key of ["a index", "a memento", "b index"]) expect(await turnTimes(1, key, 1)).toEqual([0]);
  await vi.advanceTimersByTimeAsync(600_000);
  expect((await turnTimes(2, "a index", 1))[1]).toBeGreaterThan(60_000);
});

test.each([-86_400_000, 86_400_000])(
  "a clock jump of %i ms neither stalls a lane nor cuts a pause short",
  async (jump) => {
    stopClock();
    await turnTimes(1, "host lane", 60);
    await sharedLimiter().pause("host", 5000);
    vi.setSystemTime(Date.now() + jump);
    const [moment] = await turnTimes(1, "host lane", 60);
    expect(moment).toBeGreaterThanOrEqual(5000);
    expect(moment).toBeLessThan(11_000);
  },
);

test("processes share one rate", async () => {
  const body = `await Promise.all(Array.from({ length: 10 }, () =>
    limiter.turn("host lane", 1200).then(() => console.log(Date.now()))));`;
  const outputs = await Promise.all(times(3, () => elsewhere(body).stdout.toArray()));
  const moments = outputs.flat().join("").trim().split("\n").map(Number);
  expect(moments).toHaveLength(30);
  expect(Math.max(...moments) - Math.min(...moments)).toBeGreaterThan(27 * 50);
});

test("another process's pause holds back requests that already wait, and those with no limit", async () => {
  const other = elsewhere(`console.log("ready"); for await (const _ of process.stdin);
    console.log(Date.now()); await limiter.pause("host index", 2000);`);
  await once(other.stdout, "data");
  stopClock();
  await sharedLimiter().turn("host memento", 40);
  const moments = [];
  const note = () => moments.push(Date.now());
  sharedLimiter().turn("host memento", 40).then(note);
  other.stdin.end();
  const paused = Number((await other.stdout.toArray()).join(""));
  // A process looks for the pauses of others only so often.
  vi.setSystemTime(paused);
  await vi.advanceTimersByTimeAsync(60);
  sharedLimiter().turn("host live", Infinity).then(note);
  while (moments.length < 2) await vi.advanceTimersToNextTimerAsync();
  expect(Math.min(...moments) - paused).toBeGreaterThanOrEqual(1995);
});

test("a killed process leaves no lock, no reserved turns and not its slow rate", async () => {
  const other = elsewhere(`for (let n = 0; n < 1000; n++) limiter.turn("host lane", 0.1);
    for (let n = 0; ; n++) { await limiter.turn("host busy", 1e9); if (n === 20) console.log("busy"); }`);
  await once(other.stdout, "data");
  other.kill("SIGKILL");
  await once(other, "exit");
  await expect(sharedLimiter().turn("host lane", 600, AbortSignal.timeout(20_000))).resolves.toBeUndefined();
});

test("an aborted request leaves the line", async () => {
  const controller = new AbortController();
  await sharedLimiter().turn("host lane", 1);
  const waiting = times(2, () => sharedLimiter().turn("host lane", 1, controller.signal).catch(String));
  controller.abort("enough");
  expect(await Promise.all(waiting)).toEqual(["enough", "enough"]);
  await sharedLimiter().turn("host lane", 6000);
});

test("with no limit, nothing is written", async () => {
  await sharedLimiter().turn("host lane", Infinity);
  expect(existsSync(ledgerFile())).toBe(false);
});

test("a damaged or deleted file is made anew", async () => {
  writeFileSync(ledgerFile(), "not a database".repeat(100));
  await sharedLimiter().turn("host lane", 6000);
  rmSync(process.env.BACKTRAWL_CACHE, { recursive: true });
  await sharedLimiter().turn("host lane", 6000);
  expect(existsSync(ledgerFile())).toBe(true);
});

test("a newer release's file is refused", async () => {
  new Database(ledgerFile()).exec("PRAGMA user_version = 2");
  await expect(sharedLimiter().turn("host lane", 60)).rejects.toThrow(/newer backtrawl/);
});

test("a cache folder that can't be written is named when there is a rate to share, and stops nothing else", async () => {
  writeFileSync(ledgerFile(), "");
  process.env.BACKTRAWL_CACHE = join(ledgerFile(), "under a file");
  await expect(sharedLimiter().turn("host lane", 60)).rejects.toThrow(/Set BACKTRAWL_CACHE/);
  const start = performance.now();
  await sharedLimiter().pause("host", 100);
  await sharedLimiter().turn("host lane", Infinity);
  expect(performance.now() - start).toBeGreaterThanOrEqual(100);
});
