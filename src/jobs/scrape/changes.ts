import { type Batch, cellAt, filterBatch } from "../../model/rows.js";
import { pageKey } from "../../model/urls.js";
import type { LastStep } from "../../run/part.js";
import { spillingMap } from "../../storage/spilling-map.js";
import { LEADING, type ScrapePlan } from "./plan.js";

/** Leaves out each page whose fields are those of its URL's previous capture. */
export function changesOnly({ names }: ScrapePlan): LastStep {
  const previous = spillingMap();
  /** URLs with a capture that failed and may yet be read, after their last row. */
  const inDoubt = new Set<string>();
  const errorColumn = LEADING.length + names.length;

  /** What an earlier run wrote may come as several pages in one batch. */
  function changed(batch: Batch): Batch {
    const text = (column: number, index: number): string => String(cellAt(batch, column, index) ?? "");
    const samePage = (a: number, b: number): boolean =>
      LEADING.every((_, column) => text(column, a) === text(column, b));
    let [end, wanted] = [0, true];
    return filterBatch(batch, (start) => {
      if (start < end) return wanted;
      const values: string[][] = [];
      for (; end < batch.length && samePage(start, end); end++) {
        values.push(names.map((_, field) => text(LEADING.length + field, end)));
      }
      wanted = text(errorColumn, start) !== "" || previous.update(pageKey(text(0, start)), JSON.stringify(values));
      return wanted;
    });
  }

  return {
    take(part) {
      const { unit } = part;
      const batches = part.batches.map(changed);
      if (!unit || !("url" in unit)) return [{ ...part, batches }];
      const key = pageKey(unit.url);
      if (part.provisional) inDoubt.add(key);
      // If the failed capture turns out to differ, the next one is a change back, and needs its row after all.
      const doubted = part.failures.length === 0 && inDoubt.delete(key) && batches.every(({ length }) => length === 0);
      return [{ ...part, batches, provisional: part.provisional || doubted }];
    },
    close: previous.close,
  };
}
