// Compiles the HTML scanner from AssemblyScript to WebAssembly, unless that has been done since it last changed.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { DATA } from "../dist/formats/html/links/layout.js";

const script = fileURLToPath(import.meta.url);
const root = join(script, "../..");
const folder = "src/formats/html/links/assembly";
const output = "dist/formats/html/links/scanner.wasm";

const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = [...readdirSync(join(root, folder)), "../layout.ts"].map((name) => join(folder, name));

if ([...sources, "scripts/build-scanner.js"].some((source) => changedAt(source) >= changedAt(output))) {
  const { main } = await import("assemblyscript/asc");
  const flags = `-O3 --noAssert --enable simd --runtime stub --use abort= --importMemory --memoryBase ${DATA} --disableWarning 112`;
  const { error } = await main([`${folder}/index.ts`, "--baseDir", root, "-o", output, ...flags.split(" ")], {
    stderr: process.stderr,
  });
  if (error) throw error;
}
