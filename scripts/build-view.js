// Bundles the browser's side of `backtrawl view` into dist/, with the licences of the libraries in it.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const app = join(root, "src/view/app");
const outdir = join(root, "dist/view/bundle");

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: { main: join(app, "main.tsx"), "layout-worker": join(app, "links/layout-worker.ts") },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  metafile: true,
  banner: { js: "/*! The licences of the libraries in this file are in licences.txt beside it. */" },
});

// What a browser runs in each page that `--render` reads.
await build({
  absWorkingDir: root,
  entryPoints: ["src/read/render/page/main.ts"],
  outfile: "dist/read/render/page.js",
  bundle: true,
  minify: true,
  format: "iife",
  globalName: "agent",
  target: "es2023",
});

function noticeOf(folder) {
  const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  if (!licence) throw new Error(`${name} has no licence file to go into the bundle.`);
  return `${name} ${version}\n\n${readFileSync(join(folder, licence), "utf8").trim()}\n`;
}

const packages = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const notices = [...new Set(packages)].sort().map((folder) => noticeOf(join(root, folder)));
writeFileSync(join(outdir, "licences.txt"), notices.join(`\n${"-".repeat(80)}\n\n`));
copyFileSync(join(app, "index.html"), join(outdir, "index.html"));
