// The output of a job that sums up its inputs, which is written in one go when all have been read.

import { accessSync, constants, copyFileSync, existsSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Writable } from "node:stream";
import { messageOf, UsageError } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";
import type { Inputs } from "../inputs/inputs.js";
import type { OutputOptions } from "../options.js";
import { destinationOf, isDevice, refuseInputAsOutput } from "./destination.js";
import { failedListOf } from "./failed-list.js";
import { formatOf } from "./write-table.js";

export const CHART_FORMATS = ["svg", "html", "htm"];

/** Which of these formats is asked for, by name or else by the file's extension. */
export function formatAmong<Name extends string>(
  names: Name[],
  output: string | Writable,
  format?: string,
): Name | undefined {
  const asked = `.${format ?? (typeof output === "string" ? output : "")}`.toLowerCase();
  return names.find((name) => asked.endsWith(`.${name}`));
}

/** Refuses what is no table format. `others` is a sentence on what else the job writes. */
export function checkTableFormat(output: string | Writable, how: { format?: string }, others: string): void {
  try {
    formatOf(output, how as OutputOptions);
  } catch (cause) {
    throw new UsageError(`${messageOf(cause)} ${others}`, { cause });
  }
}

/** A summary is written after all the reading, which may take days, so this checks first that it can be. */
export function checkOutput(output: string | Writable, inputs: Inputs, force: boolean | undefined): void {
  if (typeof output !== "string" || isDevice(output)) return;
  const list: unknown[] = Array.isArray(inputs) ? inputs : [inputs];
  const paths = list.filter((input): input is string => typeof input === "string" && existsSync(input));
  refuseInputAsOutput(output, paths);
  destinationOf(output, { force, whole: true });
  let folder = dirname(resolve(output));
  while (!existsSync(folder)) folder = dirname(folder);
  storing(output, () => accessSync(folder, constants.W_OK));
}

/** Keeps the list of the inputs that failed beside the output, and takes an earlier run's away. */
export function keepFailedList(list: string | undefined, output: string | Writable | undefined): void {
  if (typeof output !== "string" || isDevice(output)) return;
  const path = failedListOf(output);
  storing(path, () => (list && existsSync(list) ? copyFileSync(list, path) : rmSync(path, { force: true })));
}
