// What waybackFetch costs where nothing fails. BENCH_REQUESTS shrinks it.
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { guarded } from "../measure.js";

const TURN = 250;
const TURNS = Math.ceil(Number(process.env.BENCH_REQUESTS ?? 10_000) / TURN);
const script = (name) => fileURLToPath(new URL(`../fetch/${name}.js`, import.meta.url));

function turn(client, requests, width) {
  return new Promise((resolve, reject) => {
    const died = (code) => reject(new Error(`A client ended with ${code}.`));
    client.once("exit", died).once("message", (times) => {
      client.off("exit", died);
      resolve(times);
    });
    client.send({ requests, width });
  });
}

/** The clients take short turns, so that both meet the same machine. Gives each one's total. */
async function alternate(clients, width) {
  for (const client of clients) await turn(client, (TURN * TURNS) / 2, width);
  const totals = clients.map(() => ({ seconds: 0, cpu: 0 }));
  for (let count = 0; count < TURNS; count++) {
    for (const [index, client] of clients.entries()) {
      const { seconds, cpu } = await turn(client, TURN, width);
      totals[index].seconds += seconds;
      totals[index].cpu += cpu;
    }
  }
  return totals;
}

export default async function fetchSuite(folder) {
  const server = spawn(process.execPath, [script("site")], { stdio: ["ignore", "pipe", "inherit"] });
  const clients = [];
  try {
    const [ports] = await once(server.stdout, "data");
    const [site, archive] = `${ports}`.match(/\d+/g).map((port) => `http://127.0.0.1:${port}`);
    const env = guarded(folder, { BACKTRAWL_ARCHIVE: `${archive}/web`, NO_PROXY: "127.0.0.1", no_proxy: "127.0.0.1" });
    for (const name of ["fetch", "waybackFetch"]) clients.push(fork(script("client"), [name, site], { env }));
    const figures = [];
    for (const width of [1, 16]) {
      const [plain, ours] = await alternate(clients, width);
      figures.push(
        { what: `fetch, ${width} at a time`, value: (TURN * TURNS) / plain.seconds, unit: "requests/s" },
        { what: `waybackFetch, ${width} at a time`, value: (TURN * TURNS) / ours.seconds, unit: "requests/s" },
        { what: "  as a share of fetch's", value: plain.seconds / ours.seconds, least: 0.8 },
        { what: "  the same by CPU time", value: plain.cpu / ours.cpu },
      );
    }
    const asked = Number(await (await fetch(`${site}/asked`)).text());
    return [...figures, { what: "requests that reached the archive", value: asked, most: 0 }];
  } finally {
    for (const child of [server, ...clients]) child.kill();
  }
}
