import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Has nginx serve the folder for as long as `work` takes. That gets its address, and a count of the bytes sent so far. */
export async function withNginx(folder, work) {
  const port = await freePort();
  const [settings, log] = ["nginx.conf", "sent.log"].map((name) => join(folder, name));
  const temporaries = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  writeFileSync(
    settings,
    `daemon off; pid nginx.pid; events {}
    http {
      sendfile on; log_format sent $body_bytes_sent; access_log "${log}" sent; ${temporaries.join(" ")}
      server { listen 127.0.0.1:${port}; root "${folder}"; }
    }`,
  );
  // Started by root, its worker is another user.
  chmodSync(folder, 0o755);
  const nginx = spawn("nginx", ["-p", folder, "-c", settings, "-e", "stderr"], {
    stdio: ["ignore", "ignore", "inherit"],
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  await once(nginx, "spawn");
  const ended = once(nginx, "close");
  try {
    const url = `http://127.0.0.1:${port}`;
    while (!(await fetch(`${url}/nginx.conf`, { method: "HEAD" }).catch(() => false))) {
      if (nginx.exitCode !== null) throw new Error("nginx didn't start.");
      await sleep(20);
    }
    const lines = () => readFileSync(log, "latin1").split("\n");
    return await work(url, () => lines().reduce((sum, line) => sum + Number(line), 0));
  } finally {
    nginx.kill();
    await ended;
  }
}
