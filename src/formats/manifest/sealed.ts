import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { isOwnProof, MANIFEST, MAX_MANIFEST_BYTES, parseManifest } from "./manifest.js";

function lists(folder: string, file: string): boolean {
  try {
    const path = join(folder, MANIFEST);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_MANIFEST_BYTES) return false;
    const { files } = parseManifest(readFileSync(path), path);
    return isOwnProof(file) || files.some((entry) => entry.file === file);
  } catch {
    // Other tools call their files manifest.json too.
    return false;
  }
}

/** Whether the file is a manifest, a stamp, or listed by a manifest in a folder above it. Nothing may change it then. */
export function isSealed(path: string): boolean {
  if (!existsSync(path)) return false;
  const real = realpathSync(path);
  for (let below = real, folder = dirname(real); folder !== below; below = folder, folder = dirname(folder)) {
    if (lists(folder, relative(folder, real).replaceAll(sep, "/"))) return true;
  }
  return false;
}
