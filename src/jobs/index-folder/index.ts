import type { Column } from "../../model/rows.js";
import type { JobOptions } from "../../run/options.js";
import type { Rows } from "../../run/rows.js";
import { describeJob, lazyRows, writeRows } from "../entry.js";
import { OUTPUT } from "../flags.js";

export type IndexRow = { file: string; captures: number; index: string };

const COLUMNS: Column[] = [{ name: "file" }, { name: "captures", type: "integer" }, { name: "index" }];

/** Builds a folder's CDXJ indexes from its WARC, ARC and WACZ files, whichever tool wrote them. */
export function index(folder: string, options: JobOptions = {}): Rows<IndexRow> {
  return lazyRows(async () => {
    const { summaryRows } = await import("../../run/rows.js");
    const { reindex } = await import("../../collection/reindex.js");
    return summaryRows(COLUMNS, options, (report) =>
      reindex(folder, { signal: options.signal, onFailure: report.fail }),
    );
  });
}

describeJob({
  name: "index",
  group: "Collect",
  summary: "index a folder of WARC, ARC and WACZ files",
  description: "Writes a CDXJ index for each archive file into the folder's indexes/, and lists file, captures, index.",
  argument: ["<folder>", "a collection, or any folder of archive files"],
  sharedFlags: OUTPUT,
  examples: ["index my-collection"],
  row: "file",
  run: writeRows(index),
});
