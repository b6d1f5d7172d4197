// Compiles the AssemblyScript in these folders to WebAssembly, unless that has been done since it last changed.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { MODULE_DATA } from "../dist/formats/wasm.js";

const FOLDERS = ["formats/html/links", "formats/compression"];
const FLAGS = [
  "-O3 --noAssert --enable simd --runtime stub --use abort= --importMemory",
  `--memoryBase ${MODULE_DATA.start} --lowMemoryLimit ${MODULE_DATA.end}`,
  // It warns of vectors that one file hands to another, though they never leave the module.
  "--disableWarning 112",
].flatMap((flags) => flags.split(" "));

const root = fileURLToPath(new URL("..", import.meta.url));
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const filesIn = (folder) => readdirSync(join(root, folder), { recursive: true }).map((name) => join(folder, name));

for (const folder of FOLDERS) {
  const output = `dist/${folder}/assembly.wasm`;
  const sources = [...filesIn(`src/${folder}`), "src/formats/wasm.ts", "scripts/build-wasm.js", "package.json"];
  if (sources.every((source) => changedAt(source) < changedAt(output))) continue;
  const { main } = await import("assemblyscript/asc");
  const entry = `src/${folder}/assembly/index.ts`;
  const { error } = await main([entry, "--baseDir", root, "-o", output, ...FLAGS], { stderr: process.stderr });
  if (error) throw error;
}
