// node stand-ins.js ADDRESS THREADS [MB/S]: a worker whose threads do no work, so that two cores can stand for a hundred.
// They answer at once, or take as long as a thread of that speed would. Every range gets the parts of the first that was
// asked for, which is really read. Their blocks have the real sizes but hold only zeros, and are never copied.
import { readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { deserialize } from "node:v8";
import { crc32 } from "node:zlib";
import { Worker } from "bullmq";
import { unitsTask } from "../../dist/cluster/units.js";
import { jobPath, resultPath, writeItems } from "../../dist/run/queue/job-files.js";
import { announceWorker } from "../../dist/run/queue/presence.js";
import { redisLimiter } from "../../dist/run/queue/rate-limiter.js";
import { connect, QUEUE } from "../../dist/run/queue/redis.js";

const [address, threads, speed = Infinity] = process.argv.slice(2).map((word, at) => (at > 0 ? Number(word) : word));
const { signal } = new AbortController();
/** What a thread is taken to copy into the output, in MB/s. */
const COPYING = 500;
/** Reading a result file beyond its end gives zeros. */
const BEYOND = 2 ** 40;

async function record(batch, run) {
  const parts = [];
  const task = unitsTask(new URL(batch.task.module));
  const first = { ...batch.units[0], from: { offset: 0, skip: 0 }, seek: false, end: 4 * 2 ** 20 };
  for await (const part of task.work({ ...batch, units: [first] }, { run, signal, limiter: redisLimiter(redis) })) {
    const { bytes, rows, meta } = part.block;
    const block = { rows, meta, size: bytes.length, crc: crc32(Buffer.alloc(bytes.length)), path: "" };
    parts.push({ ...part, block });
  }
  return parts;
}

function* replay(parts, units) {
  let offset = BEYOND;
  for (const { from, end, volume } of units) {
    for (const [at, part] of parts.entries()) {
      const last = at === parts.length - 1;
      const next = { offset: last ? (end ?? volume.size) : from.offset + at + 1, skip: 0 };
      const span = { from: { offset: from.offset + at, skip: 0 }, next, last };
      yield { ...part, span, block: { ...part.block, offset: offset++ } };
    }
  }
}

let recorded;
async function answer({ data: ticket }) {
  const { name, data, run } = deserialize(readFileSync(jobPath(ticket)));
  let items = [];
  if (name.task === "placing") {
    for (const path of data.spent) rmSync(path, { force: true });
    if (speed < Infinity) await sleep((data.to - data.from) / COPYING / 1000);
  } else {
    recorded ??= record(data, run);
    const bytes = data.units.reduce((sum, { from, end, volume }) => sum + (end ?? volume.size) - from.offset, 0);
    if (speed < Infinity) await sleep(bytes / speed / 1000);
    items = replay(await recorded, data.units);
  }
  await writeItems(resultPath(ticket), items, signal);
  return { state: "done" };
}

const redis = await connect(address);
new Worker(QUEUE.name, answer, { connection: redis, prefix: QUEUE.prefix, concurrency: threads });
await announceWorker(redis.duplicate(), threads);
console.log("ready");
