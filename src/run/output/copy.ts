// Rows in the middle of a file can't be replaced in place, so a copy is made, and swapped in once it is whole.
import { existsSync, renameSync, rmSync } from "node:fs";
import { StorageError } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";
import type { PlacedPart } from "../part.js";
import { writeParts } from "./blocks.js";
import { filesOf, type Output, type OutputPaths } from "./journal.js";
import { startFile, type TableFile } from "./table-file.js";

export function copyFor(output: Output): Output {
  const { next, nextJournal } = filesOf(output.paths.output);
  return { ...output, paths: { output: next, journal: nextJournal } };
}

export function discardCopy(output: Output): void {
  storing(output.paths.output, () => {
    for (const path of Object.values(copyFor(output).paths)) rmSync(path, { force: true });
  });
}

/** Finishes putting a whole copy in the output's place, if a kill came between. */
export function settleSwap({ output, journal }: OutputPaths): void {
  const { next, readyJournal, reserved } = filesOf(output);
  storing(output, () => {
    if (!existsSync(readyJournal)) return;
    if (existsSync(next)) renameSync(next, output);
    rmSync(reserved, { force: true });
    renameSync(readyJournal, journal);
  });
}

/** Writes the parts to the copy, which is a new one unless it is given. After an error the copy stays, unless room ran out. */
export async function writeCopy(output: Output, parts: AsyncIterable<PlacedPart>, begun?: TableFile): Promise<void> {
  const { paths, header, codec } = copyFor(output);
  try {
    const copy = begun ?? startFile(paths, header, codec);
    await writeParts(parts, codec, copy).finally(() => copy.close(false));
  } catch (error) {
    if (error instanceof StorageError) discardCopy(output);
    throw error;
  }
}

export function swapInCopy({ paths }: Output): void {
  const { nextJournal, readyJournal } = filesOf(paths.output);
  storing(paths.output, () => renameSync(nextJournal, readyJournal));
  settleSwap(paths);
}
