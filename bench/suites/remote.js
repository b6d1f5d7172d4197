// `links` on a WARC file behind nginx, with and without 50 ms of latency, beside the same file on the disk.
// BENCH_HTML_MB shrinks the file.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createReadStream, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { writeHarvest } from "../links/harvest.js";
import { BIN, guarded, measure, onSite, race } from "../measure.js";
import { withNginx } from "../remote/nginx.js";

const HTML_BYTES = Number(process.env.BENCH_HTML_MB ?? 1000) * 1e6;
const DELAY = fileURLToPath(new URL("../remote/delay.js", import.meta.url));
const FILE = "harvest.warc.gz";

/** A digest of the table, as it would be if its rows had been read from the disk. */
async function digestOf(path, input) {
  const hash = createHash("sha256");
  for await (const line of createInterface({ input: createReadStream(path) })) hash.update(line.replace(input, FILE));
  return hash.digest("hex");
}

export default async function remote(folder) {
  writeHarvest(join(folder, FILE), HTML_BYTES);
  const { size } = statSync(join(folder, FILE));

  async function figuresFor(threads, inputs, bytesSent) {
    const run = (name) => () => {
      rmSync(join(folder, `${name}.csv`), { force: true });
      const command = [process.execPath, BIN, "links", inputs[name], "--threads", String(threads), "-o", `${name}.csv`];
      return measure(command, { cwd: folder, env: guarded(folder) });
    };
    const [before, rounds] = [bytesSent(), 3];
    const { disk, near, far } = await race({ disk: run("disk"), near: run("near"), far: run("far") }, rounds);
    const fetched = (bytesSent() - before) / (2 * rounds * size);
    const digests = await Promise.all(
      Object.entries(inputs).map(([name, input]) => digestOf(join(folder, `${name}.csv`), input)),
    );
    assert.equal(new Set(digests).size, 1, "The rows from the server are not those from the disk.");
    const label = threads === 1 ? "one thread" : "two threads";
    const timed = (where, { seconds, cpu }) => [
      { what: `${label}, ${where}`, value: seconds, unit: "s" },
      { what: "  CPU", value: cpu, unit: "s" },
    ];
    return [
      ...timed("from the disk", disk),
      ...timed("from nginx", near),
      ...timed("from nginx with 50 ms of latency", far),
      { what: `${label}, nginx against the disk`, value: disk.seconds / near.seconds, unit: "×", least: 0.8 },
      { what: `${label}, with latency against the disk`, value: disk.seconds / far.seconds, unit: "×", least: 0.6 },
      { what: `${label}, bytes fetched over the file's size`, value: fetched, unit: "×", most: 1.05 },
      { what: `${label}, peak memory from the disk`, value: disk.megabytes, unit: "MB" },
      {
        what: `${label}, peak memory from nginx`,
        value: Math.max(near.megabytes, far.megabytes),
        unit: "MB",
        most: 500,
      },
    ];
  }

  return withNginx(folder, (near, bytesSent) =>
    onSite([DELAY, new URL(near).port, "50"], async (far) => {
      const inputs = { disk: FILE, near: `${near}/${FILE}`, far: `${far}/${FILE}` };
      return [
        { what: "the file", value: size / 1e6, unit: "MB" },
        ...(await figuresFor(1, inputs, bytesSent)),
        ...(await figuresFor(2, inputs, bytesSent)),
      ];
    }),
  );
}
