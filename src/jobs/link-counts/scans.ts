// A scan is SQL that gives LINK_COLUMNS, as text.

import { resolve } from "node:path";
import { isMarkedPrivate } from "../../collection/private-marks.js";
import { checkGzip } from "../../formats/compression/whole-gzip.js";
import { UsageError } from "../../model/errors.js";
import type { By } from "../../model/periods.js";
import type { Batch } from "../../model/rows.js";
import type { ReadOptions } from "../../run/options.js";
import { failedListOf } from "../../run/output/failed-list.js";
import { writeTable } from "../../run/output/write-table.js";
import { noProgress, type Progress, type Report } from "../../run/progress.js";
import { links } from "../links/links.js";
import { literal, type ScratchDatabase } from "./database.js";
import type { LinkInputs, LinkTable } from "./link-inputs.js";
import { columnsFor, LINK_COLUMNS, linkColumnIndex, unplacedPage } from "./link-rows.js";

const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** DuckDB would take a name as a pattern, and a folder such as `date=2020` as a column. */
export const fileSql = (path: string): string =>
  `${literal(resolve(path).replace(/[[*?]/g, "[$&]"))}, hive_partitioning = false`;

function scanOf(reader: string, columns: string[], nameOf = identifier): string {
  const cells = LINK_COLUMNS.map((name) => {
    const own = columnsFor(name, columns).map(nameOf);
    return `${own.length > 1 ? `coalesce(${own})` : (own[0] ?? "NULL::VARCHAR")} AS ${name}`;
  });
  return `SELECT ${cells.join(", ")} FROM ${reader}`;
}

/** Undefined unless the cells are text, since DuckDB spells other types in its own way. */
async function parquetScan(db: ScratchDatabase, path: string): Promise<string | undefined> {
  const reader = `read_parquet(${fileSql(path)})`;
  const described = await db.all<{ column_name: string; column_type: string }>(`DESCRIBE FROM ${reader}`);
  const used = described.filter(({ column_name }) => linkColumnIndex(column_name) >= 0);
  if (used.some(({ column_type }) => column_type !== "VARCHAR")) return undefined;
  return scanOf(
    reader,
    used.map(({ column_name }) => column_name),
  );
}

/** Fails the query at a cell that may hold several URLs, which a node's key would cut down to the first. */
const unspaced = (column: string): string =>
  `CASE WHEN contains(${column}, ' ') OR contains(${column}, chr(10)) THEN error('no URL') ELSE ${column} END AS ${column}`;

/** Lets DuckDB read the file itself, forgiving nothing. Undefined where its reading can't be relied on. */
export async function directScan(
  db: ScratchDatabase,
  { file }: LinkTable,
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (file?.format === "parquet") return parquetScan(db, file.path);
  if (!file?.delimiter) return undefined;
  const { path, columns, delimiter, gzip } = file;
  // DuckDB takes the end of a gzip file that is cut short for the end of the table.
  if (gzip) await checkGzip(path, { signal });
  const types = columns.map((_, at) => `c${at}: 'VARCHAR'`).join(", ");
  const reader = `read_csv(${fileSql(path)}, auto_detect = false, strict_mode = true, header = true, columns = {${types}},
    delim = ${literal(delimiter)}, quote = '"', escape = '"', compression = '${gzip ? "gzip" : "none"}')`;
  const scan = scanOf(reader, columns, (name) => `c${columns.indexOf(name)}`);
  return `SELECT * REPLACE (${unspaced("source")}, ${unspaced("target")}) FROM (${scan})`;
}

/** Puts rows in a temporary Parquet file, which holds them in little room and can be read again. */
export async function rowsScan(db: ScratchDatabase, batches: AsyncIterable<Batch>): Promise<string> {
  const path = db.scratchPath();
  const columns = LINK_COLUMNS.map((name) => ({ name }));
  await writeTable(columns, batches, path, { format: "parquet" });
  return (await parquetScan(db, path)) as string;
}

/** Adds the progress of `links` to the job's report, but for its rows, which are not the job's. */
function forwarder(report: Report): (progress: Progress) => void {
  let before = noProgress();
  return (now) => {
    const counts = (["inputs", "files", "bytes", "records", "pages", "fromArchive"] as const).map((name) => [
      name,
      now[name] - before[name],
    ]);
    const skipped = Object.entries(now.skipped).map(([why, count]) => [why, count - (before.skipped[why] ?? 0)]);
    report.count({ ...Object.fromEntries(counts), skipped: Object.fromEntries(skipped) });
    if (now.totalInputs !== before.totalInputs || now.totalBytes !== before.totalBytes) {
      report.expect({ totalInputs: now.totalInputs, totalBytes: now.totalBytes });
    }
    before = now;
  };
}

/** Finds the links in pages, as `links` does. `failed` is where it lists the inputs that failed, if any did. */
export async function pagesScan(
  db: ScratchDatabase,
  { pages, starts }: LinkInputs,
  options: ReadOptions,
  by: By | undefined,
  report: Report,
): Promise<{ scan: string; failed: string }> {
  const found = links(pages, {
    ...options,
    kind: undefined,
    carry: [...starts],
    onProgress: options.onProgress && forwarder(report),
    onFailure: report.fail,
  });
  const path = db.scratchPath();
  await found.writeTo(path, { format: "parquet" });
  if (isMarkedPrivate(path)) report.count({ isPrivate: true });
  const scan = (await parquetScan(db, path)) as string;
  const undated = `FROM (${scan}) WHERE date IS NULL`;
  if (by && (await db.all(`${undated} AND harvest_start IS NULL LIMIT 1`)).length > 0) {
    throw new UsageError("Saved pages have no date for --by to go by. Leave it out.");
  }
  const isUnplaced = "starts_with(source, 'file:')";
  const unplaced = await db.all<{ read_from: string }>(
    `SELECT DISTINCT read_from ${undated} AND ${isUnplaced} ORDER BY 1`,
  );
  for (const { read_from: file } of unplaced) report.fail(unplacedPage(file));
  return { scan: unplaced.length > 0 ? `FROM (${scan}) WHERE NOT ${isUnplaced}` : scan, failed: failedListOf(path) };
}
