import { createReadStream, statSync } from "node:fs";
import { namedLikeArchive } from "../../collection/files.js";
import { rejoined } from "../../formats/peek.js";
import { namedLikeSavedPage } from "../../formats/saved-files.js";
import { findColumn, type InputTable } from "../../formats/tables/read.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { type Failure, UsageError } from "../../model/errors.js";
import type { By } from "../../model/periods.js";
import { firstTimes } from "../../run/inputs/files.js";
import type { Input, Inputs } from "../../run/inputs/inputs.js";
import { lookInto } from "../../run/inputs/open-input.js";
import { tableOpener } from "../../run/inputs/open-table.js";
import { INPUT_COLUMNS } from "../../run/inputs/parse-row.js";
import type { ReadOptions } from "../../run/options.js";
import { columnsFor, hasLinks, LINK_COLUMNS, type LocatedRow, linkCells } from "./link-rows.js";
import { harvestPeriod } from "./periods.js";

/** Links that were found earlier: a table, or another job's rows. */
export interface LinkTable {
  /** Set for a file that another reader may take as it is. */
  file?: { path: string; columns: string[] } & NonNullable<InputTable["plain"]>;
  rows(): AsyncIterable<LocatedRow> | Iterable<LocatedRow>;
}

export interface LinkInputs {
  tables: LinkTable[];
  /** Inputs whose links are yet to be found. */
  pages: Input[];
  /** How those inputs spell `harvest_start`. */
  starts: Set<string>;
  /** Whether any table or row has a `harvest_start`, be it of links or of pages. */
  harvested: boolean;
}

interface ClassifyOptions extends Pick<ReadOptions, "column" | "signal" | "watcher"> {
  by: By | undefined;
  onUnfinished(failure: Failure): void;
  onRepeat(): void;
  /** Takes what must be done when the run ends. */
  atEnd(close: () => unknown): void;
}

async function* withLines(opening: InputTable | Promise<InputTable>, name: string): AsyncGenerator<LocatedRow> {
  for await (const { line, cells } of (await opening).rows) yield { cells, where: `${name}, line ${line}` };
}

async function* numbered(items: AsyncIterable<Input> | Iterable<Input>): AsyncGenerator<LocatedRow> {
  let count = 0;
  for await (const item of items) yield { cells: Object(item), where: `Row ${++count}` };
}

function checkStart({ cells, where }: LocatedRow, by: By | undefined): void {
  const start = linkCells(cells).at(-1);
  if (by && start) harvestPeriod(start, by, `${where}: harvest_start`);
}

async function* checked(rows: AsyncIterable<LocatedRow>, by: By | undefined): AsyncGenerator<Input> {
  for await (const row of rows) {
    checkStart(row, by);
    yield row.cells instanceof String ? String(row.cells) : row.cells;
  }
}

/** Tells links tables from all other inputs. */
export async function classifyInputs(
  inputs: Inputs,
  { column, by, signal, watcher, atEnd, onUnfinished, onRepeat }: ClassifyOptions,
): Promise<LinkInputs> {
  const classified: LinkInputs = { tables: [], pages: [], starts: new Set(), harvested: false };
  const knownColumns = column ? [column] : [...new Set([...INPUT_COLUMNS, "source", "harvest_start"])];

  /** Also notes how the table spells `harvest_start`. */
  function holdsLinks(columns: string[], name: string): boolean {
    classified.harvested ||= columnsFor("harvest_start", columns).length > 0;
    if (column || !hasLinks(columns)) {
      for (const start of columnsFor("harvest_start", columns)) classified.starts.add(start);
      return false;
    }
    if (!findColumn(columns, "weight")) return true;
    throw new UsageError(`${name} has weights, so it holds a graph's edges. Give the links that it was made from.`);
  }

  async function addFile(path: string): Promise<unknown> {
    // An archive that is too damaged to open is named as such when its turn comes.
    if (namedLikeArchive(path) || namedLikeSavedPage(path) || (await volumesOf(path).catch(() => true)))
      return classified.pages.push(path);
    // A table of pages is named when its pages are read.
    const unfinished: Failure[] = [];
    const opener = await tableOpener(path, path, (failure) => unfinished.push(failure), watcher);
    const table = await opener(knownColumns);
    try {
      const { columns, plain } = table;
      if (holdsLinks(columns, path)) {
        for (const failure of unfinished) onUnfinished(failure);
        const open = (): Promise<InputTable> => opener(LINK_COLUMNS);
        // Refuses a doubled column, which DuckDB would pass over.
        await (await open()).close();
        return classified.tables.push({
          file: plain && { ...plain, path, columns },
          rows: () => withLines(open(), path),
        });
      }
      // A bad date is named now, and not after days of reading.
      if (by && columnsFor("harvest_start", columns)[0])
        for await (const row of withLines(table, path)) checkStart(row, by);
      return classified.pages.push(path);
    } finally {
      await table.close();
    }
  }

  async function addStream(stream: AsyncIterable<Uint8Array>, given: string): Promise<unknown> {
    const piped = await lookInto(watcher?.piped?.(given, stream) ?? stream, given, signal);
    if ("path" in piped) {
      atEnd(piped.remove);
      return classified.pages.push(piped.path);
    }
    const name = given === "-" ? "stdin" : given;
    const table = await (await tableOpener(piped.bytes, name, onUnfinished, watcher))(knownColumns);
    atEnd(table.close);
    if (holdsLinks(table.columns, name)) return classified.tables.push({ rows: () => withLines(table, name) });
    return classified.pages.push(checked(withLines(table, name), by));
  }

  async function addRows(items: AsyncIterable<Input> | Iterable<Input>): Promise<unknown> {
    const rest = numbered(items);
    const first = await rest.next();
    // The job upstream may be waiting for a server, so its end isn't waited for.
    atEnd(() => void rest.return(undefined).catch(() => {}));
    if (first.done) return;
    const rows = rejoined([first.value], rest);
    if (holdsLinks(Object.keys(first.value.cells), "Row 1")) return classified.tables.push({ rows: () => rows });
    return classified.pages.push(checked(rows, by));
  }

  const isFirstName = firstTimes();
  function addText(text: string): unknown {
    if (text === "-") return addStream(process.stdin, text);
    const stats = text.includes("://") || text.length > 4096 ? undefined : statSync(text, { throwIfNoEntry: false });
    if (!stats || stats.isDirectory()) return classified.pages.push(text);
    if (!isFirstName(text)) return onRepeat();
    return stats.isFile() && !watcher?.wasPipe?.(text) ? addFile(text) : addStream(createReadStream(text), text);
  }

  const list: Input[] = Array.isArray(inputs) ? inputs : [inputs];
  if (list.indexOf("-") !== list.lastIndexOf("-"))
    throw new UsageError("The input - stands for a pipe, which can be read only once. Give it once.");
  const loose: LocatedRow[] = [];
  for (const [index, input] of list.entries()) {
    signal?.throwIfAborted();
    const row = { cells: Object(input), where: `Input ${index + 1}` };
    if (typeof input === "string") await addText(input);
    else if (Symbol.asyncIterator in row.cells || Symbol.iterator in row.cells) await addRows(row.cells);
    else if (holdsLinks(Object.keys(row.cells), row.where)) loose.push(row);
    else {
      checkStart(row, by);
      classified.pages.push(input);
    }
  }
  if (loose.length > 0) classified.tables.push({ rows: () => loose });
  return classified;
}
