import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { citingFiles } from "../../../dist/jobs/check/documents.js";
import { settingsOf } from "../../../dist/run/settings.js";
import { scratchFolder } from "../../support/folder.js";
import { saved } from "../../support/links.js";
import { all } from "../../support/lists.js";

const { isDocument } = citingFiles(undefined);

async function failuresAt(path) {
  const { inputsAt, close } = citingFiles(undefined);
  const inputs = await all(inputsAt(path, path, { settings: settingsOf({}), want: "urls" })).finally(close);
  return inputs.flatMap(({ failures }) => failures).map(({ input, error }) => `${basename(input)}: ${error.message}`);
}

test.each(["PKK", "拉萨"])("prose that begins with %s is no compressed table", (word) => {
  expect(isDocument("notes.txt", Buffer.from(`${word} is named in https://a.example/x, too.\n`))).toBe(true);
});

test("a document whose addresses would be garbled is refused with the remedy", async () => {
  const text = '<a href=3D"https://a.example/?id=3D1">';
  expect(isDocument("page.mhtml", Buffer.from(text))).toBe(true);
  expect(await failuresAt(saved(text, "page.mhtml"))).toEqual([expect.stringContaining("Save it as PDF or HTML")]);
});

test("a folder's Word file is named, unless it was also saved in a form that is read", async () => {
  const folder = scratchFolder();
  for (const name of ["a.docx", "~$a.docx", "b.docx", "b.html"]) writeFileSync(join(folder, name), "");
  expect(await failuresAt(folder)).toEqual([expect.stringContaining("a.docx: A .docx file can't be read")]);
});
