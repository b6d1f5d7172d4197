import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { filesUnder } from "../../dist/collection/files.js";
import { scratchFolder } from "../support/folder.js";

function folderWith(...names) {
  const folder = scratchFolder();
  for (const name of names) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), "");
  }
  return folder;
}

test("files come in byte order, under the folder as it was given, without working state", async () => {
  const folder = `${folderWith("b", "a/z", "B", "a.x", ".backtrawl/state")}/./`;
  expect(await filesUnder(folder)).toEqual(["B", "a.x", "a/z", "b"].map((name) => folder + name));
});

test("links are followed without loops or doubles, and a lost archive file stays in sight", async () => {
  const folder = folderWith("real/one");
  symlinkSync(folder, join(folder, "real/loop"));
  symlinkSync(join(folder, "real/one"), join(folder, "alias"));
  symlinkSync(folderWith("two"), join(folder, "away"));
  symlinkSync("nowhere", join(folder, "lost.warc.gz"));
  symlinkSync("nowhere", join(folder, "lost.txt"));
  expect(await filesUnder(folder)).toEqual(["away/two", "lost.warc.gz", "real/one"].map((name) => join(folder, name)));
});
