import { randomBytes } from "node:crypto";
import { mkdirSync, openSync, readdirSync, rmSync, unlinkSync } from "node:fs";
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

const uniqueName = (): string => `${PREFIX}${process.pid}-${randomBytes(6).toString("hex")}`;

/** How every temporary path begins. */
export const temporaryStart = (): string => join(tmpdir(), PREFIX);

export const isTemporary = (path: string): boolean => path.startsWith(temporaryStart());

/** Opens a temporary file that has no name, so that its room is freed however the process ends. */
export function namelessFile(folder: string = tmpdir()): number {
  mkdirSync(folder, { recursive: true });
  const path = join(folder, uniqueName());
  const file = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  return file;
}

/** A path for a temporary file or folder that must have a name. What killed runs left under such paths goes first. */
export function temporaryPath(): { path: string; remove(): void } {
  for (const name of readdirSync(tmpdir())) {
    const owner = name.startsWith(PREFIX) && /^(\d+)-[0-9a-f]{12}$/.exec(name.slice(PREFIX.length))?.[1];
    try {
      if (owner && !isRunning(Number(owner))) rmSync(join(tmpdir(), name), { recursive: true, force: true });
    } catch {
      // It is another user's.
    }
  }
  const path = join(tmpdir(), uniqueName());
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}
