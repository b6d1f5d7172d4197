// Two one-thread workers against a local run with two threads, and what a job costs the coordinator.
// BENCH_COPIES shrinks the input.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, linkSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { gzipSync } from "node:zlib";
import { BIN, guarded, measure, race, realPages } from "../measure.js";

const COPIES = Number(process.env.BENCH_COPIES ?? 40);
const TINY_FILES = COPIES * 100;

function member(body, n) {
  const block = Buffer.concat([Buffer.from("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"), body]);
  const head =
    `WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: https://site${n}.example/\r\nWARC-Date: 2020-10-01T00:00:00Z\r\n` +
    `Content-Type: application/http; msgtype=response\r\nContent-Length: ${block.length}\r\n\r\n`;
  return gzipSync(Buffer.concat([Buffer.from(head), block, Buffer.from("\r\n\r\n")]));
}

/** A folder of so many names for one file. */
function copies(folder, name, bytes, count) {
  mkdirSync(join(folder, name));
  const path = (n) => join(folder, name, `${n}.warc.gz`);
  writeFileSync(path(0), bytes);
  for (let n = 1; n < count; n++) linkSync(path(0), path(n));
  return { name, bytes: bytes.length * count };
}

async function whileRunning(commands, options, work) {
  const children = commands.map(([command, ...args]) => spawn(command, args, options));
  const ready = (child) =>
    new Promise((resolve, reject) => {
      child.on("error", reject).on("exit", () => reject(new Error(`${child.spawnargs.join(" ")} ended.`)));
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => /ready/i.test(text) && resolve());
    });
  try {
    await Promise.all(children.map(ready));
    return await work();
  } finally {
    await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
  }
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

async function digestOf(path) {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}

export default async function queue(folder) {
  const options = { cwd: folder, env: guarded(folder) };
  const port = await freePort();
  const address = `redis://127.0.0.1:${port}`;
  const pages = Buffer.concat(realPages().map(member));
  const file = Buffer.concat([pages, pages, pages]);
  const worker = [process.execPath, BIN, "worker", "--queue", address, "--threads", "1"];
  const run = (args, output) => measure([process.execPath, BIN, ...args, "-q", "--force", "-o", output], options);
  // Fresh workers for every run, so that they are no warmer than the local threads.
  const queued = (args, output) =>
    whileRunning([worker, worker], options, () => run([...args, "--queue", address], output));

  async function compare(command, { name, bytes }, idle) {
    const { local, remote } = await race({
      local: () => run([...command, name, "--threads", "2"], "local.csv"),
      remote: () => queued([...command, name], "queued.csv"),
    });
    const [expected, found] = await Promise.all(["local.csv", "queued.csv"].map((own) => digestOf(join(folder, own))));
    const written = statSync(join(folder, "local.csv")).size;
    if (expected !== found || written < 1000) throw new Error(`${command[0]}: the outputs differ, or are empty.`);
    const what = (text) => `${command[0]}: ${text}`;
    return [
      { what: what("local, two threads"), value: bytes / 1e6 / local.seconds, unit: "MB/s" },
      { what: what("two one-thread workers"), value: bytes / 1e6 / remote.seconds, unit: "MB/s" },
      { what: what("workers' speed over local"), value: local.seconds / remote.seconds, unit: "×", least: 0.85 },
      { what: what("coordinator's CPU per GB read"), value: (remote.cpu - idle) / (bytes / 1e9), unit: "s" },
      { what: what("bytes of output per byte of input"), value: written / bytes },
    ];
  }

  const redis = ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""];
  return whileRunning([redis], options, async () => {
    const tiny = member(Buffer.from("<a href=/a>a</a>"), 0);
    const { one, many } = await race({
      one: (round) => queued(["links", copies(folder, `one${round}`, tiny, 1).name], "tiny.csv"),
      many: (round) => queued(["links", copies(folder, `many${round}`, tiny, TINY_FILES).name], "tiny.csv"),
    });
    const perJob = ((many.cpu - one.cpu) / (TINY_FILES / 4)) * 1000;
    const scrape = ["scrape", "-f", "title=title", "-f", "text=p", "--keep-going"];
    return [
      { what: "coordinator's CPU per job of four tiny files", value: perJob, unit: "ms" },
      ...(await compare(["links"], copies(folder, "large", file, COPIES * 3), one.cpu)),
      ...(await compare(scrape, copies(folder, "small", file, Math.ceil(COPIES / 4)), one.cpu)),
    ];
  });
}
