// One incompressible 2 GB file from a loopback server. BENCH_CAPTURE_MB sets another size.
import assert from "node:assert/strict";
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { servers } from "../capture/servers.js";
import { BIN, guarded, measure, race } from "../measure.js";

const MEGABYTES = Number(process.env.BENCH_CAPTURE_MB ?? 2000);

export default async function capture(folder) {
  const services = await servers(MEGABYTES);
  const source = `${services.url}/table.zip`;
  const keys = { IA_S3_ACCESS_KEY: "benchaccess", IA_S3_SECRET_KEY: "benchsecret", MORIE_ARCHIVE_KEY: "benchkey" };
  const env = guarded(folder, { ...keys, BACKTRAWL_IA_S3_URL: services.url, MORIE_ARCHIVE_URL: services.url });
  const options = { cwd: folder, env };

  async function ours(...flags) {
    const run = await measure(
      [process.execPath, BIN, "capture", source, "-d", "out", "--tsa", "none", ...flags],
      options,
    );
    const { files } = JSON.parse(readFileSync(join(folder, "out/manifest.json")));
    assert.equal(files[0].sha256, services.sha256);
    await measure([process.execPath, BIN, "verify", "out", "--digests-only"], options);
    rmSync(join(folder, "out"), { recursive: true });
    return { ...run, files };
  }

  async function curl() {
    const line = `curl -sSf --noproxy '*' ${source} | tee table.zip | sha256sum > digest`;
    const run = await measure(["bash", "-o", "pipefail", "-c", line], options);
    assert.equal(readFileSync(join(folder, "digest"), "utf8").slice(0, 64), services.sha256);
    assert.equal(statSync(join(folder, "table.zip")).size, MEGABYTES * 1e6);
    rmSync(join(folder, "table.zip"));
    return run;
  }

  try {
    const { plain, peer } = await race({ plain: () => ours("--no-warc"), peer: curl });
    const full = await ours("--item", "bench", "--upload", "rmorie", "--reason", "To weigh a large capture and upload");
    assert.equal(full.files.length, 2);
    for (const { file, sha256 } of full.files) assert.equal(services.received.get(`/bench/${file}`), sha256);
    assert.equal(services.blobsDigest(), services.sha256);
    return [
      { what: `capture --no-warc of ${MEGABYTES} MB`, value: plain.seconds, unit: "s" },
      { what: "curl | tee | sha256sum", value: peer.seconds, unit: "s" },
      { what: "capture's time over curl's", value: plain.seconds / peer.seconds, unit: "×", most: 1.5 },
      { what: "capture's CPU time over curl's", value: plain.cpu / peer.cpu, unit: "×" },
      { what: "capture with a WARC, to an item and to rmorie", value: full.seconds, unit: "s" },
      { what: "its peak memory", value: full.megabytes, unit: "MB", most: 200 },
    ];
  } finally {
    services.close();
  }
}
