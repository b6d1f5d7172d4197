// capture's table: a row for each input, and the output that it is written to.

import { existsSync, fstatSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { isOwnProof, type ManifestEntry } from "../../formats/manifest.js";
import { type BacktrawlError, UsageError } from "../../model/errors.js";
import { batchOf, type Column, withCarriedColumns } from "../../model/rows.js";
import { withoutCredentials } from "../../model/urls.js";
import type { OutputOptions } from "../../run/options.js";
import { destinationOf, refuseInputAsOutput } from "../../run/output/destination.js";
import { failedListOf } from "../../run/output/failed-list.js";
import { formatOf, writeTable } from "../../run/output/write-table.js";
import { pathInFolder } from "../../storage/paths.js";
import { contentsOf } from "../evidence/contents.js";
import { type CaptureRow, FILE_COLUMNS, fileRow, type UploadResult } from "../evidence/uploads.js";
import type { CapturedUrl } from "./download-all.js";
import type { CaptureInputs } from "./inputs.js";

/** Where the table goes. It is written last, so the output is checked before any download. */
export interface TableOutput {
  /** If the output lies in the folder: its path there and that of its list of failures, which must be sealed too. */
  inside: string[];
  refuseInputs(paths: string[]): void;
  write(result: CaptureTable): Promise<void>;
}

const DRAWN_COLUMNS = ["rendered", "screenshot", "error"].map((name) => ({ name }));
const FAILED_COLUMNS = ["url", "source", "target", "error"].map((name) => ({ name }));

/** Refuses `> folder/file`, since the rows would be written after the file is sealed. */
function refuseRedirectionInto(folder: string, stream: Writable): void {
  const own = "fd" in stream && typeof stream.fd === "number" ? fstatSync(stream.fd, { bigint: true }) : undefined;
  if (!own?.isFile() || !existsSync(folder)) return;
  for (const file of contentsOf(folder)) {
    const other = statSync(join(folder, file), { bigint: true, throwIfNoEntry: false });
    if (other?.dev !== own.dev || other.ino !== own.ino) continue;
    throw new UsageError(`The rows would change ${file} after it is sealed. Remove it, and name it with -o instead.`);
  }
}

export function openTableOutput(output: string | Writable, how: OutputOptions, folder: string): TableOutput {
  formatOf(output, how);
  if (typeof output !== "string") refuseRedirectionInto(folder, output);
  const isFile = typeof output === "string" && statSync(output, { throwIfNoEntry: false })?.isFile() !== false;
  const paths = isFile ? [output, failedListOf(output)] : [];
  const inside = paths.flatMap((path) => pathInFolder(folder, path) ?? []);
  if (inside.some((file) => isOwnProof(file) || /^(files|proofs)\//.test(file))) {
    throw new UsageError(`${output} lies where sealed files go. Choose another output.`);
  }
  if (typeof output === "string" && (isFile || statSync(output).isDirectory())) {
    destinationOf(output, { force: how.force, whole: true });
  }
  const [, list] = paths;
  if (list) destinationOf(list, { force: true });
  return {
    inside,
    refuseInputs(inputs) {
      for (const path of paths) refuseInputAsOutput(path, inputs);
    },
    async write({ columns, rows, failed }) {
      await writeTable(columns, [batchOf(rows, columns)], output, how);
      if (list && failed.length === 0) rmSync(list, { force: true });
      else if (list) await writeTable(FAILED_COLUMNS, [batchOf(failed, FAILED_COLUMNS)], list, { force: true });
    },
  };
}

export interface CaptureTable {
  columns: Column[];
  rows: CaptureRow[];
  /** The inputs that gave no file or were not drawn whole, as rows that are valid input again. */
  failed: object[];
}

/** A row for each input, from the downloads by URL and the uploads by file. */
export function tableOf(
  { urls, carried }: CaptureInputs,
  results: Map<string, CapturedUrl | BacktrawlError>,
  isDrawn: boolean,
  uploads?: Map<string, UploadResult>,
): CaptureTable {
  const own = isDrawn ? [...FILE_COLUMNS, ...DRAWN_COLUMNS] : FILE_COLUMNS;
  const extra = withCarriedColumns(own, carried).slice(own.length);
  const failed: object[] = [];
  /** A page is not uploaded until its drawn files are. */
  function uploadsOf({ file }: ManifestEntry, drawn: ManifestEntry[]): UploadResult | undefined {
    const own = uploads?.get(file)?.errors ?? [];
    const others = new Set(drawn.flatMap((each) => uploads?.get(each.file)?.errors ?? []));
    const errors = [...own, ...[...others].filter((error) => !own.includes(error))];
    return { ...uploads?.get(file), errors: errors.length > 0 ? errors : undefined };
  }
  const rows = urls.map((input) => {
    const result = input.error ?? results.get(input.url);
    if (!result) throw new TypeError("A URL was neither fetched nor failed.");
    const cells = Object.fromEntries(extra.map(({ name }, index) => [name, input.carried?.[index] ?? null]));
    const url = withoutCredentials(input.url);
    const {
      entry,
      drawn = [],
      error: cause,
    } = result instanceof Error ? ({ error: result } as Partial<CapturedUrl>) : result;
    const error = cause ? withoutCredentials(cause.message) : null;
    const source = input.linkedFrom && withoutCredentials(input.linkedFrom);
    if (error) failed.push({ url, source, target: source && url, error });
    const [rendered = null, screenshot = null] = drawn.map(({ file }) => file);
    const row = entry ? fileRow(entry, uploadsOf(entry, drawn)) : fileRow({ url }, { errors: [error ?? ""] });
    return { ...row, ...(isDrawn && { rendered, screenshot, error }), ...cells };
  });
  return { columns: [...own, ...extra], rows, failed };
}
