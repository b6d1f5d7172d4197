import type { JobOptions } from "../run/options.js";
import { type Rows, summaryRows } from "../run/rows.js";

export type IndexRow = { file: string; captures: number; index: string };

/** Builds a folder's CDXJ indexes from its WARC, ARC and WACZ files, whichever tool wrote them. */
export function index(folder: string, options: JobOptions = {}): Rows<IndexRow> {
  const columns = [{ name: "file" }, { name: "captures", type: "integer" } as const, { name: "index" }];
  return summaryRows(columns, options, async function* (report) {
    const { reindex } = await import("../collection/reindex.js");
    yield* reindex(folder, { signal: options.signal, onFailure: report.fail });
  });
}
