import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { filesOf } from "../../../dist/services/wct/store.js";
import { scratchFolder } from "../../support/folder.js";

async function found(files, copies = {}) {
  const folder = scratchFolder();
  for (const file of files.split(" ")) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), "");
  }
  const instance = { id: "7", target: "1", name: "", start: null, endorsed: null, first: null, ...copies };
  const paths = await filesOf(instance, [join(folder, "a"), join(folder, "b")]);
  return paths.map((path) => relative(folder, path)).join(" ");
}

test.each([
  ["the endorsed copy", "a/7/1/x.warc a/7/2/y.warc a/7/2/z.arc.gz", { endorsed: 2 }, "a/7/2/y.warc a/7/2/z.arc.gz"],
  ["the first copy, by number", "a/7/10/x.warc a/7/2/y.warc", {}, "a/7/2/y.warc"],
  ["the archived copy", "a/7/1/x.warc a/7/arcs/y.warc a/7/logs/crawl.log", { endorsed: 2 }, "a/7/arcs/y.warc"],
  ["files right in the folder", "a/7/1-x.warc a/70/y.warc", { endorsed: 1 }, "a/7/1-x.warc"],
  ["one of two stores", "a/7/1/x.warc b/7/arcs/x.warc", { endorsed: 1 }, "a/7/1/x.warc"],
  ["the second store", "a/7/1/x.warc b/7/arcs/y.warc", { endorsed: 2 }, "b/7/arcs/y.warc"],
  ["a file or its unpacked twin", "a/7/1/x.warc a/7/1/x.warc.gz a/7/1/x.cdx a/7/1.old/y.warc", {}, "a/7/1/x.warc"],
])("a harvest's files are %s", async (_, files, copies, expected) => {
  expect(await found(files, copies)).toBe(expected);
});

test("another copy never stands in for a missing one", async () => {
  await expect(found("a/7/1/x.warc", { endorsed: 2, first: 2 })).rejects.toThrow("endorsed copy, number 2");
  await expect(found("a/7/2/x.warc", { first: 1 })).rejects.toThrow("first copy, number 1");
  await expect(found("a/7/logs/crawl.log")).rejects.toThrow("no WARC or ARC file lies in");
});
