import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesUnder } from "../../dist/collection/files.js";
import { folderWith } from "../support/evidence.js";

const folderOf = (...names) => folderWith(Object.fromEntries(names.map((name) => [name, ""])));

test("files come in byte order, under the folder as it was given, without working state", async () => {
  const folder = `${folderOf("b", "a/z", "B", "a.x", ".backtrawl/state")}/./`;
  expect(await filesUnder(folder)).toEqual(["B", "a.x", "a/z", "b"].map((name) => folder + name));
});

test("links are followed without loops or doubles, and a lost archive file stays in sight", async () => {
  const folder = folderOf("real/one");
  symlinkSync(folder, join(folder, "real/loop"));
  symlinkSync(join(folder, "real/one"), join(folder, "alias"));
  symlinkSync(folderOf("two"), join(folder, "away"));
  symlinkSync("nowhere", join(folder, "lost.warc.gz"));
  symlinkSync("nowhere", join(folder, "lost.txt"));
  expect(await filesUnder(folder)).toEqual(["away/two", "lost.warc.gz", "real/one"].map((name) => join(folder, name)));
});
