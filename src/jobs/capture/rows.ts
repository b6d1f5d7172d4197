import type { DownloadEntry } from "../../formats/manifest.js";
import type { BacktrawlError } from "../../model/errors.js";
import type { Column } from "../../model/rows.js";
import { withoutCredentials } from "../../model/urls.js";
import { type CaptureRow, FILE_COLUMNS, fileRow, type UploadResult } from "../evidence/uploads.js";
import type { Order } from "./wanted.js";

export interface Captured {
  columns: Column[];
  rows: CaptureRow[];
  /** The inputs that gave no file, as rows that are valid input again. */
  failed: object[];
}

/** A row for each input, from the downloads by URL and the uploads by file. */
export function rowsFor(
  { wanted, carried }: Order,
  results: Map<string, DownloadEntry | BacktrawlError>,
  outcomes?: Map<string, UploadResult>,
): Captured {
  const isOwn = (name: string): boolean => FILE_COLUMNS.some((column) => column.name === name.toLowerCase());
  const extra = carried.map(({ name }) => ({ name: isOwn(name) ? `input_${name}` : name }));
  const failed: object[] = [];
  const rows = wanted.map((one) => {
    const result = one.error ?? results.get(one.url);
    if (!result) throw new TypeError("A URL was neither fetched nor failed.");
    const cells = Object.fromEntries(extra.map(({ name }, index) => [name, one.carried?.[index] ?? null]));
    if (!(result instanceof Error)) return { ...fileRow(result, outcomes?.get(result.file)), ...cells };
    const url = withoutCredentials(one.url);
    const error = withoutCredentials(result.message);
    const source = one.linkedFrom && withoutCredentials(one.linkedFrom);
    failed.push({ url, source, target: source && url, error });
    return { ...fileRow({ url }, { errors: [error] }), ...cells };
  });
  return { columns: [...FILE_COLUMNS, ...extra], rows, failed };
}
