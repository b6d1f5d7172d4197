// The job that indexes the originals of revisits, where all workers can read the index.

import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { indexOriginals } from "../run/originals.js";
import { storing } from "../storage/errors.js";
import { lock } from "../storage/lock.js";
import { draftOf } from "./job-files.js";
import type { Bench } from "./kind.js";

export const paths = (files: string[]): string[] => files;

/** Gives the index's handle. It is built in the worker's cache, where a later run finds it again. */
export async function* work(files: string[], { folder, signal }: Bench): AsyncGenerator<string> {
  const built = await indexOriginals(files, signal);
  // A process keeps an index open by its name, so each gets a new one.
  const shared = draftOf(join(folder, "originals"));
  const release = await lock(`${built}.lock`, signal);
  try {
    storing(shared, () => copyFileSync(built, shared));
  } finally {
    release();
  }
  yield shared;
}
