import { spawnSync } from "node:child_process";
import { closeSync, readdirSync, readSync, writeFileSync, writeSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test, vi } from "vitest";
import { namelessFile, temporaryPath } from "../../dist/storage/temporary.js";
import { scratchFolder } from "../support/folder.js";

test("a nameless file holds its bytes and shows in no folder", () => {
  const folder = join(scratchFolder(), "new");
  const [file, bytes] = [namelessFile(folder), Buffer.alloc(4)];
  writeSync(file, "kept");
  readSync(file, bytes, 0, 4, 0);
  expect(String(bytes)).toBe("kept");
  expect(readdirSync(folder)).toEqual([]);
  closeSync(file);
});

test("what an ended process left is removed, and nothing else", () => {
  const folder = scratchFolder();
  for (const name of ["TMPDIR", "TEMP"]) vi.stubEnv(name, folder);
  const own = temporaryPath();
  const ended = spawnSync(process.execPath, ["-e", ""]).pid;
  const left = own.path.replace(/\d+(?=-[0-9a-f]+$)/, String(ended));
  for (const path of [own.path, left, join(folder, "backtrawl-notes")]) writeFileSync(path, "");
  temporaryPath();
  expect(new Set(readdirSync(folder))).toEqual(new Set([basename(own.path), "backtrawl-notes"]));
  own.remove();
  expect(readdirSync(folder)).toEqual(["backtrawl-notes"]);
});
