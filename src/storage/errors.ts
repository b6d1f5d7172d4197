import { accessSync, constants } from "node:fs";
import { codeOf, messageOf, StorageError } from "../model/errors.js";
import { cacheFolder } from "../model/settings.js";

export const isFull = (error: unknown): boolean => /^(ENOSPC|EDQUOT|EFBIG|SQLITE_FULL)/.test(codeOf(error) ?? "");

export function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Words an error of the file system or of SQLite for the user. Any other error stays as it is, a closed pipe too. */
export function storageError(path: string, error: unknown): unknown {
  const code = codeOf(error) ?? "";
  if (!(error instanceof Error) || !("syscall" in error || code.startsWith("SQLITE_")) || code === "EPIPE")
    return error;
  let problem = `${messageOf(error)}. Check the folder and its disk, and run again`;
  if (isFull(error)) problem = "the disk is full. What was kept so far can be read. Free some space and run again";
  const other = path.startsWith(cacheFolder()) ? "set BACKTRAWL_CACHE to" : "name";
  if (/^(EACCES|EPERM|EROFS)$/.test(code)) problem = `it is read-only. Make it writable, or ${other} another folder`;
  if (code.startsWith("SQLITE_BUSY")) problem = "a process that is stopped holds its catalog. Continue or end it";
  return new StorageError(`Can't write to ${path}: ${problem}.`, { cause: error });
}

/** Runs something that writes to the path, and throws a `StorageError` that says why it couldn't. */
export function storing<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (error) {
    throw storageError(path, error);
  }
}
