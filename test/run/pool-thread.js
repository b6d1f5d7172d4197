// A thread's module for the pool's tests.
import { createRequire } from "node:module";
import { threadId } from "node:worker_threads";

const MB = 1024 * 1024;

async function* stream(count, timePage) {
  for (let n = 0; n < count; n++) yield { value: await timePage([n, 0], async () => n), bytes: 4 * MB };
}

async function* where() {
  yield { value: threadId, bytes: 0 };
}

async function one(input, setup) {
  if (input === "setup") return [setup, process.env.POOL_TEST];
  if (input === "preloaded") return Object.keys(createRequire(import.meta.url).cache);
  if (input === "hang") for (;;);
  if (input === "exit") process.exit(0);
  if (input === "throw") throw new RangeError("Out of range.");
  if (input === "crash") await new Promise(() => setImmediate(() => JSON.parse("crash")));
  return input === "thread" ? threadId : input;
}

export const openThread = (setup) => (input, timePage) =>
  input.where ? where() : input.count ? stream(input.count, timePage) : one(input, setup);
