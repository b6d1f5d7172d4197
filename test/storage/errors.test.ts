import { join } from "node:path";
import { expect, test } from "vitest";
import { StorageError } from "../../dist/model/errors.js";
import { cacheFolder } from "../../dist/model/settings.js";
import { isFull, storageError } from "../../dist/storage/errors.js";
import { temporaryPath } from "../../dist/storage/temporary.js";

const failure = (code) =>
  Object.assign(new Error(code), code.startsWith("SQLITE") ? { code } : { code, syscall: "write" });

test.each([
  ["ENOSPC", "the disk is full. Free some space and run again"],
  ["SQLITE_FULL", "the disk is full. Free some space and run again"],
  ["EFBIG", "the disk is full, or takes no file this large. Make room and run again"],
  ["EROFS", "it is read-only. Make it writable, or name another place"],
  ["SQLITE_BUSY", "another process has it locked, and may be suspended. Continue or end that process"],
  ["EIO", "EIO. Check the folder and its disk, and run again"],
])("%s is worded so that it suits any file", (code, problem) => {
  const error = storageError("out.csv", failure(code));
  expect(error).toBeInstanceOf(StorageError);
  expect(error.message).toBe(`Can't write to out.csv: ${problem}.`);
});

test("the remedy for a read-only place names the setting that chose it", () => {
  const remedy = (path) => storageError(path, failure("EACCES")).message;
  expect(remedy(cacheFolder())).toContain("BACKTRAWL_CACHE");
  expect(remedy(join(cacheFolder(), "mementos"))).toContain("BACKTRAWL_CACHE");
  expect(remedy(`${cacheFolder()}-results`)).toContain("name another place");
  expect(remedy(temporaryPath().path)).toContain("TMPDIR");
});

test("a closed pipe, a fault of the program and an error that is worded already stay as they are", () => {
  for (const error of [failure("EPIPE"), new TypeError("A bug."), storageError("first", failure("EIO"))]) {
    expect(storageError("out.csv", error)).toBe(error);
  }
});

test("a full disk is still known once it is worded", () => {
  expect(isFull(storageError("out.csv", failure("ENOSPC")))).toBe(true);
});
