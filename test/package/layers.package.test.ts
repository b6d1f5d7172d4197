import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/folder.js";

function lint(file, code, others = {}) {
  const folder = scratchFolder();
  for (const name of ["biome.json", "package.json", ".gitignore"]) cpSync(name, join(folder, name));
  mkdirSync(join(folder, file, ".."), { recursive: true });
  for (const [name, text] of Object.entries({ ...others, [file]: code })) writeFileSync(join(folder, name), text);
  const { stdout, stderr } = spawnSync(resolve("node_modules/.bin/biome"), ["lint", file], {
    cwd: folder,
    encoding: "utf8",
  });
  return stdout + stderr;
}

test.each([
  ["src/model/a.ts", 'export { b } from "../formats/b.js";'],
  ["src/net/deep/a.ts", 'export type { B } from "../../collection/b.js";'],
  ["src/run/a.ts", 'export const b = await import("../jobs/deep/b.js");'],
  ["src/jobs/a.ts", 'export { b } from "../cli/b.js";'],
  ["src/read/a.ts", 'export { b } from "../run/b.js";'],
  ["src/archives/deep/a.ts", 'export { b } from "../../read/b.js";'],
  ["src/storage/a.ts", 'export { b } from "../formats/b.js";'],
])("the linter refuses an import up the layers in %s", (file, code) => {
  expect(lint(file, code)).toContain("Imports point down the layers only");
});

test("the linter lets an import point down", () => {
  expect(lint("src/jobs/a.ts", 'export { b } from "../run/b.js";')).not.toContain("noRestrictedImports");
});

test("the linter refuses a circle between files, even of types", () => {
  const other = { "src/run/b.ts": 'import type { A } from "./a.js";\nexport type B = A[];' };
  expect(lint("src/run/a.ts", 'import type { B } from "./b.js";\nexport type A = { b: B };', other)).toContain(
    "noImportCycles",
  );
});
