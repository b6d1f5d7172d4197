import { threadId } from "node:worker_threads";
import { expect, onTestFinished, test } from "vitest";
import { PageLostError, Pool } from "../../dist/run/pool.js";
import { GUARD } from "../support/environment.js";
import { all, times } from "../support/lists.js";
import { turns } from "../support/time.js";

const SMALL = { bytes: 1 };
const LARGE = { bytes: Infinity };

function poolOf(options = {}) {
  const pool = new Pool({ module: new URL("pool-thread.js", import.meta.url).href, threads: 1, ...options });
  onTestFinished(() => pool.close());
  return pool;
}

test.each([
  ["hang", /longer than the limit of 1 s/],
  ["crash", /can't be parsed/],
  ["exit", /thread ended/],
])("a task that makes its thread %s fails alone", async (trouble, message) => {
  const pool = poolOf({ seconds: 1 });
  for (const input of ["warm", "quick"]) await pool.run(input, SMALL);
  const results = await Promise.all(["a", trouble, "b"].map((input) => pool.run(input, SMALL).catch((error) => error)));
  expect(results).toEqual(["a", expect.any(PageLostError), "b"]);
  expect(results[1].message).toMatch(message);
});

test("a task's own error reaches its caller, and costs no thread", async () => {
  const pool = poolOf();
  const thread = await pool.run("thread", SMALL);
  await expect(pool.run("throw", SMALL)).rejects.toThrow("Out of range.");
  expect(await pool.run("thread", SMALL)).toBe(thread);
});

test("tasks get as many threads as are allowed, and no more", async () => {
  const pool = poolOf({ threads: 2 });
  expect(new Set(await Promise.all(times(6, () => pool.run("thread", LARGE)))).size).toBe(2);
});

test("small tasks get another thread while one is stuck", async () => {
  const pool = poolOf({ threads: 2 });
  pool.run("hang", SMALL).catch(() => {});
  expect(await pool.run("next", SMALL)).toBe("next");
});

test("a stream that nobody reads leaves its thread to others, and goes on when it is read", async () => {
  const pool = poolOf();
  const [unread, dropped] = [pool.stream({ count: 30 }, LARGE), pool.stream({ count: 1e9 }, LARGE)];
  expect(await pool.run("next", SMALL)).toBe("next");
  await dropped.return();
  expect(await all(unread)).toEqual(times(30));
  expect(await all(dropped)).toEqual([]);
});

test("a task that is given up frees its thread", async () => {
  const pool = poolOf();
  await expect(pool.run("hang", { ...LARGE, signal: AbortSignal.timeout(50) })).rejects.toThrow(/timeout/);
  expect(await pool.run("next", SMALL)).toBe("next");
});

test("the pool's signal ends every task, with its reason", async () => {
  const stop = new AbortController();
  const pool = poolOf({ signal: stop.signal });
  const tasks = [pool.run("hang", SMALL), pool.run("waits", SMALL), all(pool.stream({ count: 3 }, LARGE))];
  stop.abort("enough");
  expect(await Promise.all(tasks.map((task) => task.catch((reason) => reason)))).toEqual(times(3, () => "enough"));
});

test("a thread that can't start is no page's failure", async () => {
  const error = await poolOf({ module: "file:///no/such/module.js" })
    .run("a", SMALL)
    .catch((thrown) => thrown);
  expect(error).not.toBeInstanceOf(PageLostError);
  expect(error.message).toMatch(/no\/such\/module/);
});

test("the caller does a task that needs no time limit itself when it is due, and threads take those further ahead", async () => {
  const pool = poolOf({ threads: 2 });
  const streams = times(4, () => pool.stream({ where: true }, { bytes: 4_000_000, mayRunHere: true }));
  const [first, second] = [await all(streams[0]), await all(streams[1])];
  expect(first).toEqual([threadId]);
  expect(second).toEqual([expect.any(Number)]);
  expect(second).not.toEqual(first);
});

test("the next pool takes over an idle thread, with its own setup and today's environment", async () => {
  const first = poolOf({ setup: "first" });
  const thread = await first.run("thread", SMALL);
  await first.close();
  process.env.POOL_TEST = "set since";
  const second = poolOf({ setup: "second" });
  expect(await Promise.all(["thread", "setup"].map((input) => second.run(input, SMALL)))).toEqual([
    thread,
    ["second", "set since"],
  ]);
});

test.each([
  ["is at work", (pool) => void pool.run("hang", SMALL).catch(() => {})],
  ["has files open", (pool) => all(pool.stream({ count: 1 }, { ...SMALL, leavesFilesOpen: true }))],
  ["has ended", (pool) => pool.run("exit", SMALL).catch(() => {})],
])("a thread that %s goes to no other pool", async (_, use) => {
  const first = poolOf();
  const thread = await first.run("thread", SMALL);
  await use(first);
  await first.close();
  expect(await poolOf().run("thread", SMALL)).not.toBe(thread);
});

test("a module that is failing to open as its pool closes costs the next pool nothing", async () => {
  const first = poolOf();
  await first.run("warm", SMALL);
  await first.close();
  const failing = poolOf({ module: "file:///no/such/module.js" });
  failing.warmUp();
  await failing.close();
  expect(await poolOf().run("next", SMALL)).toBe("next");
});

test("the late answer to one pool's last call-off ends no task of the next", async () => {
  for (const input of times(200, String)) {
    const first = poolOf();
    const stream = first.stream({ count: 1 }, SMALL);
    await stream.next();
    await stream.return();
    // The thread says that it is done when the stream ends, and again when it hears of the call-off.
    await turns(Number(input) % 3);
    await first.close();
    const second = poolOf();
    expect(await second.run(input, SMALL)).toBe(input);
    await second.close();
  }
});

test("a thread has the guard that keeps tests on loopback", async () => {
  expect(await poolOf().run("preloaded", SMALL)).toContain(GUARD);
});
