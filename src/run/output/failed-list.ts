import { rmSync } from "node:fs";
import { isMarkedPrivate } from "../../collection/private-marks.js";
import type { PlainFailure } from "../../model/failures.js";
import { type Batch, batchOf, type Column, withCarriedColumns } from "../../model/rows.js";
import { orphansError, orphansIn } from "../orphans.js";
import { journalLines, notesIn, type OutputPaths } from "./journal.js";
import { writeTable } from "./write-table.js";

const COLUMNS: Column[] = ["url", "read_from", "date", "source", "target", "error"].map((name) => ({ name }));
const DAMAGE_SPELLED_OUT = 20;

export const failedListOf = (output: string): string => `${output}.failed.csv`;

function rowOf({ input, page, carried = [] }: PlainFailure, error: string, carriedColumns: Column[]): Batch {
  // A page that failed live is to be asked for live again, even if the archive stood in for it.
  const readFrom =
    page?.readFrom === "live" || (input === page?.url && page.readFrom.includes("://")) ? null : page?.readFrom;
  const source = page?.linkedFrom;
  const row = {
    url: page?.url ?? input,
    read_from: readFrom,
    date: page?.date,
    source,
    target: source || page?.isLink ? page?.url : null,
    error,
  };
  return {
    length: 1,
    cells: [...batchOf([row], COLUMNS).cells, ...carriedColumns.map((_, at) => carried[at] ?? null)],
  };
}

/** A damaged file is one row, however many of its records failed, so that the list doesn't have it read many times. */
async function* failedRows(journal: string, carried: Column[]): AsyncGenerator<Batch> {
  let group: { failure: PlainFailure; messages: string[]; count: number; orphans: number } | undefined;
  function* close(): Generator<Batch> {
    if (!group) return;
    const more = group.count - group.messages.length;
    if (group.orphans > 0) group.messages.unshift(orphansError(group.orphans).message);
    yield rowOf(group.failure, group.messages.join(" ") + (more > 0 ? ` And ${more} more.` : ""), carried);
  }
  for await (const { line } of journalLines(journal)) {
    for (const failure of "size" in line ? notesIn(line).flatMap(({ faults = [] }) => faults) : []) {
      if (!group || failure.page || group.failure.input !== failure.input) {
        yield* close();
        group = { failure, messages: [], count: 0, orphans: 0 };
      }
      if (orphansIn(failure.error) > 0) group.orphans += orphansIn(failure.error);
      else if (++group.count <= DAMAGE_SPELLED_OUT) group.messages.push(failure.error.message);
    }
  }
  yield* close();
}

/** Lists the inputs that have failed so far beside the output, as a table that is valid input. */
export async function writeFailedList({ output, journal }: OutputPaths, carried: Column[]): Promise<void> {
  const probe = failedRows(journal, carried);
  const { done: none } = await probe.next();
  await probe.return(undefined);
  if (none) return rmSync(failedListOf(output), { force: true });
  const asOutput = { isPrivate: () => isMarkedPrivate(output) };
  const columns = withCarriedColumns(COLUMNS, carried);
  await writeTable(columns, failedRows(journal, carried), failedListOf(output), { force: true }, asOutput);
}
