import { randomBytes } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf } from "../model/errors.js";

const PREFIX = `backtrawl-${encodeURIComponent(hostname())}-`;

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}

/** A name in the temporary folder for a file or folder. What killed runs left there is cleared first. */
export function scratchFile(): { path: string; remove(): void } {
  for (const name of readdirSync(tmpdir())) {
    const owner = name.startsWith(PREFIX) && /^(\d+)-[0-9a-f]{12}$/.exec(name.slice(PREFIX.length))?.[1];
    try {
      if (owner && !isRunning(Number(owner))) rmSync(join(tmpdir(), name), { recursive: true, force: true });
    } catch {
      // It is another user's.
    }
  }
  const path = join(tmpdir(), `${PREFIX}${process.pid}-${randomBytes(6).toString("hex")}`);
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}
