// What waybackFetch costs where nothing fails. BENCH_REQUESTS shrinks it.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { guarded, race } from "../measure.js";

const REQUESTS = Number(process.env.BENCH_REQUESTS ?? 10_000);
const script = (name) => fileURLToPath(new URL(`../fetch/${name}.js`, import.meta.url));

export default async function fetchSuite(folder) {
  const server = spawn(process.execPath, [script("site")], { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const [ports] = await once(server.stdout, "data");
    const [site, archive] = `${ports}`.match(/\d+/g).map((port) => `http://127.0.0.1:${port}`);
    const env = guarded(folder, { BACKTRAWL_ARCHIVE: `${archive}/web`, NO_PROXY: "127.0.0.1", no_proxy: "127.0.0.1" });
    const figures = [];
    for (const width of [1, 16]) {
      const run = (name) => async () => {
        const args = [script("client"), name, site, REQUESTS, width];
        return JSON.parse((await promisify(execFile)(process.execPath, args, { env })).stdout);
      };
      const { plain, ours } = await race({ plain: run("fetch"), ours: run("waybackFetch") });
      figures.push(
        { what: `fetch, ${width} at a time`, value: REQUESTS / plain.seconds, unit: "requests/s" },
        { what: `waybackFetch, ${width} at a time`, value: REQUESTS / ours.seconds, unit: "requests/s" },
        { what: "  as a share of fetch's", value: plain.seconds / ours.seconds, least: 0.8 },
        { what: "  the same by CPU time", value: plain.cpu / ours.cpu },
      );
    }
    const asked = Number(await (await fetch(`${site}/asked`)).text());
    return [...figures, { what: "requests that reached the archive", value: asked, most: 0 }];
  } finally {
    server.kill();
  }
}
