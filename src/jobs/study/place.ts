// Which file in `steps/` a step gets, while other commands may be adding theirs.
import { existsSync, mkdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { stateFolder } from "../../collection/layout.js";
import { isSealed } from "../../formats/manifest.js";
import { UsageError } from "../../model/errors.js";
import { failedListOf } from "../../run/output/failed-list.js";
import { writeAtomicallySync } from "../../storage/atomic.js";
import { storageError } from "../../storage/errors.js";
import { lock, tryLock } from "../../storage/lock.js";
import { pathInFolder } from "../../storage/paths.js";
import { textsIn } from "./options.js";
import { type FiledStep, readSteps, type Step, stepFileOf, writeStep } from "./step-file.js";
import { STEPS_FOLDER, type StepCall } from "./which-study.js";

/** The files that the command names for writing, wherever they lie. */
export const namedOutputs = ({ output, job, options }: StepCall): string[] => [
  ...(output === undefined ? [] : [output, failedListOf(output)]),
  ...(job.step?.writes ?? []).flatMap((name) => textsIn(options[name])),
];

/** Whether the new step takes this one's place. */
function replaces({ job }: StepCall, step: Step, earlier: Step): boolean {
  if (step.output !== undefined && step.output === earlier.output) return true;
  if (step.dir === undefined || step.dir !== earlier.dir || step.job !== earlier.job) return false;
  return (
    job.step?.dir === "own" || step.call_digest === earlier.call_digest || (!earlier.finished_utc && !earlier.output)
  );
}

/** Commands take turns at reading and changing `steps/`. */
export async function inTurn<T>(study: string, work: () => Promise<T> | T): Promise<T> {
  try {
    mkdirSync(stateFolder(study), { recursive: true });
    const release = await lock(join(stateFolder(study), "steps.lock"));
    try {
      return await work();
    } finally {
      release();
    }
  } catch (error) {
    throw storageError(study, error);
  }
}

/** A step's place in `steps/`, which is this process's until it is released. */
export interface StepPlace {
  file: string;
  step: Step;
  /** The step that it goes on with, if it does. */
  begun: Step | undefined;
  /** Puts back what was there before. */
  undo(): void;
  release(): void;
}

/** Writes the step's file: in place of the step that it replaces, or else as the last. Call it in turn. */
export async function takePlace(call: StepCall, wanted: Step): Promise<StepPlace> {
  const { study, how } = call;
  const hadSteps = existsSync(join(study, STEPS_FOLDER));
  const steps = readSteps(study);
  const isSealedStep = ({ file }: FiledStep): boolean => isSealed(join(study, file));
  const outputs = namedOutputs(call).map((path) => pathInFolder(study, path));
  for (const filed of steps) {
    const taken = [filed.step?.output, ...(filed.step?.wrote ?? []).map(({ file }) => file)].find(
      (file) => file !== undefined && outputs.includes(file),
    );
    if (taken && isSealedStep(filed)) {
      throw new UsageError(`${taken} is the output of step ${filed.number}, which is sealed. Choose another output.`);
    }
  }
  const earlier = steps.find((filed) => filed.step && replaces(call, wanted, filed.step) && !isSealedStep(filed));
  const file = earlier?.file ?? stepFileOf((steps.at(-1)?.number ?? 0) + 1);
  const release = await tryLock(join(stateFolder(study), `step-${basename(file, ".json")}.lock`));
  if (!release) {
    throw new UsageError(`Another run is writing ${call.output ?? call.dir}. Wait for it, or choose another output.`);
  }
  try {
    const before = earlier && readFileSync(join(study, file));
    const goesOn = call.dir ? existsSync(call.dir) : how.resume;
    const begun = earlier?.step?.job === wanted.job && goesOn ? earlier.step : undefined;
    const step = begun ? { ...wanted, id: begun.id, started_utc: begun.started_utc, runs: begun.runs + 1 } : wanted;
    mkdirSync(join(study, STEPS_FOLDER), { recursive: true });
    writeStep(study, file, step);
    function undo(): void {
      if (before) writeAtomicallySync(join(study, file), before, { flush: true, folder: stateFolder(study) });
      else rmSync(join(study, file), { force: true });
      if (!hadSteps && readSteps(study).length === 0) rmdirSync(join(study, STEPS_FOLDER));
    }
    return { file, step, begun, undo, release };
  } catch (error) {
    release();
    throw error;
  }
}

/** A sealed crawl can't go on, and the job itself says so. The same download again adds nothing that needs a step. */
export function isSealedAlready(call: StepCall, step: Step): boolean {
  if (call.output !== undefined || !existsSync(join(call.study, STEPS_FOLDER))) return false;
  const isOwn = call.job.step?.dir === "own";
  return readSteps(call.study).some(
    ({ file, step: earlier }) =>
      earlier &&
      replaces(call, step, earlier) &&
      (isOwn || (earlier.finished_utc && !earlier.counts.failed)) &&
      isSealed(join(call.study, file)),
  );
}
