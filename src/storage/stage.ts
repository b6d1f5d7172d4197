// `rerun` repeats a step in a process of its own, on a stage: a scratch folder that stands for the whole file system, and
// holds only the files that the step read. A path that a table or a kept answer names passes through here before it is
// used. In any other process, these functions change nothing.
import { tmpdir } from "node:os";
import { isAbsolute, join, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** The variable that tells a process where its stage lies. */
export const STAGE_VARIABLE = "BACKTRAWL_STAGE";

const stage = process.env[STAGE_VARIABLE];

export const isStaged: boolean = stage !== undefined;

const liesOn = (root: string, path: string): boolean => (resolve(path) + sep).startsWith(root + sep);

/** No working state is ever staged, so nothing has this path. */
const nowhereOn = (root: string): string => join(root, ".backtrawl");

/** Where the path leads on the stage. One that would lead off it leads to nothing. */
export function stagedPath(path: string): string {
  if (stage === undefined || liesOn(stage, path)) return path;
  return isAbsolute(path) && liesOn(stage, stage + path) ? stage + path : nowhereOn(stage);
}

/** A path as a message gave it when the step first ran. */
export const withoutStage = (text: string): string => (stage === undefined ? text : text.replaceAll(stage, ""));

/** The same as `stagedPath` for an archive's address, if it is that of a file or folder. */
export function stagedAddress(address: string): string {
  if (stage === undefined || !/^file:/i.test(address)) return address;
  try {
    // The process's own temporary folder holds only what came through a pipe.
    if (liesOn(stage, fileURLToPath(address)) || liesOn(tmpdir(), fileURLToPath(address))) return address;
    const moved = pathToFileURL(stage).href + address.slice("file://".length);
    if (liesOn(stage, fileURLToPath(moved))) return moved;
  } catch {
    // It names another host, or no path at all.
  }
  return pathToFileURL(nowhereOn(stage)).href;
}
