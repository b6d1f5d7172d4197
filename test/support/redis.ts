import { spawn } from "node:child_process";
import { once } from "node:events";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { scratchFolder } from "./folder.js";
import { deadAddress } from "./server.js";

/** A real Redis on loopback that lasts until the test ends. It keeps nothing on disk unless `more` says so. */
export async function redisServer({ password = undefined as string | undefined, more = [] as string[] } = {}) {
  const { port } = new URL(await deadAddress());
  const settings = ["--port", port, "--bind", "127.0.0.1", "--dir", scratchFolder(), "--save", "", ...more];
  let server: ReturnType<typeof spawn>;
  async function start() {
    server = spawn("redis-server", [...settings, ...(password ? ["--requirepass", password] : [])]);
    let log = "";
    await new Promise((resolve, reject) => {
      server.on("error", reject).on("exit", () => reject(new Error(`redis-server ended.\n${log}`)));
      server.stdout.on("data", (chunk) => {
        log += chunk;
        if (/ready to accept/i.test(log)) resolve(undefined);
      });
    });
  }
  await start();
  const client = new Redis(Number(port), "127.0.0.1", { password, maxRetriesPerRequest: null }).on("error", () => {});
  onTestFinished(() => {
    client.disconnect();
    server.kill("SIGKILL");
  });
  return {
    url: `redis://127.0.0.1:${port}`,
    client,
    start,
    async kill() {
      server.kill("SIGKILL");
      await once(server, "exit");
    },
    /** The keys that would stay for good, but for one that a running worker keeps making. */
    async permanentKeys() {
      const keys = await client.keys("*");
      const lives = await Promise.all(keys.map((key) => client.pttl(key)));
      return keys.filter((key, at) => lives[at] === -1 && !key.endsWith(":meta"));
    },
  };
}

/** Starts `backtrawl worker` in a shell, and waits until it takes jobs. */
export async function startWorker(sh, queue: string, args: string[] = [], env = {}) {
  const running = sh.start(["worker", "--queue", queue, "--threads", "1", ...args], { env });
  const ended = await Promise.race([running.says(/ready/).then(() => undefined), running]);
  if (ended) throw new Error(`The worker ended.\n${ended.stderr}`);
  return { child: running.child, says: running.says, ended: running as Promise<{ code: number; stderr: string }> };
}
