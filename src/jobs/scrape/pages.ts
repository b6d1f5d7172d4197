// The pages in scraped rows, for the last steps that compare them.

import { type Batch, cellAt } from "../../model/rows.js";
import { LEADING } from "./columns.js";
import { errorColumnOf, type ScrapePlan } from "./plan.js";

export interface ScrapedPage {
  url: string;
  date: string;
  readFrom: string;
  /** Empty if it has none. */
  error: string;
  /** The fields of each of its rows. */
  values: string[][];
}

/** What an earlier run wrote may come as several pages in one batch. */
export function* pagesIn(batch: Batch, plan: ScrapePlan): Generator<ScrapedPage> {
  const text = (column: number, index: number): string => String(cellAt(batch, column, index) ?? "");
  const errorColumn = errorColumnOf(plan);
  for (let start = 0, end = 0; start < batch.length; start = end) {
    const [url = "", date = "", readFrom = "", status] = LEADING.map((_, column) => text(column, start));
    const isOwn = (index: number): boolean =>
      [url, date, readFrom, status].every((cell, column) => text(column, index) === cell) &&
      text(errorColumn, index) === text(errorColumn, start);
    const values: string[][] = [];
    for (; end < batch.length && isOwn(end); end++) {
      values.push(plan.names.map((_, field) => text(LEADING.length + field, end)));
    }
    yield { url, date, readFrom, error: text(errorColumn, start), values };
  }
}
