// Two one-thread workers against a local run with two threads, and how many threads one coordinator can feed.
// It needs about 20 GB of disk. BENCH_COPIES shrinks the input.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, mkdirSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { BIN, guarded, measure, race, realPages } from "../measure.js";

/** How often a file for `links` holds the pages, which makes it 500 MB. */
const COPIES = Number(process.env.BENCH_COPIES ?? 92);
/** The coordinator's cost is what the long run takes more than the short one, which leaves out starting and compiling. */
const FILES = { short: 2, long: 10, tiny: COPIES * 40, forStandIns: COPIES * 2 };
const STAND_INS = fileURLToPath(new URL("../queue/stand-ins.js", import.meta.url));
const THREADS_TO_FEED = 100;

function member(body, n) {
  const block = Buffer.concat([Buffer.from("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"), body]);
  const head =
    `WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: https://site${n}.example/\r\nWARC-Date: 2020-10-01T00:00:00Z\r\n` +
    `Content-Type: application/http; msgtype=response\r\nContent-Length: ${block.length}\r\n\r\n`;
  return gzipSync(Buffer.concat([Buffer.from(head), block, Buffer.from("\r\n\r\n")]));
}

/** So many files of these bytes, made up to `size` with a hole. They are no links, since a run reads a file once. */
function copies(folder, name, bytes, count, size = bytes.length) {
  mkdirSync(join(folder, name));
  const files = Array.from({ length: count }, (_, n) => join(name, `${n}.warc.gz`));
  for (const file of files) {
    writeFileSync(join(folder, file), bytes);
    truncateSync(join(folder, file), size);
  }
  return { name, files, size };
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
  const repeated = (times) => Buffer.concat(Array(Math.ceil(times)).fill(pages));
  const worker = [process.execPath, BIN, "worker", "--queue", address, "--threads", "1"];
  function run(args, output) {
    // Otherwise the time to free the last output would count.
    rmSync(join(folder, output), { force: true });
    return measure([process.execPath, BIN, ...args, "-q", "-o", output], options);
  }
  // Fresh workers for every run, so that they are no warmer than the local threads.
  const queued = (args, output, workers = [worker, worker]) =>
    whileRunning(workers, options, () => run([...args, "--queue", address], output));

  /** Gives the figures, and one thread's speed in MB/s. Only plain CSV has targets. */
  async function compare(command, { files, size }, format) {
    const short = [...command, ...files.slice(0, FILES.short)];
    const outputs = ["local", "queued"].map((name) => `${name}.${format}`);
    const isPlain = format === "csv";
    const { local, remote } = await race(
      { local: () => run([...short, "--threads", "2"], outputs[0]), remote: () => queued(short, outputs[1]) },
      isPlain ? 3 : 1,
    );
    const [expected, found] = await Promise.all(outputs.map((own) => digestOf(join(folder, own))));
    const written = statSync(join(folder, outputs[0])).size;
    if (expected !== found || written < 1000) throw new Error(`${command[0]}: the outputs differ, or are empty.`);
    const long = await queued([...command, ...files], outputs[1]);
    for (const output of outputs) rmSync(join(folder, output));

    const [megabytes, more] = [FILES.short, FILES.long - FILES.short].map((count) => (count * size) / 1e6);
    const cost = (long.cpu - remote.cpu) / (more / 1000);
    if (cost <= 0) throw new Error(`${command[0]}: the input is too small to tell the coordinator's cost.`);
    // The faster of the two, so that workers which wait for a slow disk don't flatter the coordinator.
    const speed = Math.max(megabytes / local.seconds, more / (long.seconds - remote.seconds)) / 2;
    const target = (least) => (isPlain ? { least } : {});
    const figures = [
      { what: "local, two threads", value: megabytes / local.seconds, unit: "MB/s" },
      { what: "two one-thread workers", value: megabytes / remote.seconds, unit: "MB/s" },
      { what: "workers' speed over local", value: local.seconds / remote.seconds, unit: "×", ...target(0.85) },
      { what: "one thread in a long run", value: speed, unit: "MB/s" },
      { what: "coordinator's CPU per GB read", value: cost, unit: "s", digits: 3 },
      { what: "threads that one coordinator feeds", value: 1000 / (cost * speed), ...target(THREADS_TO_FEED) },
      { what: "bytes of output per byte of input", value: written / 1e6 / megabytes },
    ];
    return { speed, figures: figures.map((one) => ({ ...one, what: `${command[0]} to ${format}: ${one.what}` })) };
  }

  /** By the clock and from start to end, so that all of the coordinator's waiting counts. */
  async function withStandIns(speed) {
    const { name, files, size } = copies(folder, "hollow", pages, FILES.forStandIns, 1e9);
    async function fed(what, ...args) {
      const { seconds } = await queued(["links", name], "hollow.csv", [
        [process.execPath, STAND_INS, address, ...args],
      ]);
      return { what, value: (files.length * size) / 1e6 / seconds / speed, unit: "threads", least: THREADS_TO_FEED };
    }
    return [
      await fed("links: fed to 100 stand-ins that answer at once, as much as for", "100"),
      await fed("links: fed to 200 stand-ins of a thread's speed, as much as for", "200", String(speed)),
    ];
  }

  const redis = ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""];
  return whileRunning([redis], options, async () => {
    const tiny = copies(folder, "tiny", member(Buffer.from("<a href=/a>a</a>"), 0), FILES.tiny);
    const { one, many } = await race({
      one: () => queued(["links", tiny.files[0]], "tiny.csv"),
      many: () => queued(["links", tiny.name], "tiny.csv"),
    });
    const large = copies(folder, "large", repeated(COPIES), FILES.long);
    const small = copies(folder, "small", repeated(COPIES / 4), FILES.long);
    const links = await compare(["links"], large, "csv");
    const scrape = ["scrape", "-f", "title=title", "-f", "text=p"];
    return [
      { what: "coordinator's CPU per tiny file", value: ((many.cpu - one.cpu) / FILES.tiny) * 1000, unit: "ms" },
      ...links.figures,
      ...(await withStandIns(links.speed)),
      ...(await compare(["links"], large, "parquet")).figures,
      ...(await compare(["links"], large, "csv.gz")).figures,
      ...(await compare(scrape, small, "csv")).figures,
      ...(await compare(scrape, small, "parquet")).figures,
    ];
  });
}
