// A stored output may show the temporary file from which a piped archive was read, in its captures' addresses and its
// failures. Such a step is repeated with its temporary paths shown too, and these are then given the names that they had.

import { type Chunks, contentOf, overlapping, type Replacement } from "../study/content.js";
import type { Step } from "../study/step-file.js";
import { plainFileIn } from "./stage.js";

const PIPED_ARCHIVE = /(?:\/[^\s",/]{1,255}){0,20}\/backtrawl-[^\s",/]{1,255}-\d+-[0-9a-f]{12}/g;

async function pathsIn(chunks: Chunks): Promise<string[]> {
  const paths = new Set<string>();
  for await (const text of overlapping(chunks)) {
    for (const path of text.match(PIPED_ARCHIVE) ?? []) paths.add(Buffer.from(path, "latin1").toString());
  }
  // A piece may begin or end inside a path.
  return [...paths].filter((path, _, all) => !all.some((other) => other !== path && other.includes(path)));
}

/** The temporary paths in each of the step's stored outputs that has any. */
export async function storedPipePaths(step: Step, study: string, signal?: AbortSignal): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  if (!step.read.some(({ path, piped, file }) => (path === "-" || piped) && !file)) return found;
  for (const { file } of step.wrote) {
    const stored = plainFileIn(study, file);
    // An output that can't be read is named when it is compared.
    const paths = stored === undefined ? [] : await pathsIn(contentOf(stored, signal)).catch(() => []);
    if (paths.length > 0) found.set(file, paths);
  }
  return found;
}

/** These put the `stored` paths in place of those in an output that was made again. */
export async function pipeRespellings(made: Chunks, stored: string[]): Promise<Replacement[]> {
  return (await pathsIn(made)).map((path, at) => [path, stored[at] ?? path]);
}
