import { closeSync, existsSync, openSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type Database from "libsql";
import { sqliteFile } from "../formats/sqlite.js";
import { codeOf } from "../model/errors.js";

export async function openDatabase(path: string): Promise<Database.Database> {
  try {
    return sqliteFile(path);
  } catch (error) {
    // libsql doesn't say why a file won't open, and the file system does.
    if (!existsSync(path)) closeSync(openSync(path, "a"));
    throw Object.assign(error as Error, { code: "SQLITE_CANTOPEN" });
  }
}

/**
 * Takes the lock that the file stands for, unless another process or thread has it, and returns what releases it.
 * Node has no file locks, so this borrows SQLite's. The system drops one when its holder dies, which makes it
 * proof of life where a process id is none: across containers, machines and restarts.
 */
export async function tryLock(path: string): Promise<(() => void) | undefined> {
  const database = await openDatabase(path);
  try {
    database.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return () => void database.close();
  } catch (error) {
    database.close();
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
