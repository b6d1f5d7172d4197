import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { freePort } from "./server.js";

/** Debian keeps the server's programs off the PATH. */
function program(name) {
  const root = "/usr/lib/postgresql";
  const versions = existsSync(root) ? readdirSync(root).sort((a, b) => Number(b) - Number(a)) : [];
  return versions.map((version) => join(root, version, "bin", name)).find(existsSync) ?? name;
}

/** The server refuses to run as root. */
function owner() {
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
}

/** A PostgreSQL server of its own on loopback, which asks for passwords. Its locale knows the case of ASCII only. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "backtrawl-postgres-"));
  const [data, secret, user] = [join(folder, "data"), join(folder, "password"), owner()];
  if (user) chownSync(folder, user.uid, user.gid);
  writeFileSync(secret, "admin", { mode: 0o644 });
  const options = { ...user, cwd: folder };
  const setUp = [
    "-D",
    data,
    "-U",
    "admin",
    "--pwfile",
    secret,
    "-A",
    "scram-sha-256",
    "-E",
    "UTF8",
    "--no-locale",
    "-N",
  ];
  execFileSync(program("initdb"), setUp, options);
  const port = await freePort();
  const settings = ["-D", data, "-h", "127.0.0.1", "-p", String(port), "-k", "", "-F", "-c", "timezone=Asia/Tokyo"];
  const server = spawn(program("postgres"), settings, { ...options, stdio: "ignore" });
  const ended = once(server, "exit");

  async function sql(database, text) {
    const client = new pg.Client({ host: "127.0.0.1", port, user: "admin", password: "admin", database });
    await client.connect();
    return client.query(text).finally(() => client.end());
  }
  while (!(await sql("postgres", "SELECT").catch(() => false))) {
    if (server.exitCode !== null) throw new Error("PostgreSQL did not start.");
    await sleep(50);
  }
  return {
    port,
    sql,
    async stop() {
      server.kill("SIGINT");
      await ended;
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
