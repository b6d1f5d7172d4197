import { existsSync, fstatSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { isOwnProof } from "../../formats/manifest.js";
import { UsageError } from "../../model/errors.js";
import { batchOf } from "../../model/rows.js";
import type { OutputOptions } from "../../run/options.js";
import { destinationOf, refuseInputAsOutput } from "../../run/output/destination.js";
import { failedListOf } from "../../run/output/failed-list.js";
import { formatOf, writeTable } from "../../run/output/write-table.js";
import { contentsOf, pathInFolder } from "../evidence/contents.js";
import type { Captured } from "./rows.js";

/** Where the rows go. They are written last, so all that can be wrong with it is refused first. */
export interface Table {
  /** Its files' paths in the folder, if it lies there. It has to be sealed then. */
  inside: string[];
  refuseInputs(paths: string[]): void;
  write(result: Captured): Promise<void>;
}

const FAILED_COLUMNS = ["url", "source", "target", "error"].map((name) => ({ name }));

function refuseRedirectionInto(folder: string, stream: Writable): void {
  const own = "fd" in stream && typeof stream.fd === "number" ? fstatSync(stream.fd, { bigint: true }) : undefined;
  if (!own?.isFile() || !existsSync(folder)) return;
  for (const file of contentsOf(folder)) {
    const other = statSync(join(folder, file), { bigint: true, throwIfNoEntry: false });
    if (other?.dev !== own.dev || other.ino !== own.ino) continue;
    throw new UsageError(`The rows would change ${file} after it is sealed. Remove it, and name it with -o instead.`);
  }
}

export function tableAt(output: string | Writable, how: OutputOptions, folder: string): Table {
  formatOf(output, how);
  if (how.resume) throw new UsageError("capture needs no --resume: the same command goes on where it was interrupted.");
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
