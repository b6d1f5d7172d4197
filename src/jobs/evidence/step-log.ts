import { appendFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, UsageError } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";

const FORMAT = 1;

/** A file with a line for each step that is done, so that a run can go on where an earlier one stopped. */
export interface StepLog<Step> {
  earlier: Step[];
  add(step: Step): void;
  clear(): void;
}

function linesOf(path: string): { format: number; note: unknown }[] {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
  return text.split("\n").flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      // A kill cut the line short, so its step is done again.
      return [];
    }
  });
}

export function openStepLog<Step>(path: string): StepLog<Step> {
  const lines = linesOf(path);
  if (lines.some(({ format }) => format > FORMAT)) {
    throw new UsageError(`${path} was written by a newer backtrawl. Upgrade backtrawl.`);
  }
  return {
    earlier: lines.map(({ note }) => note as Step),
    add: (step) =>
      storing(path, () => {
        mkdirSync(dirname(path), { recursive: true });
        appendFileSync(path, `\n${JSON.stringify({ format: FORMAT, note: step })}`, { flush: true });
      }),
    clear: () => rmSync(path, { force: true }),
  };
}
