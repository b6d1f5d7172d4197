import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { GUARD } from "./command.js";
import { deadAddress, type Page, site } from "./server.js";
import { type StandInOptions, wayback } from "./wayback.js";

/** Announces more than it sends, and then cuts the connection. */
export const cut =
  (sent: string | Uint8Array = "<h1>li", type = "text/html") =>
  (_, response) => {
    response.writeHead(200, { "content-type": type, "content-length": sent.length + 100 });
    response.write(sent, () => response.destroy());
  };

/** A site and a dead host. The archive holds 2010 and 2015 of each, and of every page but `/only-live` and `/never`. */
export async function fadingWeb(more: Record<string, Page> = {}, options: StandInOptions = {}) {
  const pages = { "/both": "<h1>live</h1>", "/gone": { status: 404, body: "Gone now" }, "/hangs"() {}, ...more };
  const live = await site({ ...pages, "/only-live": "<h1>live</h1>" });
  const dead = `${await deadAddress()}/`;
  const held = [...Object.keys(pages).map((path) => live.url + path), dead].flatMap((url) => [
    { url, timestamp: "20100101000000", body: "<h1>2010</h1>" },
    { url, timestamp: "20150101000000", body: "<h1>2015</h1>" },
    { url, timestamp: "20200101000000", body: "<h1>Not found</h1>", status: 404 },
  ]) as Parameters<typeof wayback>[0];
  return { live, dead, held, archive: await wayback(held, options), at: (path: string) => live.url + path };
}

/** Runs a user's module to its natural end, and gives what it printed. */
export async function program(source: string, env = {}) {
  const child = spawn(process.execPath, ["--require", GUARD, "--input-type=module", "-e", source], {
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (code !== 0 || stderr) throw new Error(`It ended with ${code}.\n${stderr}`);
  return stdout.trim();
}
