import { UsageError } from "../../../model/errors.js";
import type { AddressResolver } from "../links/find.js";
import { type Document, isElement, type Parent } from "../tree.js";
import {
  type CompiledSelector,
  type Computed,
  isNode,
  joinedValue,
  type Match,
  valueFrom,
  withoutIndentation,
} from "./matches.js";
import { compileDrop, Selectors } from "./selectors.js";
import { type PageTable, readTables } from "./table.js";

/** What to take from each page. It is plain data, so it can go to another thread or machine. */
export interface FieldPlan {
  /** Each field's alternatives, tried in order. The first that gives a non-empty value wins. */
  fields: Record<string, string[]>;
  /** A row per match of this selector, with every field looked up inside it. */
  each?: string;
  /** A row per match of the fields. */
  split?: boolean;
  /** The tables to read beside the fields. */
  table?: string;
  /** What to take out of the page first. */
  drop?: string[];
  /** The matches' HTML instead of their text. */
  html?: boolean;
  /** What goes between a field's matches. Default: a space. */
  join?: string;
}

interface Extracted {
  /**
   * A value per field, in the plan's order; null where nothing matched. One row, or one per match (split) or
   * container (each; none if no container). With uneven split counts: as many rows as the largest count, and `uneven`
   * set.
   */
  rows: (string | null)[][];
  /** With split: matches per field, when those that matched at all disagree. */
  uneven?: Record<string, number>;
  /** With `table`. */
  tables?: PageTable[];
}

/**
 * The matches in each scope. Whether the container itself is meant (`--each a -f link=a::attr(href)`) is decided for
 * the whole page, so that one card without an inner `div` doesn't give all its text for `div`.
 */
function matchesIn(scopes: Parent[], search: CompiledSelector): Match[][] {
  const inside = scopes.map((scope) => withoutIndentation(search(scope, false)));
  if (inside.some((matches) => matches.length > 0) || !scopes.some(isElement)) return inside;
  return scopes.map((scope) => withoutIndentation(search(scope, true)));
}

/** A field's value in each scope. */
function joinedColumn(
  alternatives: CompiledSelector[],
  scopes: Parent[],
  { html = false, join }: FieldPlan,
): (string | null)[] {
  const column: (string | null)[] = scopes.map(() => null);
  for (const search of alternatives) {
    if (column.every(Boolean)) break;
    for (const [row, matches] of matchesIn(scopes, search).entries()) {
      if (!column[row] && matches.length > 0) column[row] = joinedValue(matches, html, join);
    }
  }
  return column;
}

/** A field's value at each of its matches. */
function splitColumn(alternatives: CompiledSelector[], page: Parent, html: boolean): string[] {
  let blanks: string[] = [];
  for (const search of alternatives) {
    const column = withoutIndentation(search(page, false)).map((match) => valueFrom(match, html));
    if (column.some(Boolean)) return column;
    if (blanks.length === 0) blanks = column;
  }
  return blanks;
}

function rowsOf(columns: (string | null)[][], length: number): Extracted["rows"] {
  return Array.from({ length }, (_, row) => columns.map((column) => column[row] ?? null));
}

function splitRows(names: string[], columns: string[][]): Extracted {
  const counts = columns.map(({ length }) => length);
  const rows = rowsOf(columns, Math.max(1, ...counts));
  if (new Set(counts.filter(Boolean)).size < 2) return { rows };
  return { rows, uneven: Object.fromEntries(names.map((name, index) => [name, counts[index] ?? 0])) };
}

/**
 * Checks a plan's selectors, and returns the function that reads its fields from a page. That function first
 * takes what `drop` selects out of the tree, for good. A broken selector is a `UsageError`.
 */
export async function compileFields(
  plan: FieldPlan,
): Promise<(page: Document, resolve?: AddressResolver) => Extracted> {
  const { each, split = false, html = false } = plan;
  if (each !== undefined && split) throw new UsageError("--each and --split both make several rows. Use one of them.");
  const selectors = new Selectors();
  const drop = await compileDrop(plan.drop ?? []);
  const containers = each === undefined ? undefined : await selectors.compile(each, "--each", "containers");
  const tables = plan.table === undefined ? undefined : await selectors.compile(plan.table, "--table", "containers");
  const use = containers ? "field in container" : "field";
  const fields: CompiledSelector[][] = [];
  for (const [name, alternatives] of Object.entries(plan.fields)) {
    if (alternatives.length === 0) throw new UsageError(`The field "${name}" has no selector. Give it one.`);
    const searches: CompiledSelector[] = [];
    for (const selector of alternatives) searches.push(await selectors.compile(selector, `The field "${name}"`, use));
    fields.push(searches);
  }
  return (page, resolve) => {
    drop(page);
    selectors.resolve = resolve;
    try {
      if (split)
        return splitRows(
          Object.keys(plan.fields),
          fields.map((field) => splitColumn(field, page, html)),
        );
      const scopes = containers ? containers(page, false).filter(isNode).filter(isElement) : [page];
      return {
        rows: rowsOf(
          fields.map((field) => joinedColumn(field, scopes, plan)),
          scopes.length,
        ),
        ...(tables && { tables: readTables(tables(page, false).filter(isNode).filter(isElement), html) }),
      };
    } finally {
      selectors.release();
    }
  };
}

/** What every alternative of a field computes, if that is no text. */
export async function computedType(alternatives: string[]): Promise<Computed | undefined> {
  const selectors = new Selectors();
  const types = new Set<Computed | undefined>();
  for (const selector of alternatives) types.add((await selectors.compile(selector, "A field", "field")).computes);
  if (types.has("number")) types.delete("integer");
  return types.size === 1 ? [...types][0] : undefined;
}
