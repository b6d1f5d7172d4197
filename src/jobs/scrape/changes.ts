import { createHash } from "node:crypto";
import { type Batch, type Cell, filterBatch } from "../../model/rows.js";
import { archivedPageKey, pageKey, viewOf, withoutCredentials } from "../../model/urls.js";
import { type LastStep, type PlacedPart, withRowsLeft } from "../../run/part.js";
import { TemporaryDatabase } from "../../storage/sqlite.js";
import { LEADING } from "./columns.js";
import { differenceOf } from "./diff.js";
import { pagesIn, type ScrapedPage } from "./pages.js";
import { DIFF_COLUMNS, type ScrapePlan } from "./plan.js";

/**
 * Leaves out each page whose fields are those of the capture before it: its URL's, or with `byInput` its input's.
 * Inputs come in order of date, but a redirect can lead back in time, so a page's date says what lies before it.
 */
export function changesOnly(plan: ScrapePlan, byInput: boolean): LastStep {
  const versions = new TemporaryDatabase(
    "CREATE TABLE versions (series TEXT, date TEXT, fields TEXT); CREATE INDEX by_date ON versions (series, date)",
  );
  const blank = DIFF_COLUMNS.map(() => null);

  /** The cells of `--diff`, or undefined if the page is unchanged. */
  function compare({ url, readFrom, date, error, values }: ScrapedPage, input?: string): Cell[] | undefined {
    if (error) return blank;
    // Files compare URLs as an archive does, so that a collection gives the rows of the archive that it was made from.
    const series = input ?? (readFrom === "live" ? pageKey(url) : archivedPageKey(url)) + viewOf(url);
    const json = JSON.stringify(values);
    const fields = plan.diff ? json : createHash("sha256").update(json).digest("base64");
    const before = versions.one<{ fields: string }>(
      "SELECT fields FROM versions WHERE series = ? AND date <= ? ORDER BY date DESC, rowid DESC LIMIT 1",
      series,
      date,
    );
    if (before?.fields === fields) return undefined;
    versions.run("INSERT INTO versions VALUES (?, ?, ?)", series, date, fields);
    if (!before || !plan.diff) return blank;
    const { added, removed, similarity } = differenceOf(JSON.parse(before.fields).flat(), values.flat());
    return [added || null, removed || null, similarity];
  }

  function changed(batch: Batch, pages: ScrapedPage[], series: string | undefined): Batch {
    const rows = pages.flatMap((page) => {
      const difference = compare(page, series);
      return page.values.map((_, row) => difference && (row === 0 ? difference : blank));
    });
    const described = DIFF_COLUMNS.map((_, column) => rows.map((cells) => cells?.[column] ?? null));
    const first = LEADING.length + plan.names.length;
    const cells = plan.diff ? batch.cells.toSpliced(first, described.length, ...described) : batch.cells;
    return filterBatch({ ...batch, cells }, (index) => rows[index] !== undefined);
  }

  function inputOf({ unit, position, series }: PlacedPart): string | undefined {
    if (plan.isPanel) return String(position.source);
    return unit && "url" in unit ? archivedPageKey(withoutCredentials(unit.url)) + viewOf(unit.url) : series;
  }

  return {
    take(part) {
      const series = byInput ? inputOf(part) : undefined;
      const batches = part.batches.map((batch) => changed(batch, [...pagesIn(batch, plan)], series));
      return [withRowsLeft({ ...part, series }, batches)];
    },
    close: () => versions.close(),
  };
}
