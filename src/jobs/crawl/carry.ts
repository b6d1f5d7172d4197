import type { Cell } from "../../model/rows.js";
import type { StartGroup } from "./dates.js";
import { rulesOf } from "./rules.js";
import { groupedBy } from "./site-job.js";
import { lastId, type SiteState, seenAs } from "./site-state.js";

/** The columns of `--carry`, and their cells for each start, by the URL that was given. */
export interface CarriedByStart {
  names: string[];
  cells: Record<string, Cell[]>;
}

/** A page has one row, so the input rows that name it share each cell. */
export function mergedCells(rows: Cell[][]): Cell[] {
  return (rows[0] ?? []).map((_, column) => [...new Set(rows.flatMap((row) => row[column] ?? []))].join("; ") || null);
}

/** For each URL's id, the id of the start from which it was first reached. */
function rootsIn(state: SiteState): Uint32Array {
  const roots = new Uint32Array(lastId(state) + 1);
  const query = "SELECT json_group_array(coalesce(source, id)) AS sources FROM urls WHERE id BETWEEN ? AND ?";
  for (let id = 1; id < roots.length; ) {
    const sources: number[] = JSON.parse(state.one<{ sources: string }>(query, id, id + 9999)?.sources ?? "");
    for (const source of sources) roots[id++] = roots[source] || source;
  }
  return roots;
}

/**
 * Returns the function that gives a page's carried cells. They are those of the start in whose folder it lies, the
 * innermost if there are several. Among equals, it is the start from which the page was first reached.
 */
export function carriedCells(
  state: SiteState,
  { starts, plan }: StartGroup,
  carried: CarriedByStart,
): (url: string) => Cell[] {
  if (carried.names.length === 0) return () => [];
  const { link } = rulesOf(plan, []);
  const spelled = (url: string): string => (plan.at ? link(url).key.toLowerCase() : link(url).key);
  const idOf = (url: string): number => seenAs(state, link(url).key)?.id ?? 0;
  const byPage = groupedBy(starts, ({ url }) => idOf(url));
  const cells = new Map(
    Array.from(byPage, ([id, same]) => [id, mergedCells(same.map(({ given }) => carried.cells[given] ?? []))]),
  );
  const [first = []] = cells.values();
  if (cells.size === 1) return () => first;
  const roots = rootsIn(state);
  const byFolder = groupedBy(starts, ({ folder }) => spelled(folder));
  const owners = new Map(Array.from(byFolder, ([folder, same]) => [folder, new Set(same.map(({ url }) => idOf(url)))]));
  const lengths = [...new Set(Array.from(owners.keys(), ({ length }) => length))].sort((a, b) => b - a);
  return (url) => {
    const [id, key] = [idOf(url), spelled(url)];
    const root = roots[id] ?? 0;
    const inner = lengths.map((length) => owners.get(key.slice(0, length))).find(Boolean);
    const [owner = root] = !inner || inner.has(root) ? [] : inner;
    return cells.get(id) ?? cells.get(owner) ?? first;
  };
}
