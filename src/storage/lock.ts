import { setTimeout } from "node:timers/promises";
import { codeOf } from "../model/errors.js";
import { Database } from "./sqlite.js";

/**
 * Takes the lock that the file stands for, unless another process or thread has it, and returns what releases it.
 * Node has no file locks, so this borrows SQLite's. The system drops one when its holder dies, which makes it
 * proof of life where a process id is none: across containers, machines and restarts.
 */
export async function tryLock(path: string): Promise<(() => void) | undefined> {
  try {
    const database = new Database(path, "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return () => database.close();
  } catch (error) {
    if (codeOf(error)?.startsWith("SQLITE_BUSY")) return undefined;
    throw error;
  }
}

export async function lock(path: string, signal?: AbortSignal): Promise<() => void> {
  for (let pause = 2; ; pause = Math.min(pause * 2, 200)) {
    const release = await tryLock(path);
    if (release) return release;
    await setTimeout(pause * (0.5 + Math.random()), undefined, { signal });
  }
}
