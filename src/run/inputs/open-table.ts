import { fstatSync, realpathSync, statSync } from "node:fs";
import { openTable } from "../../formats/tables/read.js";
import type { InputTable } from "../../formats/tables/table.js";
import { type Failure, UnfinishedInputError } from "../../model/errors.js";
import { isStaged } from "../../storage/stage.js";
import type { RunWatcher } from "../watcher.js";
import { unfinishedTable } from "./unfinished.js";

/** Opens the table, with a header that has one of these columns. Every reading of a file ends at the same row. */
type TableOpener = (knownColumns: string[], usedColumns?: string[]) => Promise<InputTable>;

/** The file behind `< file`, where the system tells. */
function fileOnStdin(): string | undefined {
  try {
    return fstatSync(0).isFile() ? realpathSync("/dev/stdin") : undefined;
  } catch {
    return undefined;
  }
}

/** The way to a table's whole rows. `onUnfinished` is told once: now for a file, and at its end for a pipe. */
export async function tableOpener(
  source: string | AsyncIterable<Uint8Array>,
  name: string,
  onUnfinished: (failure: Failure) => void,
  watcher: RunWatcher | undefined,
): Promise<TableOpener> {
  let isTold = false;
  const onCut = (problem: string): void => {
    if (!isTold) onUnfinished({ input: name, error: new UnfinishedInputError(problem) });
    isTold = true;
  };
  const path = typeof source === "string" ? source : name === "stdin" ? fileOnStdin() : undefined;
  if (path !== undefined && statSync(path, { throwIfNoEntry: false })?.isFile()) {
    const given = typeof source === "string" ? source : "-";
    const unfinished = isStaged ? watcher?.wasUnfinished?.(given) : await unfinishedTable(path);
    if (unfinished) {
      watcher?.unfinished?.(given, path, unfinished);
      onCut(unfinished.problem);
      return (knownColumns, usedColumns) =>
        openTable(path, { name, knownColumns, usedColumns, whole: unfinished.whole });
    }
  }
  return (knownColumns, usedColumns) => openTable(source, { name, knownColumns, usedColumns, onCut });
}
