import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { BacktrawlError, messageOf, UsageError } from "../../model/errors.js";
import type { Column } from "../../model/rows.js";
import { VERSION } from "../../model/settings.js";
import type { JobOptions, OutputOptions } from "../../run/options.js";
import { destinationOf, writeWhole } from "../../run/output/destination.js";
import { checkOutput } from "../../run/output/summary.js";
import type { Report } from "../../run/progress.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { listOf, wholeNumber } from "../../run/settings.js";
import { storing } from "../../storage/errors.js";
import { pathInFolder } from "../../storage/paths.js";
import { temporaryPath } from "../../storage/temporary.js";
import { requireFolder } from "../evidence/contents.js";
import { safeLine } from "../evidence/messages.js";
import { namedRoots, type TrustOptions } from "../evidence/proofs.js";
import { type FiledStep, readSteps } from "../study/step-file.js";
import { commandOf } from "./command.js";
import { type RerunContext, repeat, type StepVerdict } from "./repeat.js";
import { InputFinder, linkKeptPages, MissingInputsError } from "./stage.js";

export interface RerunOptions extends JobOptions, TrustOptions {
  /** Also writes a methods appendix into this HTML file, after the last row. `ca` is for what it says of the seal. */
  report?: string;
  /** Replaces that file if it exists. */
  force?: boolean;
  /** Files and folders in which to look for the inputs that the study doesn't hold. They are known by their digests. */
  inputs?: string | readonly string[];
  /** Threads that parse pages. Default: each job's own. */
  threads?: number;
}

export type RerunRow = {
  step: number;
  /** As it would be given in the study's folder, without `backtrawl`. Null if the step's file can't be read. */
  command: string | null;
  /** From the study's folder: the file that `-o` named, or else the folder that `-d` did. */
  output: string | null;
  result: StepVerdict["result"];
};

const COLUMNS: Column[] = [
  { name: "step", type: "integer" },
  ...["command", "output", "result"].map((name) => ({ name })),
];

async function verdictOn(filed: FiledStep, context: RerunContext): Promise<StepVerdict> {
  const { step, problem } = filed;
  if (!step) return { ...filed, result: "failed", lines: [problem] };
  const own = `backtrawl/${VERSION}`;
  const versions =
    step.software === own ? `The version is the same, ${own}.` : `It was made by ${step.software}, and this is ${own}.`;
  try {
    const { differences, notes, replayed } = await repeat(step, context);
    if (differences.length === 0) {
      return { ...filed, replayed, result: "same", lines: step.software === own ? notes : [...notes, versions] };
    }
    return { ...filed, replayed, result: "differs", lines: [...differences.flat(), versions] };
  } catch (error) {
    context.signal?.throwIfAborted();
    const lines = error instanceof MissingInputsError ? error.lines : [messageOf(error)];
    return { ...filed, result: "failed", lines: step.software === own ? lines : [...lines, versions] };
  }
}

function refuseInside(study: string, output: string | Writable | undefined): void {
  if (typeof output !== "string" || pathInFolder(study, output) === undefined) return;
  throw new UsageError(`${output} lies in the study, and rerun writes nothing there. Name a file outside it.`);
}

function checkOptions(study: string, options: RerunOptions): void {
  requireFolder(study);
  const missing = listOf(options.inputs).find((path) => !existsSync(path));
  if (missing !== undefined) throw new UsageError(`--inputs ${missing}: there is no such file or folder.`);
  if (options.threads !== undefined) wholeNumber("--threads", options.threads, 1, 256);
  namedRoots(options);
  if (options.report === undefined) return;
  refuseInside(study, options.report);
  checkOutput(options.report, [], options.force);
}

async function* rerunRows(study: string, options: RerunOptions, report: Report): AsyncGenerator<RerunRow> {
  const { signal, threads, onNotice } = options;
  checkOptions(study, options);
  const filed = readSteps(study);
  if (filed.length === 0) {
    throw new BacktrawlError(
      `${study} has no steps, so nothing in it can be repeated. A command is a step when its -o lies inside its --collection.`,
    );
  }
  report.expect({ totalInputs: filed.length });
  const temporary = temporaryPath();
  try {
    storing(temporary.path, () => mkdirSync(temporary.path, { mode: 0o700 }));
    // A process knows its working folder by its real path.
    const scratch = realpathSync(temporary.path);
    const [collection, places] = [join(scratch, "collection"), listOf(options.inputs)];
    const context: RerunContext = {
      study,
      scratch,
      collection,
      threads,
      signal,
      steps: filed.flatMap(({ step }) => step ?? []),
      warcs: linkKeptPages(study, collection),
      finder: new InputFinder(study, places, signal),
    };
    const verdicts: StepVerdict[] = [];
    for (const one of filed) {
      const verdict = await verdictOn(one, context);
      const { number, step, result, lines } = verdict;
      verdicts.push(verdict);
      report.count({ inputs: 1, verdicts: { [result]: 1 }, isPrivate: verdict.replayed?.progress.isPrivate });
      const [input, text] = [`Step ${number}`, lines.map(safeLine).join("\n  ")];
      if (result !== "same") report.fail({ input, error: new BacktrawlError(text) }, true);
      else if (text) onNotice?.(`${input}: ${text}`);
      const output = step?.output ?? step?.dir;
      yield {
        step: number,
        command: step ? safeLine(commandOf(step)) : null,
        output: output ? safeLine(output) : null,
        result,
      };
    }
    if (options.report === undefined) return;
    const page = await (await import("./report.js")).reportPage(study, verdicts, options);
    await writeWhole(destinationOf(options.report, { force: options.force, whole: true }), [page], report);
  } finally {
    temporary.remove();
  }
}

export function rerun(study: string, options: RerunOptions): Rows<RerunRow> {
  const rows = summaryRows(COLUMNS, options, (report) => rerunRows(study, options, report));
  const { writeTo } = rows;
  return Object.assign(rows, {
    async writeTo(output: string | Writable, how?: OutputOptions) {
      requireFolder(study);
      refuseInside(study, output);
      await writeTo(output, how);
    },
  });
}
