import { accessSync, constants, copyFileSync, existsSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Writable } from "node:stream";
import type { Inputs } from "../../run/inputs/inputs.js";
import { destinationOf, refuseInputAsOutput, storing } from "../../run/output/destination.js";
import { failedListOf } from "../../run/output/failed-list.js";

/** A summary is written after all the reading, which may take days, so what would stop it is looked for first. */
export function checkOutput(output: string | Writable, inputs: Inputs, force: boolean | undefined): void {
  if (typeof output !== "string" || output.startsWith("/dev/")) return;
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
  if (typeof output !== "string" || output.startsWith("/dev/")) return;
  const path = failedListOf(output);
  storing(path, () => (list && existsSync(list) ? copyFileSync(list, path) : rmSync(path, { force: true })));
}
