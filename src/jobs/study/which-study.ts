// Tells whether a call of a job is a step, and of which study.

import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Writable } from "node:stream";
import { textOf } from "../../model/json.js";
import type { Input, Inputs } from "../../run/inputs/inputs.js";
import type { JobOptions, OutputOptions } from "../../run/options.js";
import { isDevice } from "../../run/output/destination.js";
import { pathInFolder, realPathOf } from "../../storage/paths.js";
import { isTemporary } from "../../storage/temporary.js";
import { type JobDescription, jobNamed } from "../entry.js";

export const STEPS_FOLDER = "steps";

export const isStepName = (name: string): boolean => /^\d{1,9}\.json$/.test(name);

/** A job's options by name. Which of them a step holds, its description says. */
type NamedOptions = JobOptions & Record<string, unknown>;

/** A call that is a step. */
export interface StepCall {
  /** The study's folder, as an absolute path. */
  study: string;
  job: JobDescription;
  inputs: Input[];
  /** With those of its recipe. */
  options: NamedOptions;
  /** The file that `-o` names, and the folder that `-d` names, wherever they lie. */
  output: string | undefined;
  dir: string | undefined;
  how: OutputOptions;
}

export interface JobCall<Options extends JobOptions = JobOptions> {
  /** The job's name in its description. */
  name: string;
  inputs: Inputs;
  options: Options;
  output?: string | Writable;
  how?: OutputOptions;
}

/** Other tools have folders named `steps` too. A study's is empty, or holds a step. */
export function isStudy(folder: string): boolean {
  try {
    const names = existsSync(join(folder, STEPS_FOLDER)) && readdirSync(join(folder, STEPS_FOLDER));
    return names && (names.every((name) => name.startsWith(".")) || names.some(isStepName));
  } catch {
    return false;
  }
}

/** The nearest study that is this folder, or lies above it. */
function studyAround(folder: string): string | undefined {
  if (isStudy(folder)) return folder;
  return dirname(folder) === folder ? undefined : studyAround(dirname(folder));
}

/** Undefined for a call that is no step. One that writes into a study all the same gets a notice. */
export async function stepCallOf(call: JobCall): Promise<StepCall | undefined> {
  const job = jobNamed(call.name);
  if (!job?.step) return undefined;
  let options = call.options as NamedOptions;
  let pages = call.inputs;
  if (textOf(options.recipe) && job.sharedFlags?.includes("recipe")) {
    const { withRecipe, withRecipePages } = await import("../scrape/recipe.js");
    const given = options as { recipe: string };
    [pages, options] = job.name === "scrape" ? withRecipePages(pages, given) : [pages, withRecipe(given)];
  }
  const named = textOf(call.output);
  const output = named && !isDevice(named) && !isTemporary(named) ? named : undefined;
  const [dir, collection] = [job.step.dir && textOf(options.dir), textOf(options.collection)];
  const written = [dir && realPathOf(dir), output && dirname(realPathOf(output))].filter(Boolean) as string[];
  const around = written.map(studyAround).find(Boolean);
  if (!around && !collection) return undefined;

  const isIn = (folder: string, path: string | undefined): boolean =>
    path !== undefined && pathInFolder(folder, path) !== undefined;
  const inputs: Input[] = Array.isArray(pages) ? pages : [pages];
  const stepOf = (study: string): StepCall => ({ study, job, inputs, options, output, dir, how: call.how ?? {} });
  if (collection && (isIn(collection, output) || isIn(collection, dir))) {
    const folder = realPathOf(collection);
    if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) return undefined;
    return stepOf(studyAround(folder) ?? folder);
  }
  if (!around) return undefined;
  if (collection ? isIn(around, collection) : isIn(around, dir)) return stepOf(around);

  const { archivePathsOf, pathsReadBy } = await import("./options.js");
  const touched = [
    ...inputs,
    ...pathsReadBy(job, options),
    ...archivePathsOf(options),
    ...(job.step.writes ?? []).flatMap((name) => options[name] ?? []),
  ];
  const isInside = (path: unknown): boolean => typeof path === "string" && path !== "-" && isIn(around, path);
  const areFiles = inputs.every((input) => typeof input === "string" && existsSync(input));
  if (!collection && !dir && areFiles && touched.every(isInside)) return stepOf(around);
  const shown = pathInFolder(resolve("."), around) ?? around;
  options.onNotice?.(
    `This command is not a step of the study, so rerun won't repeat it. To make it one, run it with --collection ${shown || "."}.`,
  );
  return undefined;
}
