// Repeats one step, and judges what comes out. The step may be a stranger's, so only what is known of it is passed on.

import { existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { isRemoteFile } from "../../collection/files.js";
import { isOwnWarc } from "../../collection/layout.js";
import { isInnerPath } from "../../formats/manifest.js";
import { BacktrawlError, messageOf } from "../../model/errors.js";
import { counted } from "../../model/figures.js";
import { failedListOf } from "../../run/output/failed-list.js";
import { writeAtomically } from "../../storage/atomic.js";
import { digestOfChunks } from "../../storage/digest.js";
import { pathBelow } from "../../storage/paths.js";
import { PIPE_PATHS_VARIABLE } from "../../storage/piped.js";
import { type JobDescription, jobNamed } from "../entry.js";
import { contentsOf } from "../evidence/contents.js";
import { bytesOf, type Chunks, contentOf, packingOf, replacing } from "../study/content.js";
import { eachText, readingOptionsOf, storedOptionsOf } from "../study/options.js";
import { marksIn, tokensOf } from "../study/secrets.js";
import { type FiledStep, STORED_VARIABLES, type Step, type WrittenFile } from "../study/step-file.js";
import { differingRows, type RowLayout } from "./compare.js";
import { pipeRespellings, storedPipePaths } from "./pipe-paths.js";
import { type InputFinder, isUnnamed, plainFileIn, Stage, shortPath } from "./stage.js";
import { inOwnProcess, type StagedCall, type StagedRun } from "./step-process.js";

/** What the steps of one rerun share. */
export interface RerunContext {
  study: string;
  steps: Step[];
  scratch: string;
  /** The scratch collection, and the study's WARCs that it is made of. */
  collection: string;
  warcs: string[];
  finder: InputFinder;
  threads: number | undefined;
  signal: AbortSignal | undefined;
}

export interface Repeated {
  /** For each output that isn't the same, a sentence and the lines that go with it. */
  differences: string[][];
  /** What is worth knowing of outputs that are. */
  notes: string[];
  replayed: StagedRun;
}

export type StepVerdict = FiledStep & {
  result: "same" | "differs" | "failed";
  /** Why, or what else is worth knowing. */
  lines: string[];
  /** Undefined if the job didn't come to its end. */
  replayed?: StagedRun;
};

const FILES_SHOWN = 5;

/** Refuses a step that is no finished run of a reading job with that job's own options. */
function jobOf(step: Step): JobDescription {
  const job = jobNamed(step.job);
  if (!job?.step)
    throw new BacktrawlError(`"${step.job}" is not a command that this backtrawl can repeat, so the step isn't run.`);
  const known = storedOptionsOf(job).map(({ name }) => name);
  const unknown = Object.keys(step.options).find((name) => !known.includes(name));
  if (unknown)
    throw new BacktrawlError(
      `"${unknown}" is not an option that a step of ${job.name} can have, so the step isn't run.`,
    );
  if (!step.finished_utc) {
    const how = job.step.dir ? "again" : "again with --resume or --force";
    throw new BacktrawlError(
      `It is unfinished: its run was stopped, broke off or is still going. Run its command ${how}.`,
    );
  }
  const fillsFolder = step.dir !== undefined && job.step.dir;
  if (step.output === undefined ? !fillsFolder : !step.wrote.some(({ file }) => file === step.output)) {
    throw new BacktrawlError("It names no output to compare.");
  }
  return job;
}

/** Where the step's outputs are made again. Steps that share a folder in the study share one here. */
function outputPlaces(step: Step, { step: described }: JobDescription, own: string, scratch: string) {
  const isShared = described?.dir === "shared" && step.dir !== undefined;
  const dir = isShared ? join(scratch, "folders", encodeURIComponent(`-${step.dir}`)) : join(own, "dir");
  const others = (described?.writes ?? []).filter((name) => step.options[name] !== undefined);
  const named = [step.output, step.output && failedListOf(step.output), ...others.map((name) => step.options[name])];
  function placeOf(file: unknown): string {
    if (typeof file !== "string" || !isInnerPath(file))
      throw new BacktrawlError(`${file} is not a path inside the study.`);
    const inDir = step.dir !== undefined && !named.includes(file) && pathBelow(step.dir, file);
    return inDir ? join(dir, inDir) : join(own, "outputs", file);
  }
  return { dir, others, placeOf };
}

/** The step's call, with its paths on the stage and its hidden tokens back in their place. */
async function callOf(
  step: Step,
  job: JobDescription,
  stage: Stage,
  context: RerunContext,
): Promise<Omit<StagedCall, "output">> {
  const outputs = step.wrote.flatMap(({ file }) => plainFileIn(context.study, file) ?? []);
  const marks = marksIn(JSON.stringify([step.inputs, step.options.archive, step.environment]));
  const tokens = await tokensOf(marks, [...outputs, ...context.warcs], context.signal);
  const revealed = (url: string): string =>
    marksIn(url).reduce((text, mark) => text.replace(mark, () => tokens.get(mark) ?? mark), url);
  const inputs = step.inputs.map((input) => {
    if (typeof input !== "string") return "row" in input ? input : { rows: stage.pathFor(input.rows) };
    return input === "-" || /^[a-z]+:\/\//i.test(input) ? revealed(input) : stage.pathFor(revealed(input));
  });
  // An archive's name is put on the stage where it is looked up.
  const archiveOf = (name: string): string => (isUnnamed(name) ? stage.pathFor(name) : revealed(name));
  const pathOf = (path: string): string => (isRemoteFile(path) ? path : stage.pathFor(path));
  const options: StagedCall["options"] = { ...step.options, step: step.id, before: step.answers_until };
  for (const name of ["archive", ...readingOptionsOf(job)]) {
    if (options[name] === undefined) continue;
    if ([options[name]].flat().some((value) => typeof value !== "string"))
      throw new BacktrawlError(`Its "${name}" must be text.`);
    options[name] = eachText(options[name], name === "archive" ? archiveOf : pathOf);
  }
  const variables = Object.entries(step.environment ?? {}).filter(([name]) => STORED_VARIABLES.includes(name));
  const environment = Object.fromEntries(variables.map(([name, value]) => [name, archiveOf(value)]));
  const pipes = step.read.flatMap(({ path, piped }) => (piped ? stage.pathFor(path) : []));
  const unfinished = step.read.flatMap(({ path, sha256, bytes, unfinished }) => {
    if (!unfinished) return [];
    // A table that a step has finished is read whole, so that a stranger's step can't take rows from it or add any.
    const isWhole = context.steps.some(({ wrote }) => wrote.some((file) => file.sha256 === sha256));
    const { problem, cut, closing } = unfinished;
    return { name: path === "-" ? path : stage.placeOf(path), bytes, problem, cut: isWhole ? undefined : cut, closing };
  });
  return { job: job.name, inputs, options, environment, pipes, unfinished };
}

async function layoutOf(file: string, path: string, step: Step): Promise<RowLayout> {
  const packing = await packingOf(path);
  if (packing === "wacz") return { hasQuotes: false, hasHeader: false, noun: "capture" };
  const format = (file === step.output && step.options.format) || posix.extname(file.replace(/\.gz$/i, "")).slice(1);
  const hasQuotes = /^[ct]sv$/i.test(String(format));
  const hasHeader = hasQuotes || packing === "parquet";
  return { hasQuotes, hasHeader, noun: hasHeader || /json/i.test(String(format)) ? "row" : "line" };
}

/** Compares one output three ways: as it was recorded, as the study holds it, and as it was made again. */
async function judge(
  wanted: WrittenFile,
  made: string,
  { step, stage, found, pipePaths }: { step: Step; stage: Stage; found: Repeated; pipePaths: Map<string, string[]> },
  { study, steps, scratch, finder, signal }: RerunContext,
): Promise<void> {
  const { file } = wanted;
  if (!existsSync(made)) return void found.differences.push([`${file} was not made again.`]);
  const stored = plainFileIn(study, file);
  const isStored = stored !== undefined && (await finder.has(stored, wanted));
  const respellings = [...stage.respellings];
  const storedPaths = pipePaths.get(file);
  if (isStored && storedPaths) {
    const remade = replacing(contentOf(made, signal), stage.respellings);
    respellings.push(...(await pipeRespellings(remade, storedPaths)));
  }
  const respelled = (chunks: Chunks): Chunks => replacing(chunks, respellings);
  const packing = await packingOf(made);
  const bytes = (): Chunks => (packing ? bytesOf(made, signal) : respelled(bytesOf(made, signal)));
  const content = (): Chunks => respelled(contentOf(made, signal));
  const isRemade = (await digestOfChunks(bytes())).sha256 === wanted.sha256;
  if (isRemade && isStored) return;
  if (isRemade && steps.some(({ read }) => read.some(({ sha256 }) => sha256 === wanted.sha256))) {
    const spare = join(scratch, "remade", wanted.sha256);
    await writeAtomically(spare, bytes());
    finder.remade.set(wanted.sha256, spare);
  }
  if (!stored) return void found.differences.push([`${file} is missing from the study.`]);
  const laterSteps = steps.filter((other) => String(other.finished_utc) >= String(step.finished_utc));
  for (const later of isRemade ? laterSteps : []) {
    const again = later.wrote.find((other) => other.file === file);
    if (again && (await finder.has(stored, again)))
      return void found.notes.push(`A later step has written ${file} anew.`);
  }
  const cause = isStored ? `${file} comes out differently.` : `${file} has been changed since the step wrote it.`;
  try {
    // Where a run was resumed, and which zlib it had, shows in how its rows are packed.
    if (isStored && packing) {
      const digests = [await digestOfChunks(contentOf(stored, signal)), await digestOfChunks(content())];
      if (digests[0]?.sha256 === digests[1]?.sha256) return void found.notes.push(`${file} is the same once unpacked.`);
    }
    const [count, ...rows] = await differingRows(
      contentOf(stored, signal),
      content(),
      await layoutOf(file, made, step),
    );
    const isOnlyRecord = !isStored && !isRemade && rows.length === 0;
    found.differences.push(
      isOnlyRecord ? [`${file} does not have the digest that the step recorded.`] : [`${cause} ${count}`, ...rows],
    );
  } catch (error) {
    signal?.throwIfAborted();
    found.differences.push([`${cause} It can't be read: ${messageOf(error)}`]);
  }
}

/** Throws a `BacktrawlError` if the step can't be repeated. */
export async function repeat(step: Step, context: RerunContext): Promise<Repeated> {
  const { scratch, collection, finder, threads } = context;
  const job = jobOf(step);
  const own = join(scratch, "step");
  try {
    const stage = new Stage(join(own, "stage"), step);
    const { dir, others, placeOf } = outputPlaces(step, job, own, scratch);
    const call = await callOf(step, job, stage, context);
    await stage.set(finder);
    const pipePaths = await storedPipePaths(step, context.study, context.signal);
    if (pipePaths.size > 0) call.environment[PIPE_PATHS_VARIABLE] = "1";
    const places = Object.fromEntries(others.map((name) => [name, placeOf(step.options[name])]));
    const index = join(scratch, "index");
    mkdirSync(index, { recursive: true });
    Object.assign(call.options, places, { collection, scratch: index, threads }, job.step?.dir && { dir });
    const output = step.output === undefined ? undefined : placeOf(step.output);
    const filesIn = (folder: string): string[] => (existsSync(folder) ? contentsOf(folder) : []);
    const ofEarlierSteps = filesIn(dir).map((file) => join(dir, file));
    const replayed = await inOwnProcess({ ...call, output }, stage, context);
    if (replayed.error !== undefined) throw new BacktrawlError(replayed.error);

    const notes = step.read.flatMap(({ path, unfinished }) =>
      unfinished ? `It read ${shortPath(path)} while that table was unfinished, so rows may be missing.` : [],
    );
    const found: Repeated = { differences: [], notes, replayed };
    for (const wanted of step.wrote)
      await judge(wanted, placeOf(wanted.file), { step, stage, found, pipePaths }, context);
    const recorded = new Set([...ofEarlierSteps, ...step.wrote.map(({ file }) => placeOf(file))]);
    for (const folder of [join(own, "outputs"), dir]) {
      // A crawl's folder is a collection too.
      const extra = filesIn(folder).filter((file) => !recorded.has(join(folder, file)) && !isOwnWarc(basename(file)));
      found.differences.push(
        ...extra.slice(0, FILES_SHOWN).map((file) => [`${file} was made too, which the step didn't write.`]),
      );
    }
    const more = found.differences.splice(FILES_SHOWN).length;
    if (more > 0) found.differences.push([`And ${counted(more, "more file")}.`]);
    // A step that ran offline may have lacked the answer too. A download's failures are in none of its files.
    if (replayed.notKept && (step.answers_until === undefined || found.differences.length > 0)) {
      found.differences.push([`The study lacks a response that this step needs. ${replayed.notKept}`]);
    }
    return found;
  } finally {
    rmSync(own, { recursive: true, force: true });
  }
}
