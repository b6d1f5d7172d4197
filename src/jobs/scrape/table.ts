// `--table`: the first page's headers name the columns, and every page's cells are put under them.

import type { PageTable } from "../../formats/html/fields/table.js";
import { isFlaw } from "../../model/failures.js";
import { type Batch, cellAt, sliceBatch } from "../../model/rows.js";
import type { HeaderSearch } from "../../run/headers.js";
import { columnKey } from "../../run/inputs/open-input.js";
import type { LastStep } from "../../run/part.js";
import { LEADING } from "./columns.js";
import { builtInNames, errorColumnOf, type FieldMatches, quoted, type ScrapePlan, TABLE } from "./plan.js";

/** The columns' names: no two alike, and none that backtrawl or a field has a use for. */
export function columnNames(headers: string[], plan: ScrapePlan): string[] {
  // A later job would read `target` in place of `url`.
  const reserved = new Set([...builtInNames(plan), "target", ...plan.names].map(columnKey));
  const wanted = headers.map((header, index) => {
    const name = header || `column_${index + 1}`;
    return reserved.has(columnKey(name)) ? `table_${name}` : name;
  });
  const written = new Set(wanted.map(columnKey));
  const taken = new Set(reserved);
  return wanted.map((first) => {
    let name = first;
    for (let count = 2; taken.has(columnKey(name)) || (name !== first && written.has(columnKey(name))); count++) {
      name = `${first}_${count}`;
    }
    taken.add(columnKey(name));
    return name;
  });
}

/** For each wanted header, its column among a table's own, or -1. `fits` says that the two have the same headers. */
function matchHeaders(wanted: string[], own: string[]): { columns: number[]; fits: boolean } {
  // Cells beyond the last header make columns with no name, which another table may lack.
  const isSame =
    own.length <= wanted.length &&
    wanted.every((header, index) => header === (own[index] ?? "")) &&
    (own.length === wanted.length || own.some(Boolean));
  if (isSame) return { columns: wanted.map((_, index) => (index < own.length ? index : -1)), fits: true };
  const isOnce = (header: string, list: string[]): boolean => list.indexOf(header) === list.lastIndexOf(header);
  const columns = wanted.map((header) =>
    header && isOnce(header, wanted) && isOnce(header, own) ? own.indexOf(header) : -1,
  );
  return { columns, fits: own.length === wanted.length && !columns.includes(-1) };
}

function shown(headers: string[]): string {
  if (!headers.some(Boolean)) return `${headers.length} without text`;
  const list = quoted(headers);
  return list.length > 500 ? `${list.slice(0, 500)}…` : list;
}

/** A page's tables as one, under the headers of the first. Those with other headers are left out, and said to be. */
export function asOneTable([first, ...others]: PageTable[]): (PageTable & { otherHeaders?: string }) | undefined {
  if (!first) return undefined;
  const headers = others.reduce(
    (widest, { headers }) => (headers.length > widest.length && matchHeaders(headers, widest).fits ? headers : widest),
    first.headers,
  );
  let otherHeaders: string | undefined;
  const rows = [first, ...others].flatMap((table) => {
    const { columns, fits } = matchHeaders(headers, table.headers);
    if (fits) return table.rows.map((row) => columns.map((column) => row[column] ?? ""));
    otherHeaders ??= `The tables have different headers (${shown(headers)}, and then ${shown(table.headers)})`;
    return [];
  });
  return { headers, rows, otherHeaders };
}

/** Looks for the first page with the table, but no further than the run would come before it breaks off. */
export function firstHeaders({ required }: ScrapePlan, maxEmpty: number): HeaderSearch<FieldMatches> {
  let without = 0;
  return {
    take({ note, failures }) {
      // A page may be cut inside its header, but not if body rows follow.
      if (failures.some(isFlaw)) return note?.hasBodyRows ? note.headers : undefined;
      if (note?.headers) return note.headers;
      return note && required.includes(TABLE) && ++without >= maxEmpty ? [] : undefined;
    },
  };
}

/**
 * The first of the last steps. A page's rows come with its own table's columns, and a failed page's with none, so the
 * work on a page is the same whether or not the run's headers are known yet.
 */
export function underHeaders(plan: ScrapePlan, headers: string[]): LastStep<FieldMatches> {
  const first = LEADING.length + plan.names.length;
  const errorColumn = errorColumnOf(plan) + headers.length;
  const expected =
    headers.length > 0 ? `those of the first page (${shown(headers)})` : "the output, which began with none";
  return {
    take(part) {
      if (!part.unit) return [part];
      const { note } = part;
      const own = note?.headers ?? [];
      const { columns, fits } = matchHeaders(headers, own);
      const batches = part.batches.map(({ length, cells }): Batch => {
        const placed = columns.map((column) => (column < 0 ? null : (cells[first + column] ?? null)));
        return { length, cells: cells.toSpliced(first, own.length, ...placed) };
      });
      if (fits || !note?.headers) return [{ ...part, batches }];

      const otherHeaders = `The table has headers (${shown(own)}) that differ from ${expected}`;
      const withError = (batch: Batch): Batch => {
        const error = [cellAt(batch, errorColumn, 0), `${otherHeaders}.`].filter(Boolean).join(" ");
        const rows = columns.some((column) => column >= 0) ? batch : sliceBatch(batch, 0, 1);
        return { ...rows, cells: rows.cells.with(errorColumn, error) };
      };
      return [{ ...part, batches: batches.map(withError), note: { ...note, otherHeaders } }];
    },
  };
}
