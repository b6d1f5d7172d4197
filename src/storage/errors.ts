import { accessSync, constants } from "node:fs";
import { join, sep } from "node:path";
import { codeOf, StorageError } from "../model/errors.js";
import { cacheFolder } from "../model/settings.js";
import { isTemporary } from "./temporary.js";

/** The code of an error of the file system or of SQLite, also once it has been worded as a `StorageError`. */
export const storageCode = (error: unknown): string =>
  codeOf(error instanceof StorageError ? error.cause : error) ?? "";

export const isFull = (error: unknown): boolean => /^(ENOSPC|EDQUOT|EFBIG|SQLITE_FULL)/.test(storageCode(error));

export function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function elsewhere(path: string): string {
  if (isTemporary(path)) return "set TMPDIR to another folder";
  return (path + sep).startsWith(join(cacheFolder(), sep))
    ? "set BACKTRAWL_CACHE to another folder"
    : "name another place";
}

function problemAt(path: string, error: Error): string {
  const code = storageCode(error);
  if (code === "EFBIG") return "the disk is full, or takes no file this large. Make room and run again";
  if (isFull(error)) return "the disk is full. Free some space and run again";
  if (/^(EACCES|EPERM|EROFS|SQLITE_READONLY)$/.test(code))
    return `it is read-only. Make it writable, or ${elsewhere(path)}`;
  if (code.startsWith("SQLITE_BUSY"))
    return "another process has it locked, and may be suspended. Continue or end that process";
  return `${error.message}. Check the folder and its disk, and run again`;
}

/** Words an error of the file system or of SQLite for the user. Any other error stays as it is, a closed pipe too. */
export function storageError(path: string, error: unknown): unknown {
  const code = codeOf(error) ?? "";
  const fromStorage = error instanceof Error && ("syscall" in error || code.startsWith("SQLITE_"));
  if (!fromStorage || code === "EPIPE") return error;
  return new StorageError(`Can't write to ${path}: ${problemAt(path, error)}.`, { cause: error });
}

/** Runs something that writes to the path, and throws a `StorageError` that says why it couldn't. */
export function storing<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    throw storageError(path, error);
  }
}
