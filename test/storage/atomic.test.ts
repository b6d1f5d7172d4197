import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDraft, removeDrafts, writeAtomically, writeAtomicallySync } from "../../dist/storage/atomic.js";
import { scratchFolder } from "../support/folder.js";

test("a file keeps its old content until the draft is committed", () => {
  const [folder, drafts] = [scratchFolder(), scratchFolder()];
  const path = join(folder, "out.csv");
  writeFileSync(path, "old");
  const draft = openDraft(path, { folder: drafts, flush: true });
  draft.write("ne");
  draft.write(Buffer.from("w"));
  expect(readdirSync(folder)).toEqual(["out.csv"]);
  expect(readFileSync(path, "utf8")).toBe("old");
  draft.commit();
  draft.close();
  expect(readFileSync(path, "utf8")).toBe("new");
  expect(readdirSync(drafts)).toEqual([]);
});

test("a source that fails midway leaves nothing, and its error stays as it is", async () => {
  const folder = join(scratchFolder(), "new");
  const error = new Error("The source broke.");
  function* chunks() {
    yield "half";
    throw error;
  }
  await expect(writeAtomically(join(folder, "out.csv"), chunks())).rejects.toBe(error);
  expect(readdirSync(folder)).toEqual([]);
});

test.each(["a".repeat(255), "語".repeat(85)])("a name of the greatest length can be written", (name) => {
  const folder = scratchFolder();
  writeAtomicallySync(join(folder, name), "whole");
  expect(readdirSync(folder)).toEqual([name]);
});

test("only the drafts of the named files are removed", () => {
  const folder = scratchFolder();
  const long = "a".repeat(250);
  const drafts = ["mine", long, "other"].map((name) => openDraft(join(folder, name)));
  writeFileSync(join(folder, "mine"), "");
  removeDrafts(folder, ["mine", long]);
  expect(readdirSync(folder).sort()).toEqual([expect.stringMatching(/^\.other\./), "mine"]);
  for (const draft of drafts) draft.close();
});
